"""How a selection ended, and why an occurrence is not in its envelope."""

from typing import Literal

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


Outcome = Literal["selected", "empty", "no_history", "insufficient", "refused"]
