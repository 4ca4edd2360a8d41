"""The account of outside requests that loading and selecting took, failed ones too."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from daypack_selectors.usage import Exchange, Totals


class Ledger:
    def __init__(self, exchanges: Iterable[Exchange] = ()) -> None:
        self.exchanges = list(exchanges)

    def totals(self) -> Totals:
        from daypack_selectors.usage import totals_of  # An empty ledger must not cost pydantic's start-up.

        return totals_of(self.exchanges)
