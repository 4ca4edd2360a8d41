"""What each occurrence is worth for a task: the sum of three reasons to want it."""

from collections import defaultdict
from itertools import islice
from math import exp, log1p
from typing import NamedTuple

from daypack_selectors.arms.auto.analysis import Analysis
from daypack_selectors.arms.auto.cues import asks, subject_of

_RECENT = 3000
"""Characters of talk that count as the present."""
_RECENT_STEPS = 100
_WEAK_SCORE = 3
"""Added to the best score before dividing by it, so that a poor best match is not taken for a good one."""
_BEST_MATCHES = 40


class Worth(NamedTuple):
    in_hand: dict[int, float]
    """It is part of the work in hand. Sums to 1."""
    standing: dict[int, float]
    """It holds a rule, a correction or a note."""
    lookup: dict[int, float]
    """The task asks about it."""
    best_matches: list[int]

    def total(self) -> dict[int, float]:
        total = dict(self.in_hand)
        for part in (self.standing, self.lookup):
            for position, worth in part.items():
                total[position] += worth
        return total


def worth_for(analysis: Analysis, task: str) -> Worth:
    scores = analysis.index.scores(subject_of(task))
    best = sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)[:_BEST_MATCHES]
    matches = match_signals(analysis, scores)
    in_hand = analysis.in_hand | {p: analysis.weigh(p) for p in best if p not in analysis.in_hand}
    for position, match in matches.items():
        if position in in_hand:
            in_hand[position] *= exp(analysis.parameters.fitted["match"] * match)
    whole = sum(in_hand.values())
    in_hand = {position: worth / whole for position, worth in in_hand.items()}
    strong = [p for p in best[:5] if scores[p] >= max(_WEAK_SCORE, scores[best[0]] / 2)]
    return Worth(in_hand, analysis.standing, _lookup(analysis, task, scores, best), strong)


def match_signals(analysis: Analysis, scores: dict[int, float]) -> dict[int, float]:
    """A match counts for more the older it is, since it undoes the loss by age."""
    best = max(scores.values(), default=0) + _WEAK_SCORE
    return {position: score / best * log1p(analysis.outline.steps[position]) for position, score in scores.items()}


def _lookup(analysis: Analysis, task: str, scores: dict[int, float], best: list[int]) -> dict[int, float]:
    """A task that the distant past matches better than the present does is reaching back for something."""
    if not scores:
        return {}
    present = max((score for p, score in scores.items() if analysis.outline.distance[p] < _RECENT), default=0)
    reach = 1 - (present + 1) / (scores[best[0]] + 1)
    spread: dict[int, float] = defaultdict(float, {position: scores[position] for position in best})
    for position in best:
        for neighbour, share in analysis.neighbours(position):
            spread[neighbour] += share * scores[position]
    shares = {position: score**analysis.parameters.lookup_sharpness for position, score in spread.items()}
    # In the thick of work the present is needed whatever is asked; between jobs, the question is all there is.
    calls = sum(role == "call" for role in islice(analysis.outline.roles.values(), _RECENT_STEPS))
    whole = (
        analysis.parameters.lookup
        * reach
        * (1 if asks(task) else analysis.parameters.lookup_unasked)
        / (1 + calls) ** 1.5
    )
    scale = (whole + analysis.parameters.lookup_at_work * reach**2) / sum(shares.values())
    return {position: share * scale for position, share in shares.items()}
