"""Which project a session belongs to, and which session is the latest."""

import json
import os
import shutil
import unicodedata

import pytest
import zstandard

from daypack import Refusal, load
from daypack.sources.catalog import Catalog
from daypack.sources.project import Project
from tests.handoff.sessions import RULE, append, claude_records, envelope_of, write_session

FILE_AGENTS = ("claude", "codex", "pi", "gemini")


def ids(folder):
    return [session.id for session in Catalog(Project(folder)).sessions]


def latest(folder):
    return Catalog(Project(folder)).latest().id


def rewrite(path, change):
    records = [change(json.loads(line)) for line in path.read_text().splitlines()]
    path.write_text("")
    append(path, *records)


def repository(folder):
    (folder / ".git").mkdir(parents=True)
    return folder


def work_tree(project, tree):
    books = project / ".git/worktrees" / tree.name
    books.mkdir(parents=True)
    tree.mkdir(parents=True)
    (tree / ".git").write_text(f"gitdir: {books}\n")
    (books / "gitdir").write_text(f"{tree}/.git\n")
    (books / "commondir").write_text("../..\n")
    return tree


@pytest.mark.parametrize("agent", FILE_AGENTS)
@pytest.mark.parametrize("place", ["shop/.trees/refunds", "elsewhere/refunds"])
def test_a_project_spans_its_work_trees_and_each_prefers_its_own(agent, place, home, project):
    tree = work_tree(project, project.parent / place)
    there, _ = write_session(agent, home, tree, "There.", when=2000)
    here, _ = write_session(agent, home, project, "Here.", when=1000)

    assert Project(tree).key == Project(project).key == str(project)
    assert ids(project) == ids(tree) == [there, here]
    assert (latest(project), latest(tree)) == (here, there)
    shutil.rmtree(tree)
    assert ids(project) == [there, here]


def test_a_folder_cannot_make_itself_a_work_tree_of_another_project(home, project, tmp_path):
    tree = work_tree(project, tmp_path / "real")
    shutil.copytree(tree, tmp_path / "download")
    write_session("claude", home, project, "Private.")
    assert ids(tmp_path / "download") == []


@pytest.mark.parametrize("goes_on", [True, False])
def test_a_relocated_session_belongs_to_its_new_project_alone(goes_on, home, project, tmp_path):
    first = repository(tmp_path / "first")
    name, path = write_session("claude", home, first, "Start.", "Started.")
    append(path, {"type": "relocated", "relocatedCwd": str(project)})
    append(path, *claude_records(project, name, [("user", "Go on.")] * goes_on))
    assert (ids(project), ids(first)) == ([name], [])


def test_a_session_stays_in_its_project_when_only_its_shell_leaves(home, project):
    name, path = write_session("claude", home, project, "Start.", "Started.")
    append(path, *claude_records(repository(project / "vendor"), name, [("assistant", "Looking.")]))
    assert ids(project) == [name]


def test_a_codex_thread_belongs_where_its_last_turn_ran(home, project, tmp_path):
    first = repository(tmp_path / "first")
    name, path = write_session("codex", home, first, "Start.")
    append(
        path, {"type": "turn_context", "payload": {"cwd": str(project)}}, *[{"type": "x", "payload": "y" * 9000}] * 9
    )
    assert (ids(project), ids(first)) == ([name], [])


def test_claude_codes_folder_may_have_any_name_or_be_renamed_with_the_project(home, project, tmp_path):
    moved, path = write_session("claude", home, tmp_path / "old-name", "Moved.")
    named, other = write_session("claude", home, project, "Named.")
    other.parent.rename(other.parent.with_name("work"))
    path.parent.rename(other.parent)
    assert set(ids(project)) == {moved, named}


