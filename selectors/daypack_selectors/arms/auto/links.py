"""What must not be delivered alone: an instruction without its correction, a "yes" without its question."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from daypack_selectors.arms.auto.cues import Wording, dissents, wording_of
from daypack_selectors.arms.auto.index import Index
from daypack_selectors.arms.auto.outline import Outline
from daypack_selectors.history import History
from daypack_selectors.terms import terms

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_SHORT_MESSAGE = 400
_SMALL_CALL = 400
_COMMON_TERM = 40
_MOST_CORRECTIONS = 3


def requirements(
    history: History, outline: Outline, index: Index, wordings: Mapping[int, Wording]
) -> dict[int, tuple[int, ...]]:
    requires: dict[int, list[int]] = defaultdict(list)
    talk = [p for p in index.positions if outline.roles[p] in ("user", "reply")]
    for number, position in enumerate(talk):
        if outline.roles[position] != "user":
            continue
        text, before = history.occurrences[position].text, talk[number + 1 : number + 3]
        for corrected in _corrected_by(position, text, before, outline, index, wordings):
            if position not in requires[corrected] and len(requires[corrected]) < _MOST_CORRECTIONS:
                requires[corrected].append(position)
        is_latest = position == outline.latest("user")
        if is_terse(text) and not any(wordings[position]) and not is_latest:
            requires[position] += [p for p in before[:1] if outline.roles[p] == "reply"]
    for result, call in outline.call_of.items():
        if len(history.occurrences[call].text) <= _SMALL_CALL and call not in outline.excluded:
            requires[result].append(call)
    return {position: tuple(required) for position, required in requires.items() if required}


def is_terse(text: str) -> bool:
    return len(text) <= 40 and len(terms(text)) <= 2


def _corrected_by(
    position: int, text: str, before: list[int], outline: Outline, index: Index, wordings: Mapping[int, Wording]
) -> Iterator[int]:
    """The earlier messages that this one may take back. A false link costs a few bytes; a missed one misleads."""
    plain, short = wordings[position].correcting > 0, len(text) <= _SHORT_MESSAGE
    if not (plain or short):
        return
    said = index.terms(position) if short else _correcting_terms(text)
    objects = plain or dissents(text)
    shared = _shared_terms(position, said, outline, index)
    users = {p: weight for p, weight in shared.items() if outline.roles[p] == "user"}
    best = max(users.values(), default=0)
    for earlier, weight in shared.items():
        common = len(said & index.terms(earlier))
        of_said, of_earlier = common / len(said), common / len(index.terms(earlier))
        restates = common >= 2 and max(of_said, of_earlier) >= (0.3 if objects else 0.6)
        if earlier in users:
            if restates or (plain and weight >= 0.7 * best):
                yield earlier
        elif objects and restates:
            yield earlier
    # "No, the other one" shares no word with what it corrects.
    if (short and dissents(text[:12])) or (plain and (short or not users)):
        yield from before


def _correcting_terms(text: str) -> frozenset[str]:
    """Of a long message, the terms of each sentence that corrects and of the one after it."""
    sentences = _SENTENCE_END.split(text[:20_000])
    found = (" ".join(sentences[n : n + 2]) for n, one in enumerate(sentences) if wording_of(one).correcting)
    return frozenset(terms(" ".join(passage[:_SHORT_MESSAGE] for passage in found)))


def _shared_terms(position: int, said: frozenset[str], outline: Outline, index: Index) -> dict[int, float]:
    shared: dict[int, float] = defaultdict(float)
    for term in sorted(said):
        holders = index.postings.get(term, ())
        rarity = index.rarity(len(holders))
        if len(holders) > _COMMON_TERM:
            holders = holders[-_COMMON_TERM:]
        for earlier in holders:
            if earlier < position and outline.roles[earlier] not in ("call", "result"):
                shared[earlier] += rarity
    return shared
