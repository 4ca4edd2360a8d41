"""Running a slot again with its recorded envelopes and replies: the real agent and validators, and no model."""

from daypack.matrix.gateway.servers import Received, Response, streamed
from daypack.matrix.run.slot_run import FrozenRun, SlotRun, open_slot
from daypack.report import Document, Note, Panel, Panels, Section, Table
from daypack_selectors.refusal import Refusal
from daypack_validators.schema.folder import RunFolder
from daypack_validators.schema.manifest import Manifest, Slot
from daypack_validators.schema.records import Record
from daypack_validators.schema.trace import Conversation


def replay(run: RunFolder, slot: Slot) -> Document:
    """The slot's conversations, and how its replay compares with its record. Writes nothing to the run."""
    record, trace = run.record(slot), run.trace(slot)
    if record is None or trace is None or not trace.conversations:
        raise Refusal("invalid_records", f"{slot.id} left no trace to replay.")
    recorded = iter([exchange for conversation in trace.conversations for exchange in conversation.dispatched])

    def script(_: Received) -> Response:
        exchange = next(recorded, None)
        if exchange and exchange.status == 200:
            return streamed(exchange.reply)
        return Response((exchange and exchange.status) or 502, [((exchange and exchange.reply.error) or "").encode()])

    # The records may be a stranger's, and their commands run, so isolation cannot be waived.
    manifest = run.manifest.model_dump()
    manifest["plan"]["agent"]["isolation"] = "bubblewrap"
    frozen = FrozenRun(Manifest.model_validate(manifest), run.sha256, run.inputs)
    with open_slot(frozen, slot, script) as slot_run:
        slot_run.replayed = [conversation.packed for conversation in trace.conversations if conversation.packed]
        slot_run.run()
    sections = [_section(conversation) for conversation in trace.conversations]
    subtitle = f"{'A rehearsal. ' if record.rehearsal else ''}The recorded replies, played to a fresh agent."
    return Document(f"Replay of {slot.id}", subtitle, [*sections, _comparison(record, slot_run)])


def _section(conversation: Conversation) -> Section:
    panels = [Panel("Sent", conversation.opening)]
    for number, exchange in enumerate(conversation.exchanges, 1):
        reply = exchange.reply
        lines = [reply.text, *(f"{call.name} {call.arguments}" for call in reply.tool_calls), reply.error]
        said = f"The gate refused: {exchange.refused}" if exchange.refused else "\n".join(filter(None, lines))
        panels.append(Panel(f"Reply {number}", said))
    return Section(f"Session: {conversation.purpose}", [Panels([panel]) for panel in panels])


def _comparison(record: Record, slot_run: SlotRun) -> Section:
    again, verdict = slot_run.record(), slot_run.trace.verdict
    facts = ("outcome", "general_passed", "historical_passed", "evidence_delivered")
    rows = [[fact, str(getattr(record, fact)), str(getattr(again, fact))] for fact in facts]
    checks = (*verdict.general, *verdict.historical) if verdict else ()
    failed = [Note(f"{check.name}: {check.detail}", "bad") for check in checks if not check.passed]
    same = all(recorded == replayed for _, recorded, replayed in rows)
    closing = Note("The replay ended as the run did.", "good") if same else Note("The replay differs.", "warning")
    return Section("Result", [Table(["", "recorded", "replayed"], rows, text_columns=3), *failed, closing])
