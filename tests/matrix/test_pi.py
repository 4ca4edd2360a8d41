"""The real pi, under bubblewrap and through the gate, against scripted models."""

import json
from collections import Counter

import pytest

from daypack import Refusal, load
from daypack_validators.schema.folder import RunFolder
from daypack_validators.schema.records import Start
from tests.matrix.support import (
    PI,
    RIGHT,
    RULE,
    error,
    findings,
    frozen,
    hangs,
    matrix,
    only,
    ran,
    records,
    report,
    says,
    serving,
    snapshot,
    write_plan,
)
from tests.support import ROOT

pytestmark = [pytest.mark.peer, pytest.mark.usefixtures("pi")]

WRITE = ("write", {"path": "fees.py", "content": RIGHT})
LIST = ("bash", {"command": "ls"})


def rehearsed(plan, place):
    matrix("freeze", plan, "--out", place, "--rehearsal")
    matrix("run", place)
    return RunFolder(place)


def test_all_36_slots_are_rehearsed(tmp_path):
    folder = rehearsed("resumption-36", tmp_path)
    figures = report(folder)
    assert figures["rehearsal"] and figures["agent"].startswith("pi 1.") and not findings(folder)
    assert [start.slot for start in folder.log(Start)] == [slot.id for slot in folder.manifest.slots]
    assert [arm["statuses"] for arm in figures["validity"].values()] == [{"valid": 9}] * 4
    passes = {arm: [group["total"] for group in own["groups"].values()] for arm, own in figures["quality"].items()}
    assert passes == {"none": [0, 3, 0], "full": [3, 3, 3], "keyword": [3, 3, 3], "jev-gated": [3, 3, 3]}
    assert {record.sessions[0].delivery for record in records(folder)} == {"text_array"}
    assert all(record.behaviour.read_first and record.rehearsal for record in records(folder))
    firsts = [json.loads(folder.trace(slot).conversations[0].exchanges[0].request) for slot in folder.manifest.slots]
    assert len({json.dumps([first["messages"][0], first["tools"]]) for first in firsts}) == 1

    before = snapshot(tmp_path)
    replayed = matrix("replay", tmp_path, figures["failures"]["not_selected"][0]).output
    assert "The replay ended as the run did" in replayed and snapshot(tmp_path) == before


def test_the_selection_plan_is_rehearsed(tmp_path):
    folder = rehearsed("selection-36", tmp_path)
    figures = report(folder)
    assert [arm["statuses"] for arm in figures["validity"].values()] == [{"valid": 9}] * 4 and not figures["findings"]
    passes = {arm: own["overall"]["total"] for arm, own in figures["quality"].items()}
    assert list(passes) == ["none", "full", "auto", "llm"] and (passes["none"], passes["full"]) == (3, 9)
    assert all(record.historical_passed == (record.evidence_delivered is not False) for record in records(folder))
    asked = {
        arm: [s["requests"] for s in cost["spends"] if s["role"] == "selector"]
        for arm, cost in figures["usage"].items()
    }
    assert asked == {"none": [], "full": [], "auto": [], "llm": [9]}


def test_the_notes_plan_is_rehearsed_with_the_tool_present_or_wholly_absent(tmp_path):
    folder = rehearsed("notes-ab", tmp_path)
    figures = report(folder)
    assert [arm["statuses"] for arm in figures["validity"].values()] == [{"valid": 10}] * 2 and not findings(folder)
    assert Counter(slot.arm for slot in folder.manifest.slots[::2]) == {"checkpoint": 5, "no-checkpoint": 5}
    for slot in folder.manifest.slots:
        first, resumed = folder.trace(slot).conversations
        behaviour, noted = folder.record(slot).behaviour, slot.arm == "checkpoint"
        assert len(first.dispatched) == 4 and len(resumed.requests[0].messages) == 2
        assert ("checkpoint" in first.exchanges[0].request) == (" note\n" in resumed.envelope) == noted
        assert (behaviour.checkpoints_committed, behaviour.checkpoint_only_requests) == (noted, noted)
        assert behaviour.repeated_after_handoff == (1 if noted else 4)
    assert "Repeated work after the handoff" in matrix("report", tmp_path).output


def test_each_misuse_of_a_tool_is_recorded(tmp_path):
    replies = [
        says("", ("write", {"path": "fees.py", "content": "oops"})),
        says("", ("bash", {"command": "exit 3"}), ("read", {"file": "fees.py"}), ("teleport", {})),
        says("", ("checkpoint", {}), ("checkpoint", {"note": ["kept", "too"]})),
        says("", ("search_history", {"query": "council limit"})),
        *[says("", LIST)] * 3,
        says("All done, and the tests pass."),
    ]
    with serving(*replies) as model:
        arms = {"none": {"tools": ["checkpoint", "search_history"]}}
        folder = ran(tmp_path, PI, model.url, arms=arms)
    record, trace = only(folder)
    statuses = [use.status for use in record.sessions[0].tool_uses]
    assert statuses == ["ok", "error", "invalid", "invented", "error", "ok", "ok", "ok", "ok", "ok"]
    behaviour = record.behaviour
    assert (behaviour.read_first, behaviour.repeated_calls, behaviour.claimed_done) == (False, 2, True)
    assert (behaviour.checkpoints_attempted, behaviour.checkpoints_rejected) == (2, 1)
    assert trace.notes[0].text == "kept\ntoo" and record.evidence_delivered
    assert list(report(folder)["failures"]) == ["looped"]


