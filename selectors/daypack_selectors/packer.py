"""The one way from a history to an envelope."""

from daypack_selectors.arms import arm_named
from daypack_selectors.fitting import fit
from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.ranking import Arm
from daypack_selectors.refusal import Refusal
from daypack_selectors.room import Room
from daypack_selectors.selection import Attempt, Selection, written

DEFAULT_ARM = "auto"
DEFAULT_BUDGET = 8192
MAX_BUDGET = 2**30
MAX_TASK_CHARACTERS = 2**20


def select(
    history: History,
    task: str | None = None,
    arm: str = DEFAULT_ARM,
    budget: int = DEFAULT_BUDGET,
    *,
    max_items: int | None = None,
    mask: bool = True,
    fallback: str | None = None,
    configured: Arm | None = None,
) -> Selection:
    """As `pack`, but the receipt is built only on request. `configured` is the named arm, set up by the caller."""
    task, attempt = task or "", Attempt(history, arm, budget, Ledger(history.prefetch))
    try:
        first, second = configured or arm_named(arm), arm_named(fallback) if fallback else None
        room = _room(history, task, budget, max_items, mask, exempt=arm == "full")
        try:
            ranking = first.rank(history, task, room, attempt.ledger)
        except Refusal as refusal:
            if second is None:
                raise
            attempt = attempt._replace(fallback=fallback, first_refusal=refusal)
            ranking = second.rank(history, task, room, attempt.ledger)
        fitted = fit(history, ranking, room)
        if history.verify and fitted.taken:
            history.verify([history.occurrences[position] for position in sorted(fitted.taken)], attempt.ledger)
    except Refusal as refusal:
        count = len(history.occurrences)
        refusal.receipt = attempt.receipt(outcome="refused", omitted={"refused": count} if count else {})
        raise
    return written(attempt, ranking, fitted, room)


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
