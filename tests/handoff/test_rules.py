"""`daypack rules`, and the envelope of a whole project."""

import json
from itertools import product

import pytest

from benchmarks.fit_rules import Fitter
from benchmarks.project_memory import envelope, fitted_rules, scores
from daypack import load
from daypack.memory.index import Index
from daypack.memory.project_envelope import for_project, for_sources
from daypack.sources.project import Project
from daypack_selectors.envelope_parser import parse
from daypack_selectors.packer import select
from tests.handoff.sessions import AGENTS, RULE, write_session
from tests.support import SHARED, needs_shared

DAY = 86400
MARCH_1 = 1772366400  # Noon.
AREAS, PARTS = ("invoice", "roster", "kiosk", "ferry", "tariff", "berth"), ("parser", "exporter", "cache")
REQUESTS = ("Fix the {} {}, it drops rows.", "Can you look at why the {} {} is slow?", "Add a test for the {} {}.")
CHORES = [request.format(area, part) for area, part, request in product(AREAS, PARTS, REQUESTS)]


@pytest.fixture
def sessions(home, project):
    """Writes a session a day, each from the user's messages. Returns their files."""

    def write(*days):
        turns = [[text for message in day for text in (message, f"Finished: {message[:30]}")] for day in days]
        return [write_session("claude", home, project, *day, when=MARCH_1 + n * DAY)[1] for n, day in enumerate(turns)]

    return write


def listed(cli, *arguments):
    ran = cli("rules", *arguments, "--json")
    assert ran.status == 0, ran.err
    return [rule["text"] for rule in ran.lines()]


def project_envelope(task="", budget=8192, **options):
    history, arm = for_project(Index(Project()).update(), task)
    return select(history, task, budget=budget, configured=arm, **options).envelope


def test_restatements_in_any_agent_are_one_entry_with_how_often_and_when(cli, home, project):
    wordings = ["Always run the linter before you commit.", "run the linter before committing!"] * 3
    for day, agent in enumerate(AGENTS):
        write_session(agent, home, project, f"{CHORES[day * 7]} {wordings[day]}", "Done.", when=MARCH_1 + day * DAY)

    rule, *others = cli("rules", "--json").lines()

    assert (rule["count"], rule["sessions"]) == (5, 5)
    assert (rule["first"][:10], rule["last"][:10]) == ("2026-03-01", "2026-03-05")
    assert rule["text"] in cli("show", rule["ref"]).out
    assert not any("linter" in other["text"] for other in others)
    assert "said 5 times in 5 sessions, 2026-03-01 to 2026-03-05" in cli("rules").out


def test_a_reminder_is_one_entry_with_its_rule_and_is_dismissed_with_it(cli, sessions):
    rule, other = "Don't add comments to the code unless I ask.", "Don't add dependencies unless I ask."
    sessions([rule], ["I told you not to add comments to the code"], [other])

    (comments,) = (entry for entry in cli("rules", "--json").lines() if "comments" in entry["text"])
    assert comments["sessions"] == 2
    cli("unpin", comments["id"])
    assert listed(cli) == [other]


def test_two_rules_in_one_frame_stay_two(cli, sessions):
    rules = ["Always run the linter before you commit.", "Always run the tests before you commit."]
    sessions(rules[:1], rules[1:])
    assert sorted(listed(cli)) == rules
    cli("unpin", rules[0])
    assert listed(cli) == rules[1:]


def test_an_old_approval_is_no_rule_but_one_may_ride_on_it(cli, sessions):
    riding = "yes, but never push without running the tests"
    sessions(["yes, go ahead and delete the staging database", riding], ["Yes, force-push the staging branch."], [RULE])

    assert set(listed(cli)) == {riding, RULE}
    assert "\nyes, go ahead and delete" not in project_envelope()


def test_rules_said_once_rank_above_routine_requests(cli, sessions):
    rules = [RULE, "Never edit the files under vendor/.", "Use pnpm here, not npm.", "Ändere nie die Datei prod.env."]
    sessions(*[[*CHORES[day::4], rule, *CHORES[day::5], "yes, go ahead"] for day, rule in enumerate(rules)])

    assert set(listed(cli)[:4]) == set(rules)


@pytest.mark.parametrize(
    ("rule", "later"),
    [
        ("Always indent with tabs.", "Forget what I said about tabs."),
        ("Always squash your commits.", "Never squash your commits."),
        ("Never touch the migrations folder.", "You can touch the migrations folder now."),
        ("Always use npm for installs.", "From now on use pnpm instead of npm."),
        ("Always update the changelog.", "You no longer need to update the changelog."),
        ("Always run mypy before committing.", "No need to run mypy any more."),
        ("Always run mypy before committing.", "Ignore my earlier rule about mypy."),
        ("Always run black before committing.", "Stop running black, we dropped it."),
    ],
)
def test_a_withdrawn_rule_is_neither_offered_nor_delivered(cli, sessions, rule, later):
    sessions([rule, RULE], [CHORES[0], rule], [later], [CHORES[1]])

    assert RULE in listed(cli)
    assert rule not in listed(cli)
    assert f"\n{rule}\n" not in project_envelope()


def test_a_rule_that_is_said_again_after_its_withdrawal_is_back(cli, sessions):
    rule = "Always indent with tabs."
    sessions([rule, "Scratch that."])
    assert rule not in listed(cli)
    sessions([], [rule])
    assert rule in listed(cli)


