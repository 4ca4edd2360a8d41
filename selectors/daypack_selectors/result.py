"""`pack` as the library offers it: an envelope with its receipt."""

from dataclasses import dataclass, field
from typing import Any

from daypack_selectors.fitting import Fit
from daypack_selectors.history import History
from daypack_selectors.packer import DEFAULT_ARM, DEFAULT_BUDGET, select
from daypack_selectors.ranking import Ranking
from daypack_selectors.receipt import Receipt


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
    whole: bool = False,
) -> Result:
    """Pack whole occurrences of `history` for `task` into at most `budget` bytes of UTF-8.

    An arm may also quote marked excerpts of other occurrences, unless `whole` is set.
    Raises `Refusal`. Only if `fallback` names an arm does that arm pack when the first one refuses.
    """
    selection = select(history, task, arm, budget, max_items=max_items, mask=mask, fallback=fallback, whole=whole)
    return Result(selection.envelope, selection.receipt(), selection.ranking, selection.fit)
