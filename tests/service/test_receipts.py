"""Stored receipts, usage, and idempotent replays."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest

from daypack.store import replays
from daypack.store.database import Database
from daypack.store.schema import now
from tests.service.support import append, ask, ask_selector, eventually, issue, lines, metric, ok, refusal, store
from tests.support import DEMO

KEY = {"Idempotency-Key": "k"}


@pytest.fixture
def demo(api):
    return store(api, "demo", DEMO.read_bytes())


def test_every_selection_and_refusal_leaves_a_receipt(api):
    store(api)
    answers = [ask(api), ask(api, arm="none"), ask(api, arm="psychic"), ask(api, "absent"), ask(api, history=7)]
    receipts = [answer.json()["receipt"] for answer in [*answers, append(api, 1, b"x")]]
    assert [ok(api.get(f"/v1/receipts/{receipt['id']}")) for receipt in receipts] == receipts
    reasons = [None, None, "unknown_arm", "not_found", "invalid_request", "conflict"]
    assert [receipt["reason"] for receipt in receipts] == reasons


def test_usage_is_totalled_by_period_arm_and_model(api, demo, selector, monkeypatch):
    monkeypatch.setenv("DAYPACK_RERANK_MODEL", "mock-reranker")
    token = issue(api, "read", sessions=["demo"])
    clock = now().replace(year=2030, month=3, day=14, hour=9)
    monkeypatch.setattr("daypack.store.receipts.now", lambda: clock)
    spent = [ok(ask_selector(api))["receipt"]["totals"]["request_bytes"] for _ in range(2)]
    ok(ask(api, "demo", token))
    clock, selector.status = clock + timedelta(days=1), 500
    ask_selector(api)
    ok(ask_selector(api, fallback="auto"))

    def usage(headers=None, **query):
        rows = ok(api.get("/v1/usage", params=query, headers=headers))["usage"]
        names = ("period", "arm", "model", "receipts", "refusals", "requests", "input_tokens", "complete")
        return [tuple(row[name] for name in names) for row in rows]

    assert usage() == [
        ("2030-03-14", "auto", None, 1, 0, 0, 0, True),
        ("2030-03-14", "rerank", "mock-reranker", 2, 0, 2, 200, False),
        ("2030-03-15", "rerank", "mock-reranker", 2, 1, 2, None, False),
    ]
    assert usage(period="month")[1] == ("2030-03", "rerank", "mock-reranker", 4, 1, 4, 200, False)
    assert [row[0] for row in usage(period="hour", since="2030-03-15")] == ["2030-03-15T09"]
    assert usage(token) == usage()[:1]
    free, paid = ok(api.get("/v1/usage", params={"until": "2030-03-14"}))["usage"]
    assert (free["estimated_usd"], paid["estimated_usd"], paid["request_bytes"]) == (0, None, sum(spent))


def test_a_repeated_key_gets_the_first_answer_from_any_replica(start, api, demo, selector):
    first = ask_selector(api, KEY)
    ok(append(api, demo["size_bytes"], lines("Later."), "demo"))
    again = ask_selector(start(), KEY)
    assert (again.content, again.headers["idempotent-replayed"], selector.calls) == (first.content, "true", 1)
    assert [row["receipts"] for row in ok(api.get("/v1/usage"))["usage"]] == [1]
    assert refusal(ask_selector(api, KEY, task="Another.")) == (409, "conflict")


def test_requests_that_share_a_key_at_once_pay_once(start, api, demo, selector):
    replicas = [api, start()]
    selector.may_answer.clear()
    with ThreadPoolExecutor(6) as pool:
        answers = [pool.submit(ask_selector, replica, KEY) for replica in replicas * 3]
        eventually(lambda: sum(metric(replica, "daypack_requests_in_progress") for replica in replicas) == 6)
        selector.may_answer.set()
        assert len({ok(answer.result())["receipt"]["id"] for answer in answers}) == 1
    assert selector.calls == 1


def test_a_refusal_is_replayed_only_if_it_was_paid_for(api, demo, selector):
    selector.status = 429
    assert refusal(ask_selector(api, KEY)) == (503, "rate_limited")
    selector.status, selector.scores_all = 200, False
    paid = ask_selector(api, KEY)
    selector.scores_all = True
    again = ask_selector(api, KEY)
    assert (refusal(again), again.content, selector.calls) == ((502, "invalid_answer"), paid.content, 2)


def test_a_key_stays_held_while_its_selector_is_slow(api, demo, selector, database_url, monkeypatch):
    def held():
        with database.reading() as connection:
            return replays.find(connection, replays.ReplayKey("admin", "k"))

    monkeypatch.setattr("daypack.api.idempotency._RENEW_SECONDS", 0.02)
    selector.may_answer.clear()
    with ThreadPoolExecutor() as pool, closing(Database(database_url)) as database:
        slow = pool.submit(ask_selector, api, KEY)
        eventually(lambda: selector.calls)
        monkeypatch.setattr("daypack.store.replays.now", lambda: now() + 10 * replays.LEASE)
        eventually(held)
        selector.may_answer.set()
        assert slow.result().content == ask_selector(api, KEY).content
    assert selector.calls == 1


def test_a_key_is_free_again_when_its_holder_died_or_a_day_has_passed(api, demo, database_url, monkeypatch):
    with closing(Database(database_url)) as database, database.writing() as connection:
        assert replays.claim(connection, replays.ReplayKey("admin", "k"), "another body", None, frozenset())
    assert refusal(ask(api, "demo", KEY)) == (409, "conflict")
    ids = []
    for later in (timedelta(seconds=16), timedelta(hours=2), timedelta(hours=26)):
        monkeypatch.setattr("daypack.store.replays.now", lambda later=later: now() + later)
        ids.append(ok(ask(api, "demo", KEY))["receipt"]["id"])
    assert ids[0] == ids[1] != ids[2]
