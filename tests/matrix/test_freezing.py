import hashlib
import json
import shutil
from collections import Counter
from itertools import pairwise

import pytest

from daypack import Refusal
from daypack_validators.schema.folder import RunFolder
from tests.matrix.support import CODING, PI, PLANS, QUESTIONS, frozen, matrix, snapshot, write_plan
from tests.support import ROOT, daypack


def blocks(slots, size):
    return [slots[start : start + size] for start in range(0, len(slots), size)]


def test_the_36_slot_plan_freezes_with_nothing_installed_and_is_named_by_its_hash(tmp_path):
    done = daypack("matrix", "freeze", "resumption-36", "--out", "run", cwd=tmp_path, env={"PATH": ""})
    written = (tmp_path / "run" / "manifest.json").read_bytes()
    assert done.stdout.decode() == hashlib.sha256(written).hexdigest() + "\n"
    assert b"needs pi 1.10.0" in done.stderr
    assert str(tmp_path).encode() not in written and str(ROOT).encode() not in written
    manifest = json.loads(written)
    plan, slots = manifest["plan"], manifest["slots"]
    assert [list(slot) for slot in slots] == [["id", "task", "arm", "repetition"]] * 36
    assert len({(slot["task"], slot["arm"], slot["repetition"]) for slot in slots}) == 36
    assert [arm["pack"] for arm in plan["arms"].values()] == ["none", "full", "keyword", "jev-gated"]
    assert plan["arms"]["keyword"]["max_items"] == 8
    assert plan["arms"]["jev-gated"]["selector"]["min_confidence"] == 0.6
    limits = (
        plan["budget"],
        plan["model"]["context_tokens"],
        plan["model"]["output_tokens"],
        plan["limits"]["model_calls"],
    )
    assert limits == (8192, 16384, 2048, 12) and plan["model"]["temperature"] == 0
    for position in zip(*blocks(slots, 4), strict=True):
        assert sorted(Counter(slot["arm"] for slot in position).values()) == [2, 2, 2, 3]


def test_a_plan_freezes_to_the_same_bytes_wherever_it_and_its_fixtures_lie(tmp_path):
    shutil.copytree(ROOT / "fixtures" / "tasks" / "late-fee", tmp_path / "b" / "mine" / "late-fee")
    (tmp_path / "a").mkdir()
    first = frozen(tmp_path / "a")
    second = frozen(tmp_path / "b", tasks=["mine/late-fee:required"])
    assert snapshot(first.path) == snapshot(second.path)


def test_a_changed_validator_changes_the_manifest(tmp_path):
    mine = shutil.copytree(ROOT / "fixtures" / "tasks" / "late-fee", tmp_path / "b" / "late-fee")
    with (mine / "hidden" / "checks.toml").open("a") as checks:
        checks.write("\n# changed\n")
    assert frozen(tmp_path).sha256 != frozen(tmp_path / "b").sha256


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_each_arm_takes_each_position_and_follows_each_other_arm_equally_often(tmp_path, count):
    arms = {f"arm{number}": {"pack": "recent"} for number in range(count)}
    orders = blocks(frozen(tmp_path, arms=arms, repetitions=2 * count).manifest.slots, count)
    assert all(len({(slot.task, slot.repetition) for slot in order}) == 1 for order in orders)
    assert set(Counter((n, slot.arm) for order in orders for n, slot in enumerate(order)).values()) == {2}
    assert set(Counter((a.arm, b.arm) for order in orders for a, b in pairwise(order)).values()) == {2}


def test_the_seed_sets_the_order(tmp_path):
    orders = []
    for seed in (1, 2):
        (tmp_path / str(seed)).mkdir()
        orders.append([slot.id for slot in frozen(tmp_path / str(seed), seed=seed, repetitions=8).manifest.slots])
    assert orders[0] != orders[1] and sorted(orders[0]) == sorted(orders[1])


def test_a_plan_saved_on_windows_is_the_same_plan(tmp_path):
    saved = tmp_path / "plan.toml"
    saved.write_bytes(b"\xef\xbb\xbf" + (PLANS / "local-36.toml").read_bytes().replace(b"\n", b"\r\n").rstrip())
    assert matrix("freeze", saved, "--out", tmp_path / "a") == matrix("freeze", "local-36", "--out", tmp_path / "b")


