"""The content blocks that every framework's parts are turned into. They are named as in Anthropic's Messages."""

from typing import Any

from daypack.sources.formats.records import Record, parse_or_keep

ATTACHMENT: Record = {"type": "file"}


def text(words: str) -> Record:
    return {"type": "text", "text": words}


def thinking(words: str | None, signature: str | None = None) -> Record:
    return {"type": "thinking", "thinking": words, "signature": signature}


def call(tool: str, arguments: Any, call_id: str | None) -> Record:
    return {"type": "tool_use", "name": tool, "input": parse_or_keep(arguments), "id": call_id}


def result(output: Any, call_id: str | None, *, failed: bool = False) -> Record:
    return {"type": "tool_result", "content": output, "tool_use_id": call_id, "is_error": failed}
