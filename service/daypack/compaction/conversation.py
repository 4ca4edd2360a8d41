"""A list of messages as compaction sees it: who speaks in each, and where the list may be cut."""

from collections.abc import Iterator, Sequence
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
    calls: list[str]
    """The ids of the tool calls that it makes."""
    answers: list[str]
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
    """The indexes at which the kept messages may start, newest first."""
    first_needed = list(range(len(messages)))
    made_at: dict[str, int] = {}
    in_step, starts = False, set()
    for index, message in enumerate(messages):
        made_at.update(dict.fromkeys(message.calls, index))
        first_needed[index] = min((made_at.get(call, index) for call in message.answers), default=index)
        # One step of the model may be several messages: reasoning, then the text and the calls that it led to.
        if message.speaker == "user" or (message.speaker == "assistant" and not in_step):
            starts.add(index)
        in_step = message.speaker == "assistant" and (in_step or message.reasons or bool(message.calls))
    allowed, needed = [], len(messages)
    for index in reversed(range(len(messages))):
        needed = min(needed, first_needed[index])
        if index in starts and needed == index:
            allowed.append(index)
    return allowed


def _message(record: Record) -> Message:
    framework = framework_of(record)
    chat = framework.as_chat(record) if framework else [record]
    calls, answers, reasons, speakers = [], [], False, set()
    for message in chat:
        speakers.add(_speaker(message))
        reasons |= bool(message.get("reasoning_content"))
        for part in _parts(message):
            kind = part.get("type") or ""
            reasons |= kind in _REASONING
            if kind.endswith(("tool_result", "_output", "approval_response")):
                answers.append(part.get("tool_use_id") or part.get("call_id") or part.get("approval_request_id") or "")
                speakers.add("assistant" if message.get("role") == "assistant" else "tool")
            elif kind.endswith(("tool_use", "_call", "approval_request", "program")):
                calls.append(part.get("call_id") or part.get("id") or "")
                answers.append(part.get("approval_request_id") or "")
    order: tuple[Speaker, ...] = ("tool", "user", "assistant")
    speaker: Speaker = next(filter(speakers.__contains__, order), "system")
    return Message(record, framework, chat, speaker, [*map(str, calls)], [str(id_) for id_ in answers if id_], reasons)


def _speaker(message: Record) -> Speaker:
    if role := message.get("role"):
        return _SPEAKERS[role]
    if message["type"] in _STANDING_ITEMS:
        return "system"
    return "tool" if message["type"].endswith(("_output", "approval_response")) else "assistant"


def _parts(message: Record) -> Iterator[Record]:
    """Its blocks, with OpenAI's calls and results as blocks too."""
    if "role" not in message:
        yield message
    elif message["role"] in ("tool", "function"):
        yield {"type": "tool_result", "tool_use_id": message.get("tool_call_id")}
    elif not isinstance(message.get("content"), str):
        yield from blocks_of(message.get("content"))
    for call in message.get("tool_calls") or ():
        yield {"type": "tool_use", "id": call.get("id")}
