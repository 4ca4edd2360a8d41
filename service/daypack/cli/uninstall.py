"""`daypack uninstall`."""

from daypack.cli.install import AgentArgument
from daypack.cli.output import say
from daypack.handoff.agents import agent_named
from daypack.handoff.installing import uninstall


def command(name: AgentArgument) -> None:
    """Undo `daypack install`."""
    for line in list(uninstall(agent_named(name))) or [f"nothing is installed in {name}"]:
        say(line)
