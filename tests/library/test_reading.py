import base64
import json
import random

import pytest

import daypack
from tests.library.support import SAMPLES, assistant, sample, user
from tests.readers.support import turns

SHORT = "iVBORw0KGgo="
LONG = base64.b64encode(random.Random(0).randbytes(3000)).decode()
RULE, CALL = ("user", "Never touch prod"), ("tool_call", "bash cmd: ls")
OK, BOOM, HM = ("assistant", "ok"), ("tool_result", "boom"), ("reasoning", "hm")
LANGCHAIN = [RULE, OK, CALL, BOOM, ("assistant", "done")]


@pytest.mark.parametrize(
    ("name", "expected", "failed"),
    [
        ("langchain-dumps", LANGCHAIN, True),
        ("langchain-model-dump", LANGCHAIN, True),
        ("langchain-to-dict", LANGCHAIN, True),
        ("pydantic-ai", [RULE, OK, CALL, BOOM], False),
        ("vercel-model", [RULE, HM, OK, CALL, ("tool_result", "line1\nboom")], True),
        ("vercel-ui", [RULE, OK, CALL, BOOM], False),
        ("vercel-ui-4", [RULE, OK, CALL, BOOM], False),
        ("gemini-contents", [RULE, OK, CALL, BOOM], False),
        ("mistral", [RULE, HM, ("assistant", "I chose option 2"), CALL, BOOM], False),
        (
            "bedrock",
            [RULE, HM, ("assistant", "I decided on option 2"), CALL, BOOM, ("user", "Use port 5433 instead")],
            False,
        ),
    ],
)
def test_each_frameworks_list_is_read_whole(name, expected, failed):
    history = daypack.load(SAMPLES / f"{name}.json")
    assert turns(history) == expected
    assert daypack.load(sample(name)).occurrences == history.occurrences
    call, result = (item for item in history.occurrences if item.kind.startswith("tool"))
    assert call.call_id is not None
    assert (result.call_id, result.failed) == (call.call_id, failed)
    assert not history.readings[0].unknown_records
    assert not history.readings[0].unreadable_lines


def test_built_in_tools_give_their_input_and_output():
    history = daypack.load(sample("responses")[1:])
    assert [(item.text, item.failed) for item in history.occurrences] == [
        ("gh__get_issue n: 7", False),
        ("Issue 7: use port 5433", False),
        ("code_interpreter print(6*7)", False),
        ("42", False),
        ("file_search [port]", False),
        ("text: port is 5433", False),
        ("apply_patch type: update_file\npath: a.py\ndiff: -a\n+b", False),
        ("context mismatch", True),
        ("shell commands: [pytest]", False),
        ("a\nb\nboom", True),
    ]
    ids = [item.call_id for item in history.occurrences]
    assert ids[::2] == ids[1::2] == ["m1", "ci", "f", "p", "s"]


def test_a_compaction_block_is_a_summary_and_cited_text_is_one_reply():
    cited = {"type": "text", "text": "5433", "citations": [{"type": "char_location", "cited_text": "port: 5433"}]}
    reply = [{"type": "compaction", "content": "We chose 2."}, {"type": "text", "text": "It is "}, cited, "."]
    history = daypack.load([user("Port?"), assistant(reply), assistant([{"type": "compaction", "content": None}])])
    assert turns(history) == [("user", "Port?"), ("summary", "We chose 2."), ("assistant", "It is 5433.")]
    assert history.compacted == 1


def test_a_call_that_langchain_holds_twice_is_read_once():
    use = {"type": "tool_use", "id": "c", "name": "bash", "input": {"cmd": "ls"}}
    message = {"type": "AIMessageChunk", "content": [use], "tool_calls": [{"name": "bash", "args": use["input"]}]}
    assert turns(daypack.load([message])) == [CALL]


def test_langchains_javascript_dump_names_the_role_only_by_its_class():
    message = {"lc": 1, "type": "constructor", "id": ["messages", "HumanMessage"], "kwargs": {"content": RULE[1]}}
    assert turns(daypack.load([message])) == [RULE]


