"""Tokens and their grants, and keeping web pages out."""

from contextlib import closing

import pytest

from daypack.store import schema
from daypack.store.database import Database
from tests.service.support import RULE, TRANSCRIPT, append, ask, bearer, issue, lines, ok, refusal, store

INLINE = {"transcript": TRANSCRIPT.decode()}


def reads(api, session_id, headers):
    path = f"/v1/sessions/{session_id}"
    return [
        ask(api, session_id, headers),
        api.get(f"{path}/search", params={"query": "cents"}, headers=headers),
        api.get(f"{path}/occurrences", params={"ref": "1"}, headers=headers),
        api.get(f"{path}/history", headers=headers),
    ]


def writes(api, session_id, headers):
    return [
        api.put(f"/v1/sessions/{session_id}", content=TRANSCRIPT, headers=headers),
        append(api, len(TRANSCRIPT), lines("More."), session_id, headers=headers),
        api.delete(f"/v1/sessions/{session_id}", headers=headers),
    ]


def test_all_but_health_needs_a_token(api):
    routes = ok(api.get("/openapi.json"))["paths"]
    asked = [(method, path) for path in routes for method in routes[path] if path != "/healthz"]
    for method, path in [*asked, ("get", "/docs"), ("get", "/openapi.json"), ("get", "/v1/nothing")]:
        for header in ("", "Bearer wrong", "Bearer ", "Basic dXNlcg==", b"Bearer \xff"):
            response = api.request(method, path, headers={"Authorization": header})
            assert refusal(response) == (401, "unauthorized")
            assert response.headers["www-authenticate"] == "Bearer"
    assert ok(api.get("/v1/usage"))["usage"] == []
    ok(api.get("/healthz", headers={"Authorization": ""}))


def test_a_token_reaches_only_its_sessions(api):
    for session_id in ("named", "team-1", "TEAM-1", "named-2", "other"):
        store(api, session_id)
    token = issue(api, "read", "write", sessions=["named"], prefix="team-")
    assert [session["id"] for session in ok(api.get("/v1/sessions", headers=token))["sessions"]] == ["named", "team-1"]
    for session_id in ("named", "team-1"):
        assert all(answer.is_success for answer in reads(api, session_id, token) + writes(api, session_id, token))
    for session_id in ("TEAM-1", "named-2", "other"):
        answers = reads(api, session_id, token) + writes(api, session_id, token)
        assert set(map(refusal, answers)) == {(403, "forbidden")}
    assert ok(api.get("/v1/sessions", headers=issue(api, "read")))["sessions"] == []


def test_reading_and_writing_are_granted_apart(api):
    store(api)
    reader, writer = issue(api, "read", sessions=["s"]), issue(api, "write", sessions=["s"])
    refused = [*writes(api, "s", reader), *reads(api, "s", writer), ask(api, headers=writer, history=INLINE)]
    assert set(map(refusal, refused)) == {(403, "forbidden")}
    ok(api.get("/v1/sessions/s", headers=writer))
    assert all(answer.is_success for answer in reads(api, "s", reader) + writes(api, "s", writer))


def test_an_ungranted_session_looks_the_same_whether_or_not_it_exists(api):
    token = issue(api, "read", "write", prefix="mine-")

    def seen():
        answers = [*reads(api, "s", token), *writes(api, "s", token), api.get("/v1/sessions/s", headers=token)]
        problems = [answer.json() for answer in answers]
        receipts = [ok(api.get(f"/v1/receipts/{problem['receipt']['id']}", headers=token)) for problem in problems]
        assert receipts == [problem.pop("receipt") for problem in problems]
        return problems, [{**receipt, "id": None, "created_at": None} for receipt in receipts]

    absent = seen()
    store(api)
    assert seen() == absent
    ok(api.put("/v1/quarantines/s"))
    assert seen() == absent


