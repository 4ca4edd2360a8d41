"""Claude Code. It expands `@path` in any prompt, so `resume` uses a hook, or else a one-message session."""

import json
import os
import shlex
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from daypack.handoff.agents.agent import Agent, Handover, HookOptions, Launch, context_reply, daypack_command
from daypack.handoff.parts import Hooks, Part
from daypack.handoff.server_parts import SERVER, ServerCommand
from daypack.handoff.settings import Place, Settings
from daypack.sources.homes import claude_home
from daypack_selectors.refusal import Refusal

_WITHOUT_HOOKS = ("--bare", "--safe-mode")


class Claude(Agent):
    name = "claude"
    headless_arguments = ("-p", "--print")
    hook_limit = 10_000
    records_compaction_first = False
    after_install = "sessions that are already running may need a restart"

    def home(self) -> Path:
        return claude_home()

    def launch(self, handover: Handover) -> Launch:
        # The hook is the documented way, and keeps the envelope off the screen.
        by_hook = not handover.envelope or self._hook_can_carry(handover)
        launch = _through_hook(handover) if by_hook else _through_session(handover)
        rest = self.headless(handover.arguments) if handover.headless else [*handover.arguments, "--", handover.task]
        return replace(launch, arguments=[*launch.arguments, *rest], stdin=handover.task if handover.headless else None)

    def parts(self, options: HookOptions) -> list[Part]:
        groups = {
            "SessionStart": self.hook_group(options, "|".join(options.on)),
            "SessionEnd": self.hook_group(options, "clear") if "clear" in options.on else None,
        }
        state = (self.home() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
        server = ServerCommand(
            ["claude", "mcp", "add", "--scope", "user", SERVER, "--"],
            daypack_command("mcp"),
            ["claude", "mcp", "remove", "--scope", "user", SERVER],
            Place(Settings(state), ("mcpServers",)),
        )
        return [Hooks(Settings(self.home() / "settings.json"), groups), server]

    def _hook_can_carry(self, handover: Handover) -> bool:
        if any(argument in _WITHOUT_HOOKS for argument in handover.arguments):
            return False
        for path in (self.home() / "settings.json", Path(".claude/settings.json"), Path(".claude/settings.local.json")):
            with suppress(Refusal):
                if Settings(path).read().get("disableAllHooks"):
                    return False
        return len(handover.envelope.encode("utf-16-le")) // 2 <= self.hook_limit


def _through_hook(handover: Handover) -> Launch:
    plugin, reply = handover.folder, handover.folder / "reply.json"
    handler = {"type": "command", "command": shlex.join(["cat", str(reply)])}
    files = {
        plugin / ".claude-plugin" / "plugin.json": {"name": "daypack-resume"},
        plugin / "hooks" / "hooks.json": {"hooks": {"SessionStart": [{"matcher": "startup", "hooks": [handler]}]}},
        reply: context_reply(handover.envelope),
    }
    return Launch(
        "a SessionStart hook in a plugin for this session",
        ["--plugin-dir", str(plugin)],
        files={path: json.dumps(value) for path, value in files.items()},
    )


def _through_session(handover: Handover) -> Launch:
    record = {
        "type": "user",
        "uuid": str(uuid4()),
        "parentUuid": None,
        "isSidechain": False,
        "sessionId": str(uuid4()),
        "cwd": str(Path.cwd()),
        "timestamp": datetime.now(UTC).isoformat(),
        "message": {"role": "user", "content": handover.envelope},
    }
    session = handover.folder / "envelope.jsonl"
    return Launch(
        "the first message of an imported session",
        ["--resume", str(session), "--fork-session"],
        files={session: json.dumps(record) + "\n"},
    )
