"""The one way from a history to an envelope and its receipt."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from daypack_selectors.arms import arm_named
from daypack_selectors.envelope import Layout
from daypack_selectors.fitting import Fit, fit
from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.outgoing import outgoing
from daypack_selectors.ranking import Arm, Ranking
from daypack_selectors.receipt import Fallback, Receipt, with_ledger
from daypack_selectors.refusal import Refusal
from daypack_selectors.room import Room

DEFAULT_ARM = "auto"
DEFAULT_BUDGET = 8192
MAX_BUDGET = 2**30
MAX_TASK_CHARACTERS = 2**20


@dataclass(frozen=True)
class Result:
    envelope: str
    receipt: Receipt
    ranking: Ranking = field(repr=False, compare=False)
    """What the arm wanted, for explanations."""
    fit: Fit = field(repr=False, compare=False)
    """What became of each position, for explanations."""

    def as_json(self) -> dict[str, Any]:
        return {"envelope": self.envelope, "receipt": self.receipt.model_dump(mode="json")}


def pack(
    history: History,
    task: str | None = None,
    arm: str = DEFAULT_ARM,
    budget: int = DEFAULT_BUDGET,
    *,
    max_items: int | None = None,
    mask: bool = True,
    fallback: str | None = None,
) -> Result:
    """Pack whole occurrences of `history` for `task` into at most `budget` bytes of UTF-8.

    Raises `Refusal`. Only if `fallback` names an arm does that arm pack when the first one refuses.
    """
    return pack_with(history, task or "", arm, None, budget, max_items=max_items, mask=mask, fallback=fallback)


def pack_with(
    history: History,
    task: str,
    name: str,
    arm: Arm | None,
    budget: int,
    *,
    max_items: int | None = None,
    mask: bool = True,
    fallback: str | None = None,
) -> Result:
    """As `pack`, for a caller that has configured the arm itself."""
    ledger = Ledger(list(history.prefetch))
    opened = Receipt(
        arm=outgoing(name[:80]).text,
        outcome="refused",
        budget_bytes=budget,
        occurrences=len(history.occurrences),
        sources=list(history.readings),
    )
    try:
        first, second = arm or arm_named(name), arm_named(fallback) if fallback else None
        room = _room(history, task, budget, max_items, mask, exempt=name == "full")
        try:
            ranking = first.rank(history, task, room, ledger)
        except Refusal as refusal:
            if second is None:
                raise
            note = Fallback(requested_arm=name, reason=refusal.reason, detail=refusal.detail)
            opened = opened.model_copy(update={"arm": fallback, "fallback": note})
            ranking = second.rank(history, task, room, ledger)
        fitted = fit(history, ranking, room)
        if history.verify and fitted.taken:
            history.verify([history.occurrences[position] for position in sorted(fitted.taken)], ledger)
    except Refusal as refusal:
        omitted = {"refused": opened.occurrences} if opened.occurrences else {}
        refusal.receipt = with_ledger(opened, ledger, omitted=omitted)
        raise
    return _written(history, ranking, fitted, room, with_ledger(opened, ledger))


def _room(history: History, task: str, budget: int, max_items: int | None, mask: bool, exempt: bool) -> Room:
    if budget > MAX_BUDGET:
        raise Refusal("too_large", f"The budget is {budget:,} bytes; the limit is {MAX_BUDGET:,}.")
    if len(task) > MAX_TASK_CHARACTERS:
        raise Refusal("too_large", f"The task has {len(task):,} characters; the limit is {MAX_TASK_CHARACTERS:,}.")
    if max_items is not None and max_items < 1:
        raise Refusal("invalid_request", f"The item limit is {max_items}; it must be at least 1.")
    room = Room(history, budget, max_items=max_items, mask=mask)
    if room.bytes <= 0 and not exempt:
        frame = room.layout.frame_bytes()
        raise Refusal("budget_too_small", f"A budget of {budget} bytes is too small: the frame takes {frame}.")
    return room


def _written(history: History, ranking: Ranking, fitted: Fit, room: Room, receipt: Receipt) -> Result:
    texts = {position: room.outgoing(position) for position in sorted(fitted.taken)}
    delivered = {position: room.delivered(position) for position in texts}
    history_bytes = sum(len(text.text.encode()) for text in texts.values())
    pointers = dict(sorted(fitted.pointers.items())) if delivered else {}
    layout = Layout.of(history.session_ids, history_bytes) if ranking.unbounded else room.layout
    entries = [entry for _, entry in sorted((delivered | pointers).items())]
    envelope = layout.render(entries) if entries else ""
    encoded = envelope.encode()
    outcome = {
        "outcome": "selected" if delivered else ranking.verdict or "empty",
        "budget_exempt": ranking.unbounded,
        "envelope_bytes": len(encoded),
        "envelope_sha256": hashlib.sha256(encoded).hexdigest(),
        "history_bytes": history_bytes,
        "selected": [occurrence.ref for occurrence in delivered.values()],
        "omitted": dict(sorted(Counter(fitted.omitted.values()).items())),
        "pointed_to": [pointer.ref for pointer in pointers.values()],
        "masked": sum(text.masked for text in texts.values()),
        "replaced": sum(text.replaced for text in texts.values()),
    }
    return Result(envelope, receipt.model_copy(update=outcome), ranking, fitted)
