"""An arm, set up for a handoff to one agent."""

from collections.abc import Callable

from daypack_selectors.ranking import Arm


def arm_for(
    name: str, agent: str, *, seconds: float | None = None, progress: Callable[[str], None] | None = None
) -> Arm | None:
    """`llm` asks the receiving agent unless the environment names a model. None: the arm needs no set-up."""
    if name != "llm":
        return None
    from daypack_selectors.arms.remote.llm import Llm

    return Llm(default_agent=agent, seconds=seconds, progress=progress)
