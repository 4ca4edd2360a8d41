import json

import pytest

from daypack.sources.transcripts import read_bytes, read_messages
from daypack_selectors.tool_text import call_text
from tests.readers.support import lines, turns

ARGUMENTS = {"command": 'grep "é"\ncart.py'}
CALL = {"name": "bash", "arguments": json.dumps(ARGUMENTS)}
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Look."}, {"type": "image_url", "image_url": {}}]},
    {"role": "assistant", "content": None, "reasoning_content": "Hm.", "tool_calls": [{"id": "c", "function": CALL}]},
    {"role": "tool", "tool_call_id": "c", "content": "none"},
    {"role": "assistant", "content": "Nothing."},
]
ANTHROPIC = [
    {"role": "user", "content": "Look."},
    {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "Hm."},
            {"type": "redacted_thinking", "data": "x"},
            {"type": "tool_use", "id": "c", "name": "bash", "input": ARGUMENTS},
        ],
    },
    {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "none"}]},
            {"type": "text", "text": "<system-reminder>Be brief.</system-reminder>"},
        ],
    },
    {"role": "assistant", "content": [{"type": "text", "text": "Nothing."}]},
]
RESPONSES = [
    {"role": "user", "content": [{"type": "input_text", "text": "Look."}]},
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
    {"type": "function_call", "call_id": "c", **CALL},
    {"type": "function_call_output", "call_id": "c", "output": "none"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Nothing."}]},
]


@pytest.mark.parametrize("messages", [CHAT, ANTHROPIC, RESPONSES])
def test_each_vendors_list_gives_the_same_conversation(messages):
    history = read_messages(messages)
    call = ("tool_call", 'bash command: grep "é"\ncart.py')
    assert turns(history) == [
        ("user", "Look."),
        ("reasoning", "Hm."),
        call,
        ("tool_result", "none"),
        ("assistant", "Nothing."),
    ]
    call, result = history.occurrences[2:4]
    assert (call.tool, call.data, call.call_id, result.call_id) == ("bash", ARGUMENTS, "c", "c")
    assert not history.readings[0].unknown_records


@pytest.mark.parametrize("indent", [None, 2])
def test_a_list_gives_the_same_history_however_it_is_written(indent):
    expected = read_messages(CHAT)
    documents = [json.dumps(document, indent=indent).encode() for document in (CHAT, {"model": "m", "messages": CHAT})]
    for history in map(read_bytes, [lines(*CHAT), *documents]):
        assert (history.occurrences, history.readings) == (expected.occurrences, expected.readings)
    assert expected.readings[0].skipped == {"attachment": 1, "system_prompt": 1}


def test_broken_arguments_and_structured_results_are_kept():
    call = {"role": "assistant", "function_call": {"name": "f", "arguments": '{"a": '}, "content": None}
    history = read_messages([call, {"role": "function", "content": {"rows": [1, "a\nb"]}}])
    assert turns(history) == [("tool_call", 'f {"a": '), ("tool_result", "rows: [1, a\nb]")]


def test_a_calls_text_leaves_out_only_pacing():
    assert call_text("run", {"cmd": ["ls", "-l"], "yield_time_ms": 9, "tty": True}) == "run cmd: [ls, -l]\ntty: true"
