"""A list of messages as compaction sees it: who speaks in each, and where the list may be cut."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from daypack.sources.formats.blocks import blocks_of
from daypack.sources.formats.frameworks import Framework, framework_of
from daypack.sources.formats.messages import is_standing
from daypack.sources.formats.reader import MALFORMED
from daypack.sources.formats.records import Record
from daypack_selectors.refusal import Refusal

Speaker = Literal["system", "user", "assistant", "tool"]

_SPEAKERS: dict[str, Speaker] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "tool": "tool",
    "function": "tool",
}
_PRECEDENCE = ("system", "assistant", "user", "tool")
"""A message that holds the words of several speakers counts as that of the one who stands last here."""
_REASONING = ("thinking", "redacted_thinking", "reasoning")


class Message(NamedTuple):
    record: Record
    """As the caller would save it."""
    framework: Framework | None
    chat: list[Record]
    """In the form that the reader takes."""
    speaker: Speaker
    calls: set[str | None]
    """The ids of the tool calls that it makes."""
    answers: set[str | None]
    """The ids of the calls whose results it holds."""
    reasons: bool
    signed: bool
    """It holds reasoning with a signature, as Anthropic's models write it."""


def messages_of(records: Sequence[Record]) -> list[Message]:
    messages = []
    for number, record in enumerate(records, 1):
        try:
            messages.append(_message(record))
        except MALFORMED:
            raise malformed(number) from None
    return messages


def malformed(number: int) -> Refusal:
    return Refusal("unrecognised_format", f"Message {number} does not have the fields of any known message format.")


def cuts(messages: Sequence[Message]) -> list[int]:
    """The indexes at which the kept messages may start, newest first. Each leaves something to fold."""
    made_at: dict[str | None, int] = {}
    allowed: list[int] = []
    in_step = False
    for index, message in enumerate(messages):
        # One step of the model may be several messages: reasoning, then the text and the calls that it led to.
        if message.speaker == "user" or (message.speaker == "assistant" and not in_step):
            allowed.append(index)
        in_step = message.speaker == "assistant" and (in_step or message.reasons or bool(message.calls))
        for call in message.answers:
            while allowed and allowed[-1] > made_at.get(call, index):
                allowed.pop()
        for call in message.calls:
            made_at[call] = index
    first = first_spoken(messages)
    return [cut for cut in reversed(allowed) if cut > first]


def opener_for(messages: Sequence[Message], allowed: Sequence[int], cut: int) -> range:
    """The step that must stay in front of the cut, if the cut would part a turn in progress from its signed reasoning.

    Anthropic wants such a turn to open with reasoning, and some of its models reason only in a turn's first step.
    """
    if not (messages[-1].speaker == "tool" or messages[-1].calls):
        return range(0)
    for end, start in pairwise([len(messages), *allowed]):
        if messages[start].speaker == "user" or (start == cut and messages[start].signed):
            break
        if start < cut and messages[start].signed:
            return range(start, end)
    return range(0)


def first_spoken(messages: Sequence[Message]) -> int:
    """The index of the first message that is not a system message."""
    return next((index for index, message in enumerate(messages) if message.speaker != "system"), len(messages))


def _message(record: Record) -> Message:
    framework = framework_of(record)
    chat = framework.as_chat(record) if framework else [record]
    calls: list[str | None] = []
    answers: list[str | None] = []
    speaker: Speaker = "system"
    reasons = signed = False
    for message in chat:
        own = _speaker(message)
        for call in message.get("tool_calls") or ():
            calls.append(call.get("id"))
        answers.append(message.get("tool_call_id"))
        reasons |= bool(message.get("reasoning_content"))
        for part in _parts(message):
            kind = part.get("type") or ""
            if kind in _REASONING:
                reasons = True
                signed |= kind == "redacted_thinking" or bool((part.get("extras") or part).get("signature"))
            answers.append(part.get("approval_request_id"))
            if kind.endswith(("tool_result", "_output")):
                answers.append(part.get("tool_use_id") or part.get("call_id"))
                own = "assistant" if own == "assistant" else "tool"
            elif kind.endswith(("tool_use", "_call", "approval_request", "program")):
                calls.append(part.get("call_id") or part.get("id"))
        speaker = own if speaker == "system" else max(speaker, own, key=_PRECEDENCE.index)
    made = {*calls}
    return Message(record, framework, chat, speaker, made, {*answers} - made - {None}, reasons, signed)


def _speaker(message: Record) -> Speaker:
    if role := message.get("role"):
        return _SPEAKERS[role]
    if is_standing(message):
        return "system"
    return "tool" if message["type"].endswith(("_output", "approval_response")) else "assistant"


def _parts(message: Record) -> list[Record]:
    """Its blocks. An item of OpenAI's Responses is its own block, and a tool's output may be any value."""
    if not message.get("role"):
        return [message]
    content = message.get("content")
    return [] if not content or isinstance(content, str) or _SPEAKERS[message["role"]] == "tool" else blocks_of(content)
