"""What the library's `pack` returns: an envelope with its receipt."""

from dataclasses import dataclass, field
from typing import Any

from daypack_selectors.fitting import Fit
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
