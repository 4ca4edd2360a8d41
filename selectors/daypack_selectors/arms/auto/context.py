"""A history as the signals, the lookup and the dependencies see it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from math import log

from daypack_selectors.arms.auto.calls import Action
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
        earlier = history.memo(_last_user_words)
        self.user_words = earlier[parameters]
        if self.user_words.pieces != self.said:
            self.user_words = earlier[parameters] = UserWords(self.said)

    @property
    def said_in(self) -> dict[str, list[Piece]]:
        """For each term, the pieces of the user's that hold it, newest first."""
        return self.user_words.holders

    def call(self, piece: Piece) -> Action | None:
        """The call that it is part of, or that it is the result of."""
        return self.outline.calls.get(self.outline.call_of.get(piece.position, piece.position))

    def rarity(self, holders: int) -> float:
        """Of a term that so many pieces hold."""
        return log(1 + (max(len(self.pieces.all) - holders, 0) + 0.5) / (holders + 0.5))


class UserWords:
    """Counts over the user's words. Most of what a session gains is not the user's, and leaves them as they are."""

    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = pieces

    @cached_property
    def holders(self) -> dict[str, list[Piece]]:
        return postings(self.pieces)

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter({term: len(holders) for term, holders in self.holders.items()})

    @cached_property
    def typed(self) -> frozenset[str]:
        """The terms that were typed and not pasted."""
        return frozenset[str]().union(*[piece.terms for piece in self.pieces if piece.is_main])

    @cached_property
    def word_counts(self) -> dict[Piece, list[int]]:
        """For each piece, how many pieces hold each of its words, from the rarest up."""
        counts = {term: len(holders) for term, holders in self.holders.items() if term.isalpha()}
        return {piece: sorted(filter(None, map(counts.get, piece.terms))) for piece in self.pieces}


def _last_user_words(_: Parameters) -> UserWords:
    return UserWords([])


def postings(pieces: Sequence[Piece]) -> dict[str, list[Piece]]:
    holders = defaultdict(list)
    for piece in pieces:
        for term in piece.terms:
            holders[term].append(piece)
    return dict(holders)
