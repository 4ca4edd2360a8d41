"""Everything that `auto` can know of a history before it sees the task. It is computed once."""

from itertools import islice
from math import exp

from daypack_selectors.arms.auto import weights
from daypack_selectors.arms.auto.cues import Wording, wording_of
from daypack_selectors.arms.auto.index import Index
from daypack_selectors.arms.auto.links import requirements
from daypack_selectors.arms.auto.outline import outline_of
from daypack_selectors.arms.auto.signals import Signals
from daypack_selectors.fitting import with_requirements
from daypack_selectors.history import History, sizes

_MOST_CUES = 3
_LATEST_REQUESTS = 10


class Study:
    def __init__(self, history: History) -> None:
        self.sizes = history.derived(sizes)
        self.outline = outline = outline_of(history)
        self.wordings = {
            position: wording_of(history.occurrences[position].text)
            for position, role in outline.roles.items()
            if role == "user" and position not in outline.excluded
        }
        standing = {p: worth for p, wording in self.wordings.items() if (worth := _standing(wording))}
        standing |= {p: weights.NOTE for p, role in outline.roles.items() if role == "note"}
        by_density = sorted(standing, key=lambda p: self.sizes[p] / standing[p])
        self.index = Index(history, outline, favoured=[*islice(self.wordings, _LATEST_REQUESTS), *by_density])
        self.signals = Signals(history, outline, self.index)
        self._requires = requirements(history, outline, self.index, self.wordings)
        self._talk = [p for p in reversed(self.index.positions) if outline.roles[p] in ("user", "reply", "narration")]
        self._turn_of = {position: number for number, position in enumerate(self._talk)}

        scale = min(1, weights.ALL_RULES / (sum(standing.values()) or 1))
        self.standing = {p: standing[p] * scale for p in self.index.positions if p in standing}
        """What a rule, a correction or a note is worth, however old it is."""
        self._weighed: dict[int, float] = {}
        self.in_hand = {position: self.weigh(position) for position in self.index.positions}

    def weigh(self, position: int) -> float:
        if position not in self._weighed:
            signals = self.signals.of(position).items()
            self._weighed[position] = exp(sum([weights.FITTED[name] * value for name, value in signals]))
        return self._weighed[position]

    def group(self, position: int) -> set[int]:
        """It, and all that must come with it."""
        return with_requirements(position, self._requires) if position in self._requires else {position}

    def neighbours(self, position: int) -> list[tuple[int, float]]:
        """What shares in this occurrence's match, and by how much: an answer seldom repeats its question's words."""
        if position not in self._turn_of:
            return []
        number = self._turn_of[position]
        steps = weights.NEIGHBOURS.items()
        return [(self._talk[number + step], share) for step, share in steps if 0 <= number + step < len(self._talk)]

    def is_firm(self, position: int) -> bool:
        wording = self.wordings.get(position)
        return wording is not None and wording.firm > 0


def _standing(wording: Wording) -> float:
    firm = min(wording.firm, _MOST_CUES)
    return weights.FIRM_RULE * firm + weights.SOFT_RULE * min(wording.soft, _MOST_CUES)
