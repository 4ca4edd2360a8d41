"""Storing, growing, finding and removing sessions."""

import json
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import select

from daypack.store import sessions
from daypack.store.chunks import batch
from daypack.store.database import Database
from daypack.store.schema import chunks
from tests.service.support import (
    CREDENTIAL,
    RULE,
    TRANSCRIPT,
    append,
    ask,
    eventually,
    lines,
    metric,
    ok,
    refusal,
    store,
)

MORE = lines("Round discounts down.")


@pytest.fixture
def stored_bytes(database_url):
    def read(session_id="s"):
        with closing(Database(database_url)) as database, database.reading() as connection:
            query = select(chunks.c.data).where(chunks.c.session_id == session_id).order_by(chunks.c.start)
            return b"".join(connection.scalars(query))

    return read


def test_put_creates_then_replaces_but_not_with_what_cannot_be_read(api):
    assert api.put("/v1/sessions/s", content=TRANSCRIPT).status_code == 201
    assert RULE in ok(ask(api))["envelope"]
    assert api.put("/v1/sessions/s", content=MORE).status_code == 200
    for junk in (b"", b"Dear diary", b"\x89PNG\0\0", b'{"a": 1}'):
        assert refusal(api.put("/v1/sessions/s", content=junk)) == (422, "unrecognised_format")
    envelope = ok(ask(api))["envelope"]
    assert "Round discounts" in envelope and RULE not in envelope


def test_records_are_kept_as_they_came_and_masked_on_the_way_out(api, stored_bytes):
    odd = lines(f"Deploy with {CREDENTIAL}.", "a\0b\ud83d", "x" * 2**20) + b"\0\0\xff raw\r\n\r\n" + MORE[:-9]
    session = store(api, "s", odd)
    assert stored_bytes() == odd
    assert (session["size_bytes"], session["crc32"]) == (len(odd), zlib.crc32(odd))
    read = api.get("/v1/sessions/s/occurrences", params={"ref": ["1", "2"]})
    assert ok(read)["passages"][1]["text"] == "a\0b\ufffd"
    for answer in (read, ask(api), api.get("/v1/sessions/s/search", params={"query": "deploy"})):
        assert "Deploy with" in answer.text and CREDENTIAL not in answer.text


def test_a_session_cut_anywhere_and_appended_packs_as_the_whole_does(api):
    whole = TRANSCRIPT + '{"role": "user", "content": "合計 🧾"}\n'.encode()
    store(api, "whole", whole)
    store(api, "s", TRANSCRIPT[:-5])
    ok(ask(api))
    for offset in range(len(TRANSCRIPT) - 5, len(whole), 7):
        session = ok(append(api, offset, whole[offset : offset + 7]))
    assert session["crc32"] == zlib.crc32(whole)
    assert ok(ask(api))["envelope"] == ok(ask(api, "whole"))["envelope"]


def test_an_append_is_safe_to_repeat_and_never_overwrites(api, stored_bytes):
    size = store(api)["size_bytes"]
    first = ok(append(api, size, MORE))
    assert ok(append(api, size, MORE)) == first
    ok(append(api, size, MORE + MORE))
    ok(append(api, size, MORE))
    gap, other, guess = (size + 999, MORE), (size, lines("Round discounts up!!!")), (size + 1, MORE[1:3])
    for offset, data in (gap, other, guess, (size, MORE[:2])):
        assert refusal(append(api, offset, data)) == (409, "conflict")
    assert refusal(append(api, 0, MORE, "absent")) == (404, "not_found")
    assert stored_bytes() == TRANSCRIPT + MORE + MORE


def test_records_written_without_final_newlines_are_all_read(api):
    braces = lines("a}{b").strip()
    cut = braces.index(b"{b")
    size = store(api, "s", lines(RULE).strip())["size_bytes"]
    for data in (MORE.strip(), braces[:cut], braces[cut:]):
        size = ok(append(api, size, data))["size_bytes"]
    store(api, "whole", lines(RULE) + MORE + braces)
    assert ok(ask(api))["envelope"] == ok(ask(api, "whole"))["envelope"]


def test_an_append_that_would_spoil_a_json_document_is_refused(api):
    document = json.dumps([{"role": "user", "content": RULE}], indent=2)
    for text in (document, "\ufeff" + document.replace("\n", "\r\n")):
        size = store(api, "s", text.encode())["size_bytes"]
        assert refusal(append(api, size, b"\n" + MORE)) == (409, "conflict")
        ok(append(api, size, b"\n"))
        assert RULE in ok(ask(api))["envelope"]


def test_concurrent_writers_on_two_replicas_lose_and_repeat_nothing(start, stored_bytes):
    replicas = [start(), start()]
    store(replicas[0])

    def write(number):
        api, line = replicas[number % 2], lines(f"From writer {number}.")
        while True:
            offset = ok(api.get("/v1/sessions/s"))["size_bytes"]
            if (response := append(api, offset, line)).status_code != 409:
                return ok(response) and ok(append(api, offset, line)) and line

    with ThreadPoolExecutor(6) as pool:
        written = list(pool.map(write, range(12)))
    assert sorted(stored_bytes().removeprefix(TRANSCRIPT).splitlines(keepends=True)) == sorted(written)


