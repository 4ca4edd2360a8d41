"""From the names of sources to their history."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from daypack.sources.catalog import Catalog, bookmark_of
from daypack.sources.lineage import join
from daypack.sources.project import Project
from daypack.sources.session import LocalSession
from daypack.sources.transcripts import read_file, read_stream
from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.refusal import Refusal

Source = str | PathLike[str] | History

_SEDIMENT = "sediment:"


class Location(NamedTuple):
    path: Path
    session_id: str | None
    """None: the file was named, and its id is not known until it is read."""


def load(*sources: Source) -> History:
    """The history of the sources, with that of the sessions which they were resumed from.

    A source is a file, `-` for standard input, a session's id or the start of one, or `sediment:ID`.
    With none, it is the latest session of the project in the working directory. Raises `Refusal`.
    """
    return load_telling(sources, lambda _: None)


def load_telling(sources: Sequence[Source], tell: Callable[[LocalSession], None]) -> History:
    """As `load`, and `tell` hears which session was taken where none was named."""
    everywhere = Catalog()
    if sources:
        return join(_read_all(sources, everywhere), everywhere.ancestor)
    latest = Catalog(Project()).latest()
    tell(latest)
    return join([latest.read()], everywhere.ancestor)


def locate(source: str | PathLike[str], everywhere: Catalog) -> Location:
    """Where the session with this file name, id or start of an id lies. This project's ids come first."""
    name = os.fspath(source)
    # Unlike Path's methods, these answer False for a name that no file can have.
    is_file, exists = os.path.isfile(name), os.path.lexists(name)  # noqa: PTH113
    could_be_id = isinstance(source, str) and os.sep not in name and not is_file
    if could_be_id and (session := Catalog(Project()).named(name) or everywhere.named(name)):
        return Location(session.path, session.id)
    if could_be_id and everywhere.ancestor(name):
        return Location(Path(bookmark_of(Project(), name).read() or ""), name)
    if not exists:
        or_id = ", and no session's id starts so (see `daypack sessions`)" if could_be_id else ""
        raise Refusal("source_not_found", f"There is no file {name[:300]}{or_id}.")
    return Location(Path(name), None)


def bookmark(source: str, project: Project) -> None:
    """Keep a session that is handed to this project within its reach, wherever the session's file lies."""
    with suppress(Refusal):
        path, known_id = locate(source, Catalog())
        if path.is_file() and not (known_id and Catalog(project).named(known_id)):
            for session_id in [known_id] if known_id else read_file(path).session_ids:
                bookmark_of(project, session_id).leave(str(path.absolute()))


def _read_all(sources: Sequence[Source], everywhere: Catalog) -> list[History]:
    histories: list[History] = []
    try:
        for source in dict.fromkeys(sources):
            histories.append(_read(source, everywhere))
    except Refusal as refusal:
        from daypack_selectors.receipt import with_ledger

        # What the earlier sources cost is spent, although nothing will be packed.
        spent = Ledger([exchange for history in histories for exchange in history.prefetch] + refusal.receipt.ledger)
        refusal.receipt = with_ledger(refusal.receipt, spent)
        raise
    return histories


def _read(source: Source, everywhere: Catalog) -> History:
    if isinstance(source, History):
        return source
    if source == "-":
        return read_stream(sys.stdin.buffer)
    if isinstance(source, str) and source.startswith(_SEDIMENT):
        from daypack.sources.sediment import load_sediment

        return load_sediment(source.removeprefix(_SEDIMENT))
    return read_file(*locate(source, everywhere))
