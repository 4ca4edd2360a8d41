"""From a slot's trace to its record."""

import json
import os
from collections.abc import Iterator

from daypack.matrix.run.tool_use import behaviour_of, tool_uses_of
from daypack.matrix.sandbox.agent import LAST_EVENT
from daypack_validators.schema.manifest import Manifest, Slot
from daypack_validators.schema.records import ModelCall, Record, Selection, SessionRecord, spends_of, summed
from daypack_validators.schema.trace import Conversation, GateExchange, Outcome, Trace, TracedEnvelope


def record_of(manifest: Manifest, manifest_sha256: str, slot: Slot, trace: Trace, seconds: float) -> Record:
    sessions = tuple(map(_session, trace.conversations))
    task, verdict, model = manifest.tasks[slot.task], trace.verdict, manifest.plan.model.name
    return Record(
        manifest_sha256=manifest_sha256,
        slot=slot,
        rehearsal=manifest.rehearsal,
        outcome="harness_error" if trace.error or not sessions else sessions[-1].ending,
        gaps=tuple(dict.fromkeys(_gaps(manifest, trace))),
        general_passed=verdict.general_passed if verdict else None,
        historical_passed=verdict.historical_passed if verdict else None,
        evidence_delivered=trace.delivered(task.evidence),
        stale_delivered=trace.delivered(task.stale),
        sessions=sessions,
        behaviour=behaviour_of(sessions, trace),
        spends=summed(spend for conversation in trace.conversations for spend in spends_of(conversation, model)),
        seconds=round(seconds, 3),
        worker=os.getpid(),
    )


def ending_of(conversation: Conversation) -> Outcome:
    """From what the gate saw, since pi exits with 0 after a provider's error."""
    if conversation.packed and conversation.packed.refusal:
        return "selector_refused"
    refused = next((exchange.refused for exchange in conversation.exchanges if exchange.refused), None)
    if refused:
        return refused if refused in ("call_limit", "context_limit", "timeout") else "gate_refused"
    if conversation.timed_out:
        return "timeout"
    if failed := next((exchange for exchange in conversation.exchanges if not exchange.answered), None):
        too_long = failed.status == 400 and "context" in (failed.reply.error or "").lower()
        return "context_limit" if too_long else "model_error"
    if conversation.exit_code or not conversation.exchanges:
        return "agent_error"
    last = conversation.exchanges[-1].reply
    if last.finish_reason == "length":
        return "output_limit"
    # A model that still calls tools when its rounds are spent never gave an answer.
    return "call_limit" if last.tool_calls and conversation.exit_code is None else "completed"


def _gaps(manifest: Manifest, trace: Trace) -> Iterator[str]:
    for conversation in trace.conversations:
        if conversation.timed_out:
            continue
        if any(exchange.status == 200 and not exchange.answered for exchange in conversation.exchanges):
            yield "a reply broke off"
        if conversation.exit_code == 0 and LAST_EVENT not in [json.loads(e)["type"] for e in conversation.events[-1:]]:
            yield "the agent's events stop short"
    if not manifest.plan.asks_questions and trace.verdict is None:
        yield "the workspace was not judged"


def _session(conversation: Conversation) -> SessionRecord:
    return SessionRecord(
        purpose=conversation.purpose,
        selection=_selection(conversation.packed) if conversation.packed else None,
        delivery=conversation.delivery,
        ending=ending_of(conversation),
        exit_code=conversation.exit_code,
        calls=tuple(map(_call, conversation.exchanges)),
        tool_uses=tuple(tool_uses_of(conversation)),
    )


def _selection(packed: TracedEnvelope) -> Selection:
    receipt = packed.receipt
    return Selection(
        outcome=receipt.outcome,
        refusal=packed.refusal,
        envelope_bytes=receipt.envelope_bytes,
        envelope_sha256=receipt.envelope_sha256,
        selected=len(receipt.selected),
        request_bytes=sum(entry.request_bytes for entry in receipt.ledger),
        seconds=packed.seconds,
    )


def _call(exchange: GateExchange) -> ModelCall:
    return ModelCall(
        refused=exchange.refused,
        status=exchange.status,
        model=exchange.reply.model,
        finish_reason=exchange.reply.finish_reason,
        usage=exchange.reply.tokens,
        request_bytes=len(exchange.request.encode()),
        response_bytes=exchange.response_bytes,
        seconds=exchange.seconds,
    )
