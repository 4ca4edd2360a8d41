"""What the launchers would start. The real CLIs are in tests/handoff/test_real_agents.py."""

import json

import pytest

from daypack.handoff.launcher import Handover, launcher_named
from daypack.sources.transcripts import read_bytes
from tests.agents.support import ENVELOPE, found, save
from tests.support import refusal_of


def launch(agent, folder, *arguments, headless=True, envelope=ENVELOPE):
    return launcher_named(agent).launch(Handover(envelope, "-Go.", headless, arguments, folder, ["daypack", "mcp"]))


@pytest.mark.parametrize("agent", ["copilot", "qwen"])
@pytest.mark.parametrize("headless", [False, True])
def test_the_envelope_is_in_a_new_session_and_in_no_argument(agent, headless, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    started = launch(agent, tmp_path, *(["-p"] if headless else []), "--model", "m", headless=headless)

    [(path, text)] = started.files.items()
    history = read_bytes(text.encode())
    assert ([envelope.intact for envelope in history.received], list(history.occurrences)) == ([True], [])
    assert (started.arguments[0], started.arguments[-2:]) == (f"--resume={history.session_ids[0]}", ["--model", "m"])
    assert started.stdin == "-Go." if headless else started.arguments[-3].endswith("interactive=-Go.")
    assert "-p" not in started.arguments and "migrations" not in " ".join(started.arguments)
    # If the agent then fails to start, what is left is never taken for the latest session.
    save(path, text)
    assert [session.opening() for session in found(tmp_path)] == [None]


@pytest.mark.parametrize("agent", ["copilot", "qwen"])
def test_no_envelope_writes_no_session(agent, tmp_path):
    assert launch(agent, tmp_path, envelope="").files == {}


@pytest.mark.parametrize(
    ("agent", "option"),
    [("copilot", "--continue"), ("qwen", "--resume=x"), ("opencode", "--server=http://127.0.0.1:1")],
)
def test_an_option_that_would_lose_the_envelope_is_refused(agent, option, tmp_path):
    assert str(refusal_of(launch, agent, tmp_path, option)).startswith(option.partition("=")[0])


@pytest.mark.parametrize(("version", "arguments"), [("1.19.5", ["run"]), ("opencode v2.2.5", ["run", "--standalone"])])
def test_opencode_is_started_as_its_version_needs_with_the_users_inline_settings(
    version, arguments, tmp_path, monkeypatch
):
    save(tmp_path / "bin/opencode", f"#!/bin/sh\necho {version}\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"plugin": ["mine"], "mcp": {"mine": {}}}')

    started = launch("opencode", tmp_path)

    config = json.loads(started.environment["OPENCODE_CONFIG_CONTENT"])
    assert (started.arguments, config["plugin"][0], list(config["mcp"])) == (arguments, "mine", ["mine", "daypack"])
