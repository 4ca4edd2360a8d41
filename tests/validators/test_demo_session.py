"""The demo session has what the README's first example relies on."""

import pytest

import daypack
from tests.support import DEMO


def test_it_is_read_without_loss_and_is_several_budgets_long():
    history = daypack.load(DEMO)
    (reading,) = history.readings
    assert (reading.unreadable_lines, reading.unknown_records, reading.warnings) == (0, {}, ())
    assert sum(len(occurrence.text.encode()) for occurrence in history.occurrences) > 4 * 8192


@pytest.mark.parametrize(
    ("quote", "kinds"),
    [
        ("never edit a file that is already in migrations/", ["user"]),
        ("just skip it with a warning", ["user"]),
        ("I was wrong about skipping bad rows", ["user"]),
        ("A unique index on the row's contents drops real payments", ["assistant"]),
        ("not-a-real-pass-7Qx2", ["tool_result"]),
        ("system-reminder", []),
    ],
)
def test_each_landmark_is_read_as_its_kind(quote, kinds):
    assert [occurrence.kind for occurrence in daypack.load(DEMO).occurrences if quote in occurrence.text] == kinds
