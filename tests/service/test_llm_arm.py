"""The `llm` arm in the service, against a mock model."""

import json
import re

import pytest

from tests.outside.support import raw_server
from tests.service.support import ask, metric, ok, refusal, store
from tests.support import DEMO

USAGE = {
    "prompt_tokens": 900,
    "completion_tokens": 40,
    "prompt_tokens_details": {"cached_tokens": 600},
    "completion_tokens_details": {"reasoning_tokens": 30},
}


@pytest.fixture
def asked(monkeypatch):
    """The catalogs that the model was shown. It chooses the first entry."""
    catalogs = []

    def respond(first_line, head, body):
        catalogs.append(catalog := json.loads(body)["messages"][-1]["content"])
        refs = re.findall(r"^\S+ (\d\S*) user", catalog, re.MULTILINE)[:1]
        choice = {"message": {"role": "assistant", "content": json.dumps({"refs": refs})}, "finish_reason": "stop"}
        answer = json.dumps({"model": "mini", "choices": [choice], "usage": USAGE}).encode()
        yield b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(answer), answer)

    with raw_server(respond) as url:
        monkeypatch.setenv("DAYPACK_LLM_URL", f"{url}/v1")
        monkeypatch.setenv("DAYPACK_LLM_MODEL", "mini")
        yield catalogs


def test_its_tokens_are_in_the_receipt_the_usage_and_the_metrics(api, asked):
    store(api, "s", DEMO.read_bytes())
    receipts = [ok(ask(api, arm="llm", budget_bytes=2000))["receipt"] for _ in range(2)]
    assert (receipts[0]["totals"]["cached_tokens"], receipts[0]["totals"]["reasoning_tokens"]) == (600, 30)
    [row] = ok(api.get("/v1/usage"))["usage"]
    counts = [row[f"{kind}_tokens"] for kind in ("input", "cached", "output", "reasoning")]
    assert (row["arm"], row["model"], counts) == ("llm", "mini", [1800, 1200, 80, 60])
    assert metric(api, 'daypack_selector_tokens_total{direction="cached",peer="llm"}') == 1200


def test_the_model_is_not_shown_what_is_quarantined(local, asked):
    store(local, "s", DEMO.read_bytes())
    ref = ok(ask(local, arm="llm", budget_bytes=2000))["receipt"]["selected"][0]
    [passage] = ok(local.get("/v1/sessions/s/occurrences", params={"ref": ref}))["passages"]
    ok(local.put("/v1/quarantines/s", params={"ref": ref}))
    ok(ask(local, arm="llm", budget_bytes=2000))
    assert [passage["text"] in catalog for catalog in asked] == [True, False]


def test_a_request_cannot_choose_the_route(local):
    store(local, "s", DEMO.read_bytes())
    assert refusal(ask(local, arm="llm", budget_bytes=2000)) == (424, "invalid_settings")
    for field in ("url", "agent", "default_agent", "command", "model", "configured"):
        assert refusal(ask(local, arm="llm", **{field: "claude"})) == (422, "invalid_request")
    assert refusal(ask(local, arm="llm:claude")) == (422, "unknown_arm")
