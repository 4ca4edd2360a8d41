"""What every reader writes to: it numbers occurrences, takes envelopes out and keeps the counts."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from daypack.sources.formats.tags import Tags
from daypack_selectors.envelope import Envelope
from daypack_selectors.envelope_parser import cut_out
from daypack_selectors.history import History, SourceReport
from daypack_selectors.masking import outgoing
from daypack_selectors.occurrence import Kind, Occurrence, Origin
from daypack_selectors.tool_text import call_text, note_text, value_text

Skipped = Literal[
    "system_prompt",
    "injected",  # written by the harness, a hook or an extension
    "attachment",  # an image, or other content that is not text
    "subagent",  # a side chain, or the prompt that a parent model gave its subagent
    "rewound",
    "excluded",  # the user or an extension kept it from the model
    "repeat",
]

_MAX_UNKNOWN_TYPES = 32
_RECENT_ENTRIES = 50


class _Compaction(NamedTuple):
    kept_from: int
    """The first record that stayed in the agent's context."""


class Transcript:
    def __init__(self) -> None:
        self.number = 0
        """The record being read."""
        self.session_id: str | None = None
        self.delegated = False
        """The prompts being read were written by a parent model."""
        self.unreadable = 0
        self.warnings: list[str] = []
        self._part = 0
        self._origin = Origin()
        self._origins: dict[int, Origin] = {}
        self._entries: list[tuple[int, Occurrence | Envelope | _Compaction]] = []
        self._skipped: Counter[str] = Counter()
        self._unknown: Counter[str] = Counter()

    def begin(self, number: int) -> None:
        self.number, self._part = number, 0

    def stamp(self, time: object, *, branch: object = None, directory: object = None) -> None:
        """Note when and where this record was written. A branch or directory holds until another is given."""
        self._origins[self.number] = self._origin = Origin(
            _parsed_time(time),
            self.session_id,
            branch if isinstance(branch, str) and branch else self._origin.branch,
            directory if isinstance(directory, str) and directory else self._origin.directory,
        )

    def add(self, kind: Kind, text: str) -> None:
        if text.strip():
            self._entries.append((self.number, Occurrence(self._next_ref(), kind, text)))

    def user(self, text: str, injected: Tags | None = None, *, call_id: str | None = None) -> bool:
        """Add what a person wrote in `text`, if anything. `call_id` names the call that it answers or refuses."""
        text = self.without_envelopes(text)
        if injected:
            text, blocks = injected.cut(text)
            self.skip("injected", blocks)
        if not text.strip():
            return False
        if self.delegated:
            self.skip("subagent")
        else:
            self._entries.append((self.number, Occurrence(self._next_ref(), "user", text, call_id=call_id)))
        return True

    def context(self, text: str, cause: Skipped = "injected") -> None:
        """Text that is not conversation, but by which an envelope may have come."""
        if self.without_envelopes(text):
            self.skip(cause)

    def call(self, tool: str, arguments: Any, call_id: str | None = None) -> None:
        if _is_checkpoint(tool, arguments) and (note := note_text(arguments)):
            self.add("note", note)
            return
        call = Occurrence(self._next_ref(), "tool_call", call_text(tool, arguments), tool, _id(call_id), data=arguments)
        self._entries.append((self.number, call))

    def result(self, output: Any, call_id: str | None = None, *, failed: bool = False) -> None:
        text, data = (output, None) if isinstance(output, str) else (value_text(output), output)
        result = Occurrence(self._next_ref(), "tool_result", text, None, _id(call_id), failed, data)
        self._entries.append((self.number, result))

    def tool_called(self, call_id: str | None) -> str | None:
        """The tool of that call, if it is a recent one."""
        recent = (entry for _, entry in self._entries[-_RECENT_ENTRIES:] if isinstance(entry, Occurrence))
        return next((entry.tool for entry in recent if entry.tool and entry.call_id == call_id), None)

    def await_result(self) -> None:
        """Hold a ref for a result that this record will get, so that the refs after it do not move."""
        self._next_ref()

    def shell(self, command: str, output: str, *, failed: bool = False) -> None:
        """A command that the user ran."""
        call_id = f"shell-{self.number}"
        self.call("shell", command, call_id)
        self.result(output, call_id, failed=failed)

    def compaction(self, kept_from: int | None = None) -> None:
        self._entries.append((self.number, _Compaction(kept_from or self.number)))

    def skip(self, cause: Skipped, count: int = 1) -> None:
        if count:
            self._skipped[cause] += count

    def unknown(self, record_type: object) -> None:
        # The name goes into the receipt, so it must be a name and not history text.
        name = str(record_type)
        named = record_type and re.fullmatch(r"[A-Za-z$][\w./$-]{0,47}", name, re.ASCII)
        listed = name in self._unknown or len(self._unknown) < _MAX_UNKNOWN_TYPES
        self._unknown[name if named and listed else "other"] += 1

    def drop(self, records: Collection[int], cause: Skipped) -> None:
        if not records:
            return
        self._count_dropped((entry for number, entry in self._entries if number in records), cause)
        self._entries = [pair for pair in self._entries if pair[0] not in records]

    def drop_from(self, record: int, cause: Skipped) -> None:
        while self._entries and self._entries[-1][0] >= record:
            self._count_dropped([self._entries.pop()[1]], cause)

    def history(self, format_name: str) -> History:
        self._entries.sort(key=itemgetter(0))  # A reader may have gone back to a record.
        occurrences = [entry for _, entry in self._entries if isinstance(entry, Occurrence)]
        others = [entry for _, entry in self._entries if not isinstance(entry, Occurrence)]
        kept_from = max((entry.kept_from for entry in others if isinstance(entry, _Compaction)), default=0)
        session_id = self.session_id if isinstance(self.session_id, str) and self.session_id.isprintable() else None
        reading = SourceReport(
            format=format_name,
            session_id=session_id,
            skipped=dict(sorted(self._skipped.items())),
            unreadable_lines=self.unreadable,
            unknown_records={outgoing(name).text: count for name, count in sorted(self._unknown.items())},
            warnings=tuple(self.warnings),
        )
        return History(
            occurrences,
            session_ids=(session_id,) if session_id else (),
            readings=(reading,),
            received=tuple(dict.fromkeys(entry for entry in others if isinstance(entry, Envelope))),
            compacted=bisect_left(occurrences, kept_from, key=lambda occurrence: int(occurrence.ref.partition(".")[0])),
            origins={
                entry.ref: self._origins[number]
                for number, entry in self._entries
                if number in self._origins and isinstance(entry, Occurrence)
            },
        )

    def without_envelopes(self, text: str) -> str:
        text, envelopes = cut_out(text)
        self._entries.extend((self.number, envelope) for envelope in envelopes)
        return text

    def _next_ref(self) -> str:
        self._part += 1
        return str(self.number) if self._part == 1 else f"{self.number}.{self._part}"

    def _count_dropped(self, entries: Iterable[object], cause: Skipped) -> None:
        self.skip(cause, sum(isinstance(entry, Occurrence) for entry in entries))


def _is_checkpoint(tool: str, arguments: Any) -> bool:
    """Each agent prefixes an MCP tool with its server's name in its own way, and the user may have chosen that name."""
    if not tool.endswith("checkpoint"):
        return False
    return tool == "checkpoint" or "daypack" in tool or (isinstance(arguments, dict) and list(arguments) == ["note"])


def _parsed_time(time: object) -> datetime | None:
    """From ISO 8601, or milliseconds since 1970."""
    try:
        if isinstance(time, str):
            parsed = datetime.fromisoformat(time)
            return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
        return datetime.fromtimestamp(time / 1000, UTC) if isinstance(time, int | float) else None
    except (ValueError, OverflowError, OSError):
        return None


def _id(call_id: object) -> str | None:
    return None if call_id is None else str(call_id)
