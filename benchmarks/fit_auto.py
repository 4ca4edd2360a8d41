"""Fits `auto`'s weights to labelled cases, and scores them on sessions that the fit has not seen.

    uv run benchmarks/fit_auto.py CASES

The fit maximises the needs met by a smoothed packer, in which the chance of being taken rises with worth per
byte and the expected size is the budget. A short local search with the real packer follows.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from daypack import History
from daypack.compare.cases import LabelledCase, Quote, letters, read_cases
from daypack.sources.transcripts import read_bytes
from daypack_selectors.arms.auto import Auto
from daypack_selectors.arms.auto.analysis import Analysis
from daypack_selectors.arms.auto.cues import subject_of
from daypack_selectors.arms.auto.parameters import SHIPPED
from daypack_selectors.arms.auto.worth import match_signals, worth_for
from daypack_selectors.packer import select

Floats = NDArray[np.float64]

NAMES = list(SHIPPED.fitted)
"""The last is `match`, the only signal that depends on the task."""
BUDGETS = (4096, 8192, 10240)
SHARPNESS = 3
LIKELIHOOD = 0.01
"""A little weight on ranking every labelled occurrence high steadies the fit."""
RIDGE = 0.15
STEPS = 100
TRIALS = 400
FOLDS = 3
PLAIN = replace(
    SHIPPED, fitted=dict.fromkeys(NAMES, 0.0) | {"distance": -1.0, "user": 1.0, "reply": 1.0, "tool_age": -0.5}
)
"""Novelty depends on a ranking. A plain one keeps the shipped weights out of their own validation."""


class Example(NamedTuple):
    """One case. Each array has a row for each candidate."""

    session: str
    task: str
    history: History
    positions: list[int]
    signals: Floats
    other_worth: Floats
    cost: Floats
    """With what the candidate requires."""
    novelty: Floats
    meets: Floats
    """A column for each need."""
    supersedes: Floats


def example_of(case: LabelledCase, folder: Path) -> Example:
    history = read_bytes(b"\n".join((folder / case.file).read_bytes().split(b"\n")[: case.history_lines]))
    analysis = Analysis(history, PLAIN)
    worth = worth_for(analysis, case.task)
    matches = match_signals(analysis, analysis.index.scores(subject_of(case.task)))
    positions = list(worth.in_hand)
    rows = [{**analysis.signals.of(p), "match": matches.get(p, 0)} for p in positions]
    texts = [letters(history.occurrences[p].text) for p in positions]
    return Example(
        case.file,
        case.task,
        history,
        positions,
        signals=np.array([[row.get(name, 0) for name in NAMES] for row in rows], dtype=float),
        other_worth=np.array([worth.standing.get(p, 0) + worth.lookup.get(p, 0) for p in positions]),
        cost=np.array([sum(analysis.sizes[m] + PLAIN.fragment for m in analysis.group(p)) for p in positions]),
        novelty=np.array(novelties(history, analysis, case.task, positions)),
        meets=holding(texts, [need.any_of for need in case.needs]),
        supersedes=holding(texts, [need.supersedes for need in case.needs]),
    )


def holding(texts: list[str], needs: list[list[Quote]]) -> Floats:
    quotes = [[letters(quote.quote) for quote in need] for need in needs]
    return np.array([[any(quote in text for quote in need) for need in quotes] for text in texts], dtype=float)


def novelties(history: History, analysis: Analysis, task: str, positions: list[int]) -> list[float]:
    """The share of each candidate's terms that nothing chosen before it holds."""
    result = select(history, task, budget=max(BUDGETS), configured=Auto(PLAIN))
    said: set[str] = set()
    novelty = {}
    for position in dict.fromkeys([candidate.position for candidate in result.ranking.candidates] + positions):
        terms = analysis.index.terms(position)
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


def outcomes(examples: Sequence[Example], fitted: dict[str, float], budget: int) -> Floats:
    """By the real packer, for each case: its needs, those met, and the stale deliveries."""
    arm = Auto(replace(SHIPPED, fitted=fitted))
    found = []
    for example in examples:
        selection = select(replace(example.history), example.task, budget=budget, configured=arm)
        taken = np.isin(example.positions, list(selection.fit.taken))
        met = taken @ example.meets > 0
        found.append((len(met), met.sum(), (~met & (taken @ example.supersedes > 0)).sum()))
    return np.array(found, dtype=float)


def refine(examples: Sequence[Example], start: dict[str, float]) -> dict[str, float]:
    """Small random steps, kept if the real packer does better: it has rules that the smoothed one lacks."""

    def merit(fitted: dict[str, float]) -> float:
        needs, met, stale = np.concatenate([outcomes(examples, fitted, budget) for budget in BUDGETS]).T
        drift = sum((fitted[name] - start[name]) ** 2 for name in NAMES)
        return float(met.sum() + (met == needs).sum() / 2 - 2 * stale.sum() - 2 * drift)

    random, best, best_merit = np.random.default_rng(0), start, merit(start)
    for _ in range(TRIALS):
        steps = random.normal(0, 0.2, len(NAMES)) * (random.random(len(NAMES)) < 0.3)
        trial = {name: round(best[name] + float(step), 2) for name, step in zip(NAMES, steps, strict=True)}
        if (trial_merit := merit(trial)) > best_merit:
            best, best_merit = trial, trial_merit
    return best


def report(title: str, found: Floats) -> None:
    needs, met, stale = found.T
    print(
        f"{title}: needs met {met.sum() / needs.sum():.3f}, cases {np.mean(met == needs):.3f}, stale {stale.sum():.0f}"
    )


def main(path: Path) -> None:
    examples = [example_of(case, path.parent) for case in read_cases(path)]
    overall = refine(examples, fit(examples))
    print(overall, flush=True)
    for budget in BUDGETS:
        report(f"Fitted on all, {budget} bytes", outcomes(examples, overall, budget))
    sessions = sorted({example.session for example in examples})
    unseen: dict[int, list[Floats]] = {budget: [] for budget in BUDGETS}
    for fold in range(FOLDS):
        seen = [example for example in examples if example.session not in sessions[fold::FOLDS]]
        fitted = refine(seen, fit(seen))
        for budget in BUDGETS:
            unseen[budget].append(outcomes([e for e in examples if e.session in sessions[fold::FOLDS]], fitted, budget))
    for budget in BUDGETS:
        report(f"Sessions left out, {budget} bytes", np.concatenate(unseen[budget]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
