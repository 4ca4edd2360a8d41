"""A history as the signals, the lookup and the dependencies see it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from math import log

from daypack_selectors.arms.auto.calls import Call
from daypack_selectors.arms.auto.outline import Outline
from daypack_selectors.arms.auto.parameters import Parameters
from daypack_selectors.arms.auto.pieces import Piece, Pieces
from daypack_selectors.history import History


class Context:
    def __init__(self, history: History, parameters: Parameters) -> None:
        self.history, self.parameters = history, parameters
        self.outline = Outline(history, parameters)
        self.pieces = Pieces(history, self.outline, parameters)
        self.said = [piece for piece in self.pieces.all if piece.role == "user"]

    @cached_property
    def said_in(self) -> dict[str, list[Piece]]:
        """For each term, the pieces of the user's that hold it, newest first."""
        return postings(self.said)

    def call(self, piece: Piece) -> Call | None:
        """The call that it is part of, or that it is the result of."""
        return self.outline.calls.get(self.outline.call_of.get(piece.position, piece.position))

    def rarity(self, holders: int) -> float:
        """Of a term that so many pieces hold."""
        return log(1 + (max(len(self.pieces.all) - holders, 0) + 0.5) / (holders + 0.5))


def postings(pieces: Sequence[Piece]) -> dict[str, list[Piece]]:
    holders = defaultdict(list)
    for piece in pieces:
        for term in piece.terms:
            holders[term].append(piece)
    return dict(holders)
