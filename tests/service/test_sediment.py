"""Sediment as the source, against the mock of its evidence routes."""

from daypack import load, pack
from tests.outside import test_sediment as mocked
from tests.outside.support import RULE
from tests.service.support import ask, issue, ok, refusal

SESSION = "a b&c"
HISTORY = {"sediment_session_id": SESSION}

sediment = mocked.sediment


def test_it_packs_as_the_library_does_and_only_for_a_token_that_names_the_session(api, sediment):
    assert refusal(ask(api, headers=issue(api, "read", prefix="a"), history=HISTORY)) == (403, "forbidden")
    assert sediment.route.call_count == 0
    answer = ok(ask(api, headers=issue(api, "read", sediment_sessions=[SESSION]), history=HISTORY))
    assert len(answer["receipt"]["ledger"]) == sediment.route.call_count
    assert answer["envelope"] == pack(load(f"sediment:{SESSION}"), "Add tax.").envelope


def test_its_refusal_comes_with_the_ledger(local, sediment):
    refused = ask(local, history={"sediment_session_id": "another"})
    assert refusal(refused) == (403, "not_granted")
    assert len(refused.json()["receipt"]["ledger"]) == sediment.route.call_count == 1


def test_its_quarantine_wins_over_a_replay_and_asking_it_is_accounted_for(local, sediment):
    def again():
        return ask(local, headers={"Idempotency-Key": "k"}, history=HISTORY)

    first = again()
    assert RULE in ok(first)["envelope"] and again().content == first.content
    sediment.calls, sediment.quarantined = [mocked.turns(2)], 1
    assert refusal(again()) == (423, "quarantined")
    assert sum(row["requests"] for row in ok(local.get("/v1/usage"))["usage"]) == sediment.route.call_count
