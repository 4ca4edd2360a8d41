"""Everything that `auto` can know of a history before it sees the task. It is computed once."""

from math import exp

from daypack_selectors.arms.auto.cues import wording_of
from daypack_selectors.arms.auto.dependencies import requirements
from daypack_selectors.arms.auto.index import Index
from daypack_selectors.arms.auto.outline import outline_of
from daypack_selectors.arms.auto.parameters import Parameters
from daypack_selectors.arms.auto.rules import cue_worth, standing_of
from daypack_selectors.arms.auto.signals import Signals
from daypack_selectors.fitting import with_requirements
from daypack_selectors.history import History

_LATEST_REQUESTS = 10


class Analysis:
    def __init__(self, history: History, parameters: Parameters) -> None:
        self.parameters = parameters
        self.sizes = list(map(history.size, range(len(history.occurrences))))
        self.outline = outline = outline_of(history)
        self.wordings = {
            position: wording_of(history.occurrences[position].text)
            for position, role in outline.roles.items()
            if role == "user" and position not in outline.excluded
        }
        cued = [position for position, wording in self.wordings.items() if cue_worth(wording, parameters)]
        cued.sort(key=lambda position: self.sizes[position] / cue_worth(self.wordings[position], parameters))
        said = list(self.wordings)
        self.index = Index(history, outline, favoured=[*said[:_LATEST_REQUESTS], *said[-1:], *cued])
        self.signals = Signals(history, outline, self.index)
        self._requires = requirements(history, outline, self.index, self.wordings)
        self._talk = [p for p in reversed(self.index.positions) if outline.roles[p] in ("user", "reply", "narration")]
        self._turn_of = {position: number for number, position in enumerate(self._talk)}
        self.standing = standing_of(history, outline, self.index, self.wordings, parameters)
        self.rule_bytes = sum(self.sizes[p] + self.parameters.fragment for p in self.standing if self.is_firm(p))
        self.in_hand = {position: self._weighed(self.signals.of(position)) for position in self.index.positions}
        self._found: dict[int, dict[str, float]] = {}

    def weigh(self, position: int) -> float:
        """For an occurrence outside the index that a task has found."""
        if position not in self._found:
            self._found[position] = self.signals.of(position)
        return self._weighed(self._found[position])

    def group(self, position: int) -> set[int]:
        """The occurrence and those it requires, such as a rule's correction."""
        return with_requirements(position, self._requires) if position in self._requires else {position}

    def neighbours(self, position: int) -> list[tuple[int, float]]:
        """What shares in this occurrence's match, and by how much: an answer seldom repeats its question's words."""
        if position not in self._turn_of:
            return []
        number = self._turn_of[position]
        steps = self.parameters.neighbours.items()
        return [(self._talk[number + step], share) for step, share in steps if 0 <= number + step < len(self._talk)]

    def is_firm(self, position: int) -> bool:
        """It states a rule or takes one back, and not as a habit of speech."""
        wording = self.wordings.get(position)
        return wording is not None and wording.firm > 0 and (wording.orders or self._stands_out(position))

    def _stands_out(self, position: int) -> bool:
        return self.standing.get(position, 0) >= self.parameters.firm_rule / 4

    def _weighed(self, signals: dict[str, float]) -> float:
        return exp(sum([self.parameters.fitted[name] * value for name, value in signals.items()]))
