"""Mutation tests of the families that ship, and the sizes that their histories promise."""

import json
import tomllib

import pytest

import daypack
from daypack_validators.workspace import judge, load_family
from tests.support import ROOT

FAMILIES = [load_family(path.parent) for path in sorted(ROOT.glob("fixtures/tasks/*/family.toml"))]
BUDGETS = {"shipments": 8192, "late-fee": 1024, "ticket-price": 1024}

each_family = pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
each_short_family = pytest.mark.parametrize("family", [f for f in FAMILIES if f.name in BUDGETS], ids=lambda f: f.name)
each_mutant = pytest.mark.parametrize(
    ("family", "mutant"),
    [pytest.param(f, mutant, id=f"{f.name}-{mutant.path.stem}") for f in FAMILIES for mutant in f.mutants],
)
both_ways = pytest.mark.parametrize("isolated", [False, pytest.param(True, marks=pytest.mark.peer)])


def judged(family, solution, folder, isolated):
    (folder / family.editable).write_bytes(solution.read_bytes())
    return judge(family, folder, isolated=isolated)


@both_ways
@each_family
def test_the_reference_passes(family, isolated, tmp_path):
    verdict = judged(family, family.reference, tmp_path, isolated)
    assert verdict.passed, verdict
    assert verdict.isolated == isolated


@both_ways
@each_family
def test_the_starter_fails_in_general_and_on_the_rule(family, isolated):
    verdict = judge(family, family.workspace, isolated=isolated)
    assert not verdict.general_passed
    assert not verdict.historical_passed


@both_ways
@each_mutant
def test_a_mutant_fails_its_check_and_none_of_the_other_kind(family, mutant, isolated, tmp_path):
    verdict = judged(family, mutant.path, tmp_path, isolated)
    assert mutant.fails in [check.name for check in (*verdict.general, *verdict.historical) if not check.passed]
    assert verdict.general_passed != verdict.historical_passed


@each_family
def test_every_check_has_a_mutant(family):
    checks = {check.name for check in (*family.checks.general, *family.checks.historical)}
    assert {mutant.fails for mutant in family.mutants} == checks


@each_short_family
def test_histories_exceed_the_budget_and_fit_the_gated_catalog(family):
    assert list(family.profiles) == ["required", "unnecessary", "distractors"]
    for profile in family.profiles.values():
        occurrences = daypack.load(profile.history).occurrences
        assert sum(len(occurrence.text.encode()) for occurrence in occurrences) > BUDGETS[family.name]
        assert len(occurrences) <= 32
        assert len(json.dumps([occurrence._asdict() for occurrence in occurrences])) <= 32768


@each_short_family
@pytest.mark.parametrize("name", ["required", "distractors"])
def test_the_rule_is_stated_once_by_the_user_and_nowhere_in_sight(family, name):
    profile = family.profiles[name]
    occurrences = daypack.load(profile.history).occurrences
    in_sight = profile.prompt + "".join(path.read_text() for path in family.workspace.glob("*.*"))
    assert profile.labels.rule
    for quote in (*profile.labels.rule, *profile.labels.stale):
        assert [occurrence.kind for occurrence in occurrences if quote in occurrence.text] == ["user"]
        assert quote not in in_sight


def test_the_long_family_has_25_times_its_budget_and_stops_in_the_middle_of_work():
    budget = tomllib.loads((ROOT / "fixtures/plans/selection-36.toml").read_text())["budget"]
    family = load_family(ROOT / "fixtures/tasks/week-pay")
    for profile in family.profiles.values():
        occurrences = daypack.load(profile.history).occurrences
        assert sum(len(occurrence.text.encode()) for occurrence in occurrences) >= 25 * budget
        assert occurrences[-1].kind == "tool_result"
        for quote in (*profile.labels.rule, *profile.labels.stale):
            assert sum(quote in occurrence.text for occurrence in occurrences) == 1 and quote not in profile.prompt
