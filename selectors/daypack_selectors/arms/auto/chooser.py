"""Fills the room greedily, by worth per byte, counting only what an occurrence adds to those already chosen."""

import heapq
from collections.abc import Mapping

from daypack_selectors.arms.auto.analysis import Analysis
from daypack_selectors.arms.auto.state import POINTER_BYTES
from daypack_selectors.room import Room

_SHORTEST_HEADER = 13
_SCRAP = 100
_RUNNERS_UP = 80


class Chooser:
    def __init__(self, analysis: Analysis, room: Room, pointers: list[int]) -> None:
        self.chosen: dict[int, None] = {}
        """In the order of choosing."""
        self._analysis, self._room, self.left = analysis, room, room.bytes - POINTER_BYTES * len(pointers)
        self.pointers = list(pointers)
        """Those that have not been chosen after all."""
        self._said: set[str] = set()
        self._rules: set[frozenset[str]] = set()
        # Under an item limit a small occurrence uses up a whole place.
        self._least_cost = room.bytes // room.max_items if room.max_items else 0

    def take(self, position: int, within: int | None = None) -> bool:
        """Choose it, with what it requires, if they fit."""
        group = self._group(position)
        freed = POINTER_BYTES * sum(member in self.pointers for member in group)
        within = freed + (self.left if within is None else min(within, self.left))
        cost = self._room.group_cost(group, within)
        if cost is None:
            return False
        self.left += freed - cost
        self.pointers = [pointer for pointer in self.pointers if pointer not in group]
        for member in group:
            self.chosen[member] = None
            self._said |= self._analysis.index.terms(member)
            if self._analysis.is_firm(member):
                self._rules.add(self._analysis.index.terms(member))
        return True

    def fill(self, worth: Mapping[int, float]) -> list[int]:
        """Choose until the room is full. Returns the runners-up, best first."""
        sizes = self._analysis.sizes
        queue = [
            (-value / (sizes[position] + self._analysis.parameters.fragment), -position)
            for position, value in worth.items()
        ]
        heapq.heapify(queue)
        passed_over: list[int] = []
        while queue and not (self.is_full() and len(passed_over) >= _RUNNERS_UP):
            position = -heapq.heappop(queue)[1]
            if position in self.chosen:
                continue
            if sizes[position] + _SHORTEST_HEADER > self.left and position not in self.pointers:
                passed_over.append(position)
                continue
            # Choosing makes the others worth less, so only the best needs its figure brought up to date.
            group = self._group(position)
            gain = sum(worth.get(member, 0) * self._novelty(member) for member in group)
            entry = (-gain / sum(map(self._cost, group)), -position)
            if queue and entry > queue[0]:
                heapq.heappush(queue, entry)
            elif not self.take(position):
                passed_over.append(position)
        return [position for position in passed_over if position not in self.chosen][:_RUNNERS_UP]

    def is_full(self) -> bool:
        return self.left < _SCRAP

    def _group(self, position: int) -> list[int]:
        return sorted([member for member in self._analysis.group(position) if member not in self.chosen])

    def _cost(self, position: int) -> int:
        return max(self._analysis.sizes[position] + self._analysis.parameters.fragment, self._least_cost)

    def _novelty(self, position: int) -> float:
        terms = self._analysis.index.terms(position)
        new = (len(terms - self._said) + 0.1) / (len(terms) + 0.1)
        # The user's own statement of a rule counts even where the assistant has said it back.
        return max(new, 0.3) if self._analysis.is_firm(position) and terms not in self._rules else new
