"""A conversation as Daypack sees it: a sequence of whole occurrences."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel

if TYPE_CHECKING:
    from daypack_selectors.envelope import Envelope
    from daypack_selectors.ledger import Exchange, Ledger

T = TypeVar("T")

Kind = Literal["user", "assistant", "reasoning", "tool_call", "tool_result", "summary", "note"]


class Occurrence(NamedTuple):
    """One whole part of a conversation, as recorded. Only `outgoing` makes its text fit to leave."""

    ref: str
    """Short, free of white space, and stable while the session grows."""
    kind: Kind
    text: str
    tool: str | None = None
    """The tool's name, on a call."""
    call_id: str | None = None
    """Joins a tool result to its call."""
    failed: bool = False
    """The source marks this tool result as an error. In an envelope, the call is marked instead."""
    data: Any = None
    """The JSON value that `text` was rendered from: a call's arguments, or a result that is not a string."""


class Reading(BaseModel, frozen=True):
    """What the reader made of a source."""

    format: str
    session_id: str | None = None
    skipped: dict[str, int] = {}
    """Parts that are not occurrences, by cause: system prompts, injected text, images, rewound turns."""
    unreadable_lines: int = 0
    unknown_records: dict[str, int] = {}
    """Records that this release does not know, by their type."""
    warnings: tuple[str, ...] = ()
    """What may be missing, such as a linked earlier file that is out of reach."""


@dataclass(frozen=True, eq=False)
class History:
    """The occurrences of one or more sessions, in conversation order."""

    occurrences: Sequence[Occurrence]
    session_ids: tuple[str, ...] = ()
    """The ids inside the sources, which the envelope's frame names."""
    readings: tuple[Reading, ...] = ()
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
    _derived: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def derived(self, build: Callable[[History], T]) -> T:
        """`build(self)`, computed once, so that packing a loaded history again is quick."""
        if build not in self._derived:
            self._derived[build] = build(self)
        value: T = self._derived[build]
        return value

    def without(self, refs: Collection[str]) -> History:
        kept = [occurrence for occurrence in self.occurrences if occurrence.ref not in refs]
        compacted = sum(occurrence.ref not in refs for occurrence in self.occurrences[: self.compacted])
        return replace(self, occurrences=kept, compacted=compacted)


def sizes(history: History) -> list[int]:
    """Each occurrence's UTF-8 size as recorded."""
    texts = (occurrence.text for occurrence in history.occurrences)
    return [len(text) if text.isascii() else len(text.encode(errors="replace")) for text in texts]
