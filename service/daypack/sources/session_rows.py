"""The sessions of opencode, which keeps them all in one SQLite database."""

from contextlib import closing

from daypack.sources import homes
from daypack.sources.project import Project
from daypack.sources.session import Session

_SESSIONS = "SELECT id, directory, time_updated FROM session WHERE parent_id IS NULL"
_SIZE = "SELECT coalesce(sum(length(CAST(data AS BLOB))), 0) FROM part WHERE session_id = ?"


def scan(project: Project | None) -> list[Session]:
    path = homes.opencode_database()
    if not path.is_file():
        return []
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            return [
                Session("opencode", name, path, folder, updated / 1000, database.execute(_SIZE, [name]).fetchone()[0])
                for name, folder, updated in database.execute(_SESSIONS).fetchall()
                if project is None or project.holds(folder)
            ]
    except sqlite3.Error:
        return []
