"""The agents that Daypack hands over to, one a module."""

from daypack.handoff.agents.agent import Agent
from daypack.handoff.agents.claude import Claude
from daypack.handoff.agents.codex import Codex
from daypack.handoff.agents.gemini import Gemini
from daypack.handoff.agents.opencode import Opencode
from daypack.handoff.agents.pi import Pi
from daypack_selectors.refusal import Refusal

AGENTS: dict[str, Agent] = {agent.name: agent for agent in (Claude(), Codex(), Pi(), Opencode(), Gemini())}


def agent_named(name: str) -> Agent:
    if name not in AGENTS:
        raise Refusal("invalid_request", f"There is no agent {name[:80]!r}. The agents are: {', '.join(AGENTS)}.")
    return AGENTS[name]