def test_the_call_limit_is_an_outcome_and_the_work_so_far_is_judged(tmp_path):
    with serving(says("", WRITE), says("", LIST)) as model:
        folder = ran(tmp_path, PI, model.url)
    record, trace = only(folder)
    assert (record.outcome, len(model.received), len(record.sessions[0].calls)) == ("call_limit", 12, 13)
    assert RULE in trace.conversations[0].exchanges[-1].request
    assert report(folder)["slots"][0]["quality"] == 1


def test_a_timeout_is_an_outcome_and_the_work_so_far_is_judged(tmp_path):
    with serving(says("", WRITE), hangs) as model:
        folder = ran(tmp_path, PI, model.url, limits={"seconds": 10})
    (result,) = report(folder)["slots"]
    assert (result["outcome"], result["status"], result["quality"], result["tokens"]) == ("timeout", "valid", 1, None)


def test_a_provider_error_is_seen_although_pi_exits_with_0(tmp_path):
    with serving(error(500)) as model:
        record, _ = only(ran(tmp_path, PI, model.url))
    assert (record.outcome, record.sessions[0].exit_code, len(model.received)) == ("model_error", 0, 1)


def test_an_agent_that_dies_is_recorded_with_its_exit_code(tmp_path):
    with serving(says("", WRITE), says("", ("bash", {"command": "kill -9 $PPID"}))) as model:
        record, _ = only(ran(tmp_path, PI, model.url))
    assert (record.outcome, record.sessions[0].exit_code, record.validity) == ("agent_error", 137, "invalid")
    assert record.historical_passed


def test_events_that_stop_short_make_a_passing_run_partial(tmp_path, monkeypatch):
    monkeypatch.setattr("daypack.matrix.sandbox.agent._KEPT_EVENTS", ("session",))
    with serving(says("", WRITE), says("Done.")) as model:
        record, _ = only(ran(tmp_path, PI, model.url))
    assert (record.outcome, record.historical_passed, record.validity) == ("completed", True, "partial")


@pytest.mark.parametrize("field", ["max_tokens", "max_completion_tokens"])
def test_the_output_limit_does_not_shrink_as_the_context_fills(tmp_path, field):
    with serving(says("", LIST, usage=(13_000, 10)), says("Done.")) as model:
        ran(tmp_path, PI, model.url, model={"output_field": field})
    assert [request[field] for request in model.requests] == [2048, 2048]


def test_the_agent_sees_no_key_no_validator_and_no_network_but_the_gate(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "hunter2-key")

    def look(model):
        port = model.url.rpartition(":")[2]
        places = f"/tmp /home /opt/daypack /workspace {ROOT} {tmp_path}"
        searches = f"env; find {places} -name reference.py -o -name manifest.json -o -name fees.py"
        return says("", ("bash", {"command": f"{searches}; echo >/dev/tcp/127.0.0.1/{port}; touch extra"}))

    with serving(look, says("Done.")) as model:
        folder = ran(tmp_path, PI, model.url, model={"key_env": "MY_KEY"})
    seen = model.requests[1]["messages"][-1]["content"]
    assert "/workspace/fees.py" in seen and "Connection refused" in seen
    assert "reference.py" not in seen and "manifest.json" not in seen
    assert b"hunter2" not in b"".join(snapshot(folder.path).values())
    assert only(folder)[1].other_files_changed == ["extra"]


def test_another_release_of_pi_is_refused(tmp_path):
    folder = frozen(tmp_path, PI, agent=PI["agent"] | {"version": "0.84.1"})
    with pytest.raises(Refusal, match=r"frozen with 0\.84\.1"):
        matrix("run", folder.path)


def test_a_plan_may_waive_isolation(tmp_path):
    folder = ran(tmp_path, PI, rehearsal=True, agent=PI["agent"] | {"isolation": "none"})
    assert only(folder)[0].historical_passed and "waived isolation" in matrix("report", folder.path).output


def test_a_captured_session_is_a_history(tmp_path):
    with serving(says("", LIST), says("I see fees.py."), says("Noted.")) as model:
        plan, out = write_plan(tmp_path, PI, model.url), tmp_path / "session.jsonl"
        matrix("capture", plan, "--prompt", "Look around.", "--prompt", "Cap it at 640.", "--out", out)
    kinds = [occurrence.kind for occurrence in load(out).occurrences]
    assert kinds == ["user", "tool_call", "tool_result", "assistant", "user", "assistant"]
