"""A list of messages as compaction sees it: who speaks in each, and where the list may be cut."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from daypack.sources.formats.blocks import blocks_of
from daypack.sources.formats.frameworks import Framework, framework_of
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
# Items of OpenAI's Responses that hold for all that follows, and that no quotation could stand in for.
_STANDING_ITEMS = ("compaction", "configuration_update")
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


def first_spoken(messages: Sequence[Message]) -> int:
    """The index of the first message that is not a system message."""
    return next((index for index, message in enumerate(messages) if message.speaker != "system"), len(messages))


def _message(record: Record) -> Message:
    framework = framework_of(record)
    chat = framework.as_chat(record) if framework else [record]
    calls: list[str | None] = []
    answers: list[str | None] = []
    speaker: Speaker = "system"
    reasons = False
    for message in chat:
        own = _speaker(message)
        calls += [call.get("id") for call in message.get("tool_calls") or ()]
        answers.append(message.get("tool_call_id"))
        reasons |= bool(message.get("reasoning_content"))
        for part in _parts(message):
            kind = part.get("type") or ""
            reasons |= kind in _REASONING
            answers.append(part.get("approval_request_id"))
            if kind.endswith(("tool_result", "_output")):
                answers.append(part.get("tool_use_id") or part.get("call_id"))
                own = "assistant" if own == "assistant" else "tool"
            elif kind.endswith(("tool_use", "_call", "approval_request", "program")):
                calls.append(part.get("call_id") or part.get("id"))
        speaker = max(speaker, own, key=_PRECEDENCE.index)
    made = {*calls}
    return Message(record, framework, chat, speaker, made, {*answers} - made - {None}, reasons)


def _speaker(message: Record) -> Speaker:
    if role := message.get("role"):
        return _SPEAKERS[role]
    if message["type"] in _STANDING_ITEMS:
        return "system"
    return "tool" if message["type"].endswith(("_output", "approval_response")) else "assistant"


def _parts(message: Record) -> list[Record]:
    """Its blocks. An item of OpenAI's Responses is its own block, and a tool's output may be any value."""
    if not message.get("role"):
        return [message]
    content = message.get("content")
    return [] if isinstance(content, str) or _SPEAKERS[message["role"]] == "tool" else blocks_of(content)
