"""Edits JSON text in place, so that its comments, order and spacing outlive the edit."""

import json
import re
from typing import Any, Literal, NamedTuple, NoReturn

Dialect = Literal["json", "comments", "comments and trailing commas"]

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Entry(NamedTuple):
    """A member of an object, or an item of an array."""

    key: Any
    """Its name, or its index."""
    start: int
    value_start: int
    end: int


def parse(text: str, dialect: Dialect) -> Any:
    """Raises `ValueError`."""
    if dialect != "json":
        text = _blanked(_STRING_OR_COMMENT, text)
    if dialect == "comments and trailing commas":
        text = _blanked(_STRING_OR_TRAILING_COMMA, text)
    return json.loads(text, parse_constant=_not_json)


def edited(text: str, wanted: Any) -> str:
    """`text`, changed no more than it takes to hold `wanted`."""
    while (changed := _Document(text).one_step_towards(wanted)) is not None:
        text = changed
    return text


def _not_json(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Spaces take the place of each match that is not a string, so offsets and line numbers hold."""
    return pattern.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)


class _Document:
    def __init__(self, text: str) -> None:
        self._text = text
        self._uncommented = _blanked(_STRING_OR_COMMENT, text)
        self._plain = _blanked(_STRING_OR_TRAILING_COMMA, self._uncommented)
        indented = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
        self._indent = indented[0] if indented else "  "
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def one_step_towards(self, wanted: Any, start: int = 0, depth: int = 0) -> str | None:
        """The text after the first edit that the value at `start` needs. None: it needs none."""
        start = self._next_token(start)
        value, end = _DECODER.raw_decode(self._plain, start)
        if value == wanted:
            return None
        if type(value) is not type(wanted) or not isinstance(value, dict | list):
            return self._text[:start] + self._dumped(wanted, depth) + self._text[end:]
        entries = self._entries(start, end)
        if surplus := _surplus(entries, value, wanted):
            return self._without(surplus, start, end)
        # Of a key that is written twice, the last counts.
        for key, entry in {entry.key: entry for entry in entries}.items():
            if value[key] != wanted[key]:
                return self.one_step_towards(wanted[key], entry.value_start, depth + 1)
        if isinstance(value, list):
            return self._with(self._dumped(wanted[len(value)], depth + 1), entries, end - 1, depth)
        name = next(name for name in wanted if name not in value)
        return self._with(f"{json.dumps(name)}: {self._dumped(wanted[name], depth + 1)}", entries, end - 1, depth)

    def _entries(self, start: int, end: int) -> list[_Entry]:
        entries: list[_Entry] = []
        position = self._next_token(start + 1)
        while position < end - 1:
            key, value_start = len(entries), position
            if self._plain[start] == "{":
                key, key_end = _DECODER.raw_decode(self._plain, position)
                value_start = self._next_token(key_end)
            entries.append(_Entry(key, position, value_start, _DECODER.raw_decode(self._plain, value_start)[1]))
            position = self._next_token(entries[-1].end)
        return entries

    def _with(self, entry: str, entries: list[_Entry], closing: int, depth: int) -> str:
        text, line = self._text, self._newline + self._indent * (depth + 1)
        place = len(text[:closing].rstrip())
        if not entries:
            return (
                text[:place] + line + entry + (text[place:closing] or line.removesuffix(self._indent)) + text[closing:]
            )
        last = entries[-1].end
        if "," in self._uncommented[last:closing]:
            return f"{text[:place]}{line}{entry},{text[place:]}"
        return f"{text[:last]},{text[last:place]}{line}{entry}{text[place:]}"

    def _without(self, entry: _Entry, start: int, end: int) -> str:
        text = self._text
        following = self._uncommented.find(",", entry.end, self._next_token(entry.end))
        comma = following if following >= 0 else self._uncommented.rfind(",", start, entry.start)
        cut = len(text[: entry.start].rstrip())
        gone = {comma, *range(entry.start, entry.end)}
        # The line break before it stays if it ends a comment that would otherwise swallow what follows.
        if self._uncommented[cut - 1] != " " or re.match(r",?[ \t]*\r?\n", text[entry.end :]):
            gone.update(range(cut, entry.start))
        inner = "".join(text[position] for position in range(start + 1, end - 1) if position not in gone)
        return text[: start + 1] + (inner if inner.strip() else "") + text[end - 1 :]

    def _dumped(self, value: Any, depth: int) -> str:
        return json.dumps(value, indent=self._indent).replace("\n", self._newline + self._indent * depth)

    def _next_token(self, position: int) -> int:
        separators = _SEPARATORS.match(self._plain, position)
        return separators.end() if separators else position


def _surplus(entries: list[_Entry], value: Any, wanted: Any) -> _Entry | None:
    if isinstance(value, dict):
        return next((entry for entry in entries if entry.key not in wanted), None)
    if len(value) <= len(wanted):
        return None
    return next((entry for entry, old, new in zip(entries, value, wanted, strict=False) if old != new), entries[-1])
