"""What must not be delivered alone: an instruction without its correction, a "yes" without its question."""

from collections import defaultdict
from collections.abc import Mapping

from daypack_selectors.arms.auto.corrections import Corrections
from daypack_selectors.arms.auto.cues import Wording, is_terse
from daypack_selectors.arms.auto.index import Index
from daypack_selectors.arms.auto.outline import Outline
from daypack_selectors.history import History

_SMALL_CALL = 400
_SMALL_ERROR = 600
_MOST_CORRECTIONS = 5


def requirements(
    history: History, outline: Outline, index: Index, wordings: Mapping[int, Wording]
) -> dict[int, tuple[int, ...]]:
    # A result or a chosen answer means little without its call, and so does a failed call without its error.
    requires: dict[int, tuple[int, ...]] = {
        position: (partner,)
        for partners, largest in ((outline.call_of, _SMALL_CALL), (outline.error_of, _SMALL_ERROR))
        for position, partner in partners.items()
        if len(history.occurrences[partner].text) <= largest and partner not in outline.excluded
    }
    for position, required in _within_talk(history, outline, index, wordings).items():
        requires[position] = (*requires.get(position, ()), *required)
    return requires


def _within_talk(
    history: History, outline: Outline, index: Index, wordings: Mapping[int, Wording]
) -> dict[int, list[int]]:
    requires: dict[int, list[int]] = defaultdict(list)
    corrections = Corrections(history, outline, index, wordings)
    talk = [position for position in index.positions if outline.roles[position] in ("user", "reply")]
    last_request = outline.latest("user")
    for number, position in enumerate(talk):
        if outline.roles[position] != "user":
            continue
        before = talk[number + 1 : number + 3]
        for corrected in corrections.taken_back_by(position, before):
            if len(requires[corrected]) < _MOST_CORRECTIONS:
                requires[corrected].append(position)
        if position != last_request and not any(wordings[position]) and is_terse(history.occurrences[position].text):
            requires[position] += [earlier for earlier in before[:1] if outline.roles[earlier] == "reply"]
    return requires
