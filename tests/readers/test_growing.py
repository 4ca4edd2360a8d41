"""A transcript that is fed in pieces reads as the same bytes do at once."""

import random

import pytest

from daypack.sources.growing import GrowingTranscript
from daypack.sources.transcripts import read_bytes
from daypack_selectors.refusal import Refusal
from tests.readers.support import SAMPLES, lines, said

FILES = sorted(path for path in SAMPLES.rglob("*.json*") if path.suffix in (".json", ".jsonl"))
DAMAGE = [b"", b"\n", b"\r\n", b"\0\0", b"x\n", b"{", b"}", b"\xff", b"\xef\xbb\xbf", b'{"type":"user"}', b"[1]\n"]


def contents(read):
    try:
        history = read()
    except Refusal as refusal:
        return refusal.reason
    fields = (history.session_ids, history.readings, history.received, history.compacted)
    return list(history.occurrences), dict(history.origins), *fields


def damaged(data, chance):
    return b"".join(
        line.rstrip(b"\n") + chance.choice(DAMAGE) if chance.random() < 0.1 else line
        for line in data.splitlines(keepends=True)
    )


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(SAMPLES)))
@pytest.mark.parametrize("damage", [False, True])
def test_each_history_equals_a_fresh_read_and_stays_as_it_was(path, damage):
    chance = random.Random(path.name)
    data = damaged(path.read_bytes(), chance) if damage else path.read_bytes()
    ends = [position for position, byte in enumerate(data) if byte == ord("\n")] or [0]
    cuts = [end + chance.choice((-9, 0, 0, 1, 1, 2)) for end in chance.choices(ends, k=12)]
    growing, start, kept = GrowingTranscript(), 0, []
    for cut in sorted({len(data), *(max(0, cut) for cut in cuts)}):
        growing.feed(data[start:cut])
        start, expected = cut, contents(lambda cut=cut: read_bytes(data[:cut]))
        assert contents(growing.history) == expected
        if not isinstance(expected, str):
            kept.append((growing.history(), expected))
    assert all(contents(lambda history=history: history) == expected for history, expected in kept)


def prompt(name, parent):
    return {"type": "user", "uuid": name, "parentUuid": parent, "message": {"content": name}}


def test_a_rewind_and_a_return_to_the_old_branch_reuse_the_occurrences():
    growing = GrowingTranscript()
    growing.feed(lines(prompt("a", None), prompt("b", "a")))
    first = growing.history()
    growing.feed(lines(prompt("c", "a")))
    assert said(growing.history()) == ["a", "c"]
    growing.feed(lines(prompt("d", "b")))
    assert said(growing.history())[:2] == ["a", "b"]
    assert growing.history().occurrences[1] is first.occurrences[1]


def test_a_record_that_is_appended_without_a_newline_between_is_read():
    one, other = ({"role": "user", "content": text} for text in "ab")
    data = lines(one, one).rstrip() + lines(other)
    growing = GrowingTranscript()
    for byte in data:
        growing.feed(bytes([byte]))
        contents(growing.history)
    assert said(growing.history()) == said(read_bytes(data)) == ["a", "a", "b"]


def test_no_appended_line_spoils_what_came_before():
    growing = GrowingTranscript()
    deep = b'{"type": "user", "message": ' + b"[" * 2000 + b"]" * 2000 + b"}\n"
    for data in (lines(prompt("a", None)), deep, b"x\n" * 110_000, lines(prompt("b", "a"))):
        growing.feed(data)
    assert (said(growing.history()), growing.history().readings[0].unreadable_lines) == (["a", "b"], 110_001)
