"""The report's tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from daypack.matrix.report.pairing import PairedDifference
from daypack.matrix.report.schema import Cost, Report, Tally
from daypack.report import Cell, Table, with_interval
from daypack_validators.schema.records import Spend

_MISUSE = {
    "tool_calls": "calls",
    "tool_errors": "errors",
    "invalid_calls": "invalid",
    "invented_calls": "invented",
    "repeated_calls": "repeated",
    "read_first": "slots that read first",
}
_CHECKPOINTS = {
    "checkpoints_attempted": "attempted",
    "checkpoints_rejected": "rejected",
    "checkpoints_committed": "committed",
    "checkpoint_only_requests": "requests only for them",
}


def counted(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items())) or "0"


def verdict(report: Report, tally: Tally) -> str:
    if report.primary_outcome == "passed":
        return f"{tally.total:.0f} of {tally.judged} pass"
    return "not scored" if tally.mean is None else f"{tally.mean:.2f}/2"


def total_tokens(cost: Cost) -> str:
    known = sum(spend.usage.total for spend in cost.spends)
    return _count(known if known or cost.complete else None, cost.complete)


def validity(report: Report) -> Table:
    rows = []
    for arm, own in report.validity.items():
        counts = counted(own.statuses), counted(own.outcomes), counted(own.refusals)
        rows.append([arm, *counts, f"{own.attempts:,}", f"{own.dispatches:,}"])
    return Table(["arm", "slots", "outcomes", "refusals", "attempts", "dispatches"], rows, text_columns=4)


def what_is_missing(report: Report) -> Table | None:
    """Slots that never ran are counted by arm, and the rest are named."""
    rows: dict[tuple[str, ...], None] = {}
    for result in report.slots:
        problems = [*result.problems, *(["some usage is unknown"] if result.outcome and result.tokens is None else [])]
        if result.status in ("blocked", "not_started"):
            count = report.validity[result.slot.arm].statuses[result.status]
            rows[f"{count} of {result.slot.arm}", result.status, " ".join(problems)] = None
        elif problems or result.status != "valid":
            rows[result.slot.id, result.status, "; ".join(filter(None, [result.outcome, *problems]))] = None
    return Table(["slots", "status", "why"], list(rows), "What is missing", text_columns=3) if rows else None


def quality(report: Report) -> Table:
    passes = report.primary_outcome == "passed"

    def cell(tally: Tally) -> Cell:
        figure = f"{tally.total:.0f}/{tally.judged}" if passes else "n/a" if tally.mean is None else f"{tally.mean:.2f}"
        short = tally.planned - tally.judged
        return Cell(f"{figure} ({short} not judged)", "warning") if short else Cell(figure)

    rows: list[list[str | Cell]] = [
        [arm, *map(cell, own.groups.values()), cell(own.overall)] for arm, own in report.quality.items()
    ]
    title = "Passes of valid slots" if passes else "Mean score from 0 to 2, model-labelled"
    return Table(["arm", *report.quality[report.baseline].groups, "all"], rows, title)


def evidence(report: Report) -> Table:
    columns = ["arm", "evidence delivered"]
    rows = [[arm, f"{own.evidence_delivered}/{own.evidence_needed}"] for arm, own in report.quality.items()]
    if report.primary_outcome == "passed":
        columns += ["stale rule alone", "general checks pass", "historical rule passes"]
        for row, own in zip(rows, report.quality.values(), strict=True):
            passes = (own.general_passes, own.historical_passes)
            row += [str(own.stale_alone), *(f"{count}/{own.overall.judged}" for count in passes)]
    return Table(columns, rows)


def spends(entries: Sequence[tuple[str, Spend]], title: str) -> Table:
    def row(arm: str, spend: Spend) -> list[str]:
        counts = (_count(count, spend.complete) for _, count in spend.usage)
        return [f"{arm} {spend.role}".strip(), spend.model, f"{spend.requests:,}", *counts]

    columns = ["", "model", "requests", "input", "output", "cache read", "cache write", "reasoning"]
    return Table(columns, [row(*entry) for entry in entries], title, text_columns=2)


def bytes_and_latency(report: Report) -> Table:
    rows = [
        [
            arm,
            total_tokens(cost),
            _figure(cost.mean_envelope_bytes, ",.0f"),
            _figure(cost.mean_request_bytes, ",.0f"),
            _figure(cost.median_selection_seconds, ".2f"),
            _figure(cost.median_seconds, ",.1f"),
        ]
        for arm, cost in report.usage.items()
    ]
    columns = ["arm", "tokens in all", "envelope bytes", "bytes to the model", "seconds to pack", "seconds"]
    return Table(columns, rows, "Bytes are a slot's mean, and seconds its median")


def differences(report: Report, *, by_task: bool) -> Table:
    def row(arm: str, difference: PairedDifference) -> list[str]:
        counts = map(str, (difference.pairs, difference.not_valid, difference.censored))
        figures = with_interval(difference.quality, "+.2f"), with_interval(difference.tokens, "+,.0f")
        return [arm, difference.task or "all", *counts, *figures]

    rows = [row(c.arm, difference) for c in report.comparisons for difference in (c.tasks if by_task else [c.overall])]
    measure = "pass rate" if report.primary_outcome == "passed" else "score"
    columns = ["arm", "task", "pairs", "not valid", "censored", measure, "tokens a slot"]
    return Table(columns, rows, "By task" if by_task else f"The arm less {report.baseline}", text_columns=2)


def tool_use(report: Report) -> list[Table]:
    behaviours = {
        arm: [result.behaviour for result in report.slots if result.slot.arm == arm and result.behaviour]
        for arm in report.validity
    }

    def summed(fields: Mapping[str, str]) -> list[list[str]]:
        return [
            [arm, *(str(sum(getattr(behaviour, name) or 0 for behaviour in own)) for name in fields)]
            for arm, own in behaviours.items()
        ]

    every = [behaviour for own in behaviours.values() for behaviour in own]
    handed_off = any(behaviour.repeated_after_handoff is not None for behaviour in every)
    found = []
    if any(behaviour.tool_calls for behaviour in every):
        found.append(Table(["arm", *_MISUSE.values()], summed(_MISUSE)))
    if handed_off or any(behaviour.checkpoints_attempted for behaviour in every):
        found.append(Table(["arm", *_CHECKPOINTS.values()], summed(_CHECKPOINTS), "Checkpoints"))
    if handed_off:
        repeats = {
            arm: [b.repeated_after_handoff for b in own if b.repeated_after_handoff is not None]
            for arm, own in behaviours.items()
        }
        rows = [[arm, str(len(counts)), str(sum(counts))] for arm, counts in repeats.items()]
        found.append(Table(["arm", "handoffs", "calls made again"], rows, "Repeated work after the handoff"))
    return found


def slots(report: Report) -> Table:
    rows = []
    for result in report.slots:
        figures = _figure(result.quality, "g"), _count(result.tokens, True), _figure(result.seconds, ",.1f")
        rows.append([result.slot.id, result.status, result.outcome or "", result.failure or "", *figures])
    return Table(["slot", "status", "outcome", "failure", "quality", "tokens", "seconds"], rows, text_columns=4)


def _count(count: int | None, complete: bool) -> str:
    return "unknown" if count is None else f"{'' if complete else '≥ '}{count:,}"


def _figure(value: float | None, spec: str) -> str:
    return "n/a" if value is None else format(value, spec)
