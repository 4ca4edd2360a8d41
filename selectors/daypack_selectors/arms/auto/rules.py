"""What keeps its worth however old it is: rules, corrections, notes, and the request that opened the session."""

from collections import Counter
from collections.abc import Mapping

from daypack_selectors.arms.auto.cues import Wording, asks
from daypack_selectors.arms.auto.index import Index
from daypack_selectors.arms.auto.outline import Outline
from daypack_selectors.arms.auto.parameters import Parameters
from daypack_selectors.history import History

_MOST_CUES = 3
_HABIT = 10
"""Wording that the user repeats in more messages than this is a habit of speech."""


def cue_worth(wording: Wording, parameters: Parameters) -> float:
    return parameters.firm_rule * min(wording.firm, _MOST_CUES) + parameters.soft_rule * min(wording.soft, _MOST_CUES)


def standing_of(
    history: History, outline: Outline, index: Index, wordings: Mapping[int, Wording], parameters: Parameters
) -> dict[int, float]:
    said = {p: [term for term in index.terms(p) if term.isalpha()] for p in index.positions if p in wordings}
    messages_with = Counter(term for words in said.values() for term in words)
    usualness = {
        p: sorted(messages_with[term] for term in words)[(len(words) - 1) // 2] if words else 1
        for p, words in said.items()
    }
    cued = {
        position: cue_worth(wordings[position], parameters)
        * (1 if wordings[position].orders else min(1, _HABIT / usual) ** 2)
        for position, usual in usualness.items()
    }
    # A rule need hold no cue, in a language that has cues here or not. It still differs from the run of requests.
    unusual = {
        position: 1 / usual**2
        for position, usual in usualness.items()
        if len(said[position]) > 1 and not asks(history.occurrences[position].text)
    }
    standing = Counter(_at_most(parameters.all_rules, cued))
    standing.update(
        _at_most(parameters.all_statements, {p: parameters.statement * share for p, share in unusual.items()})
    )
    standing.update({position: parameters.note for position in index.positions if outline.roles[position] == "note"})
    if said:
        standing.update({min(said): parameters.opening})
    return dict(standing)


def _at_most(limit: float, worth: dict[int, float]) -> dict[int, float]:
    scale = limit / max(sum(worth.values()), limit)
    return {position: value * scale for position, value in worth.items() if value}
