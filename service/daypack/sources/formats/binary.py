"""Keeps files and ciphertext, which travel in messages as base64, from being read as text."""

import re
from typing import Any

PLACEHOLDER = "[base64]"

_SHORTEST_RUN = 1000
"""Longer than a hash or a public key, which a reader may want."""
_WINDOW = _SHORTEST_RUN // 2
_ALPHABET = "[A-Za-z0-9+/_-]"
_MEDIA_TYPES = ("media_type", "mediaType", "mime_type", "mimeType")
_PAYLOADS = ("data", "blob", "base64", "bytes")


def without_binary(value: Any) -> Any:
    """A JSON value with a placeholder for each payload that is labelled as a file, or is plainly base64."""
    if isinstance(value, str):
        return _without_base64(value)
    if isinstance(value, list):
        return [without_binary(item) for item in value]
    if not isinstance(value, dict):
        return value
    payloads = _PAYLOADS if _is_file(value) else ()
    return {
        name: PLACEHOLDER if name in payloads else without_binary(item)
        for name, item in value.items()
        if not str(name).startswith("encrypted_")
    }


def _is_file(fields: dict[str, Any]) -> bool:
    kind = fields.get("type")
    return kind == "base64" or (kind != "text" and not fields.keys().isdisjoint(_MEDIA_TYPES))


def _without_base64(text: str) -> str:
    if ";base64," in text:
        text = re.sub(r"(?<=;base64,)[A-Za-z0-9+/]{8,}={0,2}", PLACEHOLDER, text)
    if len(text) < _SHORTEST_RUN:
        return text
    # Every long run covers one of these windows, and ordinary text fails each within a few characters.
    window = re.compile(rf"{_ALPHABET}{{{_WINDOW}}}").match
    if not any(window(text, start) for start in range(0, len(text), _WINDOW)):
        return text
    return re.sub(rf"(?<!{_ALPHABET}){_ALPHABET}{{{_SHORTEST_RUN},}}={{0,2}}", _placeholder_if_mixed, text)


def _placeholder_if_mixed(run: re.Match[str]) -> str:
    """A run in one case is a number, a sequence or a rule of dashes."""
    return PLACEHOLDER if run[0].lower() != run[0] != run[0].upper() else run[0]