def test_an_argument_that_only_looks_like_a_files_data_stays():
    use = {"type": "tool_use", "name": "save", "input": {"mime_type": "text/csv", "data": "a,b"}}
    assert turns(daypack.load([assistant([use])])) == [("tool_call", "save mime_type: text/csv\ndata: a,b")]


def test_a_retry_is_no_word_of_the_users():
    parts = [{"part_kind": "retry-prompt", "content": "Always pass a number.", "tool_call_id": "c"}]
    [item] = daypack.load([{"kind": "request", "parts": parts}]).occurrences
    assert (item.kind, item.failed) == ("tool_result", True)


def test_a_listing_of_files_is_no_attachment():
    history = daypack.load([{"role": "tool", "content": [{"type": "file", "name": "a.py"}]}])
    assert turns(history) == [("tool_result", "type: file\nname: a.py")]


def with_files(data):
    url, source = f"data:image/png;base64,{data}", {"type": "base64", "media_type": "application/pdf", "data": data}
    binary = {"kind": "binary", "media_type": "image/png", "data": data}
    inline = {"inlineData": {"mimeType": "image/png", "data": data}}
    fetched = {"type": "web_fetch_result", "url": "u", "content": {"type": "document", "source": source}}
    media = {"type": "content", "value": [{"type": "media", "mediaType": "image/png", "data": data}]}
    return [
        user([{"type": "image_url", "image_url": {"url": url}}]),
        assistant([{"type": "web_fetch_tool_result", "tool_use_id": "s", "content": fetched}]),
        assistant([{"type": "web_search_tool_result", "content": [{"type": "r", "encrypted_content": data}]}]),
        {"type": "image_generation_call", "id": "i", "result": data},
        {"type": "computer_call_output", "call_id": "c", "output": {"type": "computer_screenshot", "image_url": url}},
        {"type": "code_interpreter_call", "id": "i", "code": "plot()", "outputs": [{"type": "image", "url": url}]},
        {"type": "tool", "content": [{"type": "image", "base64": data, "mime_type": "image/png"}]},
        {"type": "tool", "content": ["Taken.", {"type": "image", "base64": data}]},
        {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": ["Look.", binary]}]},
        {"kind": "request", "parts": [{"part_kind": "tool-return", "content": ["Taken.", binary]}]},
        {"kind": "request", "parts": [{"part_kind": "tool-return", "content": {"shot": binary}}]},
        {"kind": "response", "parts": [{"part_kind": "file", "content": binary}]},
        {"role": "model", "parts": [inline, {"text": "Here.", "thoughtSignature": data}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "f", "response": {"shot": inline}}}]},
        {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "c", "output": media}]},
        {"role": "user", "parts": [{"type": "file", "mediaType": "image/png", "url": url}]},
        user([{"toolResult": {"toolUseId": "c", "content": [{"image": {"source": {"bytes": data}}}]}}]),
        {"role": "tool", "content": f"Saved {url}"},
    ]


@pytest.mark.parametrize("message", [*with_files(SHORT), {"role": "tool", "content": json.dumps({"shot": LONG})}])
def test_base64_never_becomes_text(message):
    history = daypack.load([user("Hello."), message])
    assert not any(data in item.text for item in history.occurrences for data in (SHORT[:8], LONG[:8]))
    assert not history.readings[0].unreadable_lines
    assert not history.readings[0].unknown_records


@pytest.mark.parametrize("width", [64, 76])
def test_base64_that_was_printed_in_lines_is_left_out(width):
    lines = "\n".join(LONG[:width] for _ in range(20))
    history = daypack.load([{"role": "tool", "content": f"$ base64 logo.png\n{lines}\nQUI=\ndone"}])
    assert turns(history) == [("tool_result", "$ base64 logo.png\n[base64]\ndone")]


@pytest.mark.parametrize("text", [("0f" * 32 + "\n") * 40, "ACGT" * 1000, "-" * 3000, "0f" * 2000, LONG[:716]])
def test_a_long_run_that_is_no_file_stays(text):
    assert turns(daypack.load([{"role": "tool", "content": text}])) == [("tool_result", text)]
