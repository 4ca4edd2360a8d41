"""An arm, set up for a handoff to one agent."""

import time
from collections.abc import Callable
from dataclasses import replace

from daypack_selectors.packer import DEFAULT_ARM
from daypack_selectors.ranking import Arm


def arm_for(
    name: str | None,
    agent: str | None,
    default: Arm | None = None,
    *,
    seconds: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> Arm | None:
    """None: the arm needs no set-up.

    `default` takes the place of the default arm, as it does for several sessions. `llm` asks the receiving agent unless
    the environment names a model. For several sessions, it chooses what follows the rules.
    """
    if name != "llm":
        return default if name == DEFAULT_ARM else None
    deadline = None if seconds is None else time.monotonic() + seconds
    from daypack_selectors.arms.project.arm import ProjectArm
    from daypack_selectors.arms.remote.llm import Llm

    llm = Llm(default_agent=agent, deadline=deadline, progress=progress)
    return replace(default, work=llm) if isinstance(default, ProjectArm) else llm
