"""Matching a task against a history of any length, with BM25.

Finding terms is the slow step, so only the newest and smallest texts are indexed. The rest is searched as
plain bytes, for the task's rarest terms alone.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate

from daypack_selectors.arms.auto.outline import Outline
from daypack_selectors.history import History
from daypack_selectors.terms import terms

_INDEXED_CHARACTERS = {"user": 300_000, "talk": 400_000, "tool": 150_000}
_LARGEST_TOOL_TEXT = 2000
_READ_CHARACTERS = 8000
_SCANNED_TERMS = 5
_MOST_HITS = 50
_SATURATION, _LENGTH_BIAS = 1.2, 0.75


class Index:
    def __init__(self, history: History, outline: Outline, favoured: Iterable[int]) -> None:
        self._occurrences = history.occurrences
        self._terms: dict[int, frozenset[str]] = {}
        self.positions = _indexed(history, outline, favoured)
        self.postings: dict[str, list[int]] = defaultdict(list)
        for position in self.positions:
            for term in self.terms(position):
                self.postings[term].append(position)
        self.postings = dict(self.postings)
        mean = sum(len(self.terms(position)) for position in self.positions) / max(len(self.positions), 1)
        self._mean_length = max(mean, 1)
        self._boosts = {position: self._boost(len(self.terms(position))) for position in self.positions}

        self._rest = [p for p in outline.roles if p not in self._boosts and p not in outline.excluded]
        self._bytes = bytearray()
        sizes = [self._append(self._occurrences[position].text) for position in self._rest]
        self._ends = list(accumulate(sizes))

    def terms(self, position: int) -> frozenset[str]:
        if position not in self._terms:
            self._terms[position] = frozenset(terms(self._occurrences[position].text[:_READ_CHARACTERS]))
        return self._terms[position]

    def holds(self, position: int) -> bool:
        return position in self._boosts

    def rarity(self, holders: int) -> float:
        return math.log(1 + (max(len(self.positions) - holders, 0) + 0.5) / (holders + 0.5))

    def scores(self, task: str) -> dict[int, float]:
        wanted = sorted(set(terms(task)), key=lambda term: (len(self.postings.get(term, ())), -len(term), term))
        telling = [term for term in wanted if len(term.encode()) > 3][:_SCANNED_TERMS]
        scores: dict[int, float] = defaultdict(float)
        for term in wanted:
            near, far = self.postings.get(term, ()), self._scan(term) if term in telling else []
            rarity = self.rarity(len(near) + len(far))
            for position in near:
                scores[position] += rarity * self._boosts[position]
            for position in far:
                length = min(len(self._occurrences[position].text), _LARGEST_TOOL_TEXT) / 12
                scores[position] += rarity * self._boost(length)
        return dict(scores)

    def _boost(self, length: float) -> float:
        return (1 + _SATURATION) / (1 + _SATURATION * (1 - _LENGTH_BIAS + _LENGTH_BIAS * length / self._mean_length))

    def _append(self, text: str) -> int:
        lowered = text.encode(errors="replace").lower() + b"\n"
        self._bytes += lowered
        return len(lowered)

    def _scan(self, term: str) -> list[int]:
        """The newest texts outside the index that hold `term`."""
        # The stemmer turns a final y into i.
        needle, start = term.removesuffix("i").encode(), 0
        hits: list[int] = []
        while len(hits) < _MOST_HITS and (found := self._bytes.find(needle, start)) >= 0:
            number = bisect_right(self._ends, found)
            hits.append(self._rest[number])
            start = self._ends[number]
        return hits


def _indexed(history: History, outline: Outline, favoured: Iterable[int]) -> list[int]:
    """Newest first."""
    left = dict(_INDEXED_CHARACTERS)
    chosen = []
    for position in dict.fromkeys([*favoured, *outline.roles]):
        role, size = outline.roles[position], min(len(history.occurrences[position].text), _READ_CHARACTERS)
        share = "user" if role in ("user", "note") else "tool" if role in ("call", "result") else "talk"
        if size <= left[share] and position not in outline.excluded and (share != "tool" or size <= _LARGEST_TOOL_TEXT):
            left[share] -= size + 20
            chosen.append(position)
    return sorted(chosen, reverse=True)
