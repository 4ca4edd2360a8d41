"""A call's parts as occurrences."""

from collections import Counter
from collections.abc import Mapping, Sequence

from daypack.sources.sediment.wire import Item, Message, ToolCall, ToolResult
from daypack_selectors.history import History, Occurrence, Reading
from daypack_selectors.tool_text import call_text, value_text


def items_by_ref(messages: Sequence[Message], items: Sequence[Item]) -> dict[str, Item]:
    """A ref is MESSAGE or MESSAGE.PART. A reply keeps its number when the next call repeats it as input."""
    refs = {
        part.reference: f"{number}.{index + 1}" if index else str(number)
        for number, message in enumerate(messages, 1)
        for index, part in enumerate(message.parts)
    }
    return {refs[item.reference]: item for item in items}


def history_of(
    session_id: str, messages: Sequence[Message], by_ref: Mapping[str, Item], warnings: Sequence[str]
) -> History:
    skipped = Counter("system" for message in messages if message.is_system for _ in message.parts)
    reading = Reading(format="sediment", session_id=session_id, skipped=skipped, warnings=tuple(warnings))
    return History([_occurrence(ref, item) for ref, item in by_ref.items()], (session_id,), (reading,))


def _occurrence(ref: str, item: Item) -> Occurrence:
    part = item.part
    if isinstance(part, ToolCall):
        return Occurrence(
            ref, "tool_call", call_text(part.name, part.arguments), part.name, part.id, data=part.arguments
        )
    if isinstance(part, ToolResult):
        data = None if isinstance(part.result, str) else part.result
        return Occurrence(ref, "tool_result", value_text(part.result), call_id=part.id, data=data)
    if part.type == "reasoning":
        return Occurrence(ref, "reasoning", part.content)
    return Occurrence(
        ref, "user" if item.role == "user" else "assistant" if item.role == "assistant" else "tool_result", part.content
    )
