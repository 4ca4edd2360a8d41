"""Keeps files and ciphertext, which travel in messages as base64, from being read as text."""

import re
from itertools import repeat
from typing import Any

PLACEHOLDER = "[base64]"

_SHORTEST_RUN = 1000
"""Longer than a hash or a public key, which a reader may want."""
_WINDOW = _SHORTEST_RUN // 2
_LETTER = "[A-Za-z0-9+/_-]"
_FULL_WINDOW = re.compile(rf"[A-Za-z0-9+/_\r\n-]{{{_WINDOW}}}")
_WRAPPED = r"(?m)^(?:(?:[A-Za-z0-9+/]{76}\r?\n){13,}|(?:[A-Za-z0-9+/]{64}\r?\n){16,})(?:[A-Za-z0-9+/]+={1,2})?"
"""As `base64` and `openssl` print it."""
_MEDIA_TYPES = frozenset({"media_type", "mediaType", "mime_type", "mimeType"})
_PAYLOADS = frozenset({"data", "blob", "base64", "bytes", "encrypted_content", "encrypted_index", "encrypted_stdout"})


def without_binary(value: Any) -> Any:
    """A JSON value with a placeholder for each payload that is labelled as base64, or plainly is."""
    if isinstance(value, str):
        return _without_base64(value) if len(value) >= _SHORTEST_RUN or ";base64," in value else value
    if isinstance(value, list):
        return list(map(without_binary, value))
    if not isinstance(value, dict):
        return value
    fields = dict(zip(value, map(without_binary, value.values()), strict=True))
    if not _PAYLOADS.isdisjoint(value):
        fields.update({name: PLACEHOLDER for name in _PAYLOADS & value.keys() if _is_payload(name, value)})
    return fields


def _is_payload(name: str, fields: dict[str, Any]) -> bool:
    is_file = fields.get("type") in ("base64", "image") or not _MEDIA_TYPES.isdisjoint(fields)
    if name in ("data", "bytes", "blob") and not is_file:
        return False
    return isinstance(fields[name], str) and re.fullmatch(r"[A-Za-z0-9+/_=\r\n-]+", fields[name]) is not None


def _without_base64(text: str) -> str:
    if ";base64," in text:
        text = re.sub(r"(?<=;base64,)[A-Za-z0-9+/]{8,}={0,2}", PLACEHOLDER, text)
    # Every long run covers one of these windows, and ordinary text fails each within a few characters.
    if not any(map(_FULL_WINDOW.match, repeat(text), range(0, len(text), _WINDOW))):
        return text
    text = re.sub(_WRAPPED, _placeholder_if_mixed, text)
    return re.sub(rf"(?<!{_LETTER}){_LETTER}{{{_SHORTEST_RUN},}}={{0,2}}", _placeholder_if_mixed, text)


def _placeholder_if_mixed(run: re.Match[str]) -> str:
    """A run in one case is a number, a sequence or a rule of dashes."""
    is_mixed = run[0].lower() != run[0] != run[0].upper()
    return PLACEHOLDER + "\n" * run[0].endswith("\n") if is_mixed else run[0]
