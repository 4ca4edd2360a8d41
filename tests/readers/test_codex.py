import shutil

import pytest
import zstandard

from daypack.sources.transcripts import read_bytes, read_file, transcript_of
from tests.readers.support import RULE, THREAD, lines, read, records_of, said, turns

META = {"type": "session_meta", "payload": {"id": "thread"}}


def item(**payload):
    return {"type": "response_item", "payload": payload}


def message(text, role="user"):
    return item(type="message", role=role, content=[{"type": "input_text", "text": text}])


def event(**payload):
    return {"type": "event_msg", "payload": payload}


@pytest.mark.parametrize(
    "text",
    [
        "# AGENTS.md instructions for /shop\n\nUse four spaces.",
        "<turn_aborted>The user interrupted.</turn_aborted>",
        "<skill>\n<name>tidy</name>\n</skill>",
        "<some_future_context>Today is Friday.</some_future_context>",
        "Warning: apply_patch was requested via exec_command. Use the apply_patch tool.",
    ],
)
def test_injected_text_is_not_the_users_unless_an_event_says_it_was_typed(text):
    assert said(read(META, message(text))) == []
    assert said(read(META, message(text), event(type="user_message", message=text))) == [text]


def test_an_editors_context_is_cut_from_the_request():
    text = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nUse cents.\n"
    assert said(read(META, message(text))) == ["Use cents."]


@pytest.mark.parametrize(
    ("output", "text", "failed"),
    [
        ("Chunk ID: a\nWall time: 1 seconds\nProcess exited with code 0\nOutput:\nExit code: 1", "Exit code: 1", False),
        ("Exit code: 2\nWall time: 0 seconds\nOutput:\nno", "Exit code: 2\nno", True),
        ('{"output":"a\\nb","metadata":{"exit_code":1}}', "a\nb", True),
        ("apply_patch verification failed: no such line", "apply_patch verification failed: no such line", True),
        ('{"answers":{"a":{"answers":["Delete it."]}}}', '{"answers":{"a":{"answers":["Delete it."]}}}', False),
        ([{"type": "input_text", "text": "seen"}, {"type": "input_image"}], "seen", False),
    ],
)
def test_output_loses_its_preamble_and_keeps_its_failure(output, text, failed):
    [result] = read(META, item(type="function_call_output", call_id="c", output=output)).occurrences
    assert (result.kind, result.text, result.failed) == ("tool_result", text, failed)


def test_each_rollback_drops_its_number_of_turns():
    undo = event(type="thread_rolled_back", num_turns=2)
    history = read(META, *map(message, "abc"), undo, *map(message, "def"), message("ok", "assistant"), undo)
    assert turns(history) == [("user", "a"), ("user", "d")]


def test_a_hundred_compactions_repeat_nothing():
    summary = "Another language model started to solve this problem:\nSo far."
    compacted = {"type": "compacted", "payload": {"message": summary, "replacement_history": [message("Use cents.")]}}
    history = read(META, message("Use cents."), *[message("So far.", "assistant"), compacted] * 100)
    assert turns(history) == [("user", "Use cents."), *[("summary", "So far.")] * 100]


def test_items_without_a_wrapper_are_read():
    header = {"id": "old", "timestamp": "2025-08-01", "instructions": None}
    history = read(header, {"record_type": "state"}, message("Use cents.")["payload"])
    assert (history.session_ids, said(history)) == (("old",), ["Use cents."])


def test_an_earlier_file_out_of_reach_is_reported_and_moves_no_ref(tmp_path):
    whole = read_file(THREAD[2])
    for history in (read_file(shutil.copyfile(THREAD[2], tmp_path / "fork.jsonl")), read_bytes(THREAD[2].read_bytes())):
        assert history.occurrences == whole.occurrences[-2:]
        assert "01a2ac3d-69df-7923-a938-279204299aee" in history.readings[0].warnings[0]


def test_earlier_files_are_found_on_other_days_archived_and_compressed(tmp_path):
    places = [tmp_path / folder for folder in ("archived_sessions", "sessions/2026/12/24", "sessions/2026/12/25")]
    for place, path in zip(places, THREAD, strict=True):
        place.mkdir(parents=True)
        (place / f"{path.name}.zst").write_bytes(zstandard.compress(path.read_bytes()))
    fork = places[2] / f"{THREAD[2].name}.zst"
    assert said(read_file(fork))[0] == RULE
    assert (
        read_file(fork).occurrences == read_bytes(transcript_of(fork)).occurrences == read_file(THREAD[2]).occurrences
    )


@pytest.mark.parametrize("thread", ["self", "../first", "*"])
def test_a_link_cannot_loop_or_name_a_path(tmp_path, thread):
    shutil.copyfile(THREAD[0], tmp_path / "first.jsonl")
    records = records_of(THREAD[1])
    records[0]["payload"]["history_base"]["thread_id"] = thread
    path = tmp_path / "inner" / "rollout-self.jsonl"
    path.parent.mkdir()
    path.write_bytes(lines(*records))
    history = read_file(path)
    assert said(history) == ["Keep cents. Name the test test_rounding."]
    assert history.readings[0].warnings


def test_a_person_can_carry_on_in_a_delegated_thread():
    meta = {"type": "session_meta", "payload": {"id": "thread", "source": "vscode", "thread_source": "subagent"}}
    task = "<codex_delegation><source_thread_id>parent</source_thread_id><input>Do it.</input></codex_delegation>"
    history = read(meta, message(task), event(type="user_message", message=task), message("Now commit."))
    assert turns(history) == [("tool_result", "Do it."), ("user", "Now commit.")]
    assert history.predecessors == ("parent",)


GOAL_SET = event(type="thread_goal_updated", goal={"objective": "Get a < b"})
GOAL_REPEATED = message(
    '<codex_internal_context source="goal">Go.<objective>\nGet a &lt; b\n</objective></codex_internal_context>'
)


@pytest.mark.parametrize("records", [[GOAL_SET, GOAL_REPEATED, GOAL_SET], [GOAL_REPEATED, GOAL_REPEATED]])
def test_a_goal_is_the_users_once_unless_the_model_set_it(records):
    by_model = item(type="function_call", name="create_goal", call_id="c", arguments='{"objective": "Get a < b"}')
    assert turns(read(META, *records)) == [("user", "Get a < b")]
    assert said(read(META, by_model, *records)) == []


@pytest.mark.parametrize(
    "text",
    [
        "<user_shell_command> is in my log",
        "# Notes\n\nKeep this.\n\n## My request:\nAnd this.",
        "Another language model started to solve this problem, badly.",
        "<environment_context>x</environment_context> Why?",
    ],
)
def test_typed_words_are_read_whatever_they_start_with(text):
    typed = event(type="user_message", message=text)
    assert said(read(META, typed, message(text))) == [text]
    assert turns(read(META, message(text), typed))[-1][1].endswith(text[-4:])


def test_comments_on_a_diff_are_the_users():
    text = "# Diff comments:\n\n## Comment 1\nRename x.\n\n# Open files:\na.py\n\n## My request for Codex:\nGo"
    assert said(read(META, message(text))) == ["# Diff comments:\n\n## Comment 1\nRename x.\n\nGo"]


def test_encrypted_content_is_reported():
    sealed = item(type="agent_message", content=[{"type": "encrypted_content", "encrypted_content": "x"}])
    history = read(META, message("Go."), item(type="compaction", encrypted_content="x"), sealed)
    assert [warning.endswith("encrypted: 1") for warning in history.readings[0].warnings] == [True, True]