def test_flags_name_the_model_and_no_key_is_frozen(tmp_path, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "jev-secret")
    monkeypatch.setenv("TYPESAFE_BASE_URL", "http://127.0.0.1:7")
    matrix("freeze", "resumption-36", "--out", tmp_path, "--model", "big", "--base-url", "http://127.0.0.1:8/v1")
    plan = RunFolder(tmp_path).manifest.plan
    assert (plan.model.name, plan.model.base_url) == ("big", "http://127.0.0.1:8/v1")
    assert plan.arms["jev-gated"].selector.url == "http://127.0.0.1:7/"
    assert b"jev-secret" not in (tmp_path / "manifest.json").read_bytes()


@pytest.mark.parametrize(
    ("base", "changes", "cause"),
    [
        (CODING, {"repetitons": 3}, "repetitons"),
        (CODING, {"baseline": "absent"}, "baseline absent"),
        (CODING, {"tasks": ["nowhere"]}, "no family or question set 'nowhere'"),
        (CODING, {"tasks": ["late-fee:nothing"]}, "no profile"),
        (CODING, {"tasks": ["late-fee", "late-fee:required"]}, "twice"),
        (CODING, {"tasks": ["questions"]}, "cannot take the task"),
        (CODING, {"arms": {"magic": {}}}, "no arm 'magic'"),
        (CODING, {"arms": {"auto": {"tools": ["checkpoint"]}}}, "can use no tool"),
        (CODING, {"arms": {"auto": {"selector": {"timeout": 1}}}}, "asks no selector"),
        (CODING, {"arms": {"rerank": {}}}, "DAYPACK_RERANK_URL"),
        (CODING, {"arms": {"k" * 300: {"pack": "auto"}}}, "at most 200"),
        (CODING, {"budget": 10}, "too small"),
        (CODING, {"model": {"base_url": "http://me:secret@127.0.0.1/v1"}}, "no login"),
        (CODING, {"model": {"base_url": "http://127.0.0.1:port"}}, "base_url"),
        (PI, {"limits": {"handoff_after": 12}}, "less than model_calls"),
        (QUESTIONS, {"primary_outcome": "passed"}, "review_score for questions"),
        (QUESTIONS, {"review": {"reviewers": [{"name": "r", "base_url": "http://127.0.0.1:9"}] * 2}}, "different"),
    ],
)
def test_a_faulty_plan_is_refused_with_its_cause_and_writes_nothing(tmp_path, base, changes, cause):
    with pytest.raises(Refusal, match=cause):
        frozen(tmp_path, base, **changes)
    assert not (tmp_path / "run").exists()


def test_a_plan_can_be_frozen_into_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert matrix("freeze", "local-36", "--out", ".").output.strip() == RunFolder(tmp_path).sha256


def test_a_folder_is_frozen_once(tmp_path):
    before = snapshot(frozen(tmp_path).path)
    with pytest.raises(Refusal, match="not an empty folder"):
        matrix("freeze", write_plan(tmp_path, seed=2), "--out", tmp_path / "run")
    assert snapshot(tmp_path / "run") == before


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, ("http://127.0.0.1:7/v1", None, "big", "DAYPACK_MODEL_API_KEY")),
        (
            {"URL": "http://127.0.0.1:8/v1", "API_KEY": "k"},
            ("http://127.0.0.1:8/v1", None, None, "DAYPACK_LLM_API_KEY"),
        ),
        ({"AGENT": "pi", "MODEL": "small"}, (None, "pi", "small", None)),
    ],
)
def test_the_plans_own_model_chooses_for_llm_unless_another_is_set(tmp_path, monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(f"DAYPACK_LLM_{name}", value)
    matrix("freeze", "selection-36", "--out", tmp_path, "--model", "big", "--base-url", "http://127.0.0.1:7/v1")
    selector = RunFolder(tmp_path).manifest.plan.arms["llm"].selector
    assert (selector.url, selector.agent, selector.model, selector.key_env) == expected
    assert (selector.timeout, selector.request_bytes) == (120, 48_000)
