"""Judgements added after a run: blinded scores, an unblinded explanation of each answer, and demoting a slot."""

import json
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple, get_args

from daypack.matrix.gateway import chat
from daypack.matrix.gateway.gate import Gate, read_key
from daypack.matrix.gateway.rehearsal import ScriptedModel
from daypack.matrix.gateway.servers import playing
from daypack.matrix.plan.fixtures import history_of
from daypack.matrix.run.jobs import scripted_model
from daypack.matrix.run.records import ending_of
from daypack_selectors.masking import outgoing
from daypack_selectors.refusal import Refusal
from daypack_selectors.search.refs import shown
from daypack_validators.audit.blinding import packet_of
from daypack_validators.audit.checks import audit
from daypack_validators.schema.folder import RunFolder, as_file, unpack, write_sealed
from daypack_validators.schema.manifest import Slot
from daypack_validators.schema.plan import Model, PlanReview, Purpose
from daypack_validators.schema.records import Demotion, Reclassification
from daypack_validators.schema.reviews import KEY, REVIEW, Key, Review, ReviewFolder
from daypack_validators.schema.trace import Conversation, Trace


class _Ask(NamedTuple):
    path: Path
    model: Model
    purpose: Purpose
    system: str
    prompt: str


def review(run: RunFolder, say: Callable[[str], None]) -> None:
    """Asks for what is not yet stored, once each. The auditor starts only when every blinded score is in."""
    manifest, planned = run.manifest, run.manifest.plan.review
    if planned is None:
        raise Refusal("invalid_review", "The plan names no reviewers.")
    with run.locked(), playing(ScriptedModel(manifest.prompts)) if manifest.rehearsal else nullcontext() as stand_in:
        for model in () if stand_in else filter(None, (*planned.reviewers, planned.auditor)):
            read_key(model.key_env)
        answers = _answers(run)
        asks = [
            ask
            for ask in (*_scores(run, planned, answers), *_citations(run, planned, answers))
            if not ask.path.exists()
        ]
        for number, ask in enumerate(asks, 1):
            _ask(ask, scripted_model(ask.model, stand_in) if stand_in else ask.model, manifest.plan.limits.seconds)
            say(f"{'rehearsal ' if stand_in else ''}{number}/{len(asks)} {ask.purpose} by {ask.model.name}")


def _answers(run: RunFolder) -> dict[Slot, Trace]:
    slots = run.manifest.slots
    if waiting := sum(not run.slot_path(slot).exists() for slot in slots):
        raise Refusal("invalid_review", f"{waiting} slots have not ended. A run is reviewed when it is over.")
    if broken := [finding for finding in audit(run).findings if finding.check == "blind"]:
        raise Refusal("invalid_review", f"The blind is broken for {broken[0].slot}: {broken[0].detail}.")
    valid = [slot for slot in slots if (record := run.record(slot)) and record.validity == "valid"]
    return {slot: trace for slot in valid if (trace := run.trace(slot))}


def _scores(run: RunFolder, planned: PlanReview, answers: dict[Slot, Trace]) -> Iterator[_Ask]:
    manifest, reviews = run.manifest, ReviewFolder(run)
    if (key := reviews.key()) is None:
        # Random, not seeded: neither an id nor the order of review can be worked out from the manifest.
        key = Key(slots=dict(sorted((secrets.token_hex(8), slot.id) for slot in answers)))
        write_sealed(reviews.key_path, {KEY: as_file(key)})
    packets = {slot.id: packet_of(manifest, manifest.tasks[slot.task], trace) for slot, trace in answers.items()}
    for blind_id, slot_id in key.slots.items():
        for number, model in enumerate(planned.reviewers if slot_id in packets else ()):
            path = reviews.score_path(blind_id, number)
            yield _Ask(path, model, "review", manifest.prompts.review, packets[slot_id].model_dump_json())


def _citations(run: RunFolder, planned: PlanReview, answers: dict[Slot, Trace]) -> Iterator[_Ask]:
    if planned.auditor is None:
        return
    with tempfile.TemporaryDirectory() as scratch:
        unpack(run.inputs, Path(scratch))
        for slot, trace in answers.items():
            task, last = run.manifest.tasks[slot.task], trace.conversations[-1]
            case = {
                "question": task.prompt,
                "reference": task.reference,
                "answer": trace.answer,
                "condition": slot.arm,
                "history": {item.ref: item.text for item in shown(history_of(task, Path(scratch, task.folder)))},
                "notes": {note.id: note.text for note in trace.notes},
                "given": [message.text for request in last.requests[-1:] for message in request.messages[1:]],
            }
            path, prompt = ReviewFolder(run).citation_path(slot.id), json.dumps(case, ensure_ascii=False)
            yield _Ask(path, planned.auditor, "citation", run.manifest.prompts.citation, prompt)


def _ask(ask: _Ask, model: Model, seconds: float) -> None:
    conversation = Conversation(purpose=ask.purpose, prompt=ask.prompt, call_limit=1)
    gate = Gate(model, conversation, time.monotonic() + seconds)
    exchange = gate.ask(chat.opening(gate, ask.system))
    write_sealed(ask.path, {REVIEW: as_file(Review(model=model.name, conversation=conversation))})
    if not exchange.answered:
        cause = f"{model.name} ended in {ending_of(conversation)}: {(exchange.reply.error or 'no reply')[:200]}"
        raise Refusal("run_stopped", f"{cause}. That request is kept and not repeated; run this again for the rest.")


def reclassify(run: RunFolder, slot_id: str, to: str, reason: str) -> None:
    slot = run.ended_slot(slot_id)
    if to not in get_args(Demotion):
        allowed = ", ".join(get_args(Demotion))
        raise Refusal("invalid_request", f"A run can be demoted ({allowed}), and never promoted to a pass.")
    if not reason.strip():
        raise Refusal("invalid_request", "A reclassification needs its reason.")
    entry = {"manifest_sha256": run.sha256, "slot": slot.id, "to": to, "reason": outgoing(reason.strip()).text}
    run.append(Reclassification.model_validate(entry))
