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
    # A result or a chosen answer means little without its call.
    for answer, call in outline.call_of.items():
        if len(history.occurrences[call].text) <= _SMALL_CALL and call not in outline.excluded:
            requires[answer].append(call)
        # Alone, a call that failed would pass for one that worked.
        if answer in outline.failures and len(history.occurrences[answer].text) <= _SMALL_ERROR:
            requires[call] += [] if answer in outline.excluded else [answer]
    return {position: tuple(required) for position, required in requires.items() if required}
