"""Fills the room greedily, by worth per byte, counting only what a piece adds to those already chosen."""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from itertools import chain

from daypack_selectors.arms.auto.analysis import Analysis
from daypack_selectors.arms.auto.passages import without_heading
from daypack_selectors.arms.auto.pieces import Piece
from daypack_selectors.arms.auto.state import Want, about
from daypack_selectors.envelope import ELISION
from daypack_selectors.room import Citation, Room

_HEADER, _POINTER, _ELISION = 22, 32, len(ELISION.encode())
"""About what the marker of a whole occurrence costs, that of an excerpt, and a further excerpt under it."""


class Chooser:
    def __init__(self, analysis: Analysis, room: Room, left: int) -> None:
        self.forms: dict[int, Citation | None] = {}
        """By position, in the order of choosing. None: whole."""
        self.chosen: dict[int, list[Piece]] = {}
        self.left = left
        self._analysis, self._room = analysis, room
        self._context, self._parameters = analysis.context, analysis.context.parameters
        self._costs: dict[int, int] = {}
        self._holders: dict[str, list[Piece]] = {}
        """For each term, the chosen pieces that hold it."""
        self._wordings: Counter[frozenset[str]] = Counter()
        # Excerpts would get round a limit on items, and under one a small occurrence uses up a whole place.
        self._only_whole = room.whole or room.max_items is not None
        self._least_cost = room.bytes // room.max_items if room.max_items else 0

    def fork(self) -> "Chooser":
        """A chooser that goes on from here, and leaves this one as it is."""
        other = copy(self)
        vars(other).update({name: value.copy() for name, value in vars(self).items() if isinstance(value, dict)})
        other._holders = {term: pieces.copy() for term, pieces in self._holders.items()}
        return other

    def grant(self, want: Want, within: int) -> list[int]:
        """Take what fits of `want`. Returns the positions of its pieces that are now chosen or pointed to."""
        is_barred, before = self._context.outline.is_barred, self.left
        pieces = [piece for piece in want.pieces if not is_barred(piece.position)]
        if pieces and want.whole_share:
            cut = self._context.pieces.of(pieces[0].position)
            self._take(cut, min(within, int(self._room.bytes * want.whole_share)), whole=pieces[0].position)
        share = min(within, int(self._room.bytes * want.share))
        for piece in pieces:
            if not self.has(piece) and not self._take([piece], share - before + self.left):
                self._point_to(
                    piece.position,
                    share - before + self.left,
                    is_needed=self._only_whole or (want.named and piece is pieces[0]),
                )
        return [piece.position for piece in pieces if piece.position in self.forms]

    def fill(self, worth: Mapping[Piece, float], most: int) -> list[Piece]:
        """Choose until the room is full. Returns up to `most` runners-up, best first."""
        queue = [
            (-value / (piece.size + _ELISION), n, piece) for n, (piece, value) in enumerate(worth.items()) if value
        ]
        heapq.heapify(queue)
        passed_over: list[Piece] = []
        while queue and not (self._is_full() and len(passed_over) >= most):
            _, number, piece = heapq.heappop(queue)
            if self.has(piece):
                continue
            if piece.size + _ELISION > self.left or self._is_full():
                passed_over.append(piece)
                continue
            # Choosing makes the others worth less, so only the best needs its figure brought up to date,
            # and what it requires is looked for only if it is still the best alone.
            entry = (-worth[piece] * self._novelty(piece) / self.likely_cost(piece), number, piece)
            if not (queue and entry > queue[0]) and len(group := self.missing([piece])) > 1:
                gain = sum([worth.get(member, 0) * self._novelty(member) for member in group])
                entry = (-gain / sum(map(self.likely_cost, group)), number, piece)
            if queue and entry > queue[0]:
                heapq.heappush(queue, entry)
            elif not self._take([piece], self.left):
                passed_over.append(piece)
        return passed_over[:most]

    def _is_full(self) -> bool:
        return self.left < _POINTER + _HEADER

    def likely_cost(self, piece: Piece) -> int:
        whole = len(self._context.history.occurrences[piece.position].text) + _HEADER
        if not self._only_whole:
            whole = min(whole, piece.size + (_ELISION if piece.position in self.chosen else _POINTER))
        return max(whole, piece.size, self._least_cost)

    def citation(self, position: int, pieces: Sequence[Piece]) -> Citation | None:
        """How to give these pieces of an occurrence. None: whole."""
        text = self._context.history.occurrences[position].text
        spans: list[tuple[int, int]] = []
        for start, end in sorted(span for piece in pieces for span in piece.spans):
            if spans and start - spans[-1][1] <= _ELISION:
                spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
            else:
                spans.append((start, end))
        if pieces and pieces[0].role not in ("user", "call", "result"):
            spans = [without_heading(text, span) for span in spans]
        quoted = sum([end - start + _ELISION for start, end in spans]) - _ELISION
        # What is cut off narration is an announcement, and would mislead however little it cost.
        slack = 0 if pieces and pieces[0].role == "narration" else self._parameters.whole_slack
        if self._only_whole or len(text) + _HEADER <= quoted + _POINTER + slack:
            return None
        excerpts, what = (
            tuple(text[start:end].strip("\n").rstrip() for start, end in spans),
            about(self._context, position),
        )
        # The size tells whether to read on. What was only looked at is better looked at again.
        call = self._context.outline.action(position) if pieces else None
        is_spent = call is not None and call.purpose in ("edit", "look", "check", "commit", "poll")
        return Citation(excerpts, what, sized=not is_spent and len(text) > self._parameters.sized)

    def has(self, piece: Piece) -> bool:
        position = piece.position
        return position in self.chosen and (self.forms[position] is None or piece in self.chosen[position])

    def missing(self, pieces: Iterable[Piece]) -> list[Piece]:
        group = self._analysis.dependencies.group
        return list({member: None for piece in pieces for member in group(piece) if not self.has(member)})

    def _take(self, pieces: Sequence[Piece], within: int, whole: int | None = None) -> bool:
        """Choose them, with what they require, if they fit."""
        group, chosen = self.missing(pieces), dict[int, list[Piece]]()
        if sum([piece.size for piece in group]) > min(within, self.left) + _POINTER:
            return False
        if whole is not None:
            chosen[whole] = list(self.chosen.get(whole, ()))
        for piece in group:
            chosen.setdefault(piece.position, list(self.chosen.get(piece.position, ()))).append(piece)
        forms = {
            position: None if position == whole else self.citation(position, cut) for position, cut in chosen.items()
        }
        if not self._settle(forms, within):
            return False
        self.chosen |= chosen
        for piece in group:
            for term in piece.terms:
                self._holders.setdefault(term, []).append(piece)
            if piece.role == "result":
                self._wordings[_wording(piece)] += 1
        return True

    def _point_to(self, position: int, within: int, is_needed: bool) -> None:
        if is_needed and position not in self.forms:
            self._settle({position: Citation(about=about(self._context, position))}, within)

    def _settle(self, forms: Mapping[int, Citation | None], within: int) -> bool:
        within = min(within, self.left) + sum([self._costs.get(position, 0) for position in forms])
        if not all(self._room.fits(position, within + 1) for position, form in forms.items() if form is None):
            return False
        costs = {position: self._room.cost(position, form) for position, form in forms.items()}
        costs |= {position: max(costs[position], self._least_cost) for position, form in forms.items() if form is None}
        if sum(costs.values()) > within:
            return False
        self.left -= sum([cost - self._costs.get(position, 0) for position, cost in costs.items()])
        self.forms |= forms
        self._costs |= costs
        return True

    def _novelty(self, piece: Piece) -> float:
        """The part of its terms that the most similar chosen piece lacks. Sharing a topic with many is no repeat."""
        shared = Counter(chain.from_iterable(filter(None, map(self._holders.get, piece.terms))))
        new: float = 1 - max(shared.values(), default=0) / (len(piece.terms) + self._parameters.repeat_slack)
        # Two results that differ only in a number both count. Thirty do not.
        alike = self._wordings.get(_wording(piece), 1) if piece.role == "result" else 1
        return new / float(alike**self._parameters.same_wording)


def _wording(piece: Piece) -> frozenset[str]:
    return frozenset(filter(str.isalpha, piece.terms))
