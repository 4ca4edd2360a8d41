"""The shape of a conversation: what part each occurrence plays, how far back it lies, and which result is whose."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from typing import Literal

from daypack_selectors.arms.auto.calls import COMMANDS, Action, call_of
from daypack_selectors.arms.auto.parameters import Parameters
from daypack_selectors.envelope import CARRY_ON
from daypack_selectors.envelope_parser import holds_envelope
from daypack_selectors.history import History
from daypack_selectors.occurrence import Occurrence, Origin
from daypack_selectors.outcomes import Omission

Role = Literal["user", "reply", "narration", "call", "result", "report", "instructions", "summary", "note"]
"""A reply ends the assistant's turn, and narration stands between its tool calls. A report is a subagent's."""

ROLES: dict[str, Role] = {
    "user": "user",
    "assistant": "narration",
    "tool_call": "call",
    "tool_result": "result",
    "summary": "summary",
    "note": "note",
}
TALK: tuple[Role, ...] = ("user", "reply", "narration")
# A search is several times quicker when every branch starts with a plain letter.
TROUBLE = re.compile(
    r"Error\b(?!:? 0)|error\b(?!:? 0)|ERROR|FAIL|Failed(?<!0 Failed)|failed(?<!0 failed)"
    r"|fatal|Traceback|panic|denied|not found|No such"
)
_EDGE = 100
"""How much of either end of a result says that it is an error, or which command is still running."""


class Outline:
    """Everything is by position, newest first. Reasoning and pins are left out."""

    def __init__(self, history: History, parameters: Parameters) -> None:
        self._history, self._occurrences, self._parameters = history, history.occurrences, parameters
        self.roles: dict[int, Role] = {}
        self.steps: dict[int, int] = {}
        """How many occurrences came after it."""
        self.distance: dict[int, int] = {}
        """About how many characters of talk came after it."""
        self.calls: dict[int, Action] = {}
        self.call_of: dict[int, int] = {}
        """For a result, or for the user's answer to a tool's question, the call."""
        self.result_of: dict[int, int] = {}
        """For a call, its last result. That of a command which was polled is the last poll's."""
        self.failures: set[int] = set()
        """Failed results and their calls."""
        self.excluded: dict[int, Omission] = {}
        """What is worth nothing, whatever the task."""
        origins = map(history.origin, range(len(self._occurrences))[::-1][: parameters.fresh_steps])
        self.stopped = next((origin for origin in origins if origin.time or origin.directory), Origin())
        self._known_calls = history.memo(_known_calls)[parameters]
        self.sessions = _sessions(history)[: parameters.sessions]
        """Each has a present of its own. There is one, unless several are packed side by side."""
        silent = self._silent()
        for session in self.sessions:
            self._walk_back(session[::-1][: parameters.window // len(self.sessions)], silent)
        self._pair_tools()
        self._add_older(silent)
        self.excluded.update(dict.fromkeys(silent, "arm"))
        self._exclude()

    def is_barred(self, position: int) -> bool:
        """It must not be delivered at all. A mere repeat may be, as the outcome of a call."""
        omission = self.excluded.get(position)
        return omission is not None and (omission != "repeat" or holds_envelope(self._occurrences[position].text))

    def action(self, position: int) -> Action | None:
        """Of the call at this position, or of the call that it is the result of."""
        return self.calls.get(self.call_of.get(position, position))

    @cached_property
    def runs(self) -> Counter[Action]:
        """How often each call was made. Edits and checks are work however often they are, and count as 0."""
        return Counter(call for call in self.calls.values() if call.purpose not in ("edit", "check"))

    def latest(self, *roles: Role, within: range) -> int | None:
        ordered = (self._by_role.get(role, []) for role in roles)
        last = (each[at - 1] for each in ordered if (at := bisect_left(each, within.stop)))
        return max((position for position in last if position in within), default=None)

    @cached_property
    def _by_role(self) -> dict[Role, list[int]]:
        """Oldest first."""
        by_role: dict[Role, list[int]] = {}
        for position in sorted(self.roles):
            by_role.setdefault(self.roles[position], []).append(position)
        return by_role

    def _silent(self) -> set[int]:
        """No part of the conversation: pins, commands for the program, and Daypack's own prompt."""
        history, occurrences = self._history, self._occurrences
        said = history.positions("user") if history.pinned else ()
        silent = {position for position in said if occurrences[position].ref in history.pinned}
        return silent.union(history.carried(_not_requests))

    def _walk_back(self, positions: Iterable[int], silent: set[int]) -> None:
        steps, distance, turn_over = 0, 0, True
        for position in positions:
            occurrence = self._occurrences[position]
            role = ROLES.get(occurrence.kind)
            if role is None or position in silent:
                continue
            if role == "narration" and turn_over:
                role = "reply"
            elif role == "call":
                self.calls[position] = self._call(position)
            self.roles[position], self.steps[position], self.distance[position] = role, steps, distance
            steps += 1
            distance += len(occurrence.text) if role in TALK else self._parameters.tool_distance
            turn_over = role == "user" or (turn_over and role in ("summary", "note"))

    def _call(self, position: int) -> Action:
        occurrence, known = self._occurrences[position], self._known_calls.get(position)
        if known is None or known[0] != occurrence:
            known = self._known_calls[position] = occurrence, call_of(occurrence)
        return known[1]

    def _add_older(self, silent: set[int]) -> None:
        history, oldest = self._history, min(self.roles, default=len(self._occurrences))
        steps, distance = self.steps.get(oldest, 0), self.distance.get(oldest, 0)
        lasting = {*history.positions("user"), *history.positions("note"), *history.positions("summary")[-1:]}
        for position in sorted(lasting.difference(self.roles, silent), reverse=True):
            self.roles[position] = ROLES[self._occurrences[position].kind]
            self.steps[position] = age = steps + oldest - position if position < oldest else steps
            self.distance[position] = distance * age // (steps or 1)

    def _pair_tools(self) -> None:
        calls: dict[str | None, int] = {}
        results = []
        for position in reversed(self.roles):
            _, kind, _, tool, call_id, failed, _ = self._occurrences[position]
            if kind == "tool_call":
                calls[call_id] = position
            elif (kind == "tool_result" or call_id) and call_id in calls:
                call = self.call_of[position] = self._polled(calls[call_id])
                self.result_of[call] = self.result_of[calls[call_id]] = position
                if self.calls[call].purpose == "delegate" and kind == "tool_result":
                    self.roles[position] = "report"
            if kind == "tool_result":
                results.append(position)
                if tool == "report" or tool == "instructions":
                    self.roles[position] = "report" if tool == "report" else "instructions"
            if failed:
                self.failures.add(position)
        if not self.failures:
            # The source may have no way to mark them.
            self.failures = {p for p in results if not self._only_looked(p) and _reads_as_error(self._occurrences[p])}
        self.failures.update([call for call, result in self.result_of.items() if result in self.failures])

    def _only_looked(self, result: int) -> bool:
        return result in self.call_of and self.calls[self.call_of[result]].purpose in ("look", "edit", "delegate")

    def _polled(self, call: int) -> int:
        """The command that a poll waits for, whose first result named the same id. Any other call stands for itself."""
        purpose, target, _ = self.calls[call]
        if purpose == "poll" and len(target) > 1:
            for result in reversed(self.call_of):
                text, earlier = self._occurrences[result].text, self.call_of[result]
                if self.calls[earlier].purpose in COMMANDS and target in text[: 2 * _EDGE]:
                    return earlier
        return call

    def _exclude(self) -> None:
        seen: set[tuple[str, str, str]] = set()
        occurrences, held, has_envelope = self._occurrences, self._history.held, self._history.memo(holds_envelope)
        for position, role in self.roles.items():
            ref, kind, text, _, _, _, _ = occurrences[position]
            if ref in held:
                self.excluded[position] = "held"
            elif not text or text.isspace():
                self.excluded[position] = "arm"
            elif has_envelope[text]:
                self.excluded[position] = "repeat"
            else:
                # A call repeats another only if its result does too, and a "yes" only if its question does.
                is_yes = role == "user" and len(text) <= len("yes, please.")
                partner = position - 1 if is_yes else self.result_of.get(position, self.call_of.get(position, position))
                key = (kind, text, occurrences[partner].text)
                if key in seen:
                    self.excluded[position] = "repeat"
                seen.add(key)


def _not_requests(history: History, earlier: list[int], start: int) -> list[int]:
    """The user's commands for the program, and Daypack's own prompts."""
    occurrences, said, start = history.occurrences, history.positions("user"), start - 1  # What follows counts too.
    found = earlier[: bisect_left(earlier, start)]
    for position in said[bisect_left(said, start) :]:
        text, tool = occurrences[position][2:4]
        # Some agents record a command such as /compact as plain text. The model does not answer it.
        is_command = tool == "command" or (
            text.startswith("/")
            and text[1:].strip().isalpha()
            and all(item.kind in ("user", "summary") for item in occurrences[position + 1 : position + 2])
        )
        if is_command or text.strip() == CARRY_ON:
            found.append(position)
    return found


def _known_calls(_: Parameters) -> dict[int, tuple[Occurrence, Action]]:
    """By position. A grown history inherits them."""
    return {}


def _sessions(history: History) -> list[range]:
    """Newest first. The refs of sessions that are packed side by side all have labels."""
    refs = history.occurrences
    if not refs or ":" not in refs[-1].ref:
        return [range(len(refs))]
    runs = [list(run) for _, run in groupby(range(len(refs)), lambda position: refs[position].ref.partition(":")[0])]
    return [range(run[0], run[-1] + 1) for run in reversed(runs) if refs[run[0]].ref not in history.pinned]


def _reads_as_error(result: Occurrence) -> bool:
    last_line = result.text[-_EDGE:].rstrip().rpartition("\n")[2]
    return bool(TROUBLE.search(result.text, 0, _EDGE) or TROUBLE.search(last_line))
