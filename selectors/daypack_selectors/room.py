"""What an envelope has room for, and what each occurrence would cost."""

from collections.abc import Collection

from daypack_selectors.envelope import Layout
from daypack_selectors.history import History
from daypack_selectors.masking import Outgoing, outgoing
from daypack_selectors.occurrence import Occurrence


class Room:
    """Occurrences are named by their position in the history."""

    def __init__(self, history: History, budget: int, *, max_items: int | None = None, mask: bool = True):
        self.layout = Layout.of(history.session_ids, budget)
        self.bytes = budget - self.layout.frame_bytes()
        """What the budget leaves for occurrences and their headers."""
        self.max_items = max_items
        self._occurrences = history.occurrences
        self._mask = mask
        self._prepared = history.derived(_prepared_texts)
        self._failed_calls = history.derived(_failed_calls)

    def outgoing(self, position: int) -> Outgoing:
        key = (position, self._mask)
        if key not in self._prepared:
            self._prepared[key] = outgoing(self._occurrences[position].text, mask=self._mask)
        return self._prepared[key]

    def delivered(self, position: int) -> Occurrence:
        """A call that failed is marked so: without its result, it would pass for one that worked."""
        ref, kind, _, _, call_id, failed, _ = self._occurrences[position]
        failed = kind == "tool_call" and (failed or call_id in self._failed_calls)
        return Occurrence(ref, kind, self.outgoing(position).text, failed=failed)

    def cost(self, position: int) -> int:
        delivered = self.delivered(position)
        return self.layout.header_bytes(delivered) + len(delivered.text.encode())

    def fits(self, position: int, within: int) -> bool:
        # The recorded length rules most occurrences out without the work of masking them.
        return len(self._occurrences[position].text) < within and self.cost(position) <= within

    def group_cost(self, group: Collection[int], within: int) -> int | None:
        """What these occurrences cost together. None: more than `within`."""
        if not all(self.fits(member, within) for member in group):
            return None
        cost = sum(map(self.cost, group))
        return cost if cost <= within else None


def _prepared_texts(_: History) -> dict[tuple[int, bool], Outgoing]:
    return {}


def _failed_calls(history: History) -> set[str]:
    """Some sources use an id again, so it counts only if all its results failed."""
    results = [occurrence for occurrence in history.occurrences if occurrence.kind == "tool_result"]
    failed = {result.call_id for result in results if result.failed and result.call_id}
    return failed - {result.call_id for result in results if not result.failed and result.call_id in failed}
