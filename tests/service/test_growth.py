"""Appends: they cost what they add, and never spoil a session."""

import gc
import json
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from daypack.sources.growing import GrowingTranscript
from tests.service.support import PRIVATE, RULE, TRANSCRIPT, append, ask, lines, metric, ok, refusal, store
from tests.support import DEMO

FIRST = {"role": "user", "content": RULE}
MORE = lines("Round discounts down.")
DEEP_ARGUMENTS = {"id": "c", "function": {"name": "run", "arguments": "[" * 2000}}
STORED = {
    "lines": lines(RULE),
    "no final newline": lines(RULE).strip(),
    "a space for a final newline": lines(RULE).strip() + b" ",
    "one-line list": json.dumps([FIRST]).encode(),
    "one-line object": json.dumps({"messages": [FIRST]}).encode() + b"\n",
    "two-line document": json.dumps([FIRST]).replace(", ", ",\n", 1).encode(),
    "a record a line in a list": b"\n\n[\n" + lines(RULE) + b"]\n",
    "a long first line": json.dumps([FIRST, {**FIRST, "content": "x " * 20_000}]).replace("}]", "}\n]").encode(),
    "a damaged first line": b'{"role": "us\n' + lines(RULE, "Yes."),
}
ADDED = {
    "record": MORE,
    "record on a new line": b"\n" + MORE,
    "junk": b"junk",
    "half a record": MORE[:20],
    "form feed": b"\x0c",
    "zeros": b"\0" * 300,
    "deep line": b"\n" + b"[" * 2000 + b"\n",
    "deep record": b'\n{"role": "user", "content": ' + b"[" * 2000,
    "deep arguments": b"\n" + json.dumps({"role": "assistant", "tool_calls": [DEEP_ARGUMENTS]}).encode(),
}


@pytest.mark.parametrize("stored", STORED)
def test_an_append_is_refused_or_the_session_still_packs_whole(local, stored):
    for name, added in ADDED.items():
        answer = append(local, store(local, "s", STORED[stored])["size_bytes"], added)
        assert answer.status_code in (200, 409, 422), name
        envelope = ok(ask(local))["envelope"]
        assert RULE in envelope, name
        if added.endswith(MORE):
            assert answer.is_success == ("Round discounts" in envelope), name
            assert answer.is_success or stored in (
                "two-line document",
                "a record a line in a list",
                "a long first line",
            )


def test_a_line_is_checked_as_a_whole_however_it_is_cut(api, monkeypatch):
    monkeypatch.setattr("daypack.api.uploads.MAX_REQUEST_BYTES", 5000)
    for piece, reason in ((b"[" * 300, "too_deep"), (b'"' + b"x" * 2000 + b'",', "too_large")):
        size = store(api, "s", TRANSCRIPT + b'{"role": "user", "content": [')["size_bytes"]
        while (answer := append(api, size, piece)).is_success and size < 10_000:
            size += len(piece)
        assert answer.is_success or refusal(answer)[1] in (reason, "too_large")
        assert size < 10_000 and RULE in ok(ask(api))["envelope"]


def test_after_an_append_only_that_is_read_and_every_replica_gives_the_same_bytes(start, monkeypatch):
    whole, fed, feed = DEMO.read_bytes(), [], GrowingTranscript.feed
    monkeypatch.setattr(GrowingTranscript, "feed", lambda self, data: fed.append(len(data)) or feed(self, data))
    monkeypatch.setattr("daypack.api.maintenance._QUIET_SECONDS", 3600)
    writer, reader = start(), start()
    size = store(writer, "s", whole[:30_000])["size_bytes"]
    while size < len(whole):
        ok(ask(reader))
        size = ok(append(writer, size, whole[size : size + 20_011]))["size_bytes"]
    grown = {arm: ok(ask(reader, arm=arm))["envelope"] for arm in ("auto", "keyword", "full")}
    assert (sum(fed), metric(reader, "daypack_cache_loads_total")) == (len(whole), 1)
    assert grown == {arm: ok(ask(writer, arm=arm))["envelope"] for arm in grown}


def test_a_longer_replacement_is_not_taken_for_an_append(start):
    writer, reader = start(), start()
    store(writer)
    assert PRIVATE in ok(ask(reader))["envelope"]
    ok(append(writer, store(writer, "s", TRANSCRIPT.replace(b"Zebracorp", b"Horsecorp"))["size_bytes"], MORE))
    envelope = ok(ask(reader))["envelope"]
    assert "Horsecorp" in envelope and "Round discounts" in envelope and "Zebracorp" not in envelope


def test_packs_that_overlap_with_appends_load_the_session_once_and_miss_nothing(local):
    size = store(local, "s", b"".join(lines(f"Message number {number}.") for number in range(2000)))["size_bytes"]
    with ThreadPoolExecutor(10) as pool:
        answers = []
        for _ in range(10):
            size = ok(append(local, size, MORE))["size_bytes"]
            answers.append(pool.submit(ask, local))
    assert all(ok(answer.result())["receipt"]["occurrences"] > 2000 + n for n, answer in enumerate(answers))
    assert metric(local, "daypack_cache_loads_total") == 1


def test_an_outgrown_or_deleted_history_is_freed_without_the_garbage_collector(local, monkeypatch):
    made, read = [], GrowingTranscript.history

    def noting(self):
        made.append(weakref.ref(history := read(self)))
        return history

    monkeypatch.setattr(GrowingTranscript, "history", noting)
    size = store(local, "s", DEMO.read_bytes())["size_bytes"]
    gc.disable()
    try:
        for _ in range(3):
            size = ok(append(local, size, b"\n"))["size_bytes"]
            ok(ask(local))
        ok(local.delete("/v1/sessions/s"))
        assert len(made) >= 3 and not any(history() for history in made)
    finally:
        gc.enable()
