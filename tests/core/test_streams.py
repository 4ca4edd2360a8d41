"""Standard streams that are closed or full."""

import json
import subprocess
import sys

import pytest

from tests.support import DEMO

EVENT = json.dumps({"source": "compact", "transcript_path": str(DEMO)})


def run(redirection, *arguments, stdin=""):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", sys.executable, "-m", "daypack", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True)


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full"])
@pytest.mark.parametrize("arguments", [["pack", DEMO], ["show", DEMO], ["--version"], ["--help"]])
def test_output_that_cannot_be_written_is_an_error_of_one_line(arguments, redirection):
    done = run(redirection, *arguments)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full", "<&-", "2>/dev/full", "<&- >&- 2>&-"])
def test_a_hook_exits_with_zero_whatever_its_streams(redirection):
    done = run(redirection, "hook", "claude", stdin=EVENT)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False)


def test_a_hook_exits_with_zero_over_an_option_that_it_does_not_know():
    done = run("", "hook", "claude", "--of-a-later-release", stdin=EVENT)
    assert (done.returncode, "No such option" in done.stderr) == (0, True)


def test_a_full_standard_error_does_not_cost_the_envelope():
    done = run("2>/dev/full", "pack", DEMO)
    assert (done.returncode, done.stdout.startswith("[daypack v1")) == (0, True)


def test_a_full_standard_error_does_not_cost_a_comparison():
    done = run("2>/dev/full", "compare", DEMO, "--arms", "recent", "--budgets", "2048", "--workers", "1")
    assert (done.returncode, "Results" in done.stdout) == (0, True)


def test_a_closed_standard_input_is_an_empty_source():
    assert "The source is empty" in run("<&-", "pack", "-").stderr


def test_a_subagents_compaction_gets_nothing_of_its_parents():
    assert "additionalContext" in run("", "hook", "claude", stdin=EVENT).stdout
    assert run("", "hook", "claude", stdin=json.dumps(json.loads(EVENT) | {"agent_id": "a1"})).stdout == ""
