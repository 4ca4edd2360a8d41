"""The driver and each fault, with the one-request agent. test_pi.py has the faults that need tools."""

import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from daypack import Refusal
from daypack.matrix.gateway.gate import Gate
from daypack.matrix.gateway.rehearsal import ScriptedModel
from daypack.matrix.gateway.servers import playing
from daypack.matrix.plan import freeze
from daypack.matrix.run import slot_run
from daypack_validators.schema.manifest import CodeVersion
from daypack_validators.schema.records import Preflight, Start
from tests.matrix.support import (
    PI,
    QUESTIONS,
    RIGHT,
    RULE,
    RULELESS,
    broken_off,
    code,
    error,
    findings,
    forge,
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
)
from tests.support import refusal_of


def test_a_slot_ends_in_one_record_with_the_preflight_counted_apart(tmp_path):
    with serving(code(RIGHT)) as model:
        folder = ran(tmp_path, url=model.url)
        before = snapshot(folder.path)
        matrix("run", folder.path)
    record, trace = only(folder)
    assert snapshot(folder.path) == before and len(model.received) == 1
    assert (record.outcome, record.general_passed, record.historical_passed) == ("completed", True, True)
    assert record.sessions[0].delivery == "string" and record.sessions[0].exit_code == 0 and record.evidence_delivered
    assert trace.workspace_before == folder.manifest.tasks[record.slot.task].workspace_sha256 != trace.workspace_after
    assert RULE not in record.model_dump_json()
    figures = report(folder)
    assert figures["slots"][0]["tokens"] == 110
    assert figures["preflight_usage"][0]["usage"]["input_tokens"] == 7


@pytest.mark.parametrize(
    ("reply", "outcome", "status", "failure"),
    [
        (code(RULELESS), "completed", "valid", "delivered_but_ignored"),
        (code("def late_fee(days):\n    return 640\n"), "completed", "valid", "claimed_done_but_failed"),
        (says("```python\ndef late_", finish="length"), "output_limit", "valid", "stopped"),
        (error(400, "This model's maximum context length is 9 tokens"), "context_limit", "valid", "stopped"),
        (error(500), "model_error", "invalid", "harness"),
        # The file is right and its checks pass, and the run is partial all the same.
        (broken_off(f"```python\n{RIGHT}```"), "model_error", "partial", "harness"),
    ],
)
def test_each_ending_is_recorded_and_the_workspace_is_judged_all_the_same(tmp_path, reply, outcome, status, failure):
    with serving(reply) as model:
        folder = ran(tmp_path, url=model.url)
    (result,) = report(folder)["slots"]
    assert (result["outcome"], result["status"], result["failure"]) == (outcome, status, failure)
    assert result["general_passed"] is not None and not result["quality"]
    assert len(model.received) == 1 and not findings(folder)


def test_an_agent_that_drops_the_envelope_is_refused_before_any_token_is_spent(tmp_path, monkeypatch):
    forward = Gate.forward
    monkeypatch.setattr(Gate, "forward", lambda gate, body, relay: forward(gate, _lossy(gate, body), relay))
    with serving(code(RIGHT)) as model:
        folder = ran(tmp_path, url=model.url)
    record, trace = only(folder)
    assert (record.outcome, record.validity, record.spends, model.received) == ("gate_refused", "invalid", (), [])
    assert trace.conversations[0].exchanges[0].refused == "not_delivered" and not findings(folder)


def _lossy(gate, body):
    return body if gate.conversation.purpose == "preflight" else body.replace(RULE.encode(), b"")


def test_a_fault_of_the_driver_is_an_outcome_and_keeps_what_was_spent(tmp_path, monkeypatch):
    monkeypatch.setattr(slot_run, "judge", lambda *_, **__: 1 / 0)
    with serving(code(RIGHT)) as model:
        record, trace = only(ran(tmp_path, url=model.url))
    assert (record.outcome, record.validity, record.spends[0].usage.total) == ("harness_error", "partial", 110)
    assert "ZeroDivisionError" in trace.error


