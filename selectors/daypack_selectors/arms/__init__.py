"""The arms, by name. Each is imported when it is asked for, since a hook waits for start-up."""

from importlib import import_module

from daypack_selectors.ranking import Arm
from daypack_selectors.refusal import Refusal

ARMS = {
    "auto": "auto:Auto",
    "recent": "recent:Recent",
    "dialogue": "dialogue:Dialogue",
    "keyword": "keyword:Keyword",
    "overlap": "overlap:Overlap",
    "summary": "summary:Summary",
    "llm": "remote.llm:Llm",
    "jev": "remote.jev:Jev",
    "jev-gated": "remote.jev_gated:JevGated",
    "rerank": "remote.rerank:Rerank",
    "full": "full:Full",
    "none": "none:Nothing",
}


def is_remote(name: str) -> bool:
    """The arm sends history to an outside selector."""
    return ARMS.get(name, "").startswith("remote.")


def arm_named(name: str) -> Arm:
    if name not in ARMS:
        raise Refusal("unknown_arm", f"There is no arm {name[:80]!r}. The arms are: {', '.join(ARMS)}.")
    module, _, factory = ARMS[name].partition(":")
    arm: Arm = getattr(import_module(f"{__name__}.{module}"), factory)()
    return arm
