"""The table behind `--explain`."""

from itertools import islice

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from daypack.cli.output import preview
from daypack_selectors.history import History
from daypack_selectors.selection import Selection

_NEAR_MISSES = 10
_MOST_TAKEN = 200


def print_explanation(history: History, result: Selection, *, mask: bool) -> None:
    console = Console(stderr=True)
    if not console.is_terminal:
        console.width = max(console.width, 140)
    wanted = {candidate.position: candidate for candidate in result.ranking.candidates}
    pointers = result.fit.pointers
    omitted = {position: reason for position, reason in result.fit.omitted.items() if position not in pointers}
    nearly = islice((p for p in wanted if omitted.get(p, "reasoning") != "reasoning"), _NEAR_MISSES)
    sections = {
        "Taken": sorted(result.fit.taken)[:_MOST_TAKEN],
        "Quoted in part or named, to be read by ref": sorted(pointers),
        "Nearly taken": list(nearly),
    }
    for title, positions in sections.items():
        table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, expand=True, pad_edge=False)
        for heading in ("ref", "kind", "bytes", "score"):
            table.add_column(heading, justify="left" if heading == "kind" else "right", no_wrap=True)
        table.add_column("why", ratio=2)
        table.add_column("text", ratio=3, no_wrap=True)
        for position in positions:
            ref, kind, text = history.occurrences[position][:3]
            candidate = wanted.get(position)
            is_gap = position in pointers and pointers[position].gap
            reasons = ["marks a gap" if is_gap else candidate.why if candidate else "required by another"]
            reasons += [f"left out: {omitted[position]}"] if position in omitted else []
            score = "" if candidate is None or candidate.score is None else f"{candidate.score:.3f}"
            size = f"{len(text.encode(errors='replace')):,}"
            table.add_row(*map(Text, (ref, kind, size, score, "; ".join(reasons), preview(text, 120, mask=mask))))
        if positions:
            console.print(table)
    if len(result.fit.taken) > _MOST_TAKEN:
        console.print(f"Only the first {_MOST_TAKEN} that were taken are listed.")
    reasons = [f"{reason} {count:,}" for reason, count in result.receipt().omitted.items()]
    console.print(f"Left out: {', '.join(reasons) or 'nothing'}", highlight=False)
