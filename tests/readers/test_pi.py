from daypack.sources.transcripts import read_bytes
from tests.readers.support import RULE, SAMPLES, read, said, turns

HEADER = {"type": "session", "version": 3, "id": "s", "cwd": "/shop"}


def message(role, content=None, **fields):
    return {"type": "message", "message": {"role": role, "content": content, **fields}}


def edit(target, replacement):
    return {"type": "context_edit", "targetId": target, "replacement": replacement}


def session(*entries):
    return read(HEADER, *({"id": str(n), "parentId": str(n - 1), **entry} for n, entry in enumerate(entries, 2)))


def test_a_damaged_line_does_not_cut_the_branch():
    lines = (SAMPLES / "pi" / "1.10.0-main.jsonl").read_bytes().split(b"\n")
    lines[8] = lines[8][:40]
    history = read_bytes(b"\n".join(lines))
    assert said(history)[0] == RULE
    assert "Try storing prices as Decimal instead." not in said(history)


def test_the_last_context_edit_on_the_branch_wins():
    entries = [message("user", "Go."), message("toolResult", "long"), message("assistant", "Oops.")]
    abandoned = [edit("2", None), {**message("user", "On."), "parentId": "7"}]
    history = session(*entries, edit("3", None), edit("3", {"content": "short"}), edit("4", None), *abandoned)
    assert [(o.ref, o.text) for o in history.occurrences] == [("2", "Go."), ("3", "short"), ("9", "On.")]


def test_attached_files_skills_and_private_commands_are_left_out():
    history = session(
        message("user", '<file name="/shop/a.py">\nx = 1\n</file>\nExplain.'),
        message("user", '<skill name="tidy" location="/s/SKILL.md">\nTidy up.\n</skill>\n\ncart.py'),
        message("bashExecution", command="cat .env", output="x", excludeFromContext=True),
        message("hookMessage", "Injected."),
    )
    assert turns(history) == [("user", "Explain."), ("user", "cart.py"), ("tool_result", "Tidy up.")]


def test_version_1_is_a_flat_list():
    compaction = {"type": "compaction", "summary": "So far.", "firstKeptEntryIndex": 2}
    history = read(HEADER, message("user", "One."), message("user", "Two."), compaction)
    assert (said(history), history.compacted) == (["One.", "Two."], 1)
