"""Finds the earlier messages that a user's message may take back.

A false link costs a few bytes and a missed one misleads, so the tests lean towards linking.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from math import sqrt

from daypack_selectors.arms.auto.cues import Wording, objects, revises, wording_of
from daypack_selectors.arms.auto.index import Index
from daypack_selectors.arms.auto.outline import Outline
from daypack_selectors.history import History
from daypack_selectors.terms import terms

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_SHORT_MESSAGE = 400
_RARE = 4
"""A term in at most this many of the user's messages names a subject."""
_COMMON = 40
_MOST_TARGETS = 3
_MOST_ECHOES = 200


class Corrections:
    def __init__(self, history: History, outline: Outline, index: Index, wordings: Mapping[int, Wording]) -> None:
        self._occurrences, self._outline, self._index, self._wordings = history.occurrences, outline, index, wordings
        self._said_in: dict[str, list[int]] = defaultdict(list)
        for position in index.positions:
            if position in wordings:
                for term in index.terms(position):
                    self._said_in[term].append(position)

    def taken_back_by(self, position: int, exchange_before: Sequence[int]) -> list[int]:
        text, plain = self._occurrences[position].text, self._wordings[position].correcting > 0
        short = len(text) <= _SHORT_MESSAGE
        if plain:
            found = self._nearest_in_subject(position, self._index.terms(position) if short else _correcting(text))
        else:
            found = self._restated(position, 0.3 if revises(text) else 0.45) if short else []
        # "No, the other one" shares no word with what it corrects.
        if (short and objects(text)) or (plain and not found):
            found += exchange_before
        echoes = [echo for earlier in found if earlier in self._wordings for echo in self._echoes(earlier, position)]
        return list(dict.fromkeys(found + echoes))

    def _nearest_in_subject(self, position: int, said: frozenset[str]) -> list[int]:
        shared: dict[int, float] = defaultdict(float)
        for holders in (self._said_in.get(term, []) for term in sorted(said)):
            for earlier in holders if len(holders) <= _COMMON else ():
                if earlier < position:
                    shared[earlier] += 1 / len(holders)
        ranked = sorted(shared, key=lambda earlier: (-shared[earlier], -earlier))[:_MOST_TARGETS]
        return [earlier for earlier in ranked if shared[earlier] >= shared[ranked[0]] / 2]

    def _restated(self, position: int, likeness: float) -> list[int]:
        said = self._index.terms(position)
        subjects = (self._said_in[term] for term in said if len(self._said_in[term]) <= _RARE)
        shared = Counter(earlier for holders in subjects for earlier in holders if earlier < position)
        return sorted(
            p for p, count in shared.items() if count >= likeness * sqrt(len(said) * len(self._index.terms(p)))
        )

    def _echoes(self, instruction: int, correction: int) -> Iterator[int]:
        """Where the agent said the instruction back before it was corrected."""
        said, roles = self._index.terms(instruction), self._outline.roles
        between = (p for p in range(instruction + 1, correction) if p in roles and p not in self._outline.excluded)
        for position in islice(between, _MOST_ECHOES):
            is_agents = roles[position] in ("reply", "narration", "summary", "note")
            if is_agents and self._index.holds(position) and len(said & self._index.terms(position)) > 0.4 * len(said):
                yield position


def _correcting(text: str) -> frozenset[str]:
    """Of a long message, the terms of each sentence that corrects and of the one after it."""
    sentences = _SENTENCE_END.split(text[:20_000])
    found = (" ".join(sentences[n : n + 2]) for n, one in enumerate(sentences) if wording_of(one).correcting)
    return frozenset(terms(" ".join(passage[:_SHORT_MESSAGE] for passage in found)))
