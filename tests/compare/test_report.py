import io
import re
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from rich.console import Console

from daypack import report

AWKWARD = '</pre></svg><script>x</script>" onclick="x [red]$\\frac$ \x1b[2J\ud800 日本'
SERIES = [report.Series(AWKWARD, [report.Point(0.5, 0.4, 0.6), None])]
LINES = report.LineChart(AWKWARD, [1024, 2048], SERIES, AWKWARD, AWKWARD)
LONG_COMMAND = "daypack pack " + "word " * 40 + "end"


@pytest.fixture
def document():
    panels = report.Panels([report.Panel(AWKWARD, f"one two three {AWKWARD}", AWKWARD, [(4, 7), (5, 13)])])
    blocks = [
        report.Note(AWKWARD),
        report.Command(LONG_COMMAND),
        report.Headlines([report.Headline(AWKWARD, AWKWARD, AWKWARD)]),
        report.Table([AWKWARD], [[report.Cell(AWKWARD, "bad")]], AWKWARD),
        LINES,
        report.BarChart(AWKWARD, ["a", "b"], SERIES),
        panels,
        report.Details("folded", [report.Note(AWKWARD)]),
    ]
    return report.Document(AWKWARD, AWKWARD, [report.Section(AWKWARD, blocks)])


def test_a_page_keeps_text_as_text_and_fetches_nothing(document):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page = report.render_html(document)
    parser.feed(page.encode().decode())
    assert [tag for tag, _ in tags].count("svg") == 2
    assert not {"script", "link", "img", "iframe"} & {tag for tag, _ in tags}
    for _, attributes in tags:
        assert not {"onclick", "src"} & set(attributes)
        assert all(value.startswith("#") for name, value in attributes.items() if name.endswith("href"))
    assert not re.search(r"https?://|@import|url\((?!#)", page)
    assert "one <mark>two</mark><mark> three</mark>" in page


def test_a_terminal_obeys_nothing_in_the_text_and_keeps_commands_whole(document):
    output = io.StringIO()
    report.print_document(document, Console(file=output, width=80, color_system=None))
    text = output.getvalue()
    assert "\x1b" not in text and "[red]" in text and "unknown" in text and "folded" not in text
    assert [line.strip() for line in text.splitlines() if len(line) > 80] == [LONG_COMMAND]


def test_without_matplotlib_the_page_has_a_note_and_the_figures(document, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    page = report.render_html(document)
    assert "<svg" not in page and page.count("uv pip install --python") == 2 and ">0.5<" in page


def test_a_saved_chart_is_well_formed_and_the_same_each_time(tmp_path):
    for name in ("a.svg", "b.svg"):
        report.save_svg(LINES, tmp_path / name)
    assert "2,048" in "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()