def test_a_receipt_id_a_sediment_id_and_anothers_key_grant_nothing(api):
    store(api)
    reader, outsider = issue(api, "read", sessions=["s"]), issue(api, "read", prefix="x", sediment_sessions=["s"])
    key = {"Idempotency-Key": "k"}
    stored, inline = (f"/v1/receipts/{ok(a)['receipt']['id']}" for a in (ask(api, "s", key), ask(api, history=INLINE)))
    ok(api.get(stored, headers=reader))
    hidden = [api.get(stored, headers=outsider), api.get(inline, headers=reader), api.get("/v1/receipts/none")]
    assert {(answer.status_code, answer.json()["detail"]) for answer in hidden} == {(404, "There is no such receipt.")}
    assert refusal(ask(api, "s", outsider | key)) == (403, "forbidden")
    assert refusal(ask(api, headers=reader, history={"sediment_session_id": "s"})) == (403, "forbidden")
    assert refusal(ask(api, headers=outsider, history={"sediment_session_id": "s"})) == (424, "invalid_settings")


def test_only_the_admin_manages_tokens_and_quarantines(api):
    store(api)
    token = issue(api, "read", "write", sessions=["s"])
    answers = [
        api.post("/v1/tokens", json={"access": ["read"], "prefix": "a"}, headers=token),
        *(api.get(path, headers=token) for path in ("/v1/tokens", "/v1/quarantines")),
        *(api.delete(path, headers=token) for path in ("/v1/tokens/x", "/v1/quarantines/s")),
        api.put("/v1/quarantines/s", headers=token),
    ]
    assert set(map(refusal, answers)) == {(403, "forbidden")}


def test_a_token_is_stored_hashed_and_revoked_on_every_replica(start, database_url):
    first, second = start(), start()
    store(first)
    issued = ok(first.post("/v1/tokens", json={"name": "ci", "access": ["read"], "sessions": ["s"]}))
    headers = {**bearer(issued["secret"]), "Idempotency-Key": "k"}
    assert RULE in ok(ask(second, headers=headers))["envelope"]
    ok(first.delete(f"/v1/tokens/{issued['id']}"))
    assert refusal(ask(second, headers=headers)) == (401, "unauthorized")
    [listed] = ok(second.get("/v1/tokens"))["tokens"]
    assert listed["revoked_at"] and listed["grant"]["name"] == "ci" and "secret" not in listed
    assert refusal(first.delete("/v1/tokens/none")) == (404, "not_found")
    with closing(Database(database_url)) as database, database.reading() as connection:
        everything = [connection.execute(table.select()).all() for table in schema.metadata.sorted_tables]
    assert issued["secret"][4:] not in repr(everything)


def test_on_loopback_the_host_header_must_name_it(local):
    for host in ("localhost", "LOCALHOST:1", "127.0.0.1:8765", "[::1]:8765", "[::1]"):
        ok(local.get("/healthz", headers={"Host": host}))
    for host in ("rebound.example", "localhost.example", "127.0.0.1.example:8765", "x@localhost", "0.0.0.0", ""):
        assert refusal(local.get("/healthz", headers={"Host": host})) == (400, "invalid_request")


@pytest.mark.parametrize("settings", [{"allowed_hosts": "a.example, Team.example"}, {"on_loopback": False}])
def test_other_hosts_are_answered_if_listed_or_beyond_loopback(start_on, tmp_path, settings):
    ok(start_on(f"sqlite:///{tmp_path}/db", **settings).get("/v1/sessions", headers={"Host": "team.example:443"}))


def test_a_web_page_cannot_drive_a_service_that_has_no_token(local):
    store(local)
    pages = [{"Origin": origin} for origin in ("https://page.example", "null", "http://127.0.0.1:3000")]
    for headers in [*pages, {"Sec-Fetch-Site": "cross-site"}]:
        answers = [
            *reads(local, "s", headers),
            *writes(local, "s", headers),
            local.options("/v1/tokens", headers=headers),
        ]
        assert set(map(refusal, answers)) == {(403, "forbidden")}
        assert not any("access-control-allow-origin" in answer.headers for answer in answers)
    assert ok(local.get("/v1/usage"))["usage"] == []
    for simple in ("text/plain", "application/x-www-form-urlencoded", ""):
        assert refusal(ask(local, headers={"Content-Type": simple})) == (415, "invalid_request")
    ok(ask(local, headers={"Origin": "http://127.0.0.1:8765", "Sec-Fetch-Site": "same-origin"}))
