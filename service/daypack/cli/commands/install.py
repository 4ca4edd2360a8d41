"""`daypack install`."""

from daypack.cli import options
from daypack.cli.options import AgentArgument, On
from daypack.cli.output import say
from daypack.handoff.install.installer import install
from daypack.handoff.launcher import HookOptions, launcher_named
from daypack_selectors.history import History
from daypack_selectors.packer import DEFAULT_BUDGET, select


def command(name: AgentArgument, on: On = None, budget: options.Budget = DEFAULT_BUDGET) -> None:
    """Set up an agent to get its history back after a compaction, and give it the MCP server."""
    launcher, wanted = launcher_named(name), HookOptions.of(on or [], budget)
    select(History([]), arm="none", budget=budget)  # A budget that the hook would refuse is refused now.
    for line in install(launcher, wanted):
        say(line)
    say(f"history is restored on: {', '.join(wanted.on)}; at most {min(budget, launcher.hook_limit):,} bytes")
    if launcher.after_install:
        say(launcher.after_install)
