"""Fits `auto`'s weights to labelled cases, and scores repositories that the fit has not seen.

    uv run python -m benchmarks.fit_auto [--write] [--budget BYTES...] [--shared FOLDER]

The model gives each piece a share of its case's needs, and the fit maximises the likelihood of where they lie. Pieces
that the present state takes anyway are left out, with the needs that they meet. For the scores, the repositories'
owners are split into folds, and both these weights and the sentence model are fitted without the fold that is packed.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, get_args
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from benchmarks import fit_sentences, labelled_sentences
from benchmarks.score_auto import CODING, SHARED, Case, cases_of, envelope_of, score
from daypack.compare.cases import letters
from daypack_selectors.arms.auto import Auto, take_state, weights, wording
from daypack_selectors.arms.auto.analysis import MATCH, Analysis
from daypack_selectors.arms.auto.chooser import Chooser
from daypack_selectors.arms.auto.outline import Role
from daypack_selectors.arms.auto.parameters import SHIPPED, Parameters
from daypack_selectors.arms.auto.signals import SIGNALS
from daypack_selectors.packer import DEFAULT_BUDGET
from daypack_selectors.room import Room
from daypack_selectors.sentences.model import Weights

Floats = NDArray[np.float64]

NAMES = [*SIGNALS, MATCH]
RIDGE = 4.0
ROLE_RIDGE = 0.5
"""A role's weight also offsets the mean of its signals, so it is held less tightly."""
FACT_WEIGHT = 4.0
"""A path, a command or an error cannot be guessed from the talk around it."""
STEPS = 10
FOLDS = 4


class Example(NamedTuple):
    """One case. There is a row for each piece."""

    signals: Floats
    meets: Floats
    """A row for each need, and a column for each piece: 1 / its cost if it meets the need, otherwise 0."""
    counts: Floats
    """What each need counts for."""


def example_of(case: Case, parameters: Parameters = SHIPPED) -> Example:
    history = case.history
    analysis, room = Analysis(history, parameters), Room(history, DEFAULT_BUDGET)
    choice = Chooser(analysis, room, room.bytes)
    take_state(analysis, case.task, choice, room)
    forms = choice.forms.items()
    given = letters("".join("".join(form.excerpts) if form else history.occurrences[p].text for p, form in forms))
    pieces = [piece for piece in analysis.context.pieces.all if not choice.has(piece)]
    texts, meets, counts = [letters(piece.text) for piece in pieces], [], []
    costs = np.array([choice.likely_cost(piece) for piece in pieces])
    for need in case.needs:
        held = [any(quote in text for quote in need.quotes) for text in texts]
        if any(held) and not any(quote in given for quote in need.quotes):
            meets.append(held / costs)
            counts.append(FACT_WEIGHT if need.kind == "fact" else 1.0)
    match, columns = analysis.worth(case.task).match, []
    for build, roles in SIGNALS.values():
        measure = build(analysis.context)
        columns.append([measure(piece) if piece.role in roles else 0 for piece in pieces])
    signals = np.array([*columns, [match.get(piece, 0) for piece in pieces]], dtype=float).T
    return Example(signals, np.array(meets), np.array(counts))


def fit(examples: Sequence[Example]) -> dict[str, float]:
    """By Newton's method. One piece is enough for a need, so each step credits it mostly to the likeliest per byte."""
    fitted = np.zeros(len(NAMES))
    ridge = np.array([ROLE_RIDGE if name in get_args(Role) else RIDGE for name in NAMES])
    for _ in range(STEPS):
        slope, curvature = -ridge * fitted, np.diag(ridge)
        for signals, meets, counts in (example for example in examples if example.counts.any()):
            share = np.exp(signals @ fitted)
            share /= share.sum()
            needs = (counts / (meets @ share)) @ meets * share
            centred = signals - share @ signals
            slope += needs @ centred
            curvature += needs.sum() * (centred.T * share) @ centred
        step = np.linalg.solve(curvature, slope)
        fitted += step / max(np.abs(step).max(), 1)
    return dict(zip(NAMES, fitted.round(2).tolist(), strict=True))


def folds_of(cases: Sequence[Case]) -> list[set[str]]:
    """Owners, in groups with about as many cases each."""
    counts, folds = Counter(case.owner for case in cases), [set[str]() for _ in range(FOLDS)]
    for owner, _ in counts.most_common():
        min(folds, key=lambda fold: sum(counts[member] for member in fold)).add(owner)
    return folds


def unseen_envelopes(cases: Sequence[Case], budgets: Sequence[int], shared: Path) -> dict[tuple[str, int], str]:
    """By case and budget."""
    sentences, envelopes = labelled_sentences.examples(shared), dict[tuple[str, int], str]()
    examples = [example_of(case) for case in cases]
    for fold in folds_of(cases):
        model = Weights(fit_sentences.fitted([example for example in sentences if example.owner not in fold]))
        seen = [example for example, case in zip(examples, cases, strict=True) if case.owner not in fold]
        arm = Auto(Parameters(weights=fit(seen)))
        # A copy of a history has forgotten how its sentences were judged.
        left_out = [case._replace(history=replace(case.history)) for case in cases if case.owner in fold]
        with patch.object(wording, "judge", model.judge):
            envelopes |= {(case.name, size): envelope_of(case, arm, size) for case in left_out for size in budgets}
    return envelopes


def write(fitted: dict[str, float]) -> None:
    rows = "".join(f'    "{name}": {weight},\n' for name, weight in fitted.items())
    title = '"""The weights of the signals, written by benchmarks/fit_auto.py."""'
    Path(weights.__file__).write_text(f"{title}\n\nWEIGHTS = {{\n{rows}}}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path, default=SHARED)
    parser.add_argument("--budget", type=int, nargs="+", default=[DEFAULT_BUDGET])
    parser.add_argument("--write", action="store_true", help="fit on all the cases, and ship those weights")
    options = parser.parse_args()
    cases = [case for name in CODING for case in cases_of(options.shared / name)]
    if options.write:
        write(fit([example_of(case) for case in cases]))
        return
    envelopes = unseen_envelopes(cases, options.budget, options.shared)
    for name in CODING:
        own = [case for case in cases if case.benchmark == name]
        for budget in options.budget:
            print(f"{name}, {budget} bytes, auto: {score(own, [envelopes[case.name, budget] for case in own])}")
            print(f"{name}, {budget} bytes, dialogue: {score(own, [envelope_of(c, 'dialogue', budget) for c in own])}")


if __name__ == "__main__":
    main()
