"""A conversation as Daypack sees it: a sequence of whole occurrences."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from daypack_selectors.envelope import Envelope
from daypack_selectors.ledger import Ledger
from daypack_selectors.occurrence import Occurrence, Origin

if TYPE_CHECKING:
    from daypack_selectors.usage import Exchange

T = TypeVar("T")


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
    _derived: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    _by_text: dict[object, dict[str, Any]] = field(default_factory=dict, init=False, repr=False)

    def derived(self, build: Callable[..., T], *arguments: Hashable) -> T:
        """`build(self, *arguments)`, computed once, so that packing a loaded history again is quick."""
        key = (build, *arguments)
        if key not in self._derived:
            self._derived[key] = build(self, *arguments)
        value: T = self._derived[key]
        return value

    def by_text(self, build: Callable[[str], T]) -> dict[str, T]:
        """A place to keep what `build` makes of this history's texts. A longer history can inherit it."""
        return self._by_text.setdefault(build, {})

    def inherit(self, earlier: History) -> None:
        """Share what was worked out from the texts of `earlier`. That changes no result, whatever either holds."""
        self._by_text.update(earlier._by_text)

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


def sizes(history: History) -> list[int]:
    """Each occurrence's UTF-8 size as recorded."""
    texts = (occurrence.text for occurrence in history.occurrences)
    return [len(text) if text.isascii() else len(text.encode(errors="replace")) for text in texts]