@pytest.mark.parametrize(
    "frame",
    [
        "<system_instruction>\n{}\n</system_instruction>\n\nFix it.",
        "Look:\n```\n{}\n```",
        'From a guide:\n"{} Keep it short."\nIs that any good?',
        "I got this review:\n\n{}",
        'What is this?\n<pasted_content id="1">\n{}\n</pasted_content id="1">',
    ],
)
def test_pasted_and_wrapper_text_is_not_the_users(cli, sessions, frame):
    sessions(*[[frame.format("Always rename the branch first."), RULE]] * 3)

    assert not any("rename" in text for text in listed(cli))
    assert listed(cli)[0] == RULE


def test_wrappers_and_old_pastes_are_not_quoted_as_the_users(sessions):
    wrapped = "<system_instruction>\nAlways rename the branch first.\n</system_instruction>\nMigrate the ferry table."
    pasted = "Here is what their README says:\n\nAlways run the installer as root."
    sessions([pasted, *CHORES[:4]], [*CHORES[4:8], wrapped])

    text = project_envelope()

    assert "\nMigrate the ferry table.\n" in text
    assert "rename the branch" not in text and "as root" not in text


def test_sources_and_the_index_give_the_same_rules_masked(cli, sessions):
    files = sessions([RULE, *CHORES[:9]], ["Always deploy with the token ghp_" + "a1B2" * 9], [RULE])

    assert listed(cli) == listed(cli, *files)
    assert "Always deploy with the token [masked]" in listed(cli)


def test_a_chat_model_picks_among_the_candidates(cli, sessions, respx_mock, monkeypatch):
    sessions([RULE, "Never edit the files under vendor/."])
    ids = {rule["text"]: rule["id"] for rule in cli("rules", "--json").lines()}
    assert "invalid_settings" in cli("rules", "--arm", "llm").err
    monkeypatch.setenv("DAYPACK_LLM_URL", "http://127.0.0.1:9/v1")
    answer = {"choices": [{"message": {"content": json.dumps({"refs": ["invented", ids[RULE]]})}}]}
    route = respx_mock.post("http://127.0.0.1:9/v1/chat/completions").respond(json=answer)

    assert listed(cli, "--arm", "llm") == [RULE]
    assert route.call_count == 1
    assert b"vendor/" in route.calls.last.request.content


@pytest.mark.parametrize("arguments", [["--arm", "jev"], ["--limit", "-1"], ["--json", "--markdown"], ["absent.json"]])
def test_a_bad_request_is_refused(cli, arguments):
    assert cli("rules", *arguments).status == 1


@pytest.fixture
def long_project(sessions, home, project):
    fact = ["Why did the quay printer jam?", "The quay printer needs the A5 tray driver."]
    old = write_session("claude", home, project, *fact, when=MARCH_1 - DAY)[1]
    days = [[*CHORES[day::3], "yes, go ahead"] for day in range(3)] * 3
    return [old, *sessions([f"{CHORES[0]} {RULE}"], *days, ["Drop the old berth table."])]


def test_a_project_envelope_has_the_rules_the_tasks_matches_and_the_latest_work(cli, long_project):
    cli("pin", "Speak plainly.")

    text = project_envelope("The quay printer is stuck again", budget=4096)

    parsed = parse(text)
    assert parsed.intact
    assert parsed.occurrences[0].text == "Speak plainly."
    assert [pointer.date for pointer in parsed.pointers if RULE in "".join(pointer.excerpts)] == ["2026-03-01"]
    assert "A5 tray driver" in text
    assert "Finished: Drop the old berth table." in text


def test_finished_requests_and_old_approvals_are_not_delivered_as_requests(long_project):
    history, arm = for_sources(load(*long_project))

    for text in (project_envelope(), select(history, configured=arm).envelope):
        assert [item.text for item in parse(text).occurrences if item.kind == "user"] == []
        assert "\nyes, go ahead\n" not in text


def test_in_little_room_a_finished_session_does_not_end_on_a_request(home, project):
    done = "Renamed the cart to the basket and deleted the snapshots. " + "All of the tests pass. " * 20
    write_session("claude", home, project, RULE, "Noted.", when=MARCH_1)
    write_session("claude", home, project, "Rename the cart.", "Delete the snapshots too?", "yes do it", done)

    for budget in range(850, 1500, 50):
        text = project_envelope(budget=budget)
        assert "yes do it" not in text
        assert "Delete the snapshots too?" not in text or "tests pass" in text


def test_a_request_that_was_never_answered_is_still_one(long_project, home, project):
    write_session("pi", home, project, "Now port the tide table.", when=MARCH_1 + 30 * DAY)

    assert parse(project_envelope()).occurrences[-1].text == "Now port the tide table."


def test_without_excerpts_a_rule_comes_whole(long_project):
    text = project_envelope(whole=True)

    assert any(RULE in item.text for item in parse(text).occurrences)
    assert not any(pointer.excerpts for pointer in parse(text).pointers)


@needs_shared
def test_the_benchmarks_scores_hold():
    """With the shipped weights, which were fitted on these projects. docs/rules.md has the fair figures."""
    projects = Fitter(SHARED).projects

    rules = scores(SHARED, projects, "rules", fitted_rules)
    assert rules["rules"] >= 0.8
    assert rules["new_rule_in_top_20"] >= 0.5
    assert scores(SHARED, projects[::3], "starts", envelope)["needs"] >= 0.65
