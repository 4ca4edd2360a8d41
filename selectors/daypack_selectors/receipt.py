"""What was chosen, what was left out and why, and what choosing cost."""

from typing import Literal

from pydantic import BaseModel

from daypack_selectors.history import Reading
from daypack_selectors.ledger import Exchange, Ledger, Totals

Outcome = Literal["selected", "empty", "no_history", "insufficient", "refused"]

Omission = Literal[
    "budget",  # wanted, but better occurrences took the room
    "too_large",  # would not fit even in an empty envelope
    "item_limit",
    "reasoning",
    "no_match",  # nothing ties it to the task
    "repeat",  # says what is delivered already
    "held",  # the receiving agent still has it
    "requirement",  # needs another occurrence that did not fit
    "selector",  # an external selector turned it down
    "arm",  # the arm never takes it
    "refused",
]


class Fallback(BaseModel, frozen=True):
    """The arm that was asked for refused, and the caller's fallback arm packed instead."""

    requested_arm: str
    reason: str
    detail: str


class Receipt(BaseModel, frozen=True):
    version: Literal[1] = 1
    arm: str | None = None
    """The arm that ranked. None: refused before one was chosen."""
    outcome: Outcome
    budget_bytes: int | None = None
    budget_exempt: bool = False
    """The arm is `full`, which ignores the budget."""
    envelope_bytes: int = 0
    envelope_sha256: str | None = None
    history_bytes: int = 0
    """The part of the envelope that is history text."""
    occurrences: int = 0
    selected: list[str] = []
    omitted: dict[Omission, int] = {}
    pointed_to: list[str] = []
    """Omitted occurrences that the envelope names, so that they can be read by ref."""
    masked: int = 0
    """Credentials masked in the envelope."""
    replaced: int = 0
    """Characters in the envelope that UTF-8 could not hold."""
    sources: list[Reading] = []
    fallback: Fallback | None = None
    ledger: list[Exchange] = []
    totals: Totals = Totals()


def with_ledger(receipt: Receipt, ledger: Ledger, **changes: object) -> Receipt:
    return receipt.model_copy(update={"ledger": ledger.exchanges, "totals": ledger.totals(), **changes})
