"""A document in a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from daypack.report.document import (
    BarChart,
    Block,
    Chart,
    Command,
    Details,
    Document,
    Headlines,
    LineChart,
    Note,
    Panels,
    Table,
    Tone,
    printable,
)

_STYLES: dict[Tone, str] = {"plain": "", "quiet": "dim", "good": "green", "warning": "yellow", "bad": "red"}
_BAR_CELLS = 30


def print_document(document: Document, console: Console | None = None) -> None:
    console = console or Console()
    console.print(_text(document.title, "bold"))
    console.print(_text(document.subtitle, "dim"))
    for section in document.sections:
        if section.page_only:
            continue
        console.print()
        console.print(_text(section.title, "bold underline"))
        for number, block in enumerate(section.blocks):
            # A command belongs to the text above it.
            if number and not isinstance(block, Command | Details):
                console.print()
            _print_block(block, console)


def _print_block(block: Block, console: Console) -> None:
    match block:
        case Note():
            console.print(_text(block.text, _STYLES[block.tone]))
        case Command():
            console.print(_text(f"  {block.text}", "cyan"), soft_wrap=True)
        case Headlines():
            for label, value, note in block.items:
                console.print(_text(f"{label}:"), _text(value, "bold"), _text(note, "dim"))
        case Table():
            _print_titled(block.title, _table(block), console)
        case BarChart() | LineChart():
            _print_titled(block.title, _bars(block), console)
        case Panels():
            for panel in block.items:
                console.print(_text(panel.title, "bold"), _text(panel.note, "dim"))
                console.print(_text(panel.text))
        case Details():
            pass


def _print_titled(title: str, grid: Grid, console: Console) -> None:
    if title:
        console.print(_text(title, "italic"))
    console.print(grid)


def _table(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for number, heading in enumerate(table.columns):
        grid.add_column(_text(heading), justify="left" if number < table.text_columns else "right", overflow="fold")
    for row in table.cells():
        grid.add_row(*(_text(cell.text, _STYLES[cell.tone]) for cell in row))
    return grid


def _bars(chart: Chart) -> Grid:
    values = [abs(point.value) for series in chart.series for point in series.points if point]
    longest = 1 if chart.shares else max(values, default=0) or 1
    grid = Grid.grid(padding=(0, 1))
    for number, label in enumerate(chart.labels):
        for series in chart.series:
            point = series.points[number]
            bar = "#" * round(_BAR_CELLS * abs(point.value) / longest) if point else ""
            figure = f"{round(point.value, 3):,.12g}" if point else "unknown"
            heading = label if series is chart.series[0] else ""
            grid.add_row(_text(heading), _text(series.name), _text(f"{bar} {figure}".strip()))
    return grid


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