@pytest.mark.parametrize(
    ("trial", "changes", "cause"),
    [
        (error(401, "wrong key"), {}, "status 401.*wrong key"),
        (error(404, "no such model"), {}, "no such model"),
        (says("OK", usage=(15_000, 1)), {"arms": {"none": {}, "full": {}}}, "The arm full does not fit"),
        (says("OK", usage=None), {"model": {"context_tokens": 2100}}, "does not fit"),
        (None, {"arms": {"rerank": {"selector": {"url": "http://127.0.0.1:9/rerank"}}}}, "refused: unreachable"),
    ],
)
def test_a_failed_preflight_spends_no_slot(tmp_path, trial, changes, cause):
    with serving(says("Hello"), trial=trial) as model:
        folder = frozen(tmp_path, QUESTIONS, model.url, **changes)
        with pytest.raises(Refusal, match=f"No slot was spent.*{cause}"):
            matrix("run", folder.path)
    assert not model.received and not folder.log(Start) and folder.log(Preflight)[0].problems
    assert "The last preflight failed" in matrix("report", folder.path).output


def test_without_isolation_or_the_agent_it_refuses_even_to_rehearse(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    refusal = refusal_of(matrix, "run", frozen(tmp_path, PI, rehearsal=True).path)
    assert refusal.reason == "preflight_failed"
    assert 'isolation = "none"' in refusal.detail and "needs pi" in refusal.detail


def test_other_code_than_was_frozen_is_refused(tmp_path, monkeypatch):
    folder = frozen(tmp_path, QUESTIONS, rehearsal=True)
    monkeypatch.setattr(freeze, "this_code", lambda: CodeVersion(version="9", sha256="other"))
    assert "frozen with other code" in refusal_of(matrix, "run", folder.path).detail


def test_a_changed_manifest_is_refused_even_when_it_is_sealed_again(tmp_path):
    folder = ran(tmp_path, QUESTIONS, rehearsal=True)
    forge(folder.path, "manifest.json", lambda manifest: manifest["plan"].update(budget=5000))
    assert {refusal_of(matrix, verb, folder.path).reason for verb in ("run", "audit", "report")} == {"manifest_changed"}


@pytest.mark.parametrize("name", ["manifest.json", "inputs.tar.gz"])
def test_a_change_before_the_first_slot_is_refused(tmp_path, name):
    folder = frozen(tmp_path)
    (folder.path / name).write_bytes((folder.path / name).read_bytes() + b"\n")
    assert refusal_of(matrix, "run", folder.path).reason == "manifest_changed"


def test_a_missing_key_blocks_its_slots_until_it_is_set(tmp_path, monkeypatch):
    with serving(code(RIGHT)) as model, playing(ScriptedModel(None)) as selector:
        arms = {"full": {}, "jev-gated": {"selector": {"url": f"{selector}/jev-gated"}}}
        folder = frozen(tmp_path, url=model.url, arms=arms)
        refusal = refusal_of(matrix, "run", folder.path)
        blocked = report(folder)
        monkeypatch.setenv("TYPESAFE_API_KEY", "dummy")
        matrix("run", folder.path)
    assert refusal.reason == "missing_key" and "TYPESAFE_API_KEY" in refusal.detail
    assert not blocked["complete"] and blocked["comparisons"][0]["saving"] is None
    assert [arm["statuses"] for arm in blocked["validity"].values()] == [{"valid": 1}, {"blocked": 1}]
    whole = report(folder)
    assert whole["complete"] and len(model.received) == 2
    assert [spend["role"] for spend in whole["usage"]["jev-gated"]["spends"]] == ["agent", "selector"]


def test_a_key_that_every_arm_lacks_is_named_once_and_no_preflight_is_said_to_pass(tmp_path, capsys):
    folder = frozen(tmp_path, arms={"full": {}, "none": {}}, model={"key_env": "ABSENT_KEY"})
    assert refusal_of(matrix, "run", folder.path).detail.endswith(
        "2 slots are blocked. For full, none: ABSENT_KEY is not set."
    )
    assert "preflight passed" not in capsys.readouterr().err


def test_a_selector_that_refuses_is_counted_and_nothing_stands_in_for_it(tmp_path, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "dummy")
    scripts = iter([ScriptedModel(None), lambda _: error(529)])
    with serving(code(RIGHT)) as model, playing(lambda received: next(scripts)(received)) as selector:
        folder = ran(tmp_path, url=model.url, arms={"jev-gated": {"selector": {"url": f"{selector}/jev-gated"}}})
    figures = report(folder)
    assert only(folder)[0].outcome == "selector_refused" and not model.received
    assert figures["validity"]["jev-gated"]["refusals"] == {"selector: peer_overloaded": 1}
    assert figures["slots"][0]["tokens"] is None and not figures["findings"]


@pytest.mark.parametrize(
    ("reply", "stop", "cause"),
    [(error(500), {"harness_failures": 2}, "2 in a row"), (says("Yes"), {"total_tokens": 200}, "220 tokens")],
)
def test_a_stop_condition_leaves_the_rest_unstarted(tmp_path, reply, stop, cause):
    with serving(reply) as model:
        folder = frozen(tmp_path, QUESTIONS, model.url, repetitions=5, stop=stop)
        assert cause in refusal_of(matrix, "run", folder.path).detail
    assert report(folder)["validity"]["keyword"]["statuses"]["not_started"] == 3


def test_slots_run_side_by_side(tmp_path):
    both = threading.Barrier(2, timeout=60)
    with serving(lambda _: says(f"Number {both.wait()}")) as model:
        folder = ran(tmp_path, QUESTIONS, model.url, repetitions=2, parallel=2)
    assert [record.outcome for record in records(folder)] == ["completed"] * 2


@contextmanager
def driver_in_its_second_slot(tmp_path, reply):
    reached = threading.Event()

    def second(model):
        reached.set()
        return reply(model)

    with serving(says("One"), second, says("Three")) as model:
        folder = frozen(tmp_path, QUESTIONS, model.url, repetitions=3)
        command = [sys.executable, "-m", "daypack", "matrix", "run", folder.path]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as driver:
            try:
                while not reached.wait(0.1):
                    assert driver.poll() is None, driver.stderr.read()
                yield folder, driver, model
            finally:
                driver.kill()


def test_after_kill_9_a_rerun_goes_on_and_never_repeats_the_started_slot(tmp_path, fresh_code):
    with driver_in_its_second_slot(tmp_path, hangs) as (folder, driver, model):
        assert {refusal_of(matrix, verb, folder.path).reason for verb in ("run", "audit")} == {"run_locked"}
        first = snapshot(folder.path / "slots")
        driver.kill()
        driver.wait()
        matrix("run", folder.path)
    assert [record.outcome for record in records(folder)] == ["completed", "interrupted", "completed"]
    assert len(model.received) == 3 and first.items() <= snapshot(folder.path / "slots").items()
    figures = report(folder)
    assert figures["slots"][1]["status"] == "partial" and not figures["usage"]["keyword"]["complete"]
    assert not findings(folder)


def test_ctrl_c_finishes_the_started_slot_and_starts_no_other(tmp_path, fresh_code):
    with driver_in_its_second_slot(tmp_path, lambda model: model.released.wait(120) and says("Two")) as running:
        folder, driver, model = running
        driver.send_signal(signal.SIGINT)
        assert any("finishing" in line for line in driver.stderr)
        model.released.set()
        assert "you asked" in driver.stderr.read() and driver.wait() == 1
    assert [record and record.outcome for record in records(folder)] == ["completed", "completed", None]
