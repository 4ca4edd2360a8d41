"""The report as a document, for a terminal or a page."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import get_args

from daypack.matrix.report import tables
from daypack.matrix.report.results import FailureCause
from daypack.matrix.report.schema import Report, ReviewSummary
from daypack.report import (
    BarChart,
    Block,
    Command,
    Details,
    Document,
    Headline,
    Headlines,
    Note,
    Panel,
    Panels,
    Point,
    Section,
    Series,
    Table,
    with_interval,
)
from daypack_validators.schema.records import Role

_CAUSES: dict[FailureCause, str] = {
    "not_selected": "what the task depends on never reached the agent",
    "delivered_but_ignored": "it reached the agent, and the result does not follow it",
    "looped": "the agent kept making the same call",
    "claimed_done_but_failed": "the agent ended its turn, and the result is wrong",
    "stopped": "a limit ended the slot, or the agent fell silent",
    "harness": "not valid, so it says nothing about its arm",
}
_REHEARSAL = (
    "Rehearsal: the models and selectors were scripts. These figures test the driver, and say nothing of any arm."
)
_NAMED_SLOTS = 12


def document_of(report: Report, directory: str) -> Document:
    """`directory` is for the commands that replay a failure."""
    ran = len(report.missing) < len(report.slots)
    sections = [
        Section("Summary", [*_caveats(report), *(_headlines(report) if ran else ())]),
        Section("Charts", list(_charts(report)), page_only=True),
        Section("Validity", list(_validity(report))),
        Section("Quality", list(_quality(report)) if ran else []),
        Section("Usage", list(_usage(report))),
        Section(f"Paired with {report.baseline}", list(_paired(report)) if ran else []),
        Section("Review", list(_review(report.review)) if report.review else []),
        Section("Tools", tables.tool_use(report)),
        Section("Failures", list(_failures(report, directory))),
        Section("Answers", list(_answers(report)), page_only=True),
        Section("Slots", [Details(f"All {len(report.slots)}, in run order", [tables.slots(report)])], page_only=True),
    ]
    model = f"a script in place of {report.model}" if report.rehearsal else report.model
    facts = [f"{report.agent} with {model}", f"{report.budget_bytes:,}-byte envelopes"]
    facts += [f"{' and '.join(report.splits)} tasks"] if report.splits else []
    subtitle = f"{', '.join(facts)}. Manifest {report.manifest_sha256[:12]}."
    title = f"{report.plan}{' (rehearsal)' if report.rehearsal else ''}"
    return Document(title, subtitle, [section for section in sections if section.blocks])


def _caveats(report: Report) -> Iterator[Block]:
    if report.rehearsal:
        yield Note(_REHEARSAL, "warning")
    if not report.complete:
        yield Note(f"The experiment is incomplete: {len(report.missing)} slots have not ended.", "warning")
    if report.findings:
        yield Note(f"The run fails its audit (findings: {len(report.findings)}). See Validity.", "bad")
    if report.isolation == "none":
        yield Note("The plan waived isolation, so the agent could have read the validators.", "warning")
    # A plan's notes speak of its real models.
    if report.private and report.private.notes and not report.rehearsal:
        yield Note(report.private.notes, "quiet")


def _headlines(report: Report) -> Iterator[Block]:
    valid = sum(result.status == "valid" for result in report.slots)
    headlines = [Headline("Valid slots", f"{valid} of {len(report.slots)}")]
    headlines += [
        Headline(arm, tables.verdict(report, quality.overall), f"(tokens: {tables.total_tokens(report.usage[arm])})")
        for arm, quality in report.quality.items()
    ]
    yield Headlines(headlines)
    for comparison in report.comparisons:
        if comparison.saving is not None:
            saving = f"{comparison.arm} used {comparison.saving:.0%} fewer tokens than {report.baseline}"
            within = "this rehearsal" if report.rehearsal else "this run"
            yield Note(f"In {within}, {saving}, selector and writer included, and did no worse on any task.", "good")
        else:
            yield Note(f"No saving is stated for the arm {comparison.arm}: {comparison.withheld}.")


def _validity(report: Report) -> Iterator[Block]:
    yield tables.validity(report)
    if unusual := tables.what_is_missing(report):
        yield unusual
    yield from (Note(f"Audit: {finding.detail}.", "bad") for finding in report.findings if finding.slot is None)
    if report.private:
        yield from (
            Note(f"The last preflight failed: {problem}", "bad") for problem in report.private.preflight_problems
        )
        if rows := [[entry.slot, entry.to, entry.reason] for entry in report.private.reclassifications]:
            yield Table(["slot", "to", "reason"], rows, "Reclassified", text_columns=3)


def _quality(report: Report) -> Iterator[Block]:
    if report.primary_outcome == "review_score" and report.review is None:
        yield Note("No reviewer has scored the answers.", "warning")
    else:
        yield tables.quality(report)
    yield tables.evidence(report)


def _usage(report: Report) -> Iterator[Block]:
    if spends := [(arm, spend) for arm, cost in report.usage.items() for spend in cost.spends]:
        yield tables.spends(spends, "Tokens by model. ≥ marks a sum with an unknown part.")
        yield tables.bytes_and_latency(report)
    apart = [("" if spend.role == "preflight" else "preflight", spend) for spend in report.preflight_usage]
    apart += [("", spend) for spend in report.review.spends] if report.review else []
    if apart:
        yield tables.spends(apart, "Counted apart, and in no arm")


def _paired(report: Report) -> Iterator[Block]:
    if report.comparisons:
        yield tables.differences(report, by_task=False)
        yield Note("The 95% intervals resample whole tasks or sessions. With few of them they are too narrow.", "quiet")
        yield tables.differences(report, by_task=True)


def _review(review: ReviewSummary) -> Iterator[Block]:
    labels = ("0", "1", "2", "UNKNOWN")
    given = zip(review.reviewers, review.scores, strict=True)
    rows = [[name, *(str(counts.get(label, 0)) for label in labels)] for name, counts in given]
    yield Table(["reviewer", *labels], rows, "Blinded scores, model-labelled")
    if agreed := review.agreement:
        kappa = "undefined" if agreed.kappa is None else f"{agreed.kappa:.2f}"
        yield Note(f"They agree on {with_interval(agreed.observed, '.0%')} of {agreed.items} answers; kappa {kappa}.")
    if review.findings:
        rows = [[arm, tables.counted(found)] for arm, found in sorted(review.findings.items())]
        yield Table(["arm", "findings"], rows, "Unblinded audit, model-labelled", text_columns=2)
    if review.rejected_citations:
        rows = [[slot, "; ".join(faults)] for slot, faults in review.rejected_citations.items()]
        yield Table(["slot", "why"], rows, "Rejected citations", text_columns=2)


def _failures(report: Report, directory: str) -> Iterator[Block]:
    replayable = {result.slot.id for result in report.slots if result.attempts or result.refusals}
    for cause, meaning in _CAUSES.items():
        if slots := report.failures.get(cause):
            more = f" and {len(slots) - _NAMED_SLOTS} more" if len(slots) > _NAMED_SLOTS else ""
            yield Note(f"{cause.replace('_', ' ').capitalize()} ({len(slots)}): {meaning}.")
            yield Note(", ".join(slots[:_NAMED_SLOTS]) + more, "quiet")
            if example := next((slot for slot in slots if slot in replayable), None):
                yield Command(f"daypack matrix replay {directory} {example}")


def _charts(report: Report) -> Iterator[Block]:
    passes = report.primary_outcome == "passed"
    if any(quality.overall.judged for quality in report.quality.values()):
        series = [
            Series(arm, [None if tally.mean is None else Point(tally.mean) for tally in quality.groups.values()])
            for arm, quality in report.quality.items()
        ]
        title = "Passes, as a share of valid slots" if passes else "Mean score from 0 to 2, model-labelled"
        yield BarChart(title, list(report.quality[report.baseline].groups), series, shares=passes)
    roles = [role for role in get_args(Role) if any(s.role == role for c in report.usage.values() for s in c.spends)]
    if roles:
        parts = [_tokens(report, role, [role]) for role in roles] if len(roles) > 1 else []
        yield BarChart("Tokens", list(report.usage), [_tokens(report, "in all", roles), *parts], "tokens")


def _tokens(report: Report, name: str, roles: Sequence[Role]) -> Series:
    costs = report.usage.values()
    return Series(
        name, [Point(sum(s.usage.total for s in c.spends if s.role in roles)) if c.complete else None for c in costs]
    )


def _answers(report: Report) -> Iterator[Block]:
    for _, grouped in groupby(report.private.answers if report.private else (), lambda answer: answer.task):
        answers = list(grouped)
        panels = [Panel("reference", answers[0].reference), *(Panel(item.slot, item.answer) for item in answers)]
        yield Details(answers[0].question, [Panels(panels)])
