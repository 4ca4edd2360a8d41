"""Everything that `auto` can know of a history before it sees the task. It is computed once."""

from functools import cached_property
from itertools import repeat
from math import exp, log1p
from operator import add, mul
from typing import TYPE_CHECKING, NamedTuple

from daypack_selectors.arms.auto.context import Context
from daypack_selectors.arms.auto.dependencies import Dependencies
from daypack_selectors.arms.auto.parameters import Parameters
from daypack_selectors.arms.auto.pieces import Piece
from daypack_selectors.arms.auto.rules import Standing
from daypack_selectors.arms.auto.signals import SIGNALS
from daypack_selectors.arms.auto.wording import only_agrees, subject_of
from daypack_selectors.history import History

if TYPE_CHECKING:
    from daypack_selectors.arms.auto.lookup import Lookup

MATCH = "match"
"""The one signal that depends on the task."""


class Worth(NamedTuple):
    """Three reasons to want a piece."""

    in_hand: dict[Piece, float]
    """It is part of the work in hand. Sums to 1."""
    standing: dict[Piece, float]
    """It holds a rule or a correction."""
    lookup: dict[Piece, float]
    """The task asks about it."""
    match: dict[Piece, float]
    """The signal that went into the first."""

    def total(self) -> dict[Piece, float]:
        total = dict(self.in_hand)
        for part in (self.standing, self.lookup):
            for piece, worth in part.items():
                total[piece] = total.get(piece, 0) + worth
        return total


class Analysis:
    def __init__(self, history: History, parameters: Parameters) -> None:
        self.context = context = Context(history, parameters)
        self.standing = Standing(context)
        self.dependencies = Dependencies(context, self.standing.rules)
        self._in_hand = _weighed(context)
        for piece in context.said:
            # A "yes" whose question is not in the record says nothing.
            if only_agrees(piece.terms) and len(self.dependencies.group(piece)) == 1:
                self._in_hand[piece] = self.standing.worth[piece] = 0
                context.pieces.filler.add(piece.position)

    def worth(self, task: str) -> Worth:
        context, in_hand, subject = self.context, dict(self._in_hand), subject_of(task)
        scores, lookup = self._lookup.matches(subject) if subject else ({}, {})
        # A match counts for more the older it is, since it undoes the loss by age.
        match = {p: score * log1p(context.outline.steps[p.position]) for p, score in scores.items() if p in in_hand}
        weight = context.parameters.weights.get(MATCH, 0)
        for piece, value in match.items():
            in_hand[piece] *= exp(weight * value)
        whole = sum(in_hand.values()) or 1
        return Worth({piece: worth / whole for piece, worth in in_hand.items()}, self.standing.worth, lookup, match)

    @cached_property
    def _lookup(self) -> "Lookup":
        # A hook has no task, and need not wait for this.
        from daypack_selectors.arms.auto.lookup import Lookup

        return Lookup(self.context)


def _weighed(context: Context) -> dict[Piece, float]:
    by_role = context.by_role
    sums = {role: [0.0] * len(pieces) for role, pieces in by_role.items()}
    for name, (build, roles) in SIGNALS.items():
        if (weight := context.parameters.weights.get(name)) and not sums.keys().isdisjoint(roles):
            measure = build(context)
            for role in sums.keys() & roles:
                sums[role] = list(map(add, sums[role], map(mul, repeat(weight), map(measure, by_role[role]))))
    return {piece: exp(value) for role in by_role for piece, value in zip(by_role[role], sums[role], strict=True)}
