import json
import os
import time
from types import SimpleNamespace

import httpx
import pytest

from daypack.matrix.gateway.gate import Gate, request_settings
from daypack.matrix.gateway.history_tools import Toolbox, use_tools
from daypack.matrix.gateway.servers import Response, serving_gate
from daypack_validators.schema.plan import Model
from daypack_validators.schema.trace import Conversation, TracedEnvelope
from daypack_validators.schema.wire import ChatUsage
from tests.matrix.support import broken_off, error, hangs, says, serving

OPENING = "the envelope\n\nthe task"


def gate_to(model, seconds=120, tools=(), **settings):
    packed = TracedEnvelope(envelope="the envelope\n", receipt={"outcome": "selected"}, seconds=0)
    conversation = Conversation(purpose="task", packed=packed, prompt="the task", tools=tools, call_limit=2)
    return Gate(Model(name="m", base_url=model.url, **settings), conversation, time.monotonic() + seconds, ["later"])


def body(gate, content=OPENING, role="user", **changes):
    return json.dumps(
        request_settings(gate.model) | {"messages": [{"role": role, "content": content}]} | changes
    ).encode()


def send(gate, content=OPENING, **changes):
    return gate.forward(body(gate, content, **changes), lambda line: None)


def text(*parts):
    return [{"type": "text", "text": part} for part in parts]


@pytest.mark.parametrize(("content", "form"), [(OPENING, "string"), (text(OPENING), "text_array")])
def test_delivery_is_proved_for_a_string_and_for_a_one_element_array(content, form):
    with serving(says("Hello")) as model:
        gate = gate_to(model)
        assert send(gate, content).reply.text == "Hello"
    assert gate.conversation.delivery == form


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"content": "the task"}, "not_delivered"),
        ({"content": "the envelopethe task"}, "not_delivered"),
        ({"content": text("the envelope\n", "\nthe task")}, "not_delivered"),
        ({"role": "system"}, "not_delivered"),
        ({"content": f"{OPENING} and what came later"}, "leak"),
        ({"temperature": 0.7}, "settings"),
        ({"temperature": None}, "settings"),
        ({"max_tokens": 649}, "settings"),
        ({"max_completion_tokens": 9999}, "settings"),
        ({"top_p": 0.5}, "settings"),
        ({"model": "another"}, "settings"),
        ({"stream_options": {}}, "settings"),
        ({"tools": [{"function": {"name": "extra"}}]}, "tools"),
        ({"messages": 3}, "malformed"),
    ],
)
def test_a_refused_request_is_kept_and_never_dispatched_and_closes_the_gate(changes, reason):
    with serving(says("Hello")) as model:
        gate = gate_to(model)
        refused, after = send(gate, **changes), send(gate)
    assert (refused.refused, after.refused, model.received) == (reason, reason, [])
    assert refused.request.encode() == body(gate, **changes)


def test_a_first_request_without_the_stated_tools_is_refused():
    with serving(says("Hello")) as model:
        assert send(gate_to(model, tools=("read",))).refused == "tools"


def test_attempts_past_the_call_limit_are_told_from_dispatches():
    with serving(says("Hello")) as model:
        gate = gate_to(model)
        assert [send(gate).refused for _ in range(3)] == [None, None, "call_limit"]
    assert len(model.received) == len(gate.conversation.dispatched) == 2


def test_a_conversation_that_leaves_no_room_for_the_output_is_stopped():
    with serving(says("Hello", usage=(15_000, 10))) as model:
        gate = gate_to(model)
        assert [send(gate).refused for _ in range(2)] == [None, "context_limit"]


@pytest.mark.parametrize(
    ("reported", "expected"),
    [
        (None, ChatUsage()),
        ({"prompt_tokens": 9, "completion_tokens": "many"}, ChatUsage(input_tokens=9)),
        ({"prompt_tokens": -1, "completion_tokens": 0}, ChatUsage(output_tokens=0)),
        ({"prompt_tokens_details": {"cached_tokens": 4}}, ChatUsage(cache_read_tokens=4)),
    ],
)
def test_usage_is_unknown_where_it_is_not_reported(reported, expected):
    with serving(says("Hello", usage=reported)) as model:
        assert send(gate_to(model)).reply.tokens == expected


