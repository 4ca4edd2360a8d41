"""The parameters of `auto`. docs/auto.md says what each signal means."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# Fitted by benchmarks/fit_auto.py. An occurrence's share of the work in hand is exp(sum of weight * signal).
_FITTED = {
    "user": 0.78,
    "reply": -0.01,
    "narration": -1.19,
    "result": -0.76,
    "summary": -0.25,
    "distance": -0.99,
    "tool_age": 0.07,
    "length": -0.3,
    "user_length": -1.04,
    "user_distance": 0.05,
    "question": -0.63,
    "topic": 1.12,
    "acted_on": 1.16,
    "names": 0.67,
    "work": 0.42,
    "failure": 1.54,
    "action": 0.76,
    "match": 0.48,
}


@dataclass(frozen=True, eq=False)
class Parameters:
    """Worth is on the scale where the work in hand is worth 1 in all."""

    fitted: Mapping[str, float] = field(default_factory=_FITTED.copy)
    firm_rule: float = 0.03
    """Each "never" or "always" in a user's message, and each plain correction, however old."""
    soft_rule: float = 0.006
    """Each "don't" or "only"."""
    all_rules: float = 1.0
    """The most that rules are worth together, so that a thousand of them leave room for the work."""
    statement: float = 0.015
    """A message of the user's that is unlike their others."""
    all_statements: float = 0.04
    """The most that all such messages are worth."""
    opening: float = 0.005
    """The user's first message."""
    note: float = 0.05
    """An earlier note; the latest is taken first."""

    lookup: float = 20.0
    """What the task's matches are worth together, when it is a question, they lie far back and no work is under way."""
    lookup_unasked: float = 0.1
    """The part of that which is left when the task is not a question."""
    lookup_at_work: float = 0.08
    """What they are still worth in the thick of work."""
    lookup_sharpness: int = 3
    """A match's share grows with this power of its score."""
    neighbours: Mapping[int, float] = field(default_factory=lambda: {1: 0.5, 2: 0.35, -1: 0.35, -2: 0.25})
    """The part of a message's match that passes to the messages after and before it."""

    rules_room: float = 0.2
    """The part of the room that the present state leaves free for rules, if there are that many."""
    fragment: int = 50
    """Bytes added to each cost: its header, and something for being one more scrap to read."""
    pointer: float = 0.03
    """The least that an occurrence must be worth to be named when it is too large."""
    core_words: float = 0.25
    """The part of the room in which the user's words, rules or not, are safe from an external selector."""


SHIPPED = Parameters()
