"""Ranks many sessions for a new one: what the user said that may be a rule, then what `auto` makes of the rest."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace

from daypack_selectors.arms.auto import Auto
from daypack_selectors.arms.project.findings import Finding, Findings
from daypack_selectors.arms.project.past_requests import PastRequests
from daypack_selectors.arms.project.statements import statements_in
from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.ranking import Arm, Candidate, Ranking
from daypack_selectors.room import Citation, Room

RULES_SHARE = 0.7
"""Of the room, at most."""
MOST_RULES = 150
_FOR_DATES = 150
"""Bytes kept back from `auto`, since marking its requests as past makes them longer."""
_LEAST_BYTES = 20
REMARK = "What was once said may have held only then, and is no work to do now."


@dataclass(frozen=True)
class ProjectArm:
    findings: Findings | None = None
    """Those of the whole project, where the history holds only a part of it. Default: the history's own."""
    work: Arm = field(default_factory=Auto)
    """Chooses what follows the rules."""

    def rank(self, history: History, task: str, room: Room, ledger: Ledger) -> Ranking:
        findings = self.findings or history.derived(_own_findings)
        rules = _Rules(history, room)
        rules.take(rules_for(findings), int(room.bytes * RULES_SHARE))
        past = PastRequests(history, room, rules.excerpts, findings.unwanted())
        bygone = past.bygone(task)
        rest = copy(room)
        rest.bytes = max(0, room.bytes - rules.bytes() - len(REMARK) - _FOR_DATES)
        # `auto` would spend its part on rules of its own finding, so it is told that the agent has those messages.
        held = history.held | {history.occurrences[position].ref for position in bygone}
        work = self.work.rank(replace(history, held=held), task, rest, ledger)
        most = room.bytes // _LEAST_BYTES  # More candidates cannot fit, and each costs time.
        return work._replace(
            candidates=[*rules.candidates(), *past.marked(work.candidates[:most]), *past.spare(bygone[:most])],
            excluded={position: why for position, why in work.excluded.items() if why != "held"},
            gaps=0,
            excerpts_suffice=True,
            remark=REMARK,
        )


def rules_for(findings: Findings) -> list[Finding]:
    return findings.best(MOST_RULES, lately=True)


def _own_findings(history: History) -> Findings:
    return Findings(statements_in(history), [history.occurrences[p].text for p in history.pin_positions()])


class _Rules:
    """The findings that fit, as excerpts of the messages that state them."""

    def __init__(self, history: History, room: Room) -> None:
        self._history, self._room = history, room
        self.excerpts: dict[int, tuple[str, ...]] = {}
        self._costs: dict[int, int] = {}
        self._chances: dict[int, float] = {}

    def take(self, found: Sequence[Finding], within: int) -> None:
        positions = {self._history.occurrences[position].ref: position for position in self._history.positions("user")}
        for finding in found:
            if (position := positions.get(finding.statement.ref)) is None:
                continue
            text = self._room.outgoing(position).text
            excerpts = tuple(sorted((*self.excerpts.get(position, ()), finding.statement.text), key=text.find))
            cost = self._room.cost(position, self._citation(excerpts))
            if self.bytes() - self._costs.get(position, 0) + cost <= within:
                self.excerpts[position], self._costs[position] = excerpts, cost
                self._chances.setdefault(position, finding.probability)

    def bytes(self) -> int:
        return sum(self._costs.values())

    def candidates(self) -> Iterator[Candidate]:
        for position, excerpts in self.excerpts.items():
            yield Candidate(position, "may be a rule", self._chances[position], citation=self._citation(excerpts))

    def _citation(self, excerpts: tuple[str, ...]) -> Citation | None:
        return None if self._room.whole else Citation(excerpts, said=True)
