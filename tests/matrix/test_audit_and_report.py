import json
import shutil

import pytest

from daypack import Refusal
from daypack_validators.schema.folder import RunFolder
from tests.matrix.support import (
    RIGHT,
    RULE,
    code,
    findings,
    forge,
    matrix,
    ran,
    report,
    serving,
    snapshot,
)
from tests.support import ROOT

SLOT = "late-fee-required.keyword.1"
RUNS = ROOT / "fixtures" / "runs"


@pytest.fixture(scope="module")
def rehearsed(tmp_path_factory):
    arms = {"full": {}, "keyword": {}, "none": {}}
    return ran(tmp_path_factory.mktemp("rehearsed"), rehearsal=True, arms=arms, notes="A private remark.")


@pytest.fixture
def folder(rehearsed, tmp_path):
    return RunFolder(shutil.copytree(rehearsed.path, tmp_path / "copy"))


def result(folder):
    return next(slot for slot in report(folder)["slots"] if slot["slot"]["id"] == SLOT)


def savings(folder):
    return {item["arm"]: item["withheld"] or item["saving"] for item in report(folder)["comparisons"]}


def test_the_audit_writes_beside_the_records_and_changes_none(folder):
    before = snapshot(folder.path)
    assert matrix("audit", folder.path) == ("rehearsal: 3 records of 3 slots audited; findings: 0\n", 0)
    after = snapshot(folder.path)
    assert before.items() <= after.items() and [path.name for path in after.keys() - before.keys()] == ["audit.json"]


def talk(trace):
    return trace["conversations"][0]


def in_request(old, new):
    def change(trace):
        exchange = talk(trace)["exchanges"][0]
        assert old in exchange["request"]
        exchange["request"] = exchange["request"].replace(old, new)

    return change


@pytest.mark.parametrize(
    ("name", "change", "check"),
    [
        ("record.json", lambda record: record["spends"][0]["usage"].update(input_tokens=1), "usage"),
        ("record.json", lambda record: record["sessions"][0]["calls"][0]["usage"].update(output_tokens=1), "usage"),
        ("record.json", lambda record: record.update(historical_passed=False), "verdict"),
        ("record.json", lambda record: record.update(evidence_delivered=False), "delivery"),
        ("record.json", lambda record: record.update(rehearsal=False), "hashes"),
        ("record.json", lambda record: record["slot"].update(arm="none"), "hashes"),
        ("trace.json", lambda trace: talk(trace)["packed"].update(envelope="another"), "hashes"),
        ("trace.json", lambda trace: trace.update(workspace_before="0" * 64), "hashes"),
        ("trace.json", lambda trace: trace.update(conversations=[]), "artifacts"),
        ("trace.json", in_request("[daypack v1", "[cut"), "delivery"),
        ("trace.json", in_request('"temperature": 0', '"temperature": 1'), "settings"),
    ],
)
def test_a_forged_figure_is_found_and_its_slot_does_not_count(folder, name, change, check):
    forge(folder.path / "slots" / SLOT, name, change)
    assert (SLOT, check) in findings(folder) and matrix("audit", folder.path).code == 1
    assert result(folder)["status"] != "valid" and result(folder)["quality"] is None


def test_an_edited_record_breaks_its_seal(folder):
    path = folder.path / "slots" / SLOT / "record.json"
    path.write_text(path.read_text().replace('"tool_errors": 0', '"tool_errors": 1'))
    assert findings(folder) == {(SLOT, "hashes")}


def test_the_tokens_of_a_swapped_record_are_not_counted(folder):
    shutil.copy(folder.path / "slots" / "late-fee-required.none.1" / "record.json", folder.path / "slots" / SLOT)
    usage = report(folder)["usage"]["keyword"]
    assert (result(folder)["tokens"], usage["spends"], usage["complete"]) == (None, [], False)
    assert "The run fails its audit" in matrix("report", folder.path).output


@pytest.mark.parametrize("log", [b"", (RUNS / "local-36" / "preflight.jsonl").read_bytes()], ids=["lost", "swapped"])
def test_a_run_without_its_own_preflight_fails_the_audit_and_states_no_saving(folder, log):
    (folder.path / "preflight.jsonl").write_bytes(log)
    assert findings(folder) == {(None, "artifacts")}
    assert savings(folder)["keyword"] == "the run fails its audit"


def test_an_audit_that_cannot_write_still_gives_its_verdict(folder, capsys):
    (folder.path / "audit.json").mkdir()  # Unlike a read-only folder, this stops root too.
    assert matrix("audit", folder.path).code == 0
    assert "did not write audit.json" in capsys.readouterr().err


def test_the_audit_does_not_write_through_a_link(folder):
    (folder.path / "audit.json").symlink_to(f"slots/{SLOT}/record.json")
    assert not findings(folder) and result(folder)["status"] == "valid"


