"""Reading occurrences by ref."""

from collections.abc import Iterator, Sequence

from daypack_selectors.history import History
from daypack_selectors.masking import outgoing
from daypack_selectors.occurrence import Occurrence
from daypack_selectors.refusal import Refusal


def shown(history: History, refs: Sequence[str] | None = None, *, mask: bool = True) -> Iterator[Occurrence]:
    """The named occurrences, or all of them, fit to leave the process."""
    wanted = history.occurrences if refs is None else [history.occurrences[p] for p in positions_of(history, refs)]
    return (Occurrence(item.ref, item.kind, outgoing(item.text, mask=mask).text) for item in wanted)


def positions_of(history: History, refs: Sequence[str]) -> list[int]:
    positions = history.derived(_positions_by_ref)
    if unknown := [ref[:40] for ref in refs if ref not in positions]:
        raise Refusal("unknown_ref", f"The session has no occurrence with the ref {', '.join(unknown[:5])}.")
    return [positions[ref] for ref in refs]


def _positions_by_ref(history: History) -> dict[str, int]:
    return {occurrence.ref: position for position, occurrence in enumerate(history.occurrences)}
