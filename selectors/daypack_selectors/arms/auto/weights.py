"""Every number that `auto` weighs by. docs/auto.md says what each means and how it was chosen."""

# Fitted by benchmarks/fit_auto.py. An occurrence's share of the work in hand is exp(sum of weight * signal).
FITTED = {
    "user": 1.06,
    "reply": 0.23,
    "narration": -0.85,
    "result": -0.97,
    "summary": 0.19,
    "distance": -1.02,
    "tool_age": -0.14,
    "length": -0.1,
    "user_length": -0.73,
    "user_distance": 0.22,
    "question": -0.87,
    "topic": 0.88,
    "acted_on": 1.17,
    "names": 0.47,
    "work": 0.33,
    "failure": 1.81,
    "action": 0.74,
    "match": 0.28,
}

# The rest are set by judgement, on the scale where the work in hand is worth 1 in all.
FIRM_RULE = 0.03
"""Each "never" or "always" in a user's message, and each plain correction, however old."""
SOFT_RULE = 0.003
"""Each "don't" or "only"."""
ALL_RULES = 1.0
"""The most that rules are worth together, so that a thousand of them leave room for the work."""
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

FRAGMENT = 50
"""Bytes added to each cost: its header, and something for being one more scrap to read."""
POINTER = 0.015
"""The least that an occurrence must be worth to be named when it is too large."""