@pytest.mark.parametrize("lost", ["trace.json", "record.json", "."])
def test_a_pass_whose_artifacts_are_incomplete_is_partial(folder, lost):
    assert result(folder)["quality"] == 1
    path = folder.path / "slots" / SLOT / lost
    shutil.rmtree(path) if path.is_dir() else path.write_bytes(path.read_bytes()[:100])
    assert findings(folder) == {(SLOT, "artifacts")}
    assert (result(folder)["status"], result(folder)["quality"]) == ("partial", None)
    assert savings(folder)["keyword"] == "some slots are missing or not valid"


@pytest.mark.peer
def test_rejudging_finds_a_verdict_that_the_solution_does_not_earn(folder):
    assert matrix("audit", folder.path, "--rejudge").code == 0
    forge(folder.path / "slots" / SLOT, "trace.json", lambda trace: trace.update(solution="pass\n"))
    assert "judge its solution otherwise" in matrix("audit", folder.path, "--rejudge").output


def test_a_saving_is_stated_only_where_quality_held(folder):
    tokens = {slot["slot"]["arm"]: slot["tokens"] for slot in report(folder)["slots"]}
    assert savings(folder) == {"keyword": 1 - tokens["keyword"] / tokens["full"], "none": "quality fell on some task"}
    assert report(folder)["failures"] == {"not_selected": ["late-fee-required.none.1"]}
    assert report(folder)["comparisons"][1]["tasks"][0]["tokens"]["value"] == tokens["none"] - tokens["full"]


def test_unreported_usage_is_unknown_and_supports_no_saving(tmp_path):
    with serving(code(RIGHT, usage=None)) as model:
        folder = ran(tmp_path, url=model.url, arms={"full": {}, "keyword": {}})
    assert savings(folder) == {"keyword": "some usage is unknown"}
    assert (result(folder)["quality"], result(folder)["tokens"]) == (1, None)
    assert "keyword: 1 of 1 pass (tokens: unknown)" in matrix("report", folder.path).output


def test_a_rehearsal_is_labelled_in_every_form_of_the_report(folder, tmp_path):
    shown = matrix("report", folder.path, "--html", tmp_path / "page.html").output
    page = (tmp_path / "page.html").read_text()
    assert "test (rehearsal)" in shown and "test (rehearsal)" in page and report(folder)["rehearsal"]
    assert page.count("<svg") == 2


@pytest.mark.parametrize(
    ("to", "status", "quality"), [("assisted", "assisted", None), ("invalid", "invalid", None), ("failed", "valid", 0)]
)
def test_a_reclassification_is_appended_and_demotes(folder, to, status, quality):
    before = snapshot(folder.path)
    matrix("reclassify", folder.path, SLOT, "--to", to, "--reason", "I nudged it")
    assert before.items() <= snapshot(folder.path).items() and not findings(folder)
    assert (result(folder)["status"], result(folder)["quality"]) == (status, quality)
    assert "I nudged it" in matrix("report", folder.path).output and isinstance(savings(folder)["keyword"], str)


def test_nothing_promotes_a_run(folder):
    matrix("reclassify", folder.path, SLOT, "--to", "assisted", "--reason", "I nudged it")
    matrix("reclassify", folder.path, SLOT, "--to", "failed", "--reason", "On reflection")
    assert result(folder)["status"] == "assisted"
    with pytest.raises(Refusal, match="never promoted"):
        matrix("reclassify", folder.path, SLOT, "--to", "passed", "--reason", "It was close")
    with pytest.raises(Refusal, match="needs its reason"):
        matrix("reclassify", folder.path, SLOT, "--to", "failed", "--reason", " ")
    log = folder.path / "reclassified.jsonl"
    log.write_text(log.read_text().replace('"failed"', '"passed"'))
    with pytest.raises(Refusal, match="not allowed"):
        report(folder)


def test_an_export_holds_the_figures_and_no_private_text(folder, tmp_path):
    matrix("reclassify", folder.path, SLOT, "--to", "failed", "--reason", "Ask Maria")
    matrix("export", folder.path, "--out", tmp_path / "shared")
    shared = b"".join(snapshot(tmp_path / "shared").values()).decode()
    private = (RULE, "late_fee(days)", "A private remark", "Ask Maria", "127.0.0.1", str(tmp_path))
    assert [text for text in private if text in shared] == []
    assert json.loads((tmp_path / "shared" / "report.json").read_bytes()) == report(folder) | {"private": None}


@pytest.mark.parametrize("name", ["local-36", "local-questions"])
def test_the_recorded_live_runs_audit_and_report(name, tmp_path):
    folder = RunFolder(shutil.copytree(RUNS / name, tmp_path / name))
    figures = report(folder)
    assert matrix("audit", folder.path) == ("36 records of 36 slots audited; findings: 0\n", 0)
    assert figures["complete"] and not figures["rehearsal"]
    assert all(cost["complete"] for cost in figures["usage"].values())
    assert "Validity" in matrix("report", folder.path).output
