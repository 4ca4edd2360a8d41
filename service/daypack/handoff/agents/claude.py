"""Claude Code. It expands `@path` in any prompt but not in a hook's text, so even `resume` goes through a hook."""

import json
import os
import shlex
from contextlib import suppress
from pathlib import Path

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
        self._check_hook_can_carry(handover)
        plugin, reply = handover.folder, handover.folder / "reply.json"
        handler = {"type": "command", "command": shlex.join(["cat", str(reply)])}
        files = {
            plugin / ".claude-plugin" / "plugin.json": {"name": "daypack-resume"},
            plugin / "hooks" / "hooks.json": {"hooks": {"SessionStart": [{"matcher": "startup", "hooks": [handler]}]}},
            reply: context_reply(handover.envelope),
        }
        rest = self.headless(handover.arguments) if handover.headless else [*handover.arguments, "--", handover.task]
        return Launch(
            "a SessionStart hook in a plugin for this session",
            ["--plugin-dir", str(plugin), *rest],
            stdin=handover.task if handover.headless else None,
            files={path: json.dumps(value) for path, value in files.items()},
        )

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

    def _check_hook_can_carry(self, handover: Handover) -> None:
        units = len(handover.envelope.encode("utf-16-le")) // 2
        if units > self.hook_limit:
            limit = f"Claude Code takes {self.hook_limit:,} characters from a hook, and the envelope has {units:,}"
            raise Refusal("too_large", f"{limit}. Use --budget {self.hook_limit} or less.")
        switches = [argument for argument in handover.arguments if argument in _WITHOUT_HOOKS]
        for path in (self.home() / "settings.json", Path(".claude/settings.json"), Path(".claude/settings.local.json")):
            with suppress(Refusal):
                switches += [f"disableAllHooks in {path}"] if Settings(path).read().get("disableAllHooks") else []
        if switches:
            raise Refusal(
                "invalid_request", f"{switches[0]} turns off hooks, by which the envelope reaches Claude Code."
            )