def test_concurrent_puts_leave_one_whole_transcript(api, stored_bytes):
    versions = [lines(f"Version {number}.") * (number + 1) for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        statuses = list(pool.map(lambda version: api.put("/v1/sessions/s", content=version).status_code, versions))
    assert sorted(statuses) == [200] * 5 + [201]
    assert stored_bytes() in versions
    assert ok(api.get("/v1/sessions/s"))["crc32"] == zlib.crc32(stored_bytes())


def test_an_append_past_the_session_limit_is_refused(api, monkeypatch):
    size = store(api)["size_bytes"]
    monkeypatch.setattr("daypack.sources.limits.MAX_SESSION_BYTES", size + 1)
    assert refusal(append(api, size, MORE)) == (413, "too_large")
    assert ok(api.get("/v1/sessions/s"))["size_bytes"] == size


def test_the_list_comes_in_pages_by_id(api):
    for session_id in ("a_1", "B", "a-2", "ab", "A_1"):
        store(api, session_id)

    def listed(**query):
        page = ok(api.get("/v1/sessions", params=query))
        return [session["id"] for session in page["sessions"]], page["next"]

    assert listed(limit=3) == (["A_1", "B", "a-2"], "a-2")
    assert listed(limit=2, after="a-2") == (["a_1", "ab"], None)
    assert listed(prefix="a_") == (["a_1"], None)


def test_search_gives_refs_that_can_be_read(api):
    store(api)
    [hit] = ok(api.get("/v1/sessions/s/search", params={"query": "floats\0"}))["passages"]
    [read] = ok(api.get("/v1/sessions/s/occurrences", params={"ref": hit["ref"]}))["passages"]
    assert (read["kind"], read["text"]) == ("user", RULE)
    assert refusal(api.get("/v1/sessions/s/occurrences", params={"ref": "99"})) == (404, "unknown_ref")


def test_a_deleted_session_is_gone_from_every_replica(start):
    first, second = start(), start()
    store(first)
    receipt = ok(ask(second, headers={"Idempotency-Key": "k"}))["receipt"]
    assert first.delete("/v1/sessions/s").status_code == 204
    for answer in (ask(second), ask(second, headers={"Idempotency-Key": "k"}), second.delete("/v1/sessions/s")):
        assert refusal(answer) == (404, "not_found")
    assert ok(second.get(f"/v1/receipts/{receipt['id']}")) == receipt
    store(first, "s", MORE)
    assert RULE not in ok(ask(second, headers={"Idempotency-Key": "k"}))["envelope"]


def test_sessions_and_receipts_expire_by_age(start):
    api = start(session_days=1, receipt_days=1)
    store(api)
    receipt = f"/v1/receipts/{ok(ask(api))['receipt']['id']}"
    young = start(session_days=1, receipt_days=1)
    assert young.get("/v1/sessions/s").status_code == young.get(receipt).status_code == 200
    start(session_days=1e-9, receipt_days=1e-9)
    assert api.get("/v1/sessions/s").status_code == api.get(receipt).status_code == 404
    store(api)
    eventually(lambda: ask(api).status_code == 404)


def test_requests_that_miss_together_share_one_load(local):
    store(local, "s", b"".join(lines(f"Message number {number}.") for number in range(2000)))
    with ThreadPoolExecutor(8) as pool:
        envelopes = set(pool.map(lambda _: ok(ask(local))["envelope"], range(8)))
    assert (len(envelopes), metric(local, "daypack_cache_loads_total")) == (1, 1)


def test_a_put_that_overtakes_a_load_leaves_nothing_stale(api, database_url, monkeypatch):
    def put_elsewhere(transcript):
        with closing(Database(database_url)) as database, database.writing() as connection:
            sessions.put(connection, "s", transcript)

    def overtaken(*arguments):
        patch.undo()
        put_elsewhere(MORE)
        return batch(*arguments)

    put_elsewhere(TRANSCRIPT)
    with monkeypatch.context() as patch:
        patch.setattr("daypack.store.chunks.batch", overtaken)
        assert RULE not in ok(ask(api))["envelope"]
    put_elsewhere(TRANSCRIPT)
    assert RULE in ok(ask(api))["envelope"]


def test_a_session_that_has_gone_quiet_is_indexed_before_it_is_asked_for(local):
    store(local)
    eventually(lambda: metric(local, "daypack_cache_bytes"))
    ok(ask(local))
    assert metric(local, "daypack_cache_loads_total") == 1


def test_the_cache_keeps_to_its_bound(start_on, tmp_path):
    api = start_on(f"sqlite:///{tmp_path}/db", cache_mib=1)
    for number, size in enumerate([40_000] * 4 + [2**19]):
        store(api, f"s{number}", lines(RULE, "filler " * (size // 7)))
        assert RULE in ok(ask(api, f"s{number}"))["envelope"]
        ok(api.get(f"/v1/sessions/s{number}/search", params={"query": "cents"}))
        assert 0 < metric(api, "daypack_cache_bytes") <= 2**20
