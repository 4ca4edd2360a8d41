"""pi, through an extension."""

from pathlib import Path

from daypack.agents.pi import AGENT
from daypack.handoff.launcher import Handover, Launch, Launcher, bridged_handover

SCRIPT = Path(__file__).with_name("pi.js")


class PiLauncher(Launcher):
    agent = AGENT
    headless_arguments = ("-p", "--print")
    after_install = "sessions that are already running need /reload"

    def launch(self, handover: Handover) -> Launch:
        script, files = bridged_handover(SCRIPT, handover)
        rest = self.headless(handover.arguments) if handover.headless else [*handover.arguments, "--", handover.task]
        stdin = handover.task if handover.headless else None
        return Launch("an extension for this session", ["-e", str(script), *rest], stdin, files=files)


LAUNCHER = PiLauncher()
