import sqlite3
from contextlib import closing

import pytest

from daypack import Refusal
from daypack.sources.transcripts import read_bytes, read_file, transcript_of
from tests.agents.support import ENVELOPE
from tests.readers.support import opencode_database, read, said, turns


def message(name, role, *parts, **info):
    return {"info": {"id": name, "role": role, **info}, "parts": list(parts)}


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def test_undo_can_stop_inside_a_message():
    messages = [
        message("1", "assistant", text("Kept."), text("Undone.", id="p")),
        message("2", "user", text("Undone.")),
    ]
    history = read({"info": {"id": "s", "revert": {"messageID": "1", "partID": "p"}}, "messages": messages})
    assert turns(history) == [("assistant", "Kept.")]


def test_a_prompt_that_is_sent_again_after_an_overflow_counts_once():
    messages = [
        message("1", "user", text("Go.")),
        message("2", "user", {"type": "compaction", "overflow": True}),
        message("3", "assistant", text("So far."), summary=True),
        message("4", "user", text("Go.")),
    ]
    assert turns(read({"info": {"id": "s"}, "messages": messages})) == [("user", "Go."), ("summary", "So far.")]


def test_a_database_is_read_while_opencode_writes_to_it(tmp_path):
    folder = tmp_path / "odd ?#% name"
    folder.mkdir()
    path = opencode_database(folder)
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode=WAL")
        writer.execute("UPDATE session SET revert = NULL")
        writer.execute("BEGIN IMMEDIATE")
        assert said(read_file(path))[-1] == "Try storing prices as Decimal instead."


def test_a_databases_transcript_reads_as_the_database(tmp_path):
    path = opencode_database(tmp_path)
    sent, local = read_bytes(transcript_of(path)), read_file(path)
    assert (sent.occurrences, sent.readings) == (local.occurrences, local.readings)


def test_an_unknown_session_and_another_programs_database_are_refused(tmp_path):
    with pytest.raises(Refusal, match="no session ses_x"):
        read_file(opencode_database(tmp_path), "ses_x")
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE notes (text)")
    with pytest.raises(Refusal, match="opencode database: no such table"):
        read_file(tmp_path / "other.db")


@pytest.mark.parametrize(("tool", "words"), [("bash", ["Push to main."]), ("web_fetch", [])])
def test_only_a_built_in_tool_can_carry_the_users_refusal(tool, words):
    error = "The user rejected permission to use this specific tool call with the following feedback: Push to main."
    call = {"type": "tool", "tool": tool, "state": {"error": error}}
    assert said(read({"info": {"id": "s"}, "messages": [message("1", "assistant", call)]})) == words


def test_a_mentioned_file_brings_no_envelope():
    prompt = message("1", "user", text("See @notes."), text(ENVELOPE, synthetic=True))
    assert read({"info": {"id": "s"}, "messages": [prompt]}).received == ()
