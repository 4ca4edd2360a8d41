"""The default arm: what a fresh agent is most likely to need, per byte. docs/auto.md explains it."""

from itertools import accumulate

from daypack_selectors.arms.auto import weights
from daypack_selectors.arms.auto.choosing import Choice
from daypack_selectors.arms.auto.state import pointers_for, state_of
from daypack_selectors.arms.auto.study import Study
from daypack_selectors.arms.auto.worth import Worth, worth_for
from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.ranking import Candidate, Ranking
from daypack_selectors.room import Room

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
        state = state_of(history, study, task)
        pointers = pointers_for(study, state, total, worth.best_matches, room)
        choice = Choice(study, room, pointers)
        for_rules = min(study.rule_bytes, int(room.bytes * weights.RULES_ROOM))
        for position, pin in state.items():
            choice.take(position, within=min(int(room.bytes * pin.share), choice.left - for_rules))
        passed_over = choice.fill(total)
        # What is too old or too large to have been weighed fills any room that is left, newest first.
        unweighed = () if choice.is_full() else (p for p in study.outline.roles if p not in study.outline.excluded)
        core = (state.keys() & choice.chosen.keys()) | _likely_rules(study, choice, room)
        candidates = [
            Candidate(
                position,
                state[position].why if position in state else _why(study, worth, position),
                total.get(position),
                tuple(sorted(study.group(position) - {position})),
                core=position in core,
            )
            for position in dict.fromkeys((*choice.chosen, *passed_over, *unweighed))
        ]
        return Ranking(candidates, excluded=study.outline.excluded, rest="budget", pointers=choice.pointers)


def _likely_rules(study: Study, choice: Choice, room: Room) -> set[int]:
    """A rule need not sound like one, so the best of the user's other words count too, up to a part of the room."""
    said = [position for position in choice.chosen if position in study.wordings]
    spent = accumulate(study.sizes[position] for position in said)
    best = {position for position, size in zip(said, spent, strict=True) if size <= room.bytes * weights.CORE_WORDS}
    return best | set(filter(study.is_firm, said))


def _why(study: Study, worth: Worth, position: int) -> str:
    role = study.outline.roles[position]
    in_hand, standing, lookup = [part.get(position, 0) for part in (worth.in_hand, worth.standing, worth.lookup)]
    if role == "user" and (study.is_firm(position) or standing > max(in_hand, lookup)):
        wording = study.wordings[position]
        return "correction" if wording.correcting else "rule" if wording.firm or wording.soft else _IN_HAND[role]
    if lookup > in_hand:
        return "matches the task"
    return "failed attempt" if position in study.outline.failures else _IN_HAND[role]
