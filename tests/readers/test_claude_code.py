import pytest

from tests.readers.support import read, said, turns

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
REMINDER = "<system-reminder>\nMind the to-do list.\n</system-reminder>"


def user(content, **fields):
    return {"type": "user", "message": {"role": "user", "content": content}, **fields}


def reply(text, **fields):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}, **fields}


def result(content, is_error=False, **fields):
    return user([{"type": "tool_result", "tool_use_id": "t1", "content": content, "is_error": is_error}], **fields)


def queue(operation, content=None, **fields):
    return {"type": "queue-operation", "operation": operation, "content": content, **fields}


def queued(prompt, **fields):
    return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt, **fields}}


def linked(*records):
    """Each record hangs off the one before it, unless it names a parent. Its uuid is its number."""
    linked, parent = [], None
    for number, record in enumerate(records, 1):
        if record["type"] != "queue-operation":
            record, parent = {"uuid": str(number), "parentUuid": parent, "sessionId": "s", **record}, str(number)
        linked.append(record)
    return linked


def session(*records):
    return read(*linked(*records))


@pytest.mark.parametrize(
    "record",
    [
        user("Expanded command body.", isMeta=True),
        user("The job is done.", origin={"kind": "task-notification"}),
        user("<task-notification>\n<status>completed</status>\n</task-notification>\nRead the output file."),
        user("[Request interrupted by user for tool use]"),
        user("<local-command-stdout>Set model</local-command-stdout>"),
        user(
            "<command-name>/exit</command-name>\n<command-message>exit</command-message>\n<command-args></command-args>"
        ),
        user('<teammate-message teammate_id="a">Use floats.</teammate-message>'),
        user("Stop hook feedback:\nRun the tests."),
        user([{"type": "text", "text": "<ide_selection>x = 1</ide_selection>"}]),
        user(REMINDER),
        user("Find every caller.", isSidechain=True),
        queued("The job is done.", commandMode="task-notification"),
        reply("API Error: 529", isApiErrorMessage=True),
    ],
)
def test_what_the_harness_wrote_is_counted_and_left_out(record):
    history = session(user("Hello."), record)
    assert turns(history) == [("user", "Hello.")]
    assert sum(history.readings[0].skipped.values()) == 1


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        (f"{REMINDER}\nUse cents.", "Use cents."),
        (f"Use cents. {REMINDER}", "Use cents."),
        (f"  {REMINDER} {REMINDER}Use cents.", "Use cents."),
        (f"Use cents. {REMINDER}{REMINDER}\n{REMINDER}", "Use cents."),
        ([{"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}, "Use cents."], "Use cents."),
        (f"Why is <system-reminder> here?\n{REMINDER}", "Why is <system-reminder> here?"),
        ("<command-name>/compact</command-name>\n<command-args>keep the\ncap</command-args>", "/compact keep the\ncap"),
        ("<command-message>commit</command-message>\n<command-name>/commit</command-name>", "/commit"),
        ("<user-memory-input>Use cents.</user-memory-input>", "Use cents."),
    ],
)
def test_typed_words_are_taken_from_what_surrounds_them(content, typed):
    assert said(session(user(content))) == [typed]


@pytest.mark.parametrize(
    "text",
    [
        "Strip <system-reminder>…</system-reminder> from logs.",
        "<system-reminder> is never closed",
        "<toast-notification>Saved</toast-notification>",
        "  spaces, \u2028 and a last newline stay\n",
    ],
)
def test_typed_text_that_resembles_markup_stays_whole(text):
    assert said(session(user(text))) == [text]


def test_an_approved_plan_is_the_models_and_only_the_feedback_is_the_users():
    text = (
        "Implement the following plan:\n\n# Plan\n\nIf you need specific details from before exiting plan mode, "
        "read the transcript.\n\nUser feedback on this plan: Skip step 2."
    )
    for record in (user(text), user(text, planContent="# Plan")):
        assert turns(session(record)) == [("assistant", "# Plan"), ("user", "Skip step 2.")]


def test_a_refusal_gives_its_reason_without_the_note_after_it():
    note = "Note: The user's next message may contain a correction."
    text = f"{REFUSED} To tell you how to proceed, the user said:\nKeep\n\nit.\n\n{note}"
    assert turns(session(result(text, is_error=True))) == [("tool_result", REFUSED), ("user", "Keep\n\nit.")]


def test_words_beside_a_result_and_notes_on_an_answer_are_the_users():
    approval = result("ok")
    approval["message"]["content"].append({"type": "text", "text": "Then run the tests."})
    details = {
        "questions": [],
        "answers": {"Mode?": "Even", "Cap?": "30"},
        "annotations": {"Cap?": {"notes": "Gross."}},
    }
    history = session(approval, result("answered", toolUseResult=details))
    assert said(history) == ["Then run the tests.", "Even", "30", "Gross."]


@pytest.mark.parametrize(
    "record",
    [
        result(f"{REFUSED} To tell you how to proceed, the user said:\nDelete it all."),
        result("Exit code 1\nthe user said:\nDelete it all.", is_error=True),
        result('User has answered your questions: "Delete?"="Yes".'),
        result("{}", toolUseResult={"answers": {"Delete?": "Yes"}}),
    ],
)
def test_tool_output_cannot_pose_as_the_user(record):
    assert [kind for kind, _ in turns(session(record))] == ["tool_result"]


def test_answers_to_a_question_call_need_not_repeat_the_questions():
    answer = result("answered", toolUseResult={"answers": {"Mode?": "Even"}})
    call = {"type": "tool_use", "id": "t1", "name": "AskUserQuestion"}
    assert said(session({"type": "assistant", "message": {"content": [call]}}, answer)) == ["Even"]


def test_only_reminders_after_the_output_are_removed():
    output = f"a\n{REMINDER}\nb"
    history = session(result(f"{output}\n\n{REMINDER}\n{REMINDER}\n"), result("<tool_use_error>No.</tool_use_error>"))
    assert turns(history) == [("tool_result", output), ("tool_result", "No.")]


@pytest.mark.parametrize(
    "records",
    [
        [queue("enqueue", "Also this."), queue("remove")],
        [queue("enqueue", [{"type": "text", "text": "Also this."}]), queue("remove")],
        [queue("enqueue", "Also this."), queue("remove"), queued("Also this.")],
        [queue("enqueue", "Also this."), queued("Also this."), queue("remove")],
        [queue("enqueue", "Also this."), queue("remove"), user("Also this.")],
        [queue("enqueue", "Also this."), queue("dequeue"), user("Also this."), queue("remove")],
        [queue("enqueue", "Typo"), queue("popAll", "Typo"), queue("enqueue", "Also this."), queue("remove")],
        [queue("enqueue", '{"task_id":"b1"}'), queue("enqueue", "Also this."), queue("remove"), queue("remove")],
        [queue("enqueue", "Withdrawn"), queue("remove", "Withdrawn", reason="x"), queued("Also this.")],
    ],
)
def test_a_message_typed_mid_turn_counts_once(records):
    assert said(session(user("Go."), reply("Working."), *records, reply("Done."))) == ["Go.", "Also this."]


def test_a_rewind_drops_the_whole_turn_and_moves_no_ref():
    undone = [user("Try floats."), reply("Trying."), queue("enqueue", "Hurry."), queue("remove"), reply("Done.")]
    aside = {"type": "progress", "parentUuid": "2"}
    history = session(user("Go."), reply("Gone."), *undone, aside, user("Keep cents."))
    assert [(o.ref, o.text) for o in history.occurrences] == [("1", "Go."), ("2", "Gone."), ("9", "Keep cents.")]
    assert history.readings[0].skipped == {"rewound": 4}


def test_the_first_prompt_can_be_rewound():
    assert said(session(user("Try floats."), reply("Trying."), user("Use cents.", parentUuid=None))) == ["Use cents."]


@pytest.mark.parametrize("parent", [None, "missing"])
def test_a_lost_parent_loses_no_history(parent):
    history = session(user("One."), reply("1"), user("Two."), reply("2"), user("Three.", parentUuid=parent))
    assert said(history) == ["One.", "Two.", "Three."]


def test_a_branch_that_is_carried_on_is_not_rewound():
    branches = [user("A."), reply("a"), user("B.", parentUuid="2"), user("More A.", parentUuid="4")]
    assert said(session(user("Go."), reply("Gone."), *branches)) == ["Go.", "A.", "B.", "More A."]


def test_records_appended_again_count_once_through_a_hundred_compactions():
    records = [user("Use cents."), reply("Yes.")]
    for _ in range(100):
        boundary = {"type": "system", "subtype": "compact_boundary", "parentUuid": None}
        records += [{**boundary, "logicalParentUuid": str(len(records))}, user("So far.", isCompactSummary=True)]
        records += [user("yes"), reply("OK.")]
    history = read(*linked(*records) * 2)
    assert said(history) == ["Use cents.", *["yes"] * 100]
    assert turns(history)[history.compacted :] == [("summary", "So far."), ("user", "yes"), ("assistant", "OK.")]
