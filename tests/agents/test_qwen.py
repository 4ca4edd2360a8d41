import os

import pytest

from daypack.sources.transcripts import read_file
from tests.agents.support import ENVELOPE, assert_reads_as, found, kinds, sample_text, save
from tests.readers.support import SAMPLES, read, said
from tests.readers.test_samples import ANSWER, ASK, FIX, KEEP, LABEL, NEXT, REASON, SUMMARY, WORK, exchange, tool

INTERACTIVE = "qwen/0.24.4-interactive.jsonl"


def record(kind, *parts, **fields):
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    return {"uuid": "u", "type": kind, "message": {"parts": parts}, **fields}


def system(subtype, parent=None, **payload):
    return {"uuid": "s", "parentUuid": parent, "type": "system", "subtype": subtype, "systemPayload": payload}


def result(name, **response):
    return record("tool_result", {"functionResponse": {"id": "c", "name": name, "response": response}})


def test_everything_in_a_real_session_is_found_once_in_order():
    history = read_file(SAMPLES / INTERACTIVE)
    assert_reads_as(
        history,
        [
            *(*WORK, FIX[0], *ANSWER, *tool("rm check.py", "did not allow", "failed"), REASON, FIX[1], *LABEL),
            *(
                ASK,
                *tool("List every caller", "There is no tax"),
                *exchange("Also: keep identifiers in English.", "OK."),
            ),
            *(SUMMARY, ("command", "/compress"), *NEXT, *KEEP, *exchange("Look at @cart.py again.", "Seen.")),
            *(("user", "/tidy cart.py"), ("instructions", "Tidy up cart.py"), ("assistant", "Tidied.")),
            *(("user", "All checks pass."), ("command", "/goal All"), ("assistant", "Working on it.")),
            *(("assistant", "OK."), ("assistant", "OK."), ("command", "/goal clear")),
        ],
    )
    [reading] = history.readings
    assert (reading.format, reading.warnings, reading.skipped["rewound"]) == ("qwen", (), 3)
    assert (
        history.occurrences[4].text
        == "CAP = 50\n\ndef total(cents, pct):\n    return cents * (100 - min(pct, CAP)) // 100"
    )
    assert history.occurrences[history.compacted].text.endswith("next.</state_snapshot>")
    assert history.origin(0)[1:] == (reading.session_id, "main", "/home/dev/shop")


def test_a_subagent_has_no_user():
    history = read_file(SAMPLES / "qwen/0.24.4-subagent.jsonl")
    assert [kind for kind, _ in kinds(history)] == ["tool_call", "failed", "assistant"]


def test_added_text_is_no_user_turn_and_brings_no_envelope():
    hook = f"<qwen:user-prompt-submit-context>\n{ENVELOPE}\n</qwen:user-prompt-submit-context>"
    history = read(
        record("user", "See @notes.", "\n--- Content from referenced files ---", ENVELOPE),
        record("user", "Go.", hook),
        record("user", ENVELOPE, subtype="cron"),
        system("slash_command", phase="invocation", rawCommand="/skill", sentToModel=True),
        record("user", ENVELOPE),
        result("web_fetch", output="User has provided the following answers:\n\n**Branch**: main"),
    )
    assert (said(history), history.received) == (["See @notes.", "Go.", "/skill"], ())


def test_what_was_typed_is_preferred_unless_it_hides_a_paste():
    typed = record("user", "[prefix]: Stop.", subtype="mid_turn_user_message", systemPayload={"displayText": "Stop."})
    pasted = record("user", "Log: line 1", systemPayload={"displayText": "Log: [Pasted Content 6 chars]"})
    assert said(read(typed, pasted)) == ["Stop.", "Log: line 1"]


@pytest.mark.parametrize(
    ("output", "failed"), [("1 failed\nExit Code: 1", True), ("Exit Code: 1\nError: (none)\nExit Code: 0", False)]
)
def test_a_command_fails_by_its_last_exit_code(output, failed):
    assert read(result("run_shell_command", output=output)).occurrences[0].failed == failed


def test_a_background_report_is_kept():
    notice = "<task-notification>\n<status>completed</status>\n<result>a &lt; b</result>\n</task-notification>"
    assert kinds(read(record("user", notice, subtype="notification"))) == [("report", "a < b")]


def test_a_fast_compression_is_no_summary():
    history = [{"parts": [{"text": "<system-reminder>Today.</system-reminder>"}]}, {"parts": [{"text": "Go."}]}]
    fast = read(record("user", "Go."), system("chat_compression", compressedHistory=history))
    assert (kinds(fast), fast.compacted) == ([("user", "Go.")], 0)


def test_a_rewind_may_undo_the_first_prompt_and_one_to_a_lost_record_warns():
    assert said(read(record("user", "Undone."), system("rewind"), record("user", "Kept."))) == ["Kept."]
    lost = read(record("user", "Kept."), system("rewind", parent="lost"))
    assert (said(lost), len(lost.readings[0].warnings)) == (["Kept."], 1)


def test_a_checkpoint_by_the_bridge_to_deferred_tools_is_a_note():
    arguments = {"name": "mcp__daypack__checkpoint", "arguments": {"note": "Tests pass."}}
    call = record("assistant", {"functionCall": {"name": "tool_call", "args": arguments}})
    assert kinds(read(call)) == [("note", "Tests pass.")]


def test_a_goal_that_the_model_proposed_is_not_the_users():
    proposal = record("assistant", {"functionCall": {"name": "propose_goal", "args": {"objective": "Ship."}}})
    assert said(read(proposal, system("goal_state", cause="create", snapshot={"goal": {"objective": "Ship."}}))) == []


@pytest.mark.parametrize("moved_by", ["nothing", "QWEN_HOME", "QWEN_RUNTIME_DIR", "setting"])
def test_sessions_are_found_by_their_own_time(moved_by, home, tmp_path, monkeypatch):
    shop = tmp_path / "shop"
    root = home / ".qwen" if moved_by == "nothing" else shop / "out"
    if moved_by == "setting":
        save(shop / ".qwen/settings.json", '// mine\n{"advanced": {"runtimeOutputDir": "out"}}')
    elif moved_by != "nothing":
        monkeypatch.setenv(moved_by, str(root))
    os.utime(save(root / "projects/p/chats/archive/a.jsonl", sample_text(INTERACTIVE, shop)), (0, 0))
    save(root / "projects/p/chats/b.jsonl", sample_text("qwen/0.24.4-headless.jsonl", shop))
    save(root / "projects/p/chats/c.jsonl", sample_text("qwen/0.24.4-subagent.jsonl", shop))

    assert [(session.path.name, session.scripted) for session in found(shop)] == [("a.jsonl", False), ("b.jsonl", True)]
    assert found(tmp_path / "other") == []
