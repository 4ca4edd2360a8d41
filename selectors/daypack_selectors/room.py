"""What an envelope has room for, and what each occurrence would cost."""

from collections.abc import Collection, Hashable
from datetime import UTC
from typing import NamedTuple

from daypack_selectors.envelope import About, Layout, Pointer, Tools
from daypack_selectors.history import History
from daypack_selectors.masking import Outgoing, outgoing
from daypack_selectors.occurrence import Occurrence, Origin

_LONGEST_PLACE = 120
_KEPT_PRICES = 1024
"""From one pack of a history to the next. Most of an envelope is the same whatever the task."""
_FARTHEST_RESULT = 500
"""How many occurrences after a call its result is looked for."""


class Citation(NamedTuple):
    """How an arm wants an occurrence pointed to."""

    excerpts: tuple[str, ...] = ()
    """Parts of its text, in order. One that masking has cut into is dropped, unless cut from `Room.outgoing`."""
    about: About | None = None
    dated: bool = False
    said: bool = False
    """Use the short marker for words from long ago. It is dated."""
    sized: bool = True
    """Otherwise an excerpt's marker does not give the whole size, and is half as long."""


_Asked = tuple[int, Citation | None, bool]
"""A position, how it is asked for, and `Room.whole`, which a copy of the room may change."""


class Room:
    """Occurrences are named by their position in the history."""

    def __init__(
        self,
        history: History,
        budget: int,
        *,
        max_items: int | None = None,
        mask: bool = True,
        whole: bool = False,
        tools: Tools = "both",
        notice: str | None = None,
    ):
        self.layout = Layout.of(history.session_ids, budget, tools, pins=bool(history.pinned))._replace(notice=notice)
        self.bytes = budget - self.layout.frame_bytes()
        """What the frame and the pins leave for occurrences and their headers."""
        self.max_items = max_items
        """Pins count towards it."""
        self.whole = whole
        """No excerpts are given."""
        self.pins: list[int] = []
        """The pins that fit."""
        self._history = history
        self._occurrences = history.occurrences
        self._mask = mask
        self._prepared = history.derived(_prepared_texts)
        self._delivered = history.derived(_delivered_texts, mask)
        self._pointers, self._costs = history.derived(_prices, mask, self.layout.width)
        if len(self._costs) + len(self._pointers) > _KEPT_PRICES:
            self._pointers.clear()
            self._costs.clear()
        for position in history.pin_positions():
            if len(self.pins) != max_items and self.fits(position, self.bytes):
                self.pins.append(position)
                self.bytes -= self.cost(position)

    def settings(self) -> Hashable:
        """Two rooms for one history that agree in these take and price everything alike."""
        return self.bytes, self.layout.width, self.max_items, self.whole, self._mask

    def outgoing(self, position: int) -> Outgoing:
        key = (position, self._mask)
        if key not in self._prepared:
            self._prepared[key] = outgoing(self._occurrences[position].text, mask=self._mask)
        return self._prepared[key]

    def delivered(self, position: int) -> Occurrence:
        if position not in self._delivered:
            ref, kind = self._occurrences[position][:2]
            text, failed = self.outgoing(position).text, self._is_failed_call(position)
            self._delivered[position] = Occurrence(ref, kind, text, failed=failed)
        return self._delivered[position]

    def pointer(self, position: int, citation: Citation) -> Pointer:
        key = position, citation, self.whole
        return self._pointers.get(key) or self._pointers.setdefault(key, self._pointer(position, citation))

    def _pointer(self, position: int, citation: Citation) -> Pointer:
        ref, kind = self._occurrences[position][:2]
        time = self._history.origin(position).time if citation.dated or citation.said else None
        date = time.date().isoformat() if time else None
        excerpts = () if self.whole else tuple(filter(None, (self._excerpt(position, t) for t in citation.excerpts)))
        if citation.said and excerpts:
            return Pointer(ref, kind, 0, date=date, excerpts=excerpts, said=True)
        return Pointer(
            ref,
            kind,
            self._history.size(position) if citation.sized or not excerpts else 0,
            failed=self._is_failed_call(position),
            about=citation.about,
            date=date,
            excerpts=excerpts,
        )

    def stopped(self, origin: Origin) -> str:
        """The notice's sentence on when and where the session stopped."""
        parts = [f"{origin.time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"] if origin.time else []
        for words, place in (("on branch", origin.branch), ("in", origin.directory)):
            # A place comes from the source, so one that could end its quotation or the line is not named.
            if place and len(place) <= _LONGEST_PLACE and place.isprintable() and "`" not in place:
                parts.append(f"{words} `{outgoing(place, mask=self._mask).text}`")
        return f" Stopped {' '.join(parts)}." if parts else ""

    def form(self, position: int, citation: Citation | None) -> Citation | None:
        """How it would be given, if asked for with `citation`. None: whole."""
        if citation is None and self._occurrences[position].ref in self._history.partial:
            return Citation((self._occurrences[position].text,))
        return citation

    def cost(self, position: int, citation: Citation | None = None) -> int:
        """Of the whole occurrence, or of a pointer to it."""
        key = position, citation, self.whole
        return self._costs.get(key) or self._costs.setdefault(key, self._cost(position, citation))

    def _cost(self, position: int, citation: Citation | None) -> int:
        if (citation := self.form(position, citation)) is not None:
            return self.layout.pointer_bytes(self.pointer(position, citation))
        delivered = self.delivered(position)
        return self.layout.header_bytes(delivered) + len(delivered.text.encode())

    def fits(self, position: int, within: int) -> bool:
        # The recorded length rules most occurrences out without the work of masking them.
        return len(self._occurrences[position].text) < within and self.cost(position) <= within

    def group_cost(self, group: Collection[int], within: int) -> int | None:
        """What these whole occurrences cost together. None: more than `within`."""
        if not all(self.fits(member, within) for member in group):
            return None
        cost = sum(map(self.cost, group))
        return cost if cost <= within else None

    def _excerpt(self, position: int, text: str) -> str:
        """Only what the masked occurrence holds may leave, so no cut can hide a credential from masking."""
        masked = self.outgoing(position).text
        if text not in masked:
            text = outgoing(text, mask=self._mask).text
        return text if text in masked else ""

    def _is_failed_call(self, position: int) -> bool:
        """A call that failed is marked so: without its result, it would pass for one that worked."""
        call = self._occurrences[position]
        if call.kind != "tool_call" or call.failed or not call.call_id:
            return call.kind == "tool_call" and call.failed
        # Some sources use an id again, so only the next result with it counts.
        later = self._occurrences[position + 1 : position + _FARTHEST_RESULT]
        return next(
            (item.failed for item in later if item.call_id == call.call_id and item.kind == "tool_result"), False
        )


def _prices(*_: object) -> tuple[dict[_Asked, Pointer], dict[_Asked, int]]:
    return {}, {}


def _delivered_texts(_: History, _mask: bool) -> dict[int, Occurrence]:
    return {}


def _prepared_texts(_: History) -> dict[tuple[int, bool], Outgoing]:
    return {}
