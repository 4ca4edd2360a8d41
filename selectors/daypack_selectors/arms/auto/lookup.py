"""What the task asks about: BM25 over the pieces, and a search of everything else for the task's rarest terms."""

from collections import defaultdict
from typing import NamedTuple

from daypack_selectors.arms.auto.byte_search import ByteSearch
from daypack_selectors.arms.auto.context import Context
from daypack_selectors.arms.auto.outline import ROLES, TALK
from daypack_selectors.arms.auto.passages import Span, passage_at
from daypack_selectors.arms.auto.pieces import Piece
from daypack_selectors.envelope_parser import holds_envelope
from daypack_selectors.search.scoring import brevity, rarity


class TaskMatches(NamedTuple):
    scores: dict[Piece, float]
    """Relative to the best."""
    worth: dict[Piece, float]


class Lookup:
    def __init__(self, context: Context) -> None:
        self._context, self._parameters, pieces = context, context.parameters, context.pieces.all
        self._mean_length = max(sum([len(piece.terms) for piece in pieces]) / max(len(pieces), 1), 1)
        self._talk = [piece for piece in pieces if piece.role in TALK]
        self._talk.sort(key=lambda piece: (piece.position, piece.spans))
        self._numbers = {piece: number for number, piece in enumerate(self._talk)}
        self._passages: dict[tuple[int, Span], Piece] = {}
        self._bytes = ByteSearch(context.history, self._parameters.searched_bytes)

    def matches(self, subject: frozenset[str]) -> TaskMatches:
        parameters = self._parameters
        holders: dict[str, list[Piece]] = {term: [] for term in sorted(subject)}
        for piece in self._context.pieces.all:
            for term in subject & piece.terms:
                holders[term].append(piece)
        rarities = {term: self._rarity(len(found)) for term, found in holders.items()}
        for piece in self._unweighed(holders, rarities):
            for term in subject & piece.terms:
                holders[term].append(piece)
        held: dict[Piece, float] = defaultdict(float)
        for term, found in holders.items():
            for piece in found:
                held[piece] += rarities[term]
        if not held:
            return TaskMatches({}, {})
        scores = {piece: value * brevity(len(piece.terms) / self._mean_length) for piece, value in held.items()}
        best = sorted(scores, key=lambda piece: (-scores[piece], -piece.position))[: parameters.matches]
        top = scores[best[0]]
        # A question's words are found together. Those of a new request are not.
        focus = max(held.values()) / sum(rarities.values())
        shares = self._shares({piece: scores[piece] for piece in best})
        whole = parameters.lookup * focus
        # The more of a session is tool work, the more its present is needed whatever is asked.
        work = len(self._context.outline.calls) / min(len(self._context.outline.roles) or 1, parameters.window)
        scale = whole / (1 + (work / parameters.lookup_at_work) ** parameters.lookup_decline) / sum(shares.values())
        worth = {piece: share * scale for piece, share in shares.items()}
        best_possible = top + self._rarity(1)
        return TaskMatches({piece: score / best_possible for piece, score in scores.items()}, worth)

    def _shares(self, scores: dict[Piece, float]) -> dict[Piece, float]:
        """Neighbouring messages share in a match, since an answer seldom repeats its question's words."""
        spread = defaultdict(float, scores)
        for piece, score in scores.items():
            if (number := self._numbers.get(piece)) is not None:
                for step, share in self._parameters.neighbours.items():
                    if 0 <= number + step < len(self._talk):
                        spread[self._talk[number + step]] += share * score
        return {piece: score**self._parameters.lookup_sharpness for piece, score in spread.items()}

    def _rarity(self, holders: int) -> float:
        return rarity(holders, len(self._context.pieces.all))

    def _unweighed(self, holders: dict[str, list[Piece]], rarities: dict[str, float]) -> list[Piece]:
        """The best passages that are not among the pieces. Corrects the rarities by what it finds."""
        parameters = self._parameters
        telling = [term for term, found in holders.items() if len(term.encode()) > 3 and len(found) < parameters.common]
        telling.sort(key=lambda term: (len(holders[term]), -len(term)))
        scores: dict[int, float] = defaultdict(float)
        rarest: dict[int, tuple[float, int]] = {}
        for term in telling[: parameters.searched_terms]:
            hits = self._bytes.holding(term, parameters.common)
            rarities[term] = self._rarity(max(len(hits), len(holders[term])))
            for position, at in hits:
                scores[position] += rarities[term]
                rarest[position] = max(rarest.get(position, (0, 0)), (rarities[term], at))
        best = sorted(scores, key=lambda position: (-scores[position], -position))[: parameters.matches // 2]
        return [piece for position in best if (piece := self._passage(position, rarest[position][1]))]

    def _passage(self, position: int, byte: int) -> Piece | None:
        context, size = self._context, self._parameters.passage
        history = context.history
        ref, kind, text = history.occurrences[position][:3]
        at = byte if text.isascii() else len(text[:byte].encode(errors="replace")[:byte].decode(errors="ignore"))
        weighed = (span for piece in context.pieces.by_position.get(position, ()) for span in piece.spans)
        if (
            kind not in ROLES
            or position in context.outline.excluded
            or any(start <= at < end for start, end in weighed)
        ):
            return None
        if ref in history.held or history.memo(holds_envelope)[text]:
            return None
        start = text.rfind("\n", 0, at) + 1
        start = start if at - start <= size // 3 else text.rfind(" ", at - size // 3, at - size // 6) + 1 or at
        span = (0, len(text)) if len(text) <= size else passage_at(text, start, len(text), size)
        if (position, span) not in self._passages:
            role = context.outline.roles.get(position, ROLES[kind])
            self._passages[position, span] = Piece(history, position, role, [span], is_main=False)
        return self._passages[position, span]
