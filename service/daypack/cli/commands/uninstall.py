"""`daypack uninstall`."""

from daypack.cli.options import AgentArgument
from daypack.cli.output import say
from daypack.handoff.install.installer import uninstall
from daypack.handoff.launcher import hooked_launcher_named


def command(name: AgentArgument) -> None:
    """Undo `daypack install`."""
    for line in list(uninstall(hooked_launcher_named(name))) or [f"nothing is installed in {name}"]:
        say(line)
