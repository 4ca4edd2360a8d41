"""From bytes to records: JSON Lines, or one JSON document that lists them."""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import IO, Any

import orjson

from daypack.sources.limits import limited, too_deep
from daypack_selectors.refusal import Refusal

Record = dict[str, Any]

_DOCUMENT_START = re.compile(rb"\s*(?:\{\s*$|\[\s*(?:$|\{))")
_LINES_TO_TELL = 8


class Header(dict[str, Any]):
    """The fields of a document beside its `messages`. It takes no number, so a ref is a message's index."""


def parse_json(data: bytes | str) -> Any:
    """Raises ValueError for what is not JSON, and a `too_deep` refusal for absurd nesting."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise too_deep() from None
    # orjson rejects the lone surrogates that JavaScript agents write when they cut a string.
    try:
        return json.loads(data if isinstance(data, str) else data.decode("utf-8-sig", "surrogateescape"))
    except RecursionError:
        raise too_deep() from None


def parse_or_keep(text: Any) -> Any:
    """The JSON object or list in a string, such as a call's arguments. Anything else comes back as it is."""
    if isinstance(text, str) and text.startswith(("{", "[")):
        try:
            return parse_json(text)
        except ValueError:
            pass
    return text


def records_in(stream: IO[bytes]) -> Iterator[Any]:
    """Each record in turn, with None for a line that cannot be read."""
    lines = limited(stream)
    _check_text(lines.peek()[:256])
    first = next((line for line in lines if line.removeprefix(codecs.BOM_UTF8).strip()), b"")
    first = first.removeprefix(codecs.BOM_UTF8)
    try:
        opening = parse_json(first)
    except ValueError:
        head = [first, *islice(lines, _LINES_TO_TELL)]
        if first.lstrip().startswith((b"{", b"[")) and not _has_adjacent_records(head[1:]):
            return _document_or_lines(head, lines)
        return _parsed_lines(chain(head, lines))
    return chain(records_of(opening), _parsed_lines(lines))


def records_of(document: Any) -> Iterator[Any]:
    if isinstance(document, list):
        yield from document
    elif isinstance(document, dict) and isinstance(document.get("messages"), list):
        yield Header({name: value for name, value in document.items() if name != "messages"})
        yield from document["messages"]
    else:
        yield document


def _check_text(head: bytes) -> None:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Refusal("unrecognised_format", "The source is UTF-16 text. Save it as UTF-8.")
    if b"\0" in head and not re.match(rb'[\s\0]*\{"', head):
        raise Refusal(
            "unrecognised_format", "The source is binary, not JSON in UTF-8. A database is read only by its path."
        )


def _has_adjacent_records(lines: list[bytes]) -> bool:
    """In a document, a comma would stand between them."""
    return any(isinstance(one, dict) and isinstance(other, dict) for one, other in pairwise(_parsed_lines(lines)))


def _document_or_lines(head: list[bytes], rest: IO[bytes]) -> Iterator[Any]:
    """A first line that is not JSON opens a document, or is a damaged record."""
    first, data = head[0], b"".join([*head, rest.read()])
    try:
        return records_of(parse_json(data))
    except ValueError as error:
        if _DOCUMENT_START.match(first) or data == first:
            raise Refusal("unrecognised_format", f"The source is not valid JSON: {error}.") from None
        return _parsed_lines(io.BytesIO(data))


def _parsed_lines(lines: Iterable[bytes]) -> Iterator[Any]:
    for line in lines:
        if line and not line.isspace():
            try:
                yield parse_json(line.lstrip(b"\0"))  # A crash can leave zeros where the next record is appended.
            except ValueError:
                yield None
