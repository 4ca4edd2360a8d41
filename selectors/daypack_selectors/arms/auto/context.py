"""A history as the signals, the lookup and the dependencies see it."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

from daypack_selectors.arms.auto.calls import COMMANDS, Action
from daypack_selectors.arms.auto.outline import Outline, Role
from daypack_selectors.arms.auto.parameters import Parameters
from daypack_selectors.arms.auto.pieces import Piece, Pieces
from daypack_selectors.history import History
from daypack_selectors.search.terms import term_set


class Context:
    def __init__(self, history: History, parameters: Parameters) -> None:
        self.history, self.parameters = history, parameters
        self.outline = Outline(history, parameters)
        self.pieces = Pieces(history, self.outline, parameters)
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

    def call(self, piece: Piece) -> Action | None:
        """The call that it is part of, or that it is the result of."""
        return self.outline.calls.get(self.outline.call_of.get(piece.position, piece.position))

    @cached_property
    def term_counts(self) -> dict[Role, Counter[str]]:
        """For each role, how many of its pieces hold each term."""
        return {
            role: self.user_words.counts if role == "user" else Counter(chain.from_iterable([p.terms for p in pieces]))
            for role, pieces in self.by_role.items()
        }

    @cached_property
    def recurring(self) -> list[str]:
        """The terms that several pieces hold."""
        counts = self.user_words.counts.copy()
        counts.update(chain.from_iterable([piece.terms for piece in self.pieces.all if piece.role != "user"]))
        return [term for term, count in counts.items() if count >= self.parameters.recurring]

    def fix_of(self, failed: int) -> int | None:
        """The next try at a failed call that worked."""
        outline = self.outline
        if failed not in outline.calls:
            return None
        later = (p for p in self._worked[bisect(self._worked, failed) :][: self.parameters.tries])
        return next((p for p in later if self._tries_again(outline.calls[p], outline.calls[failed])), None)

    @cached_property
    def _worked(self) -> list[int]:
        outline = self.outline
        return sorted(p for p in outline.calls if p not in outline.failures and p in outline.result_of)

    def _tries_again(self, later: Action, failed: Action) -> bool:
        if failed.purpose not in COMMANDS or later.purpose not in COMMANDS:
            return failed == later and bool(failed.target)
        size, found = self.parameters.tool_passage, self.history.memo(term_set)
        mine, theirs = found[failed.target[:size]], found[later.target[:size]]
        return len(mine & theirs) >= self.parameters.retried * len(mine | theirs)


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
