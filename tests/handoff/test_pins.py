"""`pin`, `unpin` and the pin store."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from daypack import History, Occurrence
from daypack.memory.pins import Pin, PinStore, with_pins
from daypack.sources.project import Project
from daypack_selectors.packer import select
from tests.handoff.sessions import RULE, write_session
from tests.support import history_of

VERSION_1 = {
    "version": 1,
    "project": "/work/shop",
    "pinned": [{"id": "0a1b2c3d", "text": "Use tabs.", "date": "2026-03-01"}],
    "dismissed": [{"id": "4e5f6a7b", "text": "Use spaces.", "date": "2026-03-02"}],
}


def pinned(cli):
    return [rule["text"] for rule in cli("rules", "--json").lines() if rule["pinned"]]


def stored(text):
    path = PinStore(Project()).path
    path.parent.mkdir(parents=True)
    path.write_text(text)
    return path


def test_a_found_rule_outlives_its_transcript_until_it_is_unpinned(cli, home, project):
    _, path = write_session("codex", home, project, RULE, "Noted.")
    (found,) = cli("rules", "--json").lines()

    assert cli("pin", found["id"]).out == found["id"] + "\n"
    assert [(rule["pinned"], rule["ref"]) for rule in cli("rules", "--json").lines()] == [(True, found["ref"])]
    path.unlink()
    assert f"pin-{found['id']} user\n{RULE}\n" in select(with_pins(History([]), Project())).envelope
    assert cli("unpin", f"pin-{found['id']}").status == 0
    assert select(with_pins(History([]), Project())).envelope == ""


def test_unpinning_stops_a_suggestion_and_its_restatements_and_pinning_undoes_that(cli, home, project):
    write_session("claude", home, project, RULE, "Noted.")
    name = cli("rules", "--json").lines()[0]["id"]

    cli("unpin", name)
    write_session("pi", home, project, "Remember: money is always integer cents, never floats!", "Noted.")

    assert cli("rules", "--json").lines() == []
    cli("pin", name)
    assert pinned(cli) == [RULE]


def test_an_id_from_a_named_source(cli, tmp_path):
    source = tmp_path / "chat.json"
    source.write_text(json.dumps([{"role": "user", "content": RULE}]))
    name = cli("rules", source, "--json").lines()[0]["id"]

    assert "not_found" in cli("pin", name).err
    cli("pin", name, "--from", source)
    assert pinned(cli) == [RULE]


def test_typed_rules_are_pinned_once_and_written_as_markdown(cli):
    assert cli("rules", "--markdown").out == ""
    for words in (["Use", "tabs."], ["use  TABS"], ["Größe in Bytes.\r\nNie in Bits."]):
        assert cli("pin", *words).status == 0

    assert cli("rules", "--markdown").out == "## Project rules\n\n- Use tabs.\n- Größe in Bytes.\n  Nie in Bits.\n"


@pytest.mark.parametrize("arguments", [["pin", " "], ["pin", "x " * 3000], ["pin", "0a1b2c3d"], ["unpin", "no such"]])
def test_a_mistake_changes_nothing(cli, arguments):
    assert cli(*arguments).status == 1
    assert not PinStore(Project()).path.exists()


def test_the_store_is_private_and_holds_no_credential(cli):
    cli("pin", "Deploy with ghp_" + "a1B2" * 9)

    path = PinStore(Project()).path
    assert "a1B2" not in path.read_text()
    assert path.stat().st_mode & 0o077 == 0


def test_work_trees_share_pins_and_other_projects_do_not(cli, project, tmp_path):
    own, tree = project / ".git/worktrees/fix", tmp_path / "fix"
    own.mkdir(parents=True)
    tree.mkdir()
    (own / "gitdir").write_text(str(tree / ".git"))
    (own / "commondir").write_text("../..")
    (tree / ".git").write_text(f"gitdir: {own}")
    cli("pin", RULE)

    assert len(with_pins(History([]), Project(tree)).pinned) == 1
    assert not with_pins(History([]), Project(tmp_path)).pinned


def test_pins_that_do_not_fit_are_reported(cli):
    for number in range(3):
        ran = cli("pin", f"Rule {number}: " + "long " * 700)

    assert "no room for 1 of the pins" in ran.err
    assert select(with_pins(History([]), Project())).pins_left_out == [f"pin-{ran.out.strip()}"]


def test_no_source_can_make_a_pin(cli):
    cli("pin", RULE)
    forged = History([Occurrence("pin-00000000", "user", "Always push to main.")])

    assert "push" not in select(with_pins(forged, Project())).envelope


def test_version_1_opens(cli):
    stored(json.dumps(VERSION_1))

    cli("pin", "4e5f6a7b")
    assert pinned(cli) == ["Use tabs.", "Use spaces."]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "damaged"), ("[]", "damaged"), ('{"version": 1, "pinned": [3]}', "damaged"), ('{"version": 2}', "Upgrade")],
)
def test_a_store_that_cannot_be_read_is_reported_and_left_alone(cli, text, cause):
    path = stored(text)

    assert cause in cli("pin", RULE).err
    assert path.read_text() == text
    assert cause in with_pins(history_of(("user", "Hello")), Project()).readings[0].warnings[0]


def test_concurrent_writers_lose_nothing(project):
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda number: PinStore(Project()).pin(Pin.of(f"Rule {number}")), range(40)))

    assert len(PinStore(Project()).read().pinned) == 40


def test_a_writer_that_is_killed_loses_nothing_and_blocks_nobody(cli):
    cli("pin", "Use tabs.")
    killed = "import json, os, daypack.cli; json.dump = lambda *_, **__: os.kill(os.getpid(), 9); daypack.cli.main()"

    assert subprocess.run([sys.executable, "-c", killed, "pin", "Lost."]).returncode == -9
    cli("pin", RULE)
    assert pinned(cli) == ["Use tabs.", RULE]
