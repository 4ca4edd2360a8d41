"""A conversation as Daypack sees it: a sequence of whole occurrences."""

from __future__ import annotations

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

    def derived(self, build: Callable[..., T], *arguments: Hashable) -> T:
        """`build(self, *arguments)`, computed once, so that packing a loaded history again is quick."""
        key = (build, *arguments)
        if key not in self._derived:
            self._derived[key] = build(self, *arguments)
        value: T = self._derived[key]
        return value

    def memo(self, build: Callable[[K], T]) -> dict[K, T]:
        """`memo(build)[key]` is `build(key)`, computed once. It suits functions of a text, and is inherited."""
        if build not in self._memos:
            self._memos[build] = _Memo(build)
        return self._memos[build]

    def inherit(self, earlier: History) -> None:
        """Share the memos of `earlier`, so that a grown session packs quickly. That changes no result."""
        self._memos.update(earlier._memos)

    def size(self, position: int) -> int:
        """In UTF-8 bytes, as recorded."""
        ref, _, text = self.occurrences[position][:3]
        return self.partial.get(ref, len(text) if text.isascii() else len(text.encode(errors="replace")))

    def positions(self, kind: Kind) -> list[int]:
        return list(compress(count(), map(kind.__eq__, self.derived(_kinds))))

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


# A pass in Python over a very long history takes longer than choosing from it, so these stay in C.
def _kinds(history: History) -> list[Kind]:
    return list(map(itemgetter(1), history.occurrences))


def lengths(history: History) -> list[int]:
    """Each occurrence's length in characters."""
    return list(map(len, map(itemgetter(2), history.occurrences)))
