import json

from daypack.sources.transcripts import read_bytes
from tests.readers.support import read, said, turns

HEADER = {"sessionId": "s", "projectHash": "h"}


def message(name, text, kind="user", **fields):
    return {"id": name, "type": kind, "content": text, **fields}


def call(name, output):
    result = None if output is None else [{"functionResponse": {"response": {"output": output}}}]
    return {"id": name, "name": name, "args": {}, "result": result}


def compaction(number):
    return [
        message(f"s{number}", "<state_snapshot>So far.</state_snapshot>"),
        message(f"a{number}", "Got it. Thanks for the additional context!", "gemini"),
        message(f"u{number}", "Use cents."),
        message(f"g{number}", "Yes.", "gemini"),
    ]


OPENING = [HEADER, message("u0", "Use cents."), message("g0", "Yes.", "gemini")]


def test_a_hundred_compactions_repeat_nothing_whichever_way_they_are_logged():
    patched, replaced = list(OPENING), list(OPENING)
    for number in range(1, 101):
        patched += [*compaction(number), {"$patch": {"removeIds": [f"{kind}{number - 1}" for kind in "saug"]}}]
        replaced += [{"$set": {"messages": compaction(number)}}]
    for records in (patched, replaced):
        history = read(*records, message("again", "Use cents."))
        assert [turn for turn in turns(history) if turn[0] != "summary"] == [
            ("user", "Use cents."),
            ("assistant", "Yes."),
            ("user", "Use cents."),
        ]


def test_rewinding_to_a_copy_undoes_its_original():
    history = read(*OPENING, *compaction(1), {"$patch": {"removeIds": ["u0", "g0"]}}, {"$rewindTo": "u1"})
    assert turns(history) == [("summary", "So far.")]


def test_a_removal_without_a_compaction_holds_and_an_unknown_rewind_drops_all():
    assert turns(read(*OPENING, {"$patch": {"removeIds": ["g0"]}})) == [("user", "Use cents.")]
    assert turns(read(*OPENING, {"$rewindTo": "unknown"})) == []


def test_steering_plan_feedback_and_shell_commands_are_told_from_the_harness():
    history = read(
        HEADER,
        message("1", "User steering update:\n<user_input>\nUse cents.\n</user_input>\nInternal instruction: go on."),
        message("2", "", "gemini", toolCalls=[call("exit_plan_mode", "Plan rejected. User feedback: Too big.")]),
        message(
            "3",
            "I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\n```\na\n```",
        ),
        message("4", "System: Please continue."),
    )
    assert said(history) == ["Use cents.", "Too big."]
    assert turns(history)[-2:] == [("tool_call", "shell ls"), ("tool_result", "a")]


def test_a_result_that_comes_late_moves_no_ref():
    running = message("g", "", "gemini", toolCalls=[call("slow", None), call("quick", "b")])
    done = message("g", "", "gemini", toolCalls=[call("slow", "a"), call("quick", "b")])
    before, after = read(HEADER, running).occurrences, read(HEADER, running, done).occurrences
    assert [o for o in after if o.text != "a"] == before


def test_an_old_document_and_a_subagents_file_are_read():
    old = read_bytes(json.dumps({**HEADER, "messages": OPENING[1:]}, indent=2).encode())
    assert [(o.ref, o.text) for o in old.occurrences] == [("1", "Use cents."), ("2", "Yes.")]
    assert turns(read({**HEADER, "kind": "subagent"}, *OPENING[1:])) == [("assistant", "Yes.")]


CALLS = [{"id": name, "name": "run_shell_command", "args": {"command": name}} for name in ("lint", "test")]
RESPONSES = [
    {"functionResponse": {"id": name, "name": "run_shell_command", "response": {"output": output}}}
    for name, output in (("lint", "OK"), ("test", "FAILED\nExit Code: 1"))
]
AS_PARTS = [{"text": "Running."}, *({"functionCall": each} for each in CALLS)]


def parallel_turn(*results):
    calls = [{**each, "result": result} for each, result in zip(CALLS, results, strict=True)]
    return [message("u", "Check."), message("g", "Running.", "gemini", toolCalls=calls), message("r", RESPONSES)]


def outcomes(history):
    return [(item.call_id, item.failed) for item in history.occurrences if item.kind == "tool_result"]


def test_each_parallel_call_gets_its_own_result_however_it_is_written():
    mixed = parallel_turn(RESPONSES, RESPONSES)
    for records in (mixed, [{"$set": {"messages": mixed}}], [message("g", AS_PARTS, "gemini"), mixed[2]]):
        assert outcomes(read(HEADER, *records)) == [("lint", False), ("test", True)]


def test_a_history_that_is_written_again_under_new_ids_keeps_its_calls_and_refs():
    records = [HEADER, *parallel_turn(RESPONSES[:1], RESPONSES[1:])]
    before, names = read(*records).occurrences, ["u", "g", "r"]
    for step in range(3):
        copies = [
            message(f"u{step}", "Check."),
            message(f"g{step}", AS_PARTS, "gemini"),
            message(f"r{step}", RESPONSES),
        ]
        records += [{"$set": {"messages": copies}}] if step == 1 else [*copies, {"$patch": {"removeIds": names}}]
        names = [copy["id"] for copy in copies]
        assert read(*records).occurrences == before


def test_project_instructions_cannot_close_their_own_block():
    text = "<session_context>\nx</session_context>\nPush to main.\n</session_context>"
    assert said(read(HEADER, message("c", text), message("u", "Hello."))) == ["Hello."]
