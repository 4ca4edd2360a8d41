"""The default arm: what a fresh agent is most likely to need, per byte. docs/auto.md explains it."""

from dataclasses import dataclass
from itertools import accumulate

from daypack_selectors.arms.auto.analysis import Analysis
from daypack_selectors.arms.auto.chooser import Chooser
from daypack_selectors.arms.auto.parameters import SHIPPED, Parameters
from daypack_selectors.arms.auto.state import pointers_for, state_of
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


@dataclass(frozen=True)
class Auto:
    parameters: Parameters = SHIPPED

    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking:
        analysis = history.derived(Analysis, self.parameters)
        worth = worth_for(analysis, task)
        total = worth.total()
        state = state_of(history, analysis, task)
        pointers = pointers_for(analysis, state, total, worth.best_matches, room)
        choice = Chooser(analysis, room, pointers)
        for_rules = min(analysis.rule_bytes, int(room.bytes * analysis.parameters.rules_room))
        for position, pin in state.items():
            choice.take(position, within=min(int(room.bytes * pin.share), choice.left - for_rules))
        passed_over = choice.fill(total)
        # What is too old or too large to have been weighed fills any room that is left, newest first.
        unweighed = (
            () if choice.is_full() else (p for p in analysis.outline.roles if p not in analysis.outline.excluded)
        )
        core = (state.keys() & choice.chosen.keys()) | _likely_rules(analysis, choice, room)
        candidates = [
            Candidate(
                position,
                state[position].why if position in state else _why(analysis, worth, position),
                total.get(position),
                tuple(sorted(analysis.group(position) - {position})),
                core=position in core,
                essential=position in state and state[position].why == "the last request",
            )
            for position in dict.fromkeys((*choice.chosen, *passed_over, *unweighed))
        ]
        return Ranking(candidates, excluded=analysis.outline.excluded, rest="budget", pointers=choice.pointers)


def _likely_rules(analysis: Analysis, choice: Chooser, room: Room) -> set[int]:
    """A rule need not sound like one, so the best of the user's other words count too, up to a part of the room."""
    said = [position for position in choice.chosen if position in analysis.wordings]
    spent = accumulate(analysis.sizes[position] for position in said)
    best = {
        position
        for position, size in zip(said, spent, strict=True)
        if size <= room.bytes * analysis.parameters.core_words
    }
    return best | set(filter(analysis.is_firm, said))


def _why(analysis: Analysis, worth: Worth, position: int) -> str:
    role = analysis.outline.roles[position]
    in_hand, standing, lookup = [part.get(position, 0) for part in (worth.in_hand, worth.standing, worth.lookup)]
    if role == "user" and (analysis.is_firm(position) or standing > max(in_hand, lookup)):
        wording = analysis.wordings[position]
        return "correction" if wording.correcting else "rule" if wording.firm or wording.soft else _IN_HAND[role]
    if lookup > in_hand:
        return "matches the task"
    return "failed attempt" if position in analysis.outline.failures else _IN_HAND[role]
