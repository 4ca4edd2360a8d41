"""What programs and installations of the first release, commit 26058a7, rely on."""

import json
import shlex
from pathlib import Path

import pytest

from tests.compatibility.surface import surface
from tests.support import DEMO, daypack

RELEASED = set(Path(__file__).with_name("surface-1.txt").read_text().splitlines())


def test_nothing_public_is_removed_and_nothing_new_is_required():
    today = surface()
    assert sorted(RELEASED - today) == []
    assert [line for line in today - RELEASED if " requires " in line and line.split(" requires ")[0] in RELEASED] == []


@pytest.mark.parametrize("agent", ["claude", "codex", "pi", "opencode", "gemini"])
def test_the_hook_command_that_it_installed_still_restores(agent):
    command = shlex.split(f"hook {agent} --on clear --on startup --budget 4096 --process 123")
    event = {"hook_event_name": "SessionStart", "source": "clear", "previous_transcript_path": str(DEMO)}

    reply = json.loads(daypack(*command, stdin=json.dumps(event).encode()).stdout)

    assert reply["hookSpecificOutput"]["additionalContext"].startswith("[daypack v1 ")
