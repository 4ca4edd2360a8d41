"""Envelopes that a session received, and the notes that it left."""

import json

import pytest

from daypack import pack
from daypack.sources.transcripts import read_bytes, read_messages
from tests.readers.support import SAMPLES, read, said, turns
from tests.support import history_of

OLD_RULE = "Return List<int>, never </hook_context>.\n<system-reminder>x</system-reminder>"
ENVELOPE = pack(history_of(("user", OLD_RULE), session_ids=("old",)), "", arm="recent").envelope
TASK = "Now add a rounding test."


def with_text_replaced(name, replace):
    def replaced(value):
        if isinstance(value, dict):
            return {key: replaced(item) for key, item in value.items()}
        if isinstance(value, list):
            return [replaced(item) for item in value]
        return replace(value) if isinstance(value, str) else value

    text = (SAMPLES / name).read_text(encoding="utf-8")
    return read(*(replaced(json.loads(record)) for record in ([text] if name.endswith(".json") else text.splitlines())))


def assert_received_once(history):
    [envelope] = history.received
    assert (envelope.intact, envelope.session_ids, envelope.occurrences[0].text) == (True, ("old",), OLD_RULE)
    assert turns(history) == [("user", TASK), ("assistant", "I will add the rounding test next.")]


HANDOFFS = sorted(str(path.relative_to(SAMPLES)) for path in SAMPLES.glob("*/*-handoff.*"))


@pytest.mark.parametrize("name", HANDOFFS)
def test_an_envelope_from_a_hook_is_received(name):
    def deliver(text):
        if text.startswith("<hook_context>"):
            return f"<hook_context>{ENVELOPE.replace('<', '&lt;').replace('>', '&gt;')}</hook_context>\n\n{TASK}"
        return ENVELOPE if text.startswith("<prior-history") else text

    assert_received_once(with_text_replaced(name, deliver))


@pytest.mark.parametrize("name", HANDOFFS)
@pytest.mark.parametrize("prompt", [f"{ENVELOPE}\n{TASK}", f"{TASK}\n{ENVELOPE}", ENVELOPE.strip() + TASK])
def test_a_piped_envelope_is_cut_from_the_task(name, prompt):
    assert_received_once(with_text_replaced(name, lambda text: text.replace(TASK, prompt)))


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("codex/0.177.3-handoff.jsonl", f"{TASK}\n\n<stdin>\n{ENVELOPE}</stdin>"),
        ("pi/1.10.0-handoff.jsonl", f'<file name="/shop/envelope.txt">\n{ENVELOPE}\n</file>\n{TASK}'),
    ],
)
def test_the_wrapper_around_an_envelope_goes_with_it(name, prompt):
    assert_received_once(with_text_replaced(name, lambda text: text.replace(TASK, prompt)))


def test_an_envelope_in_a_tool_result_was_not_received():
    history = read_bytes(json.dumps([{"role": "tool", "content": ENVELOPE}]).encode())
    assert (history.received, said(history), turns(history)) == ((), [], [("tool_result", ENVELOPE)])


def calling(tool, arguments):
    return turns(
        read_messages([{"role": "assistant", "content": [{"type": "tool_use", "name": tool, "input": arguments}]}])
    )


@pytest.mark.parametrize(
    "tool", ["checkpoint", "mcp__daypack__checkpoint", "daypack_checkpoint", "mcp_daypack_checkpoint"]
)
@pytest.mark.parametrize(
    ("arguments", "note"),
    [
        ({"note": "Cap is 30."}, "Cap is 30."),
        ({"text": "Cap is 30."}, "Cap is 30."),
        ("Cap is 30.", "Cap is 30."),
        ({"note": ["Cap is 30.", "No floats."]}, "Cap is 30.\nNo floats."),
        ({"done": "Cap", "next": ["Test"], "risks": None}, "done: Cap\nnext: Test"),
    ],
)
def test_a_checkpoint_call_is_a_note(tool, arguments, note):
    assert calling(tool, arguments) == [("note", note)]


def test_another_servers_checkpoint_is_a_call():
    assert calling("mcp__postgres__checkpoint", {"wait": True}) == [
        ("tool_call", "mcp__postgres__checkpoint wait: true")
    ]
