"""One whole part of a conversation, and where and when it was recorded."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

Kind = Literal["user", "assistant", "reasoning", "tool_call", "tool_result", "summary", "note"]


class Occurrence(NamedTuple):
    """One whole part of a conversation, as recorded. Only `outgoing` makes its text fit to leave."""

    ref: str
    """Short, free of white space, and stable while the session grows."""
    kind: Kind
    text: str
    tool: str | None = None
    """The tool's name, on a call."""
    call_id: str | None = None
    """Joins a tool result to its call."""
    failed: bool = False
    """The source marks this tool result as an error. In an envelope, the call is marked instead."""
    data: Any = None
    """The JSON value that `text` was rendered from: a call's arguments, or a result that is not a string."""


class Origin(NamedTuple):
    """Where and when an occurrence was recorded. None: its source does not say."""

    time: datetime | None = None
    session: str | None = None
    branch: str | None = None
    directory: str | None = None
