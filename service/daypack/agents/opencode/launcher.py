"""opencode, through a plugin. A piped envelope would also be sent off in the request for a title."""

import json
import os
from pathlib import Path

from daypack.agents.opencode import AGENT
from daypack.handoff.install import jsonc
from daypack.handoff.launcher import Handover, Launch, Launcher, bridged_handover
from daypack_selectors.refusal import Refusal

DIALECT: jsonc.Dialect = "comments and trailing commas"
_INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"

SCRIPT = Path(__file__).with_name("opencode.js")


class OpencodeLauncher(Launcher):
    agent = AGENT
    headless_arguments = ("run",)
    after_install = "sessions that are already running need a restart"

    def launch(self, handover: Handover) -> Launch:
        if "--pure" in handover.arguments:
            raise Refusal("invalid_request", "--pure turns off plugins, by which the envelope reaches opencode.")
        script, files = bridged_handover(SCRIPT, handover)
        interactive = [*handover.arguments, f"--prompt={handover.task}"]
        return Launch(
            "a plugin for this session",
            self.headless(handover.arguments) if handover.headless else interactive,
            # As an argument of `run`, the task would gain quotes and backslashes.
            stdin=handover.task if handover.headless else None,
            environment={_INLINE_CONFIG: _inline_config_with(script)},
            files=files,
        )


def _inline_config_with(plugin: Path) -> str:
    try:
        config = jsonc.parse(os.environ.get(_INLINE_CONFIG) or "{}", DIALECT)
        return json.dumps({**config, "plugin": [*config.get("plugin", []), plugin.as_uri()]})
    except (ValueError, TypeError):
        raise Refusal("invalid_settings", f"{_INLINE_CONFIG} is not a JSON object of settings.") from None


LAUNCHER = OpencodeLauncher()