@pytest.mark.parametrize("reply", [error(500), broken_off("Hel"), Response(200, [b"data: {oops\n\n"])])
def test_a_failed_request_is_not_an_answer_and_is_not_retried(reply):
    with serving(reply) as model:
        assert not send(gate_to(model)).answered
    assert len(model.received) == 1


def test_a_reply_that_drips_past_the_deadline_is_cut_off():
    def drips(model):
        return Response(200, iter(lambda: b"" if model.released.wait(0.05) else b": waiting\n", b""))

    with serving(drips) as model:
        gate = gate_to(model, seconds=0.5)
        assert not send(gate).answered and gate.conversation.timed_out


def test_the_key_goes_to_the_provider_and_never_comes_back(monkeypatch):
    monkeypatch.setenv("MY_KEY", "hunter2-key")
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:9")
    with serving(error(401, "hunter2-key is wrong")) as model:
        gate = gate_to(model, key_env="MY_KEY")
        send(gate)
    assert model.received[0].authorization == "Bearer hunter2-key"
    assert "[key] is wrong" in gate.conversation.exchanges[0].reply.error
    assert "hunter2" not in gate.conversation.model_dump_json()


def test_the_agent_gets_each_piece_before_the_reply_has_ended(tmp_path_factory):
    socket = tmp_path_factory.mktemp("s") / "s"
    with serving(hangs) as model:
        gate = gate_to(model)
        with (
            serving_gate(socket, gate, Toolbox()),
            httpx.Client(transport=httpx.HTTPTransport(uds=str(socket)), timeout=60) as agent,
            agent.stream("POST", "http://localhost/v1/chat/completions", content=body(gate)) as response,
        ):
            first = next(response.iter_lines())
            model.released.set()
    assert '"content": "Let"' in first


def stream_of(*deltas, finish="stop"):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas] + [{"choices": [{"finish_reason": finish}]}]
    return Response(200, [f"data: {json.dumps(chunk)}\n\n".encode() for chunk in chunks])


def test_reasoning_that_is_counted_apart_from_the_completion_is_output():
    reported = {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 41}
    with serving(says("Hello", usage=reported | {"completion_tokens_details": {"reasoning_tokens": 30}})) as model:
        assert send(gate_to(model)).reply.tokens == ChatUsage(input_tokens=9, output_tokens=32, reasoning_tokens=30)


def test_content_may_come_as_a_list_of_parts():
    thinking = {"type": "thinking", "thinking": text("Hm.")}
    with serving(stream_of({"content": [thinking]}, {"content": text("Hel", "l")}, {"content": "o"})) as model:
        exchange = send(gate_to(model))
    assert exchange.answered and exchange.reply.text == "Hello"


def test_reasoning_and_signatures_go_back_in_the_next_tool_round():
    signature = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    call = {"id": "a", "type": "function", "function": {"name": "checkpoint", "arguments": '{"note": "x"}'}}
    first = stream_of(
        {"role": "assistant", "reasoning_content": "Let me ", "reasoning_details": [{"data": "one"}]},
        {"reasoning_content": "look.", "reasoning_details": [{"data": "two"}]},
        {"reasoning_content": None, "tool_calls": [{"index": 0, **call, **signature}]},
        finish="tool_calls",
    )
    with serving(first, says("Done")) as model:
        gate = gate_to(model, tools=("checkpoint",))
        use_tools(gate, gate.first_messages("system"), Toolbox(["checkpoint"]), 2)
    assert model.requests[1]["messages"][2] == {
        "role": "assistant",
        "content": None,
        "reasoning_content": "Let me look.",
        "reasoning_details": [{"data": "one"}, {"data": "two"}],
        "tool_calls": [call | signature],
    }


@pytest.mark.parametrize("scheme", ["socks5", "socks4"])
def test_a_socks_proxy_setting_is_an_error_of_the_request(monkeypatch, scheme):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:9")
    exchange = send(gate_to(SimpleNamespace(url="http://model.invalid/v1")))
    assert exchange.reply.error and not exchange.answered
