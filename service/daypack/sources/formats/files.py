"""The records that a path holds: a plain or compressed file with those that it links to, or a database."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from daypack.sources.formats.codex_links import Link, linked_from
from daypack.sources.formats.records import Header, records_in
from daypack.sources.limits import check_size, limited
from daypack_selectors.refusal import Refusal

_SQLITE = b"SQLite format 3\0"
_ZSTANDARD = b"\x28\xb5\x2f\xfd"


def records_at(path: Path, session_id: str | None) -> Iterator[Any]:
    if _starts_with(path, _SQLITE):
        from daypack.sources.formats.opencode_database import records_in_database

        return records_in_database(path, session_id)
    records = _records_in_file(path)
    opening = list(islice(records, 1))
    links = _links(path, opening[0]) if opening else []
    return chain(*map(_linked_records, reversed(links)), opening, records)


def bytes_at(path: Path, session_id: str | None) -> bytes:
    """The file's own bytes if they hold all its records as text, or else the records as JSON Lines."""
    if _starts_with(path, _SQLITE, _ZSTANDARD) or (path.is_file() and _links(path, _first_record(path))):
        records = ({**r, "messages": []} if isinstance(r, Header) else r for r in records_at(path, session_id))
        return b"".join(json.dumps(record, separators=(",", ":")).encode() + b"\n" for record in records)
    with path.open("rb") as file:
        return limited(file).read()


def _starts_with(path: Path, *signatures: bytes) -> bool:
    if not path.is_file():  # A pipe can be read only once.
        return False
    with path.open("rb") as file:
        return file.peek().startswith(signatures)


def _records_in_file(path: Path) -> Generator[Any, None, None]:
    check_size(path.stat().st_size)
    with path.open("rb") as file:
        if not file.peek().startswith(_ZSTANDARD):
            yield from records_in(file)
            return
        import zstandard

        try:
            yield from records_in(zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True))
        except zstandard.ZstdError as error:
            raise Refusal("source_unreadable", f"{path} cannot be decompressed: {error}.") from None


def _first_record(path: Path) -> Any:
    with closing(_records_in_file(path)) as records:
        return next(records, None)


def _links(path: Path, header: Any) -> list[Link]:
    """The earlier files that can be read, newest first. The reader reports what is out of reach."""
    links: list[Link] = []
    while (link := linked_from(path, header)) and link.path not in (path.resolve(), *(seen.path for seen in links)):
        try:
            header = _first_record(link.path)
        except (OSError, Refusal):
            break
        links.append(link)
    return links


def _linked_records(link: Link) -> Iterator[Any]:
    with closing(_records_in_file(link.path)) as records:
        for record in records:
            match record:
                case {"ordinal": int(ordinal)} if ordinal >= link.end:
                    return
            yield record
