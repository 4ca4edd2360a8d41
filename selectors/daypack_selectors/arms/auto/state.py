"""Where the session stands: what `auto` takes before all else, and what it names when that is too large."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from daypack_selectors.arms.auto.analysis import Analysis
from daypack_selectors.arms.auto.cues import answers, offers
from daypack_selectors.history import History
from daypack_selectors.room import Room

POINTER_BYTES = 50
_MOST_POINTERS = 3
_MOST_SESSIONS = 4
_SLIGHT = 60


class StatePart(NamedTuple):
    why: str
    share: float
    """The most of the room that it may take ahead of the rest. A larger one competes by its worth."""


def state_of(history: History, analysis: Analysis, task: str) -> dict[int, StatePart]:
    ends = analysis.outline.ends[:_MOST_SESSIONS]
    pins: dict[int, StatePart] = {}
    for end in ends:
        for position, why, share in _wanted(history, analysis, task, end):
            if position is not None and position not in analysis.outline.excluded:
                pins.setdefault(position, StatePart(why, share / len(ends)))
    return pins


def pointers_for(
    analysis: Analysis, state: Mapping[int, StatePart], worth: Mapping[int, float], matches: list[int], room: Room
) -> list[int]:
    first = [position for position, pin in state.items() if analysis.sizes[position] > room.bytes * pin.share]
    summary = analysis.outline.latest("summary")
    summaries = [] if summary is None or summary in analysis.outline.excluded else [summary]
    valuable = sorted(
        (p for p, value in worth.items() if value >= analysis.parameters.pointer), key=lambda p: -worth[p]
    )
    large = [position for position in valuable + summaries if analysis.sizes[position] > room.bytes // 2]
    matching = [position for position in matches if analysis.sizes[position] > room.bytes][:2]
    return list(dict.fromkeys(first + large + matching))[: min(_MOST_POINTERS, room.bytes // (5 * POINTER_BYTES))]


def _wanted(history: History, analysis: Analysis, task: str, end: int) -> Iterator[tuple[int | None, str, float]]:
    latest = analysis.outline.latest
    request = latest("user", before=end)
    if answers(task):
        yield from ((position, "where the work stands", 0.9) for position in _last_words(history, analysis, end))
    yield request, "the last request", 0.7
    yield latest("note", before=end), "the latest note", 0.5
    yield latest("reply", "narration", before=end), "where the work stands", 0.5
    if request is not None:
        for position in _last_words(history, analysis, request):
            if answers(history.occurrences[request].text) or offers(history.occurrences[position].text):
                yield position, "what the last request answers", 0.75


def _last_words(history: History, analysis: Analysis, before: int) -> list[int]:
    """The assistant's last message, and the one before it too if that is only a "Let me know"."""
    last = analysis.outline.latest("reply", "narration", before=before)
    if last is None:
        return []
    earlier = analysis.outline.latest("user", "narration", before=last)
    is_slight = len(history.occurrences[last].text) < _SLIGHT
    return [last, earlier] if is_slight and earlier is not None and earlier not in analysis.wordings else [last]
