import json
import subprocess
import sys

import pytest
from pydantic import BaseModel

import daypack
from daypack import History, Occurrence
from tests.library.support import RULE, Chat, assistant, conversation, user
from tests.support import DEMO, refusal_of

MESSAGES = [user("hi there")]


def test_a_list_in_memory_packs_as_its_file_does(tmp_path):
    messages = conversation(Chat, 20)
    (path := tmp_path / "messages.json").write_text(json.dumps(messages))
    expected = daypack.pack(daypack.load(path), "fare", budget=2000)
    assert RULE in expected.envelope
    assert daypack.pack(messages, "fare", budget=2000) == expected
    assert daypack.pack(daypack.load(tuple(messages)), "fare", budget=2000) == expected
    assert daypack.pack([]).envelope == ""


def test_lists_and_files_load_side_by_side():
    assert len(daypack.load(DEMO, MESSAGES).occurrences) == len(daypack.load(DEMO).occurrences) + 1


def test_objects_are_read_wherever_they_stand():
    class Block(BaseModel):
        type: str = "text"
        text: str

    class Reply(BaseModel):
        role: str = "assistant"
        content: str
        tool_calls: None = None

    history = daypack.load([("user", "One."), Reply(content="Two."), assistant([Block(text="Three.")])])
    assert [item[1:3] for item in history.occurrences] == [
        ("user", "One."),
        ("assistant", "Two."),
        ("assistant", "Three."),
    ]


@pytest.mark.parametrize(
    ("occurrences", "cause"),
    [
        *[([Occurrence(ref, "user", "hi")], "ref of occurrence 1") for ref in ("a b", "", "a\nb", "a\u2028", 1, None)],
        *[([Occurrence("1", kind, "hi")], "kind of occurrence 1") for kind in ("banana", "system", None, [])],
        *[([Occurrence("1", "user", text)], "text of occurrence 1") for text in (None, b"hi", ["hi"])],
        ([Occurrence("1", "user", "hi"), Occurrence("1", "user", "ho")], "repeats the ref"),
        ([Occurrence("1", "tool_call", "ls", call_id=[])], "call_id"),
        (MESSAGES, "daypack.Occurrence"),
        (None, "must be a list"),
    ],
)
def test_a_bad_hand_made_history_is_refused(occurrences, cause):
    refusal = refusal_of(daypack.pack, History(occurrences))
    assert (refusal.reason, cause in refusal.detail) == ("invalid_request", True)


@pytest.mark.parametrize(
    ("function", "first", "options", "cause"),
    [
        (daypack.pack, "session.jsonl", {}, "daypack.load"),
        (daypack.pack, None, {}, "not None"),
        (daypack.pack, user("hi"), {}, "type dict"),
        (daypack.pack, ["hi"], {}, "Message 1 is of type str"),
        (daypack.pack, [Occurrence("1", "user", "hi")], {}, "daypack.History"),
        (daypack.pack, [user(object())], {}, "Message 1 cannot be written as JSON"),
        (daypack.pack, MESSAGES, {"task": 3}, "`task`"),
        (daypack.pack, MESSAGES, {"arm": None}, "`arm`"),
        (daypack.pack, MESSAGES, {"budget": "8192"}, "`budget`"),
        (daypack.pack, MESSAGES, {"budget": float("nan")}, "`budget`"),
        (daypack.pack, MESSAGES, {"max_items": 1.5}, "`max_items`"),
        (daypack.pack, MESSAGES, {"mask": "no"}, "`mask`"),
        (daypack.load, 3, {}, "A source"),
        (daypack.load, b"[]", {}, "A source"),
        (daypack.compact, History([]), {"budget": 999}, "`messages`"),
        (daypack.compact, [None], {"budget": 999}, "Message 1"),
        (daypack.compact, MESSAGES, {"budget": None}, "`budget`"),
        (daypack.compact, MESSAGES, {"budget": True}, "`budget`"),
        (daypack.compact, MESSAGES, {"budget": 999, "target": 1000}, "target"),
    ],
)
def test_a_wrong_argument_is_named(function, first, options, cause):
    refusal = refusal_of(function, first, **options)
    assert (refusal.reason, cause in refusal.detail) == ("invalid_request", True)


@pytest.mark.parametrize("message", [{}, {"text": "hi"}, {"role": 3}, {"role": "user"}, user(3), user([3])])
def test_compact_refuses_a_dict_that_is_no_message(message):
    refusal = refusal_of(daypack.compact, [message, *conversation(Chat, 9)], budget=2000)
    assert (refusal.reason, "Message 1 " in refusal.detail) == ("unrecognised_format", True)


def test_a_message_that_holds_itself_is_refused():
    message = user([])
    message["content"].append(message)
    assert refusal_of(daypack.compact, [message], budget=2000).reason == "too_deep"


def test_importing_the_package_loads_nothing_else():
    program = "import sys, daypack; print([name for name in sys.modules if name.startswith(('daypack', 'pydantic'))])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "['daypack']\n"
