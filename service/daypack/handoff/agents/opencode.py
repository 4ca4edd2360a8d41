"""opencode, through a plugin. A piped envelope would also be sent off in the request for a title."""

import json
import os
from pathlib import Path

from daypack.handoff import jsonc
from daypack.handoff.agents.agent import Agent, Handover, HookOptions, Launch, bridge, bridged_handover, daypack_command
from daypack.handoff.parts import Part, Script
from daypack.handoff.server_parts import SERVER, ServerEntry
from daypack.handoff.settings import Place, Settings
from daypack.sources.homes import opencode_home
from daypack_selectors.refusal import Refusal

_DIALECT: jsonc.Dialect = "comments and trailing commas"
_INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"


class Opencode(Agent):
    name = "opencode"
    headless_arguments = ("run",)
    after_install = "sessions that are already running need a restart"

    def home(self) -> Path:
        return opencode_home()

    def launch(self, handover: Handover) -> Launch:
        if "--pure" in handover.arguments:
            raise Refusal("invalid_request", "--pure turns off plugins, by which the envelope reaches opencode.")
        script, files = bridged_handover("opencode.js", handover)
        interactive = [*handover.arguments, f"--prompt={handover.task}"]
        return Launch(
            "a plugin for this session",
            self.headless(handover.arguments) if handover.headless else interactive,
            # As an argument of `run`, the task would gain quotes and backslashes.
            stdin=handover.task if handover.headless else None,
            environment={_INLINE_CONFIG: _inline_config_with(script)},
            files=files,
        )

    def parts(self, options: HookOptions) -> list[Part]:
        plugin = bridge("opencode.js", self.hook_command(options), options.on)
        # Its `mcp` command cannot remove a server, so the entry is written here.
        names = [self.home() / "opencode.json", self.home() / "opencode.jsonc"]
        servers = [Place(Settings(path, _DIALECT), ("mcp",)) for path in names if path.exists()]
        holding = [place for place in servers if SERVER in (place.value() or {})]
        place = (holding or servers or [Place(Settings(names[0], _DIALECT), ("mcp",))])[0]
        entry = {"type": "local", "command": daypack_command("mcp")}
        return [Script(self.home() / "plugins" / "daypack.js", plugin), ServerEntry(place, entry)]


def _inline_config_with(plugin: Path) -> str:
    try:
        config = jsonc.parse(os.environ.get(_INLINE_CONFIG) or "{}", _DIALECT)
        return json.dumps({**config, "plugin": [*config.get("plugin", []), plugin.as_uri()]})
    except (ValueError, TypeError):
        raise Refusal("invalid_settings", f"{_INLINE_CONFIG} is not a JSON object of settings.") from None
