"""A conversation as Daypack sees it: a sequence of whole occurrences."""

from __future__ import annotations

import sys
from bisect import bisect_left
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, count, islice
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from daypack_selectors.envelope import Envelope
from daypack_selectors.ledger import Ledger
from daypack_selectors.occurrence import Kind, Occurrence, Origin

if TYPE_CHECKING:
    from daypack_selectors.usage import Exchange

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

_ALL = sys.maxsize
_UNSETTLED = 256
"""How far back from the end a session may be rewritten, and what was worked out from the rest still serve."""


class SourceReport(NamedTuple):
    """What the reader made of a source. A receipt lists it as a `Reading`, which explains the fields."""

    format: str
    session_id: str | None = None
    skipped: Mapping[str, int] = {}
    unreadable_lines: int = 0
    unknown_records: Mapping[str, int] = {}
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class History:
    """The occurrences of one or more sessions, in conversation order."""

    occurrences: Sequence[Occurrence]
    session_ids: tuple[str, ...] = ()
    """The ids inside the sources, which the envelope's frame names."""
    readings: tuple[SourceReport, ...] = ()
    received: tuple[Envelope, ...] = ()
    """Envelopes that were handed to this session. Their text is in no occurrence."""
    compacted: int = 0
    """How many leading occurrences the latest compaction took out of the agent's context."""
    held: frozenset[str] = frozenset()
    """Refs that the receiving agent still has, and so is not sent."""
    prefetch: tuple[Exchange, ...] = ()
    """The outside requests that loading took."""
    verify: Callable[[Sequence[Occurrence], Ledger], None] | None = None
    """Called with what was selected; raises a refusal if the source no longer vouches for it."""
    origins: Mapping[str, Origin] = field(default_factory=dict, repr=False)
    """By ref. A ref that is absent has no known origin."""
    pinned: Collection[str] = ()
    """Refs, of the form `pin-ID`, of the user's pinned rules. They are delivered first, whatever the arm."""
    partial: Mapping[str, int] = field(default_factory=dict)
    """The refs whose text is only what an earlier envelope quoted, each with its size or 0. They stay excerpts."""
    predecessors: tuple[str, ...] = ()
    """Ids of sessions that this one carries on without an envelope, such as the one in which its plan was made."""
    _derived: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    _memos: dict[object, dict[Any, Any]] = field(default_factory=dict, init=False, repr=False)
    _carried: dict[object, tuple[list[Any], int]] = field(default_factory=dict, init=False, repr=False)
    """Each list, with how many of this history's leading occurrences it is right for."""

    def derived(self, build: Callable[..., T], *arguments: Hashable) -> T:
        """`build(self, *arguments)`, computed once, so that packing a loaded history again is quick."""
        key = (build, *arguments)
        if key not in self._derived:
            self._derived[key] = build(self, *arguments)
        value: T = self._derived[key]
        return value

    def drop_derived(self) -> None:
        """What was derived refers back to the history, which would stay in memory until a rare full collection."""
        self._derived.clear()

    def memo(self, build: Callable[[K], T]) -> dict[K, T]:
        """`memo(build)[key]` is `build(key)`, computed once. It suits functions of a text, and is inherited."""
        if build not in self._memos:
            self._memos[build] = _Memo(build)
        return self._memos[build]

    def carried(self, extend: Callable[..., list[T]], *arguments: Hashable) -> list[T]:
        """`extend(self, earlier, start, *arguments)`, computed once. `earlier` is its result for an inherited history,
        whose first `start` occurrences are this one's too. Callers must not change the list.
        """
        key = (extend, *arguments)
        earlier, start = self._carried.get(key, ([], 0))
        if start == _ALL:
            return earlier
        value = extend(self, earlier, start, *arguments)
        self._carried[key] = value, _ALL
        return value

    def inherit(self, earlier: History) -> None:
        """Share the memos of `earlier`, so that a grown session packs quickly. That changes no result."""
        self._memos.update(earlier._memos)
        shared = _shared_start(self.occurrences, earlier.occurrences) if self.partial == earlier.partial else 0
        for key, (value, start) in earlier._carried.copy().items():
            self._carried.setdefault(key, (value, min(start, shared)))

    def size(self, position: int) -> int:
        """In UTF-8 bytes, as recorded."""
        ref, _, text = self.occurrences[position][:3]
        return self.partial.get(ref, len(text) if text.isascii() else len(text.encode(errors="replace")))

    def positions(self, kind: Kind) -> list[int]:
        return self.carried(_positions, kind).copy()

    def origin(self, position: int) -> Origin:
        return self.origins.get(self.occurrences[position].ref) or Origin()

    def pin_positions(self) -> list[int]:
        """Of the pins that the receiving agent does not hold."""
        wanted = set(self.pinned) - self.held
        return list(islice((p for p, item in enumerate(self.occurrences) if item.ref in wanted), len(wanted)))

    def without(self, refs: Collection[str]) -> History:
        kept = [occurrence for occurrence in self.occurrences if occurrence.ref not in refs]
        compacted = sum(occurrence.ref not in refs for occurrence in self.occurrences[: self.compacted])
        return replace(self, occurrences=kept, compacted=compacted)


class _Memo(dict[K, T]):
    def __init__(self, build: Callable[[K], T]) -> None:
        self._build = build

    def __missing__(self, key: K) -> T:
        self[key] = value = self._build(key)
        return value


def _shared_start(one: Sequence[Occurrence], other: Sequence[Occurrence]) -> int:
    """How many leading occurrences are surely the same in both."""
    most = min(len(one), len(other))
    lengths = (most, max(most - _UNSETTLED, 0))
    return next((n for n in lengths if one[:n] == (other if n == len(other) else other[:n])), 0)


# Any pass over a very long history takes longer than choosing from it, so these are carried over as it grows.
def _positions(history: History, earlier: list[int], start: int, kind: Kind) -> list[int]:
    kinds = map(itemgetter(1), history.occurrences[start:])
    return earlier[: bisect_left(earlier, start)] + list(compress(count(start), map(kind.__eq__, kinds)))


def sizes_in_bytes(history: History, earlier: list[int], start: int) -> list[int]:
    return earlier[:start] + list(map(history.size, range(start, len(history.occurrences))))
