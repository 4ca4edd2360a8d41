"""`daypack install`."""

from typing import Annotated

import typer

from daypack.cli import options
from daypack.cli.output import say
from daypack.handoff.agents import AGENTS, agent_named
from daypack.handoff.agents.agent import HookOptions
from daypack.handoff.installing import install
from daypack_selectors.history import History
from daypack_selectors.packer import DEFAULT_BUDGET, pack

AgentArgument = Annotated[str, typer.Argument(metavar="AGENT", help=f"One of: {', '.join(AGENTS)}.")]
On = Annotated[
    list[str] | None, typer.Option("--on", help="Also restore on this occasion: clear or startup. Can be repeated.")
]


def command(name: AgentArgument, on: On = None, budget: options.Budget = DEFAULT_BUDGET) -> None:
    """Set up an agent to get its history back after a compaction, and give it the MCP server."""
    agent, wanted = agent_named(name), HookOptions.of(on or [], budget)
    pack(History([]), arm="none", budget=budget)  # A budget that the hook would refuse is refused now.
    for line in install(agent, wanted):
        say(line)
    say(f"history is restored on: {', '.join(wanted.on)}; at most {min(budget, agent.hook_limit):,} bytes")
    say(agent.after_install)
