"""From a slot's trace to its record: how it ended, what it cost, and what the agent did with its tools."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from daypack.matrix.sandbox.agent import LAST_EVENT
from daypack_validators.schema.folder import sha256
from daypack_validators.schema.manifest import Manifest, Slot
from daypack_validators.schema.plan import AGENT_PURPOSES
from daypack_validators.schema.records import (
    Behaviour,
    ModelCall,
    Record,
    SelectionRecord,
    SessionRecord,
    ToolUse,
    spends_of,
)
from daypack_validators.schema.trace import Conversation, GateExchange, Outcome, Trace, TracedEnvelope
from daypack_validators.schema.wire import ToolCall

_WRITES = ("edit", "write")
_SHELL_READ = re.compile(r"\s*(?:cd \S+ *&& *)?(?:cat|head|tail|less|nl|grep|rg|sed -n) [^>]*")


def record_of(manifest: Manifest, manifest_sha256: str, slot: Slot, trace: Trace, seconds: float) -> Record:
    sessions = tuple(map(_session, trace.conversations))
    task, verdict = manifest.tasks[slot.task], trace.verdict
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
        behaviour=_behaviour(sessions, trace),
        spends=spends_of(trace.conversations, manifest.plan.model.name),
        seconds=round(seconds, 3),
        worker=os.getpid(),
    )


def ending_of(conversation: Conversation) -> Outcome:
    """How a conversation ended. This goes by what the gate saw, since pi exits with 0 after a provider's error."""
    if conversation.packed and conversation.packed.refusal:
        return "selector_refused"
    if refused := conversation.refusal:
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
        tool_uses=tuple(_tool_uses(conversation)),
    )


def _selection(packed: TracedEnvelope) -> SelectionRecord:
    receipt = packed.receipt
    return SelectionRecord(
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


def _tool_uses(conversation: Conversation) -> Iterator[ToolUse]:
    results = list(conversation.tool_results)
    for number, exchange in enumerate(conversation.exchanges, 1):
        for call in exchange.reply.tool_calls:
            # Some servers use an id again in a later reply, so each result serves once.
            result = next((result for result in results if result.call_id == call.id), None)
            if result:
                results.remove(result)
            arguments = _arguments(call)
            use = ToolUse(
                call=number,
                name=call.name[:64],
                fingerprint=sha256(json.dumps([call.name, arguments or call.arguments], sort_keys=True))[:16],
                reads=call.name == "read" or bool(_SHELL_READ.fullmatch(str((arguments or {}).get("command")))),
                status=result.status if result else "not_run",
            )
            if call.name not in conversation.tools:
                yield use.model_copy(update={"status": "invented"})
            elif arguments is None and use.status != "ok":
                yield use.model_copy(update={"status": "invalid"})
            else:
                yield use


def _arguments(call: ToolCall) -> dict[str, object] | None:
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def _behaviour(sessions: Sequence[SessionRecord], trace: Trace) -> Behaviour:
    own = [session for session in sessions if session.purpose in AGENT_PURPOSES]
    uses = [use for session in own for use in session.tool_uses]
    statuses = Counter(use.status for use in uses)
    # Checkpoints are counted wherever they are made, by a writer of notes too.
    checkpoints = [use for session in sessions for use in session.tool_uses if use.name == "checkpoint"]
    committed = sum(use.status == "ok" for use in checkpoints)
    first_write = next((number for number, use in enumerate(uses) if use.name in _WRITES), None)
    completed = bool(own) and own[-1].ending == "completed"
    return Behaviour(
        tool_calls=len(uses),
        tool_errors=statuses["error"],
        invalid_calls=statuses["invalid"],
        invented_calls=statuses["invented"],
        repeated_calls=sum(_repeats(session.tool_uses) for session in own),
        read_first=None if first_write is None else any(use.reads for use in uses[:first_write]),
        claimed_done=completed and bool(trace.conversations[-1].exchanges[-1].reply.text.strip()),
        checkpoints_attempted=len(checkpoints),
        checkpoints_rejected=len(checkpoints) - committed,
        checkpoints_committed=committed,
        checkpoint_only_requests=sum(map(_checkpoint_only_requests, sessions)),
        repeated_after_handoff=_repeated_work(*own) if len(own) == 2 else None,
    )


def _repeats(uses: Sequence[ToolUse]) -> int:
    """How many calls repeat an earlier one. After a new edit, only making the same edit again counts as a repeat."""
    writes: set[str] = set()
    others: set[str] = set()
    repeats = 0
    for use in uses:
        seen = writes if use.name in _WRITES else others
        repeats += use.fingerprint in seen
        if use.name in _WRITES and use.status == "ok" and use.fingerprint not in writes:
            others.clear()
        seen.add(use.fingerprint)
    return repeats


def _checkpoint_only_requests(session: SessionRecord) -> int:
    requests = {use.call for use in session.tool_uses}
    return len(requests - {use.call for use in session.tool_uses if use.name != "checkpoint"})


def _repeated_work(first: SessionRecord, resumed: SessionRecord) -> int:
    done = {use.fingerprint for use in first.tool_uses if use.name != "checkpoint"}
    return sum(use.fingerprint in done for use in resumed.tool_uses)
