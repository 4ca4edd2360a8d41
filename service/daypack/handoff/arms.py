"""An arm, set up for a handoff to one agent."""

import time
from collections.abc import Callable
from dataclasses import replace

from daypack_selectors.arms import arm_named, is_remote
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

    `default` takes the place of the default arm, as it does for several sessions. An arm that is set up for
    the handoff then chooses what follows the rules.
    """
    if name is None or not is_remote(name):
        return default if name == DEFAULT_ARM else None
    deadline = None if seconds is None else time.monotonic() + seconds
    from daypack_selectors.arms.project.arm import ProjectArm
    from daypack_selectors.arms.remote.arm import RemoteArm

    remote = arm_named(name)
    arm = remote.for_handoff(agent, deadline, progress) if isinstance(remote, RemoteArm) else None
    return replace(default, work=arm) if arm and isinstance(default, ProjectArm) else arm
