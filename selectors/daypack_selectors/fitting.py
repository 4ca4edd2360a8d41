"""Walks a ranking and decides what fits."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from itertools import compress, count, pairwise

from daypack_selectors.envelope import Pointer
from daypack_selectors.history import History, sizes_in_bytes
from daypack_selectors.outcomes import Omission
from daypack_selectors.ranking import Candidate, Ranking
from daypack_selectors.room import Citation, Room

GAP_BYTES = 62
"""Set aside for each gap that is to be marked."""
_LEAST_GAP = 20
_SHORTEST_MARKER, _LONGEST_HEADER = 20, 100


class Fit:
    def __init__(self, history: History, rest: Omission, room: Room) -> None:
        self.taken = set(room.pins)
        """Delivered whole."""
        self.pointers: dict[int, Pointer] = {}
        self.remarks = ""
        """What joins the notice: the arm's remark, and when and where the session stopped."""
        self.reasons: dict[int, Omission] = {}
        """Where it is not the ranking's `rest`, why a position is left out, if it is."""
        self._history, self._rest, self._room = history, rest, room

    @cached_property
    def omitted(self) -> dict[int, Omission]:
        """Every position that was not taken."""
        reasons, positions = self._reasons(), range(len(self._history.occurrences))
        return {position: reasons.get(position, self._rest) for position in positions if position not in self.taken}

    def omitted_counts(self) -> Counter[Omission]:
        """The reasons in `omitted`, counted without listing a long history."""
        counts = Counter(self._reasons().values())
        counts[self._rest] += len(self._history.occurrences) - len(self.taken) - counts.total()
        return +counts

    def _reasons(self) -> dict[int, Omission]:
        history, room, reasons = self._history, self._room, dict(self.reasons)
        empty = room.bytes + sum(map(room.cost, room.pins))
        sizes = history.carried(sizes_in_bytes)
        for position in compress(count(), map((empty - _LONGEST_HEADER).__lt__, sizes)):
            if reasons.get(position, self._rest) == "budget":
                spare = empty - sizes[position]
                if spare < 0 or spare < room.layout.header_bytes(history.occurrences[position]):
                    reasons[position] = "too_large"
        for position in self.taken:
            reasons.pop(position, None)
        return reasons


def fit(history: History, ranking: Ranking, room: Room) -> Fit:
    fitter = _Fitter(history, ranking, room)
    for position in ranking.pointers:
        fitter.offer(Candidate(position, "", citation=Citation()))
    passed_over = {c.position: omission for c in ranking.candidates if (omission := fitter.offer(c))}
    fitter.mark_gaps()
    result = fitter.result
    for position in result.pointers:
        passed_over.setdefault(position, ranking.excluded.get(position, "budget"))
    passed_over |= dict.fromkeys(history.pin_positions(), "budget")
    result.reasons = {**ranking.excluded, **passed_over, **fitter.barred}
    return result


def with_requirements(position: int, requires: Mapping[int, tuple[int, ...]]) -> set[int]:
    group, waiting = {position}, [position]
    while waiting:
        new = set(requires.get(waiting.pop(), ())) - group
        group |= new
        waiting += new
    return group


