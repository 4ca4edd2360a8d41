"""The one report renderer: a typed document, shown in a terminal or written as a self-contained page."""

from daypack.report.charts import save_svg
from daypack.report.document import (
    BarChart,
    Block,
    Cell,
    Command,
    Details,
    Document,
    Headline,
    Headlines,
    LineChart,
    Note,
    Panel,
    Panels,
    Point,
    Section,
    Series,
    Table,
    Tone,
    with_interval,
)
from daypack.report.page import render_html, write_html
from daypack.report.terminal import print_document

__all__ = [
    "BarChart",
    "Block",
    "Cell",
    "Command",
    "Details",
    "Document",
    "Headline",
    "Headlines",
    "LineChart",
    "Note",
    "Panel",
    "Panels",
    "Point",
    "Section",
    "Series",
    "Table",
    "Tone",
    "print_document",
    "render_html",
    "save_svg",
    "with_interval",
    "write_html",
]
