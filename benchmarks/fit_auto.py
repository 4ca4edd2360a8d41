"""Fits `auto`'s weights to labelled cases, and scores them on sessions that the fit has not seen.

    uv run benchmarks/fit_auto.py CASES

The fit maximises the needs met by a smoothed packer, in which the chance of being taken rises with worth per
byte and the expected size is the budget. The scores come from the real packer.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from daypack import History, pack
from daypack.compare.cases import LabelledCase, letters, read_cases
from daypack.compare.scoring import Scorer
from daypack.sources.reading import read_bytes
from daypack_selectors.arms.auto import weights
from daypack_selectors.arms.auto.study import Study
from daypack_selectors.arms.auto.worth import match_signals, worth_for

Floats = NDArray[np.float64]

NAMES = list(weights.FITTED)
BUDGETS = (4096, 8192)
SHARPNESS = 3
LIKELIHOOD = 0.01
"""A little weight on ranking every labelled occurrence high steadies the fit."""
RIDGE = 0.15
STEPS = 100


class Example(NamedTuple):
    """One case. Each array has a row for each candidate."""

    case: LabelledCase
    history: History
    signals: Floats
    other_worth: Floats
    cost: Floats
    """With what the candidate requires."""
    novelty: Floats
    meets: Floats
    """A column for each need."""


def example_of(case: LabelledCase, folder: Path) -> Example:
    history = read_bytes(b"\n".join((folder / case.file).read_bytes().split(b"\n")[: case.history_lines]))
    study = Study(history)
    worth = worth_for(study, case.task)
    matches = match_signals(study, study.index.scores(case.task))
    positions = [p for p in worth.in_hand if study.sizes[p] < max(BUDGETS)]
    rows = [{**study.signals.of(p), "match": matches.get(p, 0)} for p in positions]
    texts = [letters(history.occurrences[p].text) for p in positions]
    quotes = [[letters(quote.quote) for quote in need.any_of] for need in case.needs]
    return Example(
        case,
        history,
        signals=np.array([[row.get(name, 0) for name in NAMES] for row in rows], dtype=float),
        other_worth=np.array([worth.standing.get(p, 0) + worth.lookup.get(p, 0) for p in positions]),
        cost=np.array([sum(study.sizes[m] + weights.FRAGMENT for m in study.group(p)) for p in positions]),
        novelty=np.array(novelties(history, study, case.task, positions)),
        meets=np.array([[any(quote in text for quote in need) for need in quotes] for text in texts], dtype=float),
    )


def novelties(history: History, study: Study, task: str, positions: list[int]) -> list[float]:
    """The share of each candidate's terms that nothing chosen before it holds."""
    result = pack(history, task, budget=max(BUDGETS))
    said: set[str] = set()
    novelty = {}
    for position in dict.fromkeys([candidate.position for candidate in result.ranking.candidates] + positions):
        terms = study.index.terms(position)
        novelty[position] = (len(terms - said) + 0.1) / (len(terms) + 0.1)
        said |= terms if position in result.fit.taken else set()
    return [novelty[position] for position in positions]


def gradient(example: Example, fitted: Floats) -> Floats:
    share = np.exp(example.signals @ fitted)
    share /= share.sum()
    centred = example.signals - share @ example.signals
    worth = share + example.other_worth
    eagerness = SHARPNESS * np.log(worth * example.novelty / example.cost)
    pull = sum(pull_at(budget, example, eagerness) for budget in BUDGETS) / len(BUDGETS)
    labelled = example.meets @ (1 / np.sqrt(np.maximum(example.meets.sum(axis=0), 1)))
    return np.asarray((SHARPNESS * pull * share / worth + LIKELIHOOD * labelled) @ centred)


def pull_at(budget: int, example: Example, eagerness: Floats) -> Floats:
    """How the expected needs met change with each candidate's eagerness, the expected size held at the budget."""
    low, high = eagerness.min() - 10, eagerness.max() + 10
    for _ in range(14):
        bar = (low + high) / 2
        taken = 0.9999 / (1 + np.exp(bar - eagerness))
        low, high = (bar, high) if taken @ example.cost > budget else (low, bar)
    unmet = np.exp(np.log1p(-taken) @ example.meets)
    gain = example.meets @ unmet / (1 - taken)
    slope = taken * (1 - taken)
    return np.asarray(slope * (gain - example.cost * (gain @ slope) / (example.cost @ slope)))


def fit(examples: Sequence[Example]) -> dict[str, float]:
    """Adam, from zero."""
    fitted, mean, square = np.zeros((3, len(NAMES)))
    for step in range(1, STEPS):
        slope = sum(gradient(example, fitted) for example in examples) - RIDGE * fitted
        mean, square = 0.8 * mean + 0.2 * slope, 0.95 * square + 0.05 * slope**2
        fitted += 0.15 * (1 - step / STEPS) * (mean / (1 - 0.8**step)) / (np.sqrt(square / (1 - 0.95**step)) + 1e-9)
    return dict(zip(NAMES, fitted.round(2).tolist(), strict=True))


def outcomes(examples: Sequence[Example], fitted: dict[str, float], budget: int) -> list[tuple[int, int]]:
    """For each case, its needs and how many were missed."""
    weights.FITTED.update(fitted)
    found = []
    for case, history, *_ in examples:
        result = pack(replace(history), case.task, budget=budget)
        found.append((len(case.needs), len(Scorer(history).misses(case, result, budget))))
    return found


def report(title: str, budget: int, found: list[tuple[int, int]]) -> None:
    needs, missed = np.array(found).T
    print(f"{title}, {budget} bytes: needs met {1 - missed.sum() / needs.sum():.3f}, cases {np.mean(missed == 0):.3f}")


def main(path: Path) -> None:
    examples = [example_of(case, path.parent) for case in read_cases(path)]
    overall = fit(examples)
    print(overall)
    unseen: dict[int, list[tuple[int, int]]] = {budget: [] for budget in BUDGETS}
    for session in sorted({example.case.file for example in examples}):
        fitted = fit([example for example in examples if example.case.file != session])
        for budget in BUDGETS:
            unseen[budget] += outcomes([e for e in examples if e.case.file == session], fitted, budget)
    for budget in BUDGETS:
        report("Fitted on all", budget, outcomes(examples, overall, budget))
        report("Each session left out", budget, unseen[budget])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
