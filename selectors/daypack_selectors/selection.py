"""An envelope with the facts for its receipt. A receipt costs pydantic's start-up, so it is built only on request."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from daypack_selectors.digest import sha256_hex
from daypack_selectors.envelope import Layout, Pointer
from daypack_selectors.fitting import Fit
from daypack_selectors.history import History, SourceReport
from daypack_selectors.ledger import Ledger
from daypack_selectors.masking import MASK, Outgoing, outgoing
from daypack_selectors.outcomes import Outcome
from daypack_selectors.ranking import Ranking
from daypack_selectors.refusal import Refusal
from daypack_selectors.room import Room

if TYPE_CHECKING:
    from daypack_selectors.receipt import Receipt
    from daypack_selectors.result import Result


class Attempt(NamedTuple):
    """What was asked for and what it has cost, whether or not an envelope comes of it."""

    history: History
    requested_arm: str
    budget: int
    ledger: Ledger
    fallback: str | None = None
    """The arm that ranked after the requested one refused."""
    first_refusal: Refusal | None = None

    @property
    def arm(self) -> str:
        return self.fallback or outgoing(self.requested_arm[:80]).text

    def receipt(self, **outcome: Any) -> Receipt:
        from daypack_selectors.receipt import Fallback, Reading, Receipt

        if refusal := self.first_refusal:
            note = Fallback(requested_arm=self.requested_arm, reason=refusal.reason, detail=refusal.detail)
            outcome["fallback"] = note
        return Receipt(
            arm=self.arm,
            budget_bytes=self.budget,
            occurrences=len(self.history.occurrences),
            sources=[Reading.model_validate(_with_masked_id(report)) for report in self.history.readings],
            ledger=self.ledger.exchanges,
            totals=self.ledger.totals(),
            **outcome,
        )


class Selection(NamedTuple):
    """`Receipt` explains the fields that it shares."""

    attempt: Attempt
    ranking: Ranking
    fit: Fit
    envelope: str
    outcome: Outcome
    selected: list[str]
    pointed_to: list[str]
    pins_left_out: list[str]
    history_bytes: int
    masked: int
    replaced: int

    def receipt(self) -> Receipt:
        encoded = self.envelope.encode()
        return self.attempt.receipt(
            outcome=self.outcome,
            budget_exempt=self.ranking.unbounded,
            envelope_bytes=len(encoded),
            envelope_sha256=sha256_hex(encoded),
            history_bytes=self.history_bytes,
            selected=self.selected,
            omitted=dict(sorted(self.fit.omitted_counts().items())),
            pointed_to=self.pointed_to,
            pins_left_out=self.pins_left_out,
            masked=self.masked,
            replaced=self.replaced,
        )

    def result(self) -> Result:
        from daypack_selectors.result import Result

        return Result(self.envelope, self.receipt(), self.ranking, self.fit)

    def as_json(self) -> dict[str, Any]:
        return self.result().as_json()


def written(attempt: Attempt, ranking: Ranking, fitted: Fit, room: Room) -> Selection:
    """The envelope that holds what fitted."""
    history = attempt.history
    delivered = {position: room.delivered(position) for position in sorted(fitted.taken)}
    excerpts = {p: _quoted(pointer, room.outgoing(p)) for p, pointer in fitted.pointers.items() if pointer.excerpts}
    is_written = bool(delivered or (excerpts and ranking.excerpts_suffice))
    pointers = dict(sorted(fitted.pointers.items())) if is_written else {}
    texts = [*map(room.outgoing, delivered), *excerpts.values()] if is_written else []
    history_bytes = sum(len(text.text.encode()) for text in texts)
    width = Layout.of((), history_bytes).width if ranking.unbounded else room.layout.width
    entries = [entry for _, entry in sorted((delivered | pointers).items())]
    return Selection(
        attempt,
        ranking,
        fitted,
        envelope=room.layout._replace(width=width).render(entries, fitted.remarks) if is_written else "",
        outcome="selected" if is_written else ranking.verdict or "empty",
        selected=[occurrence.ref for occurrence in delivered.values()],
        pointed_to=[pointer.ref for pointer in pointers.values()],
        pins_left_out=[history.occurrences[p].ref for p in history.pin_positions() if p not in delivered],
        history_bytes=history_bytes,
        masked=sum(text.masked for text in texts),
        replaced=sum(text.replaced for text in texts),
    )


def _with_masked_id(report: SourceReport) -> SourceReport:
    return report._replace(session_id=report.session_id and outgoing(report.session_id).text)


def _quoted(pointer: Pointer, whole: Outgoing) -> Outgoing:
    """The excerpts' text, and how many of the changes to the whole occurrence lie in it."""
    text = "".join(pointer.excerpts)
    return Outgoing(text, min(whole.masked, text.count(MASK)), min(whole.replaced, text.count("\ufffd")))
