"""Finding sessions in the five agents' folders."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from operator import attrgetter
from pathlib import Path

from daypack.sources.memos import Memo
from daypack.sources.project import Project
from daypack.sources.reading import read_file
from daypack.sources.session import Opening, Session
from daypack_selectors.history import History
from daypack_selectors.refusal import Refusal


class Catalog:
    """The sessions of one project, or of all. The folders are listed once, when first needed."""

    def __init__(self, project: Project | None = None) -> None:
        self.project = project

    @cached_property
    def sessions(self) -> list[Session]:
        """Newest first, without subagents' sessions. Of several files with one id, the newest."""
        from daypack.sources import session_files, session_rows

        found = [*session_files.scan(self.project), *session_rows.scan(self.project)]
        newest: dict[str, Session] = {}
        for session in sorted(found, key=attrgetter("modified", "path"), reverse=True):
            newest.setdefault(session.id, session)
        return list(newest.values())

    def real(self) -> Iterator[tuple[Session, Opening]]:
        """The sessions in which somebody asked for something, newest first."""
        return ((session, opening) for session in self.sessions if (opening := session.opening()))

    def latest(self) -> Session:
        for session, _ in self.real():
            return session
        place = self.project.root if self.project else "this machine"
        raise Refusal("source_not_found", f"No agent has a session for {place}. Name a session's file or id.")

    def named(self, prefix: str) -> Session | None:
        """The session with this id, or the only one whose id starts so."""
        matches = [session for session in self.sessions if prefix and session.id.startswith(prefix)]
        matches = [session for session in matches if session.id == prefix] or matches
        if len(matches) > 1:
            some = ", ".join(f"{session.id} ({session.agent})" for session in matches[:5])
            raise Refusal("ambiguous_source", f"{len(matches)} session ids start with {prefix}, such as {some}.")
        return next(iter(matches), None)

    def ancestor(self, session_id: str) -> History | None:
        """The session with exactly this id, without its lineage. None: it is gone, or cannot be read."""
        with suppress(Refusal):
            if session := next((session for session in self.sessions if session.id == session_id), None):
                return session.read()
            if path := _bookmark(self.project or Project(), session_id).read():
                history = read_file(Path(path), session_id)
                return history if session_id in history.session_ids else None
        return None


def bookmark(source: str, project: Project) -> None:
    """Keep a session that is handed to this project within its reach, wherever the session's file lies."""
    if os.path.isfile(source):  # noqa: PTH113 - Path.is_file raises on a name that no file can have
        for session_id in read_file(Path(source)).session_ids:
            _bookmark(project, session_id).leave(str(Path(source).absolute()))
    elif not Catalog(project).named(source) and (session := Catalog().named(source)):
        _bookmark(project, session.id).leave(str(session.path))


def _bookmark(project: Project, session_id: str) -> Memo:
    return Memo("bookmark", project.root, session_id)
