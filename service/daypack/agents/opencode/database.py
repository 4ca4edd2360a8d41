"""opencode's SQLite database, as the records of an export. It also holds credentials, which are never queried."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from daypack.sources.formats.records import Header, parse_or_keep
from daypack.sources.limits import check_size
from daypack_selectors.refusal import Refusal

_NEWEST = """
    SELECT * FROM session WHERE parent_id IS NULL AND id IN (SELECT session_id FROM message)
    ORDER BY time_updated DESC, id LIMIT 1
"""
_MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT id, message_id, data FROM part WHERE session_id = ? ORDER BY id"


def records_in_database(path: Path, session_id: str | None) -> Iterator[Any]:
    """The named session, or the one that a person last worked in."""
    try:
        # Read-only and in place: the newest messages are in the write-ahead log beside the file.
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode(errors="surrogateescape")
            database.execute("BEGIN")  # one snapshot, while opencode writes
            yield from _records(database, session_id)
    except (sqlite3.Error, IndexError) as error:
        raise Refusal("source_unreadable", f"{path} cannot be read as an opencode database: {error}.") from None


def _records(database: sqlite3.Connection, session_id: str | None) -> Iterator[Any]:
    query = ("SELECT * FROM session WHERE id = ?", [session_id]) if session_id else (_NEWEST, [])
    session = database.execute(*query).fetchone()
    if session is None:
        raise Refusal("source_not_found", f"The opencode database has no session {session_id or 'with messages'}.")
    yield Header(
        info={"id": session["id"], "parentID": session["parent_id"], "revert": parse_or_keep(session["revert"])}
    )
    parts: dict[str, list[sqlite3.Row]] = {}
    size = 0
    for part in database.execute(_PARTS, [session["id"]]):
        check_size(size := size + len(part["data"]))
        parts.setdefault(part["message_id"], []).append(part)
    for message in database.execute(_MESSAGES, [session["id"]]):
        yield {"info": _with_id(message), "parts": [_with_id(part) for part in parts.pop(message["id"], [])]}


def _with_id(row: sqlite3.Row) -> Any:
    data = parse_or_keep(row["data"])
    return {**data, "id": row["id"]} if isinstance(data, dict) else None
