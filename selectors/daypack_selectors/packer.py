"""The one way from a history to an envelope."""

from daypack_selectors.arms import arm_named
from daypack_selectors.envelope import Tools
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
    whole: bool = False,
    tools: Tools = "both",
    notice: str | None = None,
    configured: Arm | None = None,
    configured_fallback: Arm | None = None,
) -> Selection:
    """As `pack`, but the receipt is built only on request.

    `tools` are the ways to read more that the notice may name, and `notice` replaces it altogether.
    `configured` and `configured_fallback` are the named arms, set up by the caller.
    """
    task, attempt = task or "", Attempt(history, arm, budget, Ledger(history.prefetch))
    try:
        first = configured or arm_named(arm)
        second = (configured_fallback or arm_named(fallback)) if fallback else None
        _check_limits(task, budget, max_items)
        room = Room(history, budget, max_items=max_items, mask=mask, whole=whole, tools=tools, notice=notice)
        if budget <= (frame := room.layout.frame_bytes()) and arm != "full":
            raise Refusal("budget_too_small", f"A budget of {budget} bytes is too small: the frame takes {frame}.")
        try:
            ranking = first.rank(history, task, room, attempt.ledger)
        except Refusal as refusal:
            if second is None:
                raise
            attempt = attempt._replace(fallback=fallback, first_refusal=refusal)
            ranking = second.rank(history, task, room, attempt.ledger)
        fitted = fit(history, ranking, room)
        quoted = fitted.taken | {position for position, pointer in fitted.pointers.items() if pointer.excerpts}
        if history.verify and quoted:
            history.verify([history.occurrences[position] for position in sorted(quoted)], attempt.ledger)
    except Refusal as refusal:
        count = len(history.occurrences)
        refusal.receipt = attempt.receipt(outcome="refused", omitted={"refused": count} if count else {})
        raise
    return written(attempt, ranking, fitted, room)


def _check_limits(task: str, budget: int, max_items: int | None) -> None:
    if budget > MAX_BUDGET:
        raise Refusal("too_large", f"The budget is {budget:,} bytes; the limit is {MAX_BUDGET:,}.")
    if len(task) > MAX_TASK_CHARACTERS:
        raise Refusal("too_large", f"The task has {len(task):,} characters; the limit is {MAX_TASK_CHARACTERS:,}.")
    if max_items is not None and max_items < 1:
        raise Refusal("invalid_request", f"The item limit is {max_items}; it must be at least 1.")
