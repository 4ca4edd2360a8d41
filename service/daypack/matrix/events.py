"""Reading what an agent wrote to standard output, in the form of pi's JSON mode."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from pydantic import BaseModel, JsonValue

from daypack.matrix.gate import MAX_BODY_BYTES
from daypack_validators.trace import Conversation, ToolResult, ToolStatus

LAST_EVENT = "agent_settled"
_KEPT_EVENTS = ("session", "message_end", "tool_execution_end", LAST_EVENT)


class _Event(BaseModel):
    """What the driver reads of a line of pi's JSON mode."""

    type: str
    toolCallId: str = ""
    isError: bool = False
    result: JsonValue = None


def keep_events(stdout: IO[bytes], conversation: Conversation) -> None:
    for event, line in _events(stdout):
        if event.type in _KEPT_EVENTS:
            conversation.events.append(line)
        if event.type == "tool_execution_end":
            rejected = any(sign in str(event.result) for sign in ("Validation failed for tool", "Invalid arguments:"))
            status: ToolStatus = "ok" if not event.isError else "invalid" if rejected else "error"
            conversation.tool_results.append(ToolResult(call_id=event.toolCallId, status=status))


def _events(stdout: IO[bytes]) -> Iterator[tuple[_Event, str]]:
    stdout.seek(0)
    while line := stdout.readline(MAX_BODY_BYTES):
        # Through `json`, which takes the lone surrogates that pi writes when it cuts a string.
        with suppress(ValueError, RecursionError):
            yield _Event.model_validate(json.loads(line)), line.decode(errors="replace").rstrip("\n")
