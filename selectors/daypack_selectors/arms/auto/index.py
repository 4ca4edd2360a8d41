"""Matching a task against a history of any length, with BM25.

Finding terms is the slow step, so only the newest and smallest texts are indexed. The rest is searched as
plain bytes, for the task's rarest terms alone.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from daypack_selectors.arms.auto.byte_search import ByteSearch
from daypack_selectors.arms.auto.outline import Outline
from daypack_selectors.history import History
from daypack_selectors.search.terms import terms

_INDEXED_CHARACTERS = {"user": 200_000, "talk": 250_000, "tool": 120_000}
_SHARES = {"user": "user", "note": "user", "call": "tool", "result": "tool"}
_SHARES |= dict.fromkeys(("reply", "narration", "summary"), "talk")
_LARGEST_TOOL_TEXT = 2000
_READ_CHARACTERS = 8000
_SCANNED_TERMS, _COMMON = 32, 20
_SATURATION, _LENGTH_BIAS = 1.2, 0.75
_LONGEST_RELATIVE = 4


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

        rest = [p for p in outline.roles if p not in self._boosts and p not in outline.excluded]
        self._rest = ByteSearch(self._occurrences, rest)

    def terms(self, position: int) -> frozenset[str]:
        if position not in self._terms:
            kind, text = self._occurrences[position][1:3]
            read = _LARGEST_TOOL_TEXT if kind in ("tool_call", "tool_result") else _READ_CHARACTERS
            self._terms[position] = frozenset(terms(text[:read]))
        return self._terms[position]

    def holds(self, position: int) -> bool:
        return position in self._boosts

    def rarity(self, holders: int) -> float:
        return math.log(1 + (max(len(self.positions) - holders, 0) + 0.5) / (holders + 0.5))

    def scores(self, subject: set[str]) -> dict[int, float]:
        wanted = sorted(subject, key=lambda term: (len(self.postings.get(term, ())), -len(term), term))
        telling = [term for term in wanted if len(term.encode()) > 3][:_SCANNED_TERMS]
        scores: dict[int, float] = defaultdict(float)
        for term in wanted:
            near = self.postings.get(term, ())
            far = self._rest.holding(term) if len(near) < _COMMON and term in telling else []
            rarity = self.rarity(len(near) + len(far))
            for position in near:
                scores[position] += rarity * self._boosts[position]
            for position in far:
                likely_terms = min(len(self._occurrences[position].text), _LARGEST_TOOL_TEXT) / 12
                scores[position] += rarity * self._boost(likely_terms)
        return dict(scores)

    def _boost(self, length: float) -> float:
        relative = min(length / self._mean_length, _LONGEST_RELATIVE)
        return (1 + _SATURATION) / (1 + _SATURATION * (1 - _LENGTH_BIAS + _LENGTH_BIAS * relative))


def _indexed(history: History, outline: Outline, favoured: Iterable[int]) -> list[int]:
    """Newest first."""
    left = dict(_INDEXED_CHARACTERS)
    chosen: set[int] = set()
    for position in chain(favoured, outline.roles):
        share = _SHARES[outline.roles[position]]
        if left[share] <= 0 or position in chosen or position in outline.excluded:
            continue
        size = len(history.occurrences[position].text)
        if share != "tool" or size <= _LARGEST_TOOL_TEXT:
            left[share] -= min(size, _READ_CHARACTERS) + 20
            chosen.add(position)
    return sorted(chosen, reverse=True)
