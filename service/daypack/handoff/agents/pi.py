"""pi, through an extension."""

from pathlib import Path

from daypack.handoff.agents.agent import Agent, Handover, HookOptions, Launch, bridge, bridged_handover, daypack_command
from daypack.handoff.parts import Part, Script
from daypack.handoff.server_parts import SERVER, ServerCommand
from daypack.handoff.settings import Place, Settings
from daypack.sources.homes import pi_home


class Pi(Agent):
    name = "pi"
    headless_arguments = ("-p", "--print")
    after_install = "sessions that are already running need /reload"

    def home(self) -> Path:
        return pi_home()

    def launch(self, handover: Handover) -> Launch:
        script, files = bridged_handover("pi.js", handover)
        rest = self.headless(handover.arguments) if handover.headless else [*handover.arguments, "--", handover.task]
        stdin = handover.task if handover.headless else None
        return Launch("an extension for this session", ["-e", str(script), *rest], stdin, files=files)

    def parts(self, options: HookOptions) -> list[Part]:
        server = ServerCommand(
            # Without direct exposure the model would see no tool by the names that the envelope gives.
            ["pi", "mcp", "add", SERVER, "--exposure", "direct", "--"],
            daypack_command("mcp"),
            ["pi", "mcp", "remove", SERVER],
            Place(Settings(self.home() / "mcp.json"), ("mcpServers",)),
        )
        extension = bridge("pi.js", self.hook_command(options), options.on)
        return [Script(self.home() / "extensions" / "daypack.js", extension), server]
