"""A history as the signals, the lookup and the dependencies see it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

from daypack_selectors.arms.auto.outline import Outline, Role
from daypack_selectors.arms.auto.parameters import Parameters
from daypack_selectors.arms.auto.pieces import Piece
from daypack_selectors.arms.auto.retries import Retries
from daypack_selectors.arms.auto.tasks import tasks_of
from daypack_selectors.arms.auto.weighed import WeighedPieces
from daypack_selectors.history import History


class Context:
    def __init__(self, history: History, parameters: Parameters) -> None:
        self.history, self.parameters = history, parameters
        self.outline = Outline(history, parameters)
        self.pieces = WeighedPieces(history, self.outline, parameters)
        self.retries = Retries(history, self.outline, parameters)
        self.tasks = tasks_of(history, self.outline)
        self.by_role: dict[Role, list[Piece]] = {}
        for piece in self.pieces.all:
            self.by_role.setdefault(piece.role, []).append(piece)
        self.said = self.by_role.get("user", [])
        earlier = history.memo(_last_user_words)
        self.user_words = earlier[parameters]
        if self.user_words.pieces != self.said:
            self.user_words = earlier[parameters] = UserWords(self.said)

    @property
    def said_in(self) -> dict[str, list[Piece]]:
        """For each term, the pieces of the user's that hold it, newest first."""
        return self.user_words.holders

    def term_counts(self, role: Role) -> Counter[str]:
        """How many pieces of this role hold each term."""
        if role == "user":
            return self.user_words.counts
        return Counter(chain.from_iterable([piece.terms for piece in self.by_role.get(role, ())]))

    @cached_property
    def recurring(self) -> list[str]:
        """The terms that several pieces hold."""
        counts = self.user_words.counts.copy()
        counts.update(chain.from_iterable([piece.terms for piece in self.pieces.all if piece.role != "user"]))
        return [term for term, count in counts.items() if count >= self.parameters.recurring]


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
    def word_counts(self) -> dict[Piece, list[int]]:
        """For each piece, how many pieces hold each word of its likeliest rule, from the rarest up."""
        counts = {term: len(holders) for term, holders in self.holders.items() if term.isalpha()}
        return {piece: sorted(filter(None, map(counts.get, piece.stated))) for piece in self.pieces}


def _last_user_words(_: Parameters) -> UserWords:
    return UserWords([])


def postings(pieces: Sequence[Piece]) -> dict[str, list[Piece]]:
    holders = defaultdict(list)
    for piece in pieces:
        for term in piece.terms:
            holders[term].append(piece)
    return dict(holders)
