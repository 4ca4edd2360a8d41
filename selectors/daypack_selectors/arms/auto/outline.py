"""The shape of a conversation: what part each occurrence plays, and how far back it lies."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from daypack_selectors.arms.auto.cues import tells_of_trouble
from daypack_selectors.envelope import holds_envelope
from daypack_selectors.history import History, Kind
from daypack_selectors.receipt import Omission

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
        if kind == "reasoning":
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
        outline.roles[position], outline.steps[position], outline.distance[position] = role, steps, distance
        steps += 1
        distance += min(len(text), _MOST_DISTANCE) if kind in ("user", "assistant") else _TOOL_DISTANCE
        turn_over = role == "user" or (turn_over and role in ("summary", "note"))


def _pair_tools(history: History, outline: Outline) -> None:
    calls: dict[str | None, int] = {}
    marks_failures = any(occurrence.failed for occurrence in history.occurrences)
    for position, occurrence in enumerate(history.occurrences):
        if occurrence.kind == "tool_call":
            calls[occurrence.call_id] = position
        elif (occurrence.kind == "tool_result" or occurrence.call_id) and occurrence.call_id in calls:
            outline.call_of[position] = calls[occurrence.call_id]
        is_unmarked = not marks_failures and occurrence.kind == "tool_result"
        if occurrence.failed or (is_unmarked and tells_of_trouble(occurrence.text[:80])):
            outline.failures |= {position, outline.call_of.get(position, position)}


def _exclude(history: History, outline: Outline) -> None:
    seen: set[tuple[Kind, str]] = set()
    for position, role in outline.roles.items():
        ref, kind, text = history.occurrences[position][:3]
        if not text or text.isspace():
            outline.excluded[position] = "arm"
        elif ref in history.held:
            outline.excluded[position] = "held"
        # One "yes" does not repeat another: they answer different questions.
        elif ((kind, text) in seen and (role != "user" or len(text) > 12)) or holds_envelope(text):
            outline.excluded[position] = "repeat"
        seen.add((kind, text))
