"""Each arm's envelope for a case, side by side, with the needs that it meets highlighted."""

import re
from collections.abc import Iterator, Sequence

from daypack.compare.cases import Need, letters
from daypack.compare.figures import replay_command
from daypack.compare.results import CaseResult, Comparison, Trial
from daypack.compare.scoring import described
from daypack.compare.wording import WORDS, counted, spoken, verdict
from daypack.report import Block, Cell, Command, Details, Note, Panel, Panels, Table
from daypack_selectors.masking import outgoing

_MOST_CASES = 100
_MOST_BYTES = 2_500_000
"""The most envelope text in one page."""
_TASK_CHARACTERS = 600


def side_by_side(comparison: Comparison) -> Iterator[Block]:
    budget, met = comparison.main_budget, WORDS[comparison.measure].met
    tried = [(case, [case.trial(arm, budget) for arm in comparison.arms]) for case in comparison.cases]
    shown: list[Block] = []
    size = 0
    for case, trials in sorted(tried, key=lambda pair: -_disagreement(pair[1]))[:_MOST_CASES]:
        size += sum(len(trial.shown.encode()) for trial in trials)
        if not size or size > _MOST_BYTES:
            break
        scores = ", ".join(f"{trial.arm} {_score(case, trial)}" for trial in trials)
        shown.append(Details(case.id, list(_case(case, trials, met)), scores))
    if shown:
        which = "Every case" if len(shown) == len(tried) else f"{len(shown)} of {counted(len(tried), 'case')}"
        yield Note(f"{which} at {budget:,} bytes, those on which the arms differ most first.", "quiet")
        yield from shown


def _disagreement(trials: Sequence[Trial]) -> int:
    """How many needs one arm met and another missed."""
    missed = [{miss.need for miss in trial.misses} for trial in trials if trial.refusal is None]
    return len(set.union(*missed) - set.intersection(*missed)) if missed else 0


def _score(case: CaseResult, trial: Trial) -> str:
    return "refused" if trial.refusal else f"{case.needs - len(trial.misses)}/{case.needs}"


def _case(case: CaseResult, trials: Sequence[Trial], met: str) -> Iterator[Block]:
    task = outgoing(case.case.task).text
    yield Note(f"Task: {task[:_TASK_CHARACTERS]}{'…' if len(task) > _TASK_CHARACTERS else ''}")
    rows: list[list[str | Cell]] = [
        [spoken(need.kind), described(need), *(_outcome(number, trial) for trial in trials)]
        for number, need in enumerate(case.case.needs)
    ]
    columns = ["Kind", "Need", *(trial.arm for trial in trials)]
    yield Table(columns, rows, met, text_columns=len(columns))
    yield Panels([_panel(case, trial) for trial in trials])
    yield Command(replay_command(case, trials[0].arm, trials[0].budget))


def _outcome(need: int, trial: Trial) -> Cell:
    misses = (Cell(verdict(miss), "bad" if miss.stale else "quiet") for miss in trial.misses if miss.need == need)
    return next(misses, Cell("met", "good"))


def _panel(case: CaseResult, trial: Trial) -> Panel:
    if trial.refusal:
        return Panel(trial.arm, trial.refusal.detail, f"refused: {trial.refusal.reason}")
    size = len(trial.shown.encode())
    part = f"the first {size:,} of " if size < trial.envelope_bytes else ""
    note = f"{_score(case, trial)} met; {part}{trial.envelope_bytes:,} bytes"
    return Panel(trial.arm, trial.shown, note, list(_spans(trial.shown, case.case.needs)))


def _spans(text: str, needs: Sequence[Need]) -> Iterator[tuple[int, int]]:
    """Where the needs' quotes stand, with the spacing and punctuation that matching ignored."""
    places = [place for word in re.finditer(r"[^\W_]+", text) for place in range(*word.span())]
    delivered = letters(text)
    for wanted in (letters(quote.quote) for need in needs for quote in need.any_of):
        if (start := delivered.find(wanted)) >= 0:
            yield places[start], places[start + len(wanted) - 1] + 1
