"""What `pack` and `resume` pack from."""

from collections.abc import Sequence

from daypack.cli.sources import load_sources, updated_index
from daypack_selectors.history import History
from daypack_selectors.ranking import Arm
from daypack_selectors.refusal import Refusal


def history_to_pack(sources: Sequence[str], task: str, *, project: bool) -> tuple[History, Arm | None]:
    """With the arm that ranks it by default, where it holds several sessions."""
    if project and sources:
        raise Refusal("invalid_request", "--project packs all of this project's sessions, so name no source with it.")
    if not project and len(set(sources)) < 2:
        return load_sources(sources), None
    from daypack.memory.project_envelope import for_project, for_sources

    return for_project(updated_index(), task) if project else for_sources(load_sources(sources))
