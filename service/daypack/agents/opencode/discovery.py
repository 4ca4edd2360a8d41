"""The sessions of opencode, which keeps them all in one SQLite database."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from daypack.sources.homes import folder_from
from daypack.sources.project import Project
from daypack.sources.session import LocalSession
from daypack.sources.transcripts import read_file
from daypack_selectors.history import History

_SESSIONS = "SELECT id, directory, time_updated FROM session WHERE parent_id IS NULL"
# octet_length does not load the values, which may be gigabytes.
_BYTES = "octet_length(data)" if sqlite3.sqlite_version_info >= (3, 43) else "length(CAST(data AS BLOB))"
_SIZE = f"SELECT coalesce(sum({_BYTES}), 0) FROM part WHERE session_id = ?"
_FIRST_MESSAGES = """
    SELECT id, json_set(data, '$.id', id) FROM message WHERE session_id = ? ORDER BY time_created, id LIMIT ?
"""
_PARTS = "SELECT data FROM part WHERE message_id = ? ORDER BY id"


@dataclass(frozen=True)
class _RowSession(LocalSession):
    database: sqlite3.Connection = field(compare=False)

    @property
    def size(self) -> int:
        with suppress(sqlite3.Error):
            return int(self.database.execute(_SIZE, [self.id]).fetchone()[0])
        return 0

    def read(self) -> History:
        return read_file(self.path, self.id)

    def heads(self) -> Iterator[bytes]:
        """As `opencode export` would write them."""
        with suppress(sqlite3.Error):
            for limit in (2 * 8**step for step in count()):
                rows = self.database.execute(_FIRST_MESSAGES, [self.id, limit]).fetchall()
                messages = ",".join(f'{{"info":{info},"parts":[{self._parts(name)}]}}' for name, info in rows)
                yield f'{{"info":{{"id":"ses"}},"messages":[{messages}]}}'.encode()
                if len(rows) < limit:
                    return

    def _parts(self, message_id: str) -> str:
        return ",".join(data for (data,) in self.database.execute(_PARTS, [message_id]))


def scan(project: Project | None) -> list[LocalSession]:
    data = folder_from("XDG_DATA_HOME", Path.home() / ".local" / "share") / "opencode"
    path = data / (os.environ.get("OPENCODE_DB") or "opencode.db")
    try:
        database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
        database.text_factory = lambda data: data.decode(errors="replace")
        rows = database.execute(_SESSIONS).fetchall()
    except sqlite3.Error:  # Most often, opencode was never used.
        return []
    return [
        _RowSession("opencode", name, path, updated / 1000, database)
        for name, folder, updated in rows
        if project is None or project.holds(folder)
    ]
