"""The weights of `auto`. docs/auto.md says what each signal means."""

# Fitted by benchmarks/fit_auto.py. An occurrence's share of the work in hand is exp(sum of weight * signal).
FITTED = {
    "user": 1.26,
    "reply": -0.18,
    "narration": -0.7,
    "result": -0.87,
    "summary": 0.36,
    "distance": -1.09,
    "tool_age": -0.13,
    "length": -0.02,
    "user_length": -0.86,
    "user_distance": 0.05,
    "question": -0.36,
    "topic": 0.88,
    "acted_on": 0.95,
    "names": 0.38,
    "work": 0.41,
    "failure": 1.89,
    "action": 0.53,
    "match": 0.44,
}

# The rest are set by judgement, on the scale where the work in hand is worth 1 in all.
FIRM_RULE = 0.03
"""Each "never" or "always" in a user's message, and each plain correction, however old."""
SOFT_RULE = 0.003
"""Each "don't" or "only"."""
ALL_RULES = 1.0
"""The most that rules are worth together, so that a thousand of them leave room for the work."""
STATEMENT, ALL_STATEMENTS = 0.015, 0.04
"""A message of the user's that is unlike their others, and the most that all such are worth."""
OPENING = 0.005
"""The user's first message."""
NOTE = 0.05
"""An earlier note; the latest is taken first."""

LOOKUP = 20.0
"""What the task's matches are worth together, when it is a question, they lie far back and no work is under way."""
LOOKUP_UNASKED = 0.1
"""The part of that which is left when the task is not a question."""
LOOKUP_AT_WORK = 0.08
"""What they are still worth in the thick of work."""
LOOKUP_SHARPNESS = 3
"""A match's share grows with this power of its score."""
NEIGHBOURS = {1: 0.5, 2: 0.35, -1: 0.35, -2: 0.25}
"""The part of a message's match that passes to the messages after and before it."""

RULES_ROOM = 0.2
"""The part of the room that the present state leaves free for rules, if there are that many."""
FRAGMENT = 50
"""Bytes added to each cost: its header, and something for being one more scrap to read."""
POINTER = 0.03
"""The least that an occurrence must be worth to be named when it is too large."""
CORE_WORDS = 0.25
"""The part of the room in which the user's words, rules or not, are safe from an external selector."""