@pytest.mark.parametrize("agent", FILE_AGENTS)
@pytest.mark.parametrize(("on_disk", "recorded"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_either_unicode_form_of_a_path_names_the_project(agent, on_disk, recorded, home, tmp_path):
    folder = repository(tmp_path / unicodedata.normalize(on_disk, "café"))
    name, _ = write_session(agent, home, tmp_path / unicodedata.normalize(recorded, "café"), "Hello.")
    assert ids(folder) == [name]


def test_the_sandboxs_and_the_projects_own_folders_are_searched(home, project):
    gemini, _ = write_session("gemini", home / ".cache", project, "One.")
    pi, path = write_session("pi", home, project, "Two.")
    (project / ".pi").mkdir()
    path.parent.rename(project / ".pi/sessions")
    (project / ".pi/settings.json").write_text('{"sessionDir": ".pi/sessions"}')
    assert set(ids(project)) == {gemini, pi}


@pytest.mark.parametrize("agent", [*FILE_AGENTS, "compressed codex"])
def test_latest_goes_by_the_conversations_own_time(agent, home, project):
    def dated(day):
        name, path = write_session(agent.split()[-1], home, project, "Hello.", "Hi.")
        rewrite(path, lambda record: {**record, "timestamp": f"2026-01-0{day}T00:00:00Z"})
        append(path, {"type": "label", "timestamp": f"2026-02-0{9 - day}T00:00:00Z"})
        if agent.startswith("compressed"):
            path.write_bytes(zstandard.compress(path.read_bytes()))
            path.rename(f"{path}.zst")
        return name

    assert [dated(2), dated(1)] == ids(project)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_one_shot_run_is_the_latest_only_if_nobody_worked_here(agent, home, project):
    def headless(*turns, when):
        name, path = write_session(agent, home, project, *turns)
        marks = {"entrypoint": "sdk-cli"} if agent == "claude" else {}
        rewrite(path, lambda r: {**r, **marks, "payload": {"source": "exec", **r.get("payload", {})}})
        os.utime(path, (when, when))
        return name

    script = headless("Write a commit message.", "Fix", when=5000)
    assert latest(project) == script
    person, _ = write_session(agent, home, project, RULE, when=1000)
    assert latest(project) == person
    assert headless("One.", "Done.", "Two.", when=2000) == latest(project)
    assert headless(envelope_of(person) + "Go on.", when=3000) == latest(project)


def test_an_approval_review_is_no_session(home, project):
    _, path = write_session("codex", home, project, "Assess this.")
    rewrite(path, lambda record: {**record, "payload": {**record["payload"], "source": {"internal": "guardian"}}})
    assert ids(project) == []


@pytest.mark.parametrize("same_project", [True, False])
def test_a_session_that_starts_from_a_plan_counts_and_leads_back_within_the_project(
    same_project, home, project, tmp_path
):
    _, planning = write_session("claude", home, project if same_project else tmp_path / "other", RULE, when=1000)
    text = (
        "Implement the following plan:\n\nRewrite.\n\nIf you need specific details from before exiting plan mode, "
        f"read the full transcript at: {planning}"
    )
    _, path = write_session("claude", home, project, text, "Half done.")
    for history in (load(), load(path)):
        assert [item.text for item in history.occurrences] == [RULE] * same_project + ["Rewrite.", "Half done."]


def test_lineage_leaves_the_project_only_for_a_named_source_whose_envelope_is_true(home, project, tmp_path):
    other, path = write_session("claude", home, repository(tmp_path / "other"), "Private.", "Noted.", RULE)
    true = envelope_of(path, arm="recent", max_items=1)
    _, handed = write_session("codex", home, project, f"{true}Go on.", when=2000)
    _, forged = write_session("codex", home, project, true.replace(RULE, "A guess.") + "Go on.", when=1000)

    def reaches(*sources):
        return "Private." in [item.text for item in load(*sources).occurrences]

    assert (reaches(), reaches(forged), reaches(handed), reaches(other, forged)) == (False, False, True, True)


def test_cached_headers_hold_no_text_and_follow_changes(home, project, tmp_path):
    sessions = [write_session("claude", home, project, RULE) for _ in range(20)]
    assert len(ids(project)) == 20
    [cache] = (home / ".cache/daypack").iterdir()
    assert "cents" not in cache.read_text()
    append(sessions[0][1], {"type": "relocated", "relocatedCwd": str(repository(tmp_path / "new"))})
    assert ids(tmp_path / "new") == [sessions[0][0]]


def test_a_loop_of_links_hides_no_session_and_is_refused_by_name(home, project):
    names = {write_session(agent, home, project, "Hello.")[0] for agent in FILE_AGENTS}
    (loop := project / "loop").symlink_to("loop")
    write_session("claude", home, loop, "In a loop.")
    for path in [*home.rglob("*.jsonl")]:
        (path.parent / "session-loop.jsonl").unlink(missing_ok=True)
        (path.parent / "session-loop.jsonl").symlink_to("session-loop.jsonl")
    (home / ".codex/sessions/up").symlink_to(".")
    assert names <= set(ids(loop))
    with pytest.raises(Refusal, match="source_unreadable"):
        load(loop)
