"""What every reader writes to: it numbers occurrences, takes envelopes out and keeps the counts."""

import re
from collections import Counter
from collections.abc import Collection
from copy import copy
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from daypack.sources.formats.entries import Entries
from daypack.sources.formats.tags import Tags
from daypack_selectors.envelope import CARRY_ON, Envelope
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
        self._last_parts: list[Occurrence] = []
        self._origin = Origin()
        self._stamped = -1
        self._origins: dict[str, Origin] = {}
        self._occurrences = Entries[Occurrence]()
        self._events = Entries[Envelope | _Compaction]()
        self._skipped: Counter[str] = Counter()
        self._unknown: Counter[str] = Counter()

    def __copy__(self) -> "Transcript":
        other = Transcript()
        vars(other).update({name: copy(value) for name, value in vars(self).items()})
        return other

    def begin(self, number: int) -> None:
        if self._last_parts:
            self._end_record()
        self.number, self._part = number, 0

    def stamp(self, time: object, *, branch: object = None, directory: object = None) -> None:
        """Note when and where this record was written. A branch or directory holds until another is given."""
        self._stamped = self.number
        self._origin = Origin(
            parsed_time(time),
            self.session_id,
            branch if isinstance(branch, str) and branch else self._origin.branch,
            directory if isinstance(directory, str) and directory else self._origin.directory,
        )

    def add(self, kind: Kind, text: str) -> None:
        if text.strip():
            self._add(Occurrence(self._next_ref(), kind, text))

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
        elif text.strip() == CARRY_ON:
            self._next_ref()
            self.skip("injected")
        else:
            self._add(Occurrence(self._next_ref(), "user", text, call_id=call_id))
        return True

    def local_command(self, text: str) -> None:
        """What a person typed for the agent's program, such as `/model opus`. It asks nothing of the model."""
        self._add(Occurrence(self._next_ref(), "user", text, "command"))

    def report(self, text: str, call_id: str | None = None, *, failed: bool = False) -> None:
        """What a subagent or a command that ran in the background reported. `call_id` names the call that began it."""
        self._add_last(Occurrence("", "tool_result", text, "report", _id(call_id), failed))

    def instructions(self, text: str, call_id: str | None = None) -> None:
        """The body of a command or skill that the agent was told to carry out."""
        self._add_last(Occurrence("", "tool_result", text, "instructions", _id(call_id)))

    def handed(self, text: str, cause: Skipped = "injected") -> None:
        """Text from a hook, an extension or the command line, by which an envelope may have come."""
        if self.without_envelopes(text):
            self.skip(cause)

    def context(self, text: str, cause: Skipped = "injected") -> None:
        """Text that is not conversation, but by which an envelope may have come."""
        if self.without_envelopes(text):
            self.skip(cause)

    def call(self, tool: str, arguments: Any, call_id: str | None = None) -> None:
        if _is_checkpoint(tool, arguments) and (note := note_text(arguments)):
            self.add("note", note)
            return
        call = Occurrence(self._next_ref(), "tool_call", call_text(tool, arguments), tool, _id(call_id), data=arguments)
        self._add(call)

    def result(self, output: Any, call_id: str | None = None, *, failed: bool = False) -> None:
        text, data = (output, None) if isinstance(output, str) else (value_text(output), output)
        result = Occurrence(self._next_ref(), "tool_result", text, None, _id(call_id), failed, data)
        self._add(result)

    def tool_called(self, call_id: str | None) -> str | None:
        """The tool of that call, if it is a recent one."""
        recent = reversed(self._occurrences.values[-_RECENT_ENTRIES:])
        return next((item.tool for item in recent if item.kind == "tool_call" and item.call_id == call_id), None)

    def await_result(self) -> None:
        """Hold a ref for a result that this record will get, so that the refs after it do not move."""
        self._next_ref()

    def shell(self, command: str, output: str, *, failed: bool = False) -> None:
        """A command that the user ran."""
        call_id = f"shell-{self.number}"
        self.call("shell", command, call_id)
        self.result(output, call_id, failed=failed)

    def compaction(self, kept_from: int | None = None) -> None:
        self._events.add(self.number, _Compaction(kept_from or self.number))

    def skip(self, cause: Skipped, count: int = 1) -> None:
        if count:
            self._skipped[cause] += count

    def warn(self, sentence: str) -> None:
        """Say what may be missing. The sentence goes into the receipt, so it must hold no history text."""
        if sentence not in self.warnings:
            self.warnings.append(sentence)

    def unknown(self, record_type: object) -> None:
        # The name goes into the receipt, so it must be a name and not history text.
        name = str(record_type)
        named = record_type and re.fullmatch(r"[A-Za-z$][\w./$-]{0,47}", name, re.ASCII)
        listed = name in self._unknown or len(self._unknown) < _MAX_UNKNOWN_TYPES
        self._unknown[name if named and listed else "other"] += 1

    def drop(self, records: Collection[int], cause: Skipped) -> list[Occurrence]:
        """Returns what it dropped."""
        if not records:
            return []
        self._end_record()
        self._events.drop(records)
        return self._dropped(self._occurrences.drop(records), cause)

    def drop_from(self, record: int, cause: Skipped) -> None:
        self._end_record()
        self._events.drop_from(record)
        self._dropped(self._occurrences.drop_from(record), cause)

    def history(self, format_name: str) -> History:
        """It shares this transcript's lists: to read on afterwards, ask a copy."""
        self._end_record()
        others = self._events.values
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
            self._occurrences.values,
            session_ids=(session_id,) if session_id else (),
            readings=(reading,),
            received=tuple(dict.fromkeys(entry for entry in others if isinstance(entry, Envelope))),
            compacted=self._occurrences.count_before(kept_from),
            origins=self._origins,
        )

    def without_envelopes(self, text: str) -> str:
        text, envelopes = cut_out(text)
        for envelope in envelopes:
            self._events.add(self.number, envelope)
        return text

    def _add(self, occurrence: Occurrence) -> None:
        self._occurrences.add(self.number, occurrence)
        if self._stamped == self.number:
            self._origins[occurrence.ref] = self._origin

    def _add_last(self, occurrence: Occurrence) -> None:
        """The first release left these out. They follow the record's other parts, whose refs so stay the same."""
        if occurrence.text.strip():
            self._last_parts.append(occurrence)

    def _end_record(self) -> None:
        for occurrence in self._last_parts:
            self._add(occurrence._replace(ref=self._next_ref()))
        self._last_parts.clear()

    def _next_ref(self) -> str:
        self._part += 1
        return str(self.number) if self._part == 1 else f"{self.number}.{self._part}"

    def _dropped(self, occurrences: list[Occurrence], cause: Skipped) -> list[Occurrence]:
        self.skip(cause, len(occurrences))
        for occurrence in occurrences:
            self._origins.pop(occurrence.ref, None)
        return occurrences


def _is_checkpoint(tool: str, arguments: Any) -> bool:
    """Each agent prefixes an MCP tool with its server's name in its own way, and the user may have chosen that name."""
    if not tool.endswith("checkpoint"):
        return False
    return tool == "checkpoint" or "daypack" in tool or (isinstance(arguments, dict) and list(arguments) == ["note"])


def parsed_time(time: object) -> datetime | None:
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
