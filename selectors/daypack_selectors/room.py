"""What an envelope has room for, and what each occurrence would cost."""

from daypack_selectors.envelope import Layout
from daypack_selectors.history import History
from daypack_selectors.outgoing import Outgoing, outgoing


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

    def outgoing(self, position: int) -> Outgoing:
        key = (position, self._mask)
        if key not in self._prepared:
            self._prepared[key] = outgoing(self._occurrences[position].text, mask=self._mask)
        return self._prepared[key]

    def cost(self, position: int) -> int:
        header = self.layout.header_bytes(self._occurrences[position])
        return header + len(self.outgoing(position).text.encode())

    def fits(self, position: int, within: int) -> bool:
        # The recorded length rules most occurrences out without the work of masking them.
        return len(self._occurrences[position].text) < within and self.cost(position) <= within


def _prepared_texts(_: History) -> dict[tuple[int, bool], Outgoing]:
    return {}