class _Fitter:
    def __init__(self, history: History, ranking: Ranking, room: Room) -> None:
        self._count, self._ranking, self._room = len(history.occurrences), ranking, room
        self.result = Fit(history, ranking.rest, room)
        self.barred = _barred(history, ranking)
        self._left = room.bytes - ranking.gaps * GAP_BYTES
        for sentence in (
            ranking.remark and f" {ranking.remark.strip()}",
            ranking.stopped and room.stopped(ranking.stopped),
        ):
            if sentence and len(sentence.encode()) <= self._left:
                self.result.remarks += sentence
                self._left -= len(sentence.encode())
        own_limit = self._count if ranking.max_items is None else ranking.max_items + len(room.pins)
        self._max_items = min(own_limit, room.max_items or self._count)
        self._requires = {c.position: c.requires for c in ranking.candidates if c.requires}
        self._first_forms = {c.position: c.citation for c in reversed(ranking.candidates)}

    def offer(self, candidate: Candidate) -> Omission | None:
        """Add the candidate and what it requires, or say why not."""
        position, result = candidate.position, self.result
        citation = self._room.form(position, candidate.citation)
        if position in result.taken or position in self.barred:
            return None
        if not (self._fits(position) if citation is None else self._may_fit(position, citation)):
            return "budget"
        group = {position: None if citation is None else self._room.pointer(position, citation)}
        # A bare pointer says nothing that could mislead, so it needs no company.
        if position in self._requires and (citation is None or self._quotes(group[position])):
            required = with_requirements(position, self._requires) - result.taken - {position}
            group |= {p: self._as_required(p) for p in required if self.barred.get(p) != "held"}
        whole = [member for member, pointer in group.items() if pointer is None]
        if len(result.taken) + len(whole) > self._max_items:
            return "item_limit"
        if not self.barred.keys().isdisjoint(group) or not all(map(self._fits, whole)):
            return "requirement"
        cost = sum(self._cost(member, pointer) - self._paid(member) for member, pointer in group.items())
        if cost > self._left and not self._ranking.unbounded:
            return "requirement" if len(group) > 1 else "budget"
        self._left -= cost
        result.taken.update(whole)
        for member, pointer in group.items():
            if pointer is None:
                result.pointers.pop(member, None)
            else:
                result.pointers[member] = pointer
        return None

    def mark_gaps(self) -> None:
        """Point to the first occurrence of each of the longest runs that are left out."""
        if not self._ranking.gaps:
            return
        self._left += self._ranking.gaps * GAP_BYTES
        shown = sorted({-1, *self.result.taken, *self.result.pointers, self._count})
        runs = sorted(((end - start - 1, start + 1) for start, end in pairwise(shown)), reverse=True)
        for length, start in runs[: self._ranking.gaps]:
            first = next((p for p in range(start, start + length - _LEAST_GAP + 1) if p not in self.barred), None)
            if first is not None:
                pointer = self._room.pointer(first, Citation())._replace(gap=start + length - first - 1)
                if self._cost(first, pointer) <= self._left:
                    self._left -= self._cost(first, pointer)
                    self.result.pointers[first] = pointer

    def _as_required(self, position: int) -> Pointer | None:
        """An excerpt meets a requirement, if that is how the arm first asks for the occurrence."""
        pointer, citation = (
            self.result.pointers.get(position),
            self._room.form(position, self._first_forms.get(position)),
        )
        if citation is not None and not self._quotes(pointer):
            pointer = self._room.pointer(position, citation)
        return pointer if self._quotes(pointer) or self._room.form(position, None) else None

    def _fits(self, position: int) -> bool:
        return self._ranking.unbounded or self._room.fits(position, self._left + self._paid(position))

    def _may_fit(self, position: int, citation: Citation) -> bool:
        """Their length rules most excerpts out without the work of masking."""
        length = 0 if self._room.whole else sum(map(len, citation.excerpts))
        return self._ranking.unbounded or length + _SHORTEST_MARKER <= self._left + self._paid(position)

    def _cost(self, position: int, pointer: Pointer | None) -> int:
        return self._room.cost(position) if pointer is None else self._room.layout.pointer_bytes(pointer)

    def _paid(self, position: int) -> int:
        return self._cost(position, self.result.pointers[position]) if position in self.result.pointers else 0

    @staticmethod
    def _quotes(pointer: Pointer | None) -> bool:
        return pointer is not None and bool(pointer.excerpts)


def _barred(history: History, ranking: Ranking) -> dict[int, Omission]:
    if ranking.unbounded:
        return {}
    held = enumerate(history.occurrences) if history.held else ()
    barred: dict[int, Omission] = {position: "held" for position, item in held if item.ref in history.held}
    return barred | dict.fromkeys(history.positions("reasoning"), "reasoning")
