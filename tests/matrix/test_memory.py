"""Question tasks: the cut, the conditions and each bound."""

import json
import shutil
from collections import Counter

import pytest

from daypack import Refusal
from daypack.matrix.run import slot_run
from daypack.sources.transcripts import read_file
from daypack_validators.schema.folder import RunFolder
from daypack_validators.workspace import load_questions
from tests.matrix.support import (
    QUESTIONS,
    error,
    findings,
    forge,
    frozen,
    hangs,
    matrix,
    only,
    ran,
    report,
    says,
    serving,
)
from tests.support import ROOT

FOLDER = ROOT / "fixtures" / "questions"
QUESTION = load_questions(FOLDER).questions["thumbnailer-pool"]
PAGING = {"paging": {"pack": "auto", "tools": ["search_history", "read_history"]}}
NOTES = {"notes": {"writes": "notes"}}
SEARCH = ("search_history", {"query": "pool memory"})


def test_memory_60_is_rehearsed_from_freeze_to_report(tmp_path):
    matrix("freeze", "memory-60", "--out", tmp_path, "--rehearsal")
    matrix("run", tmp_path)
    matrix("review", tmp_path)
    folder = RunFolder(tmp_path)
    manifest, figures = folder.manifest, report(folder)
    assert (len(manifest.tasks), len({task.cluster for task in manifest.tasks.values()})) == (12, 6)
    assert (manifest.plan.parallel, manifest.plan.model.output_tokens) == (2, 2500)
    assert [arm["statuses"] for arm in figures["validity"].values()] == [{"valid": 12}] * 5
    assert not figures["findings"] and figures["review"]["agreement"]["items"] == 60
    assert not figures["review"]["rejected_citations"]
    # The script answers rightly exactly when it was given the evidence.
    assert all((slot["quality"] == 2) == (slot["evidence_delivered"] is not False) for slot in figures["slots"])
    roles = {arm: [spend["role"] for spend in cost["spends"]] for arm, cost in figures["usage"].items()}
    assert [arm for arm in roles if "writer" in roles[arm]] == ["summary", "notes"]
    assert sum(spend["requests"] for spend in figures["review"]["spends"]) == 180
    for slot in manifest.slots:
        task = manifest.tasks[slot.task]
        for conversation in folder.trace(slot).conversations:
            sent = "".join(message.text for request in conversation.requests for message in request.messages)
            assert task.after_cut and not any(quote in sent for quote in (*task.after_cut, task.reference))
            assert (task.prompt in sent) == (conversation.purpose == "task")
            assert bool(conversation.tools) == (slot.arm == "auto-tools" or conversation.purpose == "notes")


def test_the_tools_cannot_reach_past_the_cut(tmp_path):
    later = read_file(QUESTION.session).occurrences[-1].ref
    reach = says("", ("search_history", {"query": QUESTION.after_cut[0]}), ("read_history", {"refs": [later]}))
    with serving(reach, says("No.")) as model:
        record, _ = only(ran(tmp_path, QUESTIONS, model.url, arms=PAGING))
    results = [message["content"] for message in model.requests[1]["messages"] if message["role"] == "tool"]
    assert not any(quote in results[0] for quote in QUESTION.after_cut) and "no occurrence" in results[1]
    assert (record.outcome, record.behaviour.tool_errors) == ("completed", 1)


def test_a_leak_from_after_the_cut_is_stopped_at_the_gate(tmp_path, monkeypatch):
    monkeypatch.setattr(slot_run, "history_of", lambda *_: read_file(QUESTION.session))
    with serving(says("Yes.")) as model:
        folder = ran(tmp_path, QUESTIONS, model.url, arms={"full": {}})
    assert not model.received and only(folder)[0].outcome == "gate_refused"
    assert report(folder)["validity"]["full"]["refusals"] == {"gate: leak": 1}


@pytest.mark.parametrize(("session", "quote"), [(-1, QUESTION.after_cut[0]), (0, QUESTION.question)])
def test_the_audit_finds_a_leak_and_a_writer_who_saw_the_question(tmp_path, session, quote):
    folder = ran(tmp_path, QUESTIONS, rehearsal=True, arms=NOTES)

    def leak(trace):
        exchange = trace["conversations"][session]["exchanges"][0]
        exchange["request"] = exchange["request"].replace('"content": "', f'"content": "{quote}', 1)

    forge(folder.slot_path(folder.manifest.slots[0]), "trace.json", leak)
    assert findings(folder) == {("thumbnailer-pool.notes.1", "leak")}


