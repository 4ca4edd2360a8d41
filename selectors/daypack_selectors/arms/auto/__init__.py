"""The default arm: what a fresh agent is most likely to need, per byte. docs/auto.md explains it."""

from daypack_selectors.arms.auto import weights
from daypack_selectors.arms.auto.choosing import Choice
from daypack_selectors.arms.auto.cues import answers
from daypack_selectors.arms.auto.study import Study
from daypack_selectors.arms.auto.worth import Worth, worth_for
from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.ranking import Candidate, Ranking
from daypack_selectors.room import Room

_MOST_POINTERS = 3
_POINTER_BYTES = 50
_IN_HAND = {
    "user": "the user's words",
    "reply": "ends a turn",
    "narration": "on the current topic",
    "call": "tool fact",
    "result": "tool fact",
    "summary": "summary",
    "note": "note",
}


class Auto:
    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking:
        study = history.derived(Study)
        worth = worth_for(study, task)
        total = worth.total()
        state = _state(history, study, task)
        pointers = _pointers(study, total, state, room)
        choice = Choice(history, study, room, room.bytes - _POINTER_BYTES * len(pointers))
        for position, (_, share) in state.items():
            choice.take(position, within=int(room.bytes * share))
        passed_over = choice.fill(total)
        unweighed = [p for p in study.outline.roles if p not in total and p not in study.outline.excluded]
        candidates = [
            Candidate(
                position,
                state[position][0] if position in state else _why(study, worth, position),
                total.get(position),
                study.requires.get(position, ()),
                core=position in choice.chosen and (position in state or study.is_firm(position)),
            )
            for position in dict.fromkeys((*choice.chosen, *passed_over, *unweighed))
        ]
        return Ranking(candidates, excluded=study.outline.excluded, rest="budget", pointers=pointers)


def _state(history: History, study: Study, task: str) -> dict[int, tuple[str, float]]:
    """What is taken before all else, each with its reason and the largest share of the room that it may have."""
    outline = study.outline
    request = outline.latest("user")
    wanted = [
        (request, "the last request", 0.4),
        (outline.latest("note"), "the latest note", 0.5),
        (outline.latest("reply", "narration"), "where the work stands", 0.8 if answers(task) else 0.5),
    ]
    if (
        request is not None
        and answers(history.occurrences[request].text)
        and outline.latest("reply", "user") == request
    ):
        wanted.append((outline.latest("reply", before=request), "what the last request answers", 0.5))
    return {position: (why, share) for position, why, share in wanted if position is not None}


def _pointers(study: Study, worth: dict[int, float], state: dict[int, tuple[str, float]], room: Room) -> list[int]:
    large = [p for p, value in worth.items() if value >= weights.POINTER and study.size(p) > room.bytes // 2]
    first = [position for position, (_, share) in state.items() if study.size(position) > room.bytes * share]
    named = dict.fromkeys(first + sorted(large, key=lambda position: -worth[position]))
    return list(named)[: min(_MOST_POINTERS, room.bytes // (10 * _POINTER_BYTES))]


def _why(study: Study, worth: Worth, position: int) -> str:
    role = study.outline.roles[position]
    in_hand, standing, lookup = (part.get(position, 0) for part in worth)
    if standing > max(in_hand, lookup) and role == "user":
        return "correction" if study.wordings[position].correcting else "rule"
    if lookup > in_hand:
        return "matches the task"
    return "failed attempt" if position in study.outline.failures else _IN_HAND[role]
