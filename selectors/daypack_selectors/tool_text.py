"""Tool calls and structured results as plain text."""

import json
from typing import Any

# Codex adds these to every command. They pace the harness and say nothing of the work.
_PACING = frozenset({"yield_time_ms", "max_output_tokens"})


def call_text(tool: str, arguments: Any) -> str:
    if isinstance(arguments, dict) and not _PACING.isdisjoint(arguments):
        arguments = {name: value for name, value in arguments.items() if name not in _PACING}
    return f"{tool} {value_text(arguments)}" if arguments else tool


def value_text(value: Any) -> str:
    """Strings stay as they were written: JSON escapes would cost bytes and hide words from search."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and value:
        return "\n".join([f"{key}: {value_text(item)}" for key, item in value.items()])
    if isinstance(value, list):
        items = [value_text(item) for item in value]
        return "\n".join(items) if any(isinstance(item, dict) for item in value) else f"[{', '.join(items)}]"
    return str(value) if type(value) is int else json.dumps(value)  # `str` is ten times quicker


def note_text(arguments: Any) -> str:
    """The note in a `checkpoint` call. Models send lists, bare strings and fields of their own, and all are kept."""
    if isinstance(arguments, dict):
        texts = {name: text for name, value in arguments.items() if (text := note_text(value))}
        # The name of one field says nothing, but among several it tells them apart.
        return "\n".join(
            text if name == "note" or len(texts) == 1 else f"{name}: {text}" for name, text in texts.items()
        )
    if isinstance(arguments, list):
        return "\n".join(filter(None, map(note_text, arguments)))
    return "" if arguments is None else value_text(arguments).strip()
