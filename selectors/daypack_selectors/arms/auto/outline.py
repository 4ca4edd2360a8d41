"""The shape of a conversation: what part each occurrence plays, and how far back it lies."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from daypack_selectors.arms.auto.cues import tells_of_trouble
from daypack_selectors.envelope_parser import holds_envelope
from daypack_selectors.history import History
from daypack_selectors.occurrence import Kind
from daypack_selectors.outcomes import Omission

Role = Literal["user", "reply", "narration", "call", "result", "summary", "note"]
"""A reply ends the assistant's turn; narration stands between its tool calls."""

_ROLES: dict[Kind, Role] = {
    "user": "user",
    "assistant": "narration",
    "tool_call": "call",
    "tool_result": "result",
    "summary": "summary",
    "note": "note",
}
# A pasted log does not push what came before it far away, and a tool call hardly does.
_MOST_DISTANCE, _TOOL_DISTANCE = 2000, 40
_CLOSELY_READ = 2000
"""Further back, only short texts and the user's are compared, and no result is read for errors."""
_SHORT = 1000
_TIMING = re.compile(r"[0-9][0-9.]{0,12}+(?: ?m?s\b|:\d\d:[\d.]+)")


@dataclass
class Outline:
    """Everything is by position, newest first. Reasoning is left out."""

    roles: dict[int, Role] = field(default_factory=dict)
    steps: dict[int, int] = field(default_factory=dict)
    """How many occurrences came after it."""
    distance: dict[int, int] = field(default_factory=dict)
    """About how many characters of talk came after it."""
    ends: list[int] = field(default_factory=list)
    """Where each session ends, if several are packed side by side; otherwise only where the history does."""
    work: Counter[int] = field(default_factory=Counter)
    """For a reply, the tool calls of the turn that it reports on."""
    call_of: dict[int, int] = field(default_factory=dict)
    """For a result, or for the user's answer to a tool's question, the call."""
    error_of: dict[int, int] = field(default_factory=dict)
    """For a call that failed, its result."""
    failures: set[int] = field(default_factory=set)
    """Failed results and their calls."""
    excluded: dict[int, Omission] = field(default_factory=dict)
    """What is worth nothing, whatever the task."""

    def latest(self, *roles: Role, before: int | None = None) -> int | None:
        return next((p for p, role in self.roles.items() if role in roles and (before is None or p < before)), None)


def outline_of(history: History) -> Outline:
    outline = Outline()
    _walk_back(history, outline)
    _pair_tools(history, outline)
    _exclude(history, outline)
    return outline


def _walk_back(history: History, outline: Outline) -> None:
    occurrences = history.occurrences
    several = bool(occurrences) and ":" in occurrences[-1].ref
    source, steps, distance, reply, turn_over = "", 0, 0, -1, True
    for position in reversed(range(len(occurrences))):
        ref, kind, text = occurrences[position][:3]
        if kind == "reasoning" or ref in history.pinned:
            continue
        # Sessions that are packed side by side each have a present of their own.
        if several and ref.partition(":")[0] != source:
            source, steps, distance, turn_over = ref.partition(":")[0], 0, 0, True
        if steps == 0:
            outline.ends.append(position + 1)
        role = _ROLES[kind]
        if role == "narration" and turn_over:
            role, reply = "reply", position
        elif role == "call":
            outline.work[reply] += 1
        elif role == "user":
            reply = -1
        outline.roles[position] = role
        outline.steps[position] = steps
        outline.distance[position] = distance
        steps += 1
        distance += min(len(text), _MOST_DISTANCE) if kind in ("user", "assistant") else _TOOL_DISTANCE
        turn_over = role == "user" or (turn_over and role in ("summary", "note"))


def _pair_tools(history: History, outline: Outline) -> None:
    calls: dict[str | None, int] = {}
    for position, (_, kind, _, _, call_id, failed, _) in enumerate(history.occurrences):
        if kind == "tool_call":
            calls[call_id] = position
        elif (kind == "tool_result" or call_id) and call_id in calls:
            outline.call_of[position] = calls[call_id]
        if failed:
            outline.failures.add(position)
    if not outline.failures:
        # The source may have no way to mark them.
        results = islice((p for p, role in outline.roles.items() if role == "result"), _CLOSELY_READ)
        outline.failures = {p for p in results if _reads_as_error(history.occurrences[p].text)}
    outline.error_of = {outline.call_of[p]: p for p in sorted(outline.failures) if p in outline.call_of}
    outline.failures.update(outline.error_of)


def _reads_as_error(result: str) -> bool:
    return tells_of_trouble(result[:80]) or tells_of_trouble(result[-200:].rstrip().rpartition("\n")[2][:30])


def _exclude(history: History, outline: Outline) -> None:
    seen: dict[Kind, set[str]] = defaultdict(set)
    for number, position in enumerate(outline.roles):
        ref, kind, text = history.occurrences[position][:3]
        if not text or text.isspace():
            outline.excluded[position] = "arm"
        elif holds_envelope(text):
            outline.excluded[position] = "repeat"
        elif number < _CLOSELY_READ or len(text) < _SHORT or kind == "user":
            if number < _CLOSELY_READ and len(text) < _SHORT and kind == "tool_result":
                text = _TIMING.sub("#", text)
            # One "yes" does not repeat another: they answer different questions.
            if text in seen[kind] and (kind != "user" or len(text) > 12):
                outline.excluded[position] = "repeat"
            seen[kind].add(text)
        if ref in history.held:
            outline.excluded[position] = "held"
