"""The history that an agent's tools see: this project's sessions, and no others."""

from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, islice

from daypack.sources.catalog import Catalog
from daypack.sources.lineage import join
from daypack.sources.project import Project
from daypack.sources.session import LocalSession
from daypack_selectors.history import History, SourceReport
from daypack_selectors.refusal import Refusal

RECENT_SESSIONS = 20
RECENT_BYTES = 2**24


def recalled(catalog: Catalog, session_id: str | None, *, labelled: bool = False) -> History:
    """One session with its lineage, or else the recent ones together.

    `labelled`: among several recent sessions no ref is bare, so each keeps its meaning when another becomes the latest.
    """
    if not session_id:
        sessions = [session for session, _ in islice(catalog.real(), RECENT_SESSIONS)] or [catalog.latest()]
        return _together(tuple(sessions), catalog.project, labelled)
    session = catalog.named(session_id)
    if history := _read(session) if session else catalog.ancestor(session_id):
        return join([history], catalog.ancestor)
    raise Refusal("source_not_found", f"This project has no session {session_id[:80]!r}.")


@lru_cache(maxsize=2)
def _together(sessions: tuple[LocalSession, ...], project: Project | None, labelled: bool) -> History:
    """Kept, with its search index, until one of the sessions grows."""
    totals = accumulate(session.size for session in sessions)
    within = [session for session, total in zip(sessions, totals, strict=True) if total <= RECENT_BYTES]
    latest, *older = within or sessions[:1]
    current = _read(latest)
    histories = [*filter(None, map(_read_if_possible, reversed(older))), current]
    # The latest session is most likely the caller's, so a bare ref means what it means in that session's envelope.
    named = next((envelope.session_ids for envelope in reversed(current.received) if envelope.session_ids), ())
    bare = named[0] if named else latest.id
    history = join(histories, Catalog(project).ancestor, bare=None if labelled else bare)
    if len(histories) == len(sessions) < RECENT_SESSIONS:
        return history
    warning = f"only the latest {len(histories)} sessions were read; name an older one as `session`"
    return replace(history, readings=(*history.readings, SourceReport(format="project", warnings=(warning,))))


@lru_cache(maxsize=RECENT_SESSIONS)
def _read(session: LocalSession) -> History:
    """A session that has grown differs in size and time, and so is read again."""
    return session.read()


def _read_if_possible(session: LocalSession) -> History | None:
    try:
        return _read(session)
    except Refusal:
        return None
