import hashlib
import json
import shlex

import pytest

from daypack import Refusal
from tests.compare.support import compared, run, write_lines, write_session
from tests.support import DEMO


def call(**arguments):
    function = {"name": "edit_file", "arguments": json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}


def test_only_names_that_the_agent_had_to_remember_are_needs(tmp_path):
    earlier = "See src/billing/rates.py: tax_table, named_in_task, shown_again, never_used, in_progress."
    session = write_lines(
        tmp_path / "session.jsonl",
        [
            {"role": "user", "content": "Start."},
            call(file_path="notes.md", new_text=earlier),
            {"role": "user", "content": "Now fix named_in_task."},
            call(file_path="/repo/src/billing/rates.py", new_text="tax_table + named_in_task + brand_new_name"),
            {"role": "tool", "tool_call_id": "1", "content": "def shown_again(): ..."},
            call(new_text="shown_again()", status="in_progress"),
        ],
    )
    [found] = compared(session, "--arms", "recent,none", "--budgets", 1024)["cases"]
    recent, none = found["trials"]
    assert [(miss["kind"], miss["why"]) for miss in none["misses"]] == [
        ("path", "billing/rates.py"),
        ("identifier", "tax_table"),
    ]
    assert recent["misses"] == []
    envelope = run(session, "--replay", found["id"], "--arms", "full")
    assert "never_used" in envelope and "Now fix" not in envelope and "brand_new_name" not in envelope


def test_the_proxy_is_named_as_one_in_every_output(tmp_path):
    arguments = (DEMO, "--arms", "recent,none", "--budgets", 2048)
    terminal = run(*arguments, "--html", tmp_path / "page.html", "--svg", tmp_path / "chart.svg")
    for text in (terminal, (tmp_path / "page.html").read_text(), (tmp_path / "chart.svg").read_text()):
        assert "Proxy needs met" in text and "Needs met" not in text
    comparison = compared(*arguments)
    assert (comparison["measure"], comparison["results"][0]["stale"]) == ("proxy", None)


def test_a_session_can_be_named_by_its_id(home):
    session_id = next(r["sessionId"] for r in map(json.loads, DEMO.read_text().splitlines()) if "sessionId" in r)
    folder = home / ".claude" / "projects" / "-home-dev-tally"
    folder.mkdir(parents=True)
    (folder / f"{session_id}.jsonl").write_bytes(DEMO.read_bytes())
    by_id, by_path = (compared(source, "--arms", "recent", "--budgets", 2048) for source in (session_id[:8], DEMO))
    assert by_id["results"][0]["by_kind"] == by_path["results"][0]["by_kind"]


def test_a_case_replays_after_its_session_has_grown(tmp_path):
    turn = [("user", "Go on."), ("assistant", "I changed tax_table.")]
    session = write_session(tmp_path / "session.jsonl", *turn * 30)
    comparison = compared(session, "--arms", "recent,none", "--budgets", 1024)
    assert len(comparison["cases"]) == 12
    replay = comparison["families"][0]["replay"].replace("--arms none", "--arms recent")
    write_session(session, *turn * 90)
    envelope = run(*shlex.split(replay)[2:])
    assert hashlib.sha256(envelope.encode()).hexdigest() == comparison["cases"][0]["trials"][0]["envelope_sha256"]


def test_a_session_that_gives_no_case_is_named(tmp_path):
    short = write_session(tmp_path / "short.jsonl", ("user", "Hello."))
    warnings = compared(DEMO, short, write_session(tmp_path / "empty.jsonl"), "--arms", "none")["warnings"]
    assert "short.jsonl" in warnings[0] and "empty.jsonl" in warnings[1]
    with pytest.raises(Refusal, match="no later turn"):
        run(short)


def test_a_file_that_is_neither_is_refused_as_both(tmp_path):
    with pytest.raises(Refusal, match="Nor is it a case file"):
        run(write_lines(tmp_path / "cases.jsonl", [{"id": "a"}]))
