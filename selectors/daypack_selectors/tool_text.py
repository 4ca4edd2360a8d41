"""Tool calls and structured results as plain text."""

import json
from typing import Any


def call_text(tool: str, arguments: Any) -> str:
    return f"{tool} {value_text(arguments)}" if arguments else tool


def value_text(value: Any) -> str:
    """Strings stay as they were written: JSON escapes would cost bytes and hide words from search."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return "\n".join([f"{key}: {value_text(item)}" for key, item in value.items()])
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return "\n".join([value_text(item) for item in value])
    return json.dumps(value, ensure_ascii=False)