def test_a_question_that_is_cut_too_late_is_refused(tmp_path):
    path = shutil.copytree(FOLDER, tmp_path / "questions") / "questions.toml"
    lines = len(QUESTION.session.read_bytes().splitlines())
    path.write_text(path.read_text().replace(f"cut = {QUESTION.cut}", f"cut = {lines}", 1))
    with pytest.raises(Refusal, match="belongs after its cut"):
        frozen(tmp_path, QUESTIONS)


def test_five_tool_rounds_are_followed_by_one_attempt_without_tools(tmp_path):
    with serving(says("", SEARCH)) as model:
        record, _ = only(ran(tmp_path, QUESTIONS, model.url, arms=PAGING))
    assert ["tools" in request for request in model.requests] == [True] * 5 + [False]
    assert Counter(use.status for use in record.sessions[0].tool_uses) == {"ok": 5, "not_run": 1}
    assert (record.outcome, record.validity, record.behaviour.repeated_calls) == ("call_limit", "valid", 5)


def test_a_length_stop_gets_two_tool_free_continuations_and_every_segment_is_kept(tmp_path):
    cut_off = [says("a", SEARCH, finish="length"), *(says(text, finish="length") for text in "bcd")]
    with serving(*cut_off) as model:
        record, trace = only(ran(tmp_path, QUESTIONS, model.url, arms=PAGING, model={"output_tokens": 2500}))
    assert [("tools" in request, request["max_tokens"]) for request in model.requests] == [
        (True, 2500),
        (False, 2500),
        (False, 2500),
    ]
    assert (trace.segments, record.outcome) == (["a", "b", "c"], "output_limit")
    assert [m["content"] for m in model.requests[2]["messages"] if m["role"] == "assistant"] == ["a", "b"]


def test_bad_tool_calls_are_answered_and_counted(tmp_path):
    with serving(says("", ("search_history", "{oops"), ("read_history", {}), ("browse", {})), says("No.")) as model:
        record, _ = only(ran(tmp_path, QUESTIONS, model.url, arms=PAGING))
    assert [use.status for use in record.sessions[0].tool_uses] == ["invalid", "invalid", "invented"]


def test_note_taking_starts_empty_and_has_its_own_caps(tmp_path):
    with serving(says("", ("checkpoint", {"facts": ["one", "two"]}), ("checkpoint", {"note": ""}))) as model:
        record, trace = only(ran(tmp_path, QUESTIONS, model.url, arms=NOTES, limits={"batch_turns": 1}))
    *writing, answering = model.requests
    batches = [session for session in record.sessions if session.purpose == "notes"]
    assert len(batches) > 1 and [len(session.calls) for session in batches] == [3] * len(batches)
    assert {request["max_tokens"] for request in writing} == {1000} and answering["max_tokens"] == 2048
    assert "so far:\n(none)" in writing[0]["messages"][1]["content"]
    assert "so far:\n- one\ntwo" in writing[3]["messages"][1]["content"]
    assert record.behaviour.checkpoints_committed == len(trace.notes) == len(writing)
    assert "note-1 note\none\ntwo" in answering["messages"][1]["content"] and "tools" not in answering
    assert "sync.Pool" in json.dumps(writing) and "sync.Pool" not in json.dumps(answering)


def test_a_written_summary_comes_before_the_tail_and_its_tokens_count(tmp_path):
    with serving(says("The gist.", usage=(3000, 50)), says("Yes.")) as model:
        folder = ran(tmp_path, QUESTIONS, model.url, arms={"summary": {"writes": "summary"}})
    selected = only(folder)[1].conversations[1].packed.receipt.selected
    assert selected[0] == "summary-1" and selected[-1] == folder.manifest.tasks[QUESTION.id].refs[-1]
    assert report(folder)["slots"][0]["tokens"] == 3160


@pytest.mark.parametrize("arms", [PAGING, NOTES, {"summary": {"writes": "summary"}}])
def test_nothing_is_retried(tmp_path, arms):
    with serving(error(503)) as model:
        record, _ = only(ran(tmp_path, QUESTIONS, model.url, arms=arms))
    assert (record.outcome, len(model.received)) == ("model_error", 1)


def test_a_timed_out_pair_is_censored_and_not_dropped(tmp_path):
    with serving(hangs, says("Yes.")) as model:
        folder = ran(tmp_path, QUESTIONS, model.url, arms={"keyword": {}, "recent": {}}, limits={"seconds": 3})
    figures = report(folder)
    assert (figures["slots"][0]["outcome"], figures["slots"][0]["status"]) == ("timeout", "valid")
    (comparison,) = figures["comparisons"]
    assert (comparison["overall"]["pairs"], comparison["overall"]["censored"]) == (1, 1)
    assert comparison["withheld"] == "some pairs are censored" and comparison["overall"]["tokens"] is None
