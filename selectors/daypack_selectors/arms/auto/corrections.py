"""Finds the earlier messages that a user's message may take back.

A false link costs a few bytes and a missed one misleads, so the tests lean towards linking.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from math import sqrt

from daypack_selectors.arms.auto.cues import Wording, objects, revises, wording_of
from daypack_selectors.arms.auto.index import Index
from daypack_selectors.arms.auto.outline import Outline
from daypack_selectors.history import History
from daypack_selectors.search.terms import terms

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_SHORT_MESSAGE, _LONG_MESSAGE = 400, 1200
_RARE = 4
"""A term in at most this many of the user's messages names a subject."""
_COMMON = 40
_MOST_TARGETS = 3
_MOST_ECHOES = 200


class Corrections:
    def __init__(self, history: History, outline: Outline, index: Index, wordings: Mapping[int, Wording]) -> None:
        self._occurrences, self._outline, self._index, self._wordings = history.occurrences, outline, index, wordings
        self._rules = sorted(p for p in index.positions if p in wordings and wordings[p].firm)
        self._said_in: dict[str, list[int]] = defaultdict(list)
        for position in index.positions:
            if position in wordings:
                for term in index.terms(position):
                    self._said_in[term].append(position)

    def taken_back_by(self, position: int, exchange_before: Sequence[int]) -> list[int]:
        text, wording = self._occurrences[position].text, self._wordings[position]
        short = len(text) <= _SHORT_MESSAGE
        said = self._index.terms(position) if short else _lead(text, wording)
        if wording.retracting:
            found = self._nearest_in_subject(position, said)
        else:
            found = self._restated(position, said, wording.correcting or revises(text[:_SHORT_MESSAGE]))
        found += self._rules_touched(position, len(text))
        # "No, the other one" shares no word with what it corrects.
        if wording.retracting and not found:
            found = [*exchange_before, *self._rules[: bisect_left(self._rules, position)][-1:]]
        elif short and objects(text):
            found += exchange_before
        elif short and wording.correcting and not found:
            found = [earlier for earlier in exchange_before if not self._corrects(earlier)]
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

    def _restated(self, position: int, said: frozenset[str], revising: bool) -> list[int]:
        bar = 0.25 if revising else 0.45
        shared = self._shared_subjects(position, said).items()
        return [p for p, count in shared if count >= bar * sqrt(len(said) * len(self._index.terms(p)))]

    def _rules_touched(self, position: int, length: int) -> list[int]:
        """Whatever comes back to a rule's subject may change it. The longer it is, the surer that must be."""
        least = 1 if length <= _SHORT_MESSAGE / 2 else 2
        shared = self._shared_subjects(position, self._index.terms(position)) if length <= _LONG_MESSAGE else {}
        rules = (p for p, count in shared.items() if count >= least and self._wordings[p].firm)
        return [rule for rule in rules if shared[rule] >= 0.15 * least * len(self._index.terms(rule))]

    def _shared_subjects(self, position: int, said: frozenset[str]) -> dict[int, int]:
        subjects = (self._said_in[term] for term in said if len(self._said_in[term]) <= _RARE)
        return Counter(sorted(earlier for holders in subjects for earlier in holders if earlier < position))

    def _corrects(self, position: int) -> bool:
        return position in self._wordings and self._wordings[position].correcting

    def _echoes(self, instruction: int, correction: int) -> Iterator[int]:
        """Where the agent said the instruction back before it was corrected."""
        said, roles = self._index.terms(instruction), self._outline.roles
        between = (p for p in range(instruction + 1, correction) if p in roles and p not in self._outline.excluded)
        for position in islice(between, _MOST_ECHOES):
            is_agents = roles[position] in ("reply", "narration", "summary", "note")
            if is_agents and self._index.holds(position) and len(said & self._index.terms(position)) > 0.4 * len(said):
                yield position


def _lead(text: str, wording: Wording) -> frozenset[str]:
    """Of a long message, the terms of each sentence that corrects and the one after it, or else of the first."""
    sentences = _SENTENCE_END.split(text[:20_000], maxsplit=0 if wording.correcting else 1)
    starts = [n for n, sentence in enumerate(sentences) if wording.correcting and wording_of(sentence).correcting]
    passages = [" ".join(sentences[n : n + 2]) for n in starts] or sentences[:1]
    return frozenset(terms(" ".join(passage[:_SHORT_MESSAGE] for passage in passages)))
