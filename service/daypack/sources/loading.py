"""From the names of sources to their history."""

import os
import sys
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

from daypack.sources.discovery import Catalog
from daypack.sources.lineage import join
from daypack.sources.project import Project
from daypack.sources.reading import read_file, read_stream
from daypack.sources.session import Session
from daypack_selectors.history import History
from daypack_selectors.ledger import Ledger
from daypack_selectors.receipt import with_ledger
from daypack_selectors.refusal import Refusal

Source = str | PathLike[str]

_SEDIMENT = "sediment:"


def load(*sources: Source) -> History:
    """The history of the sources, with that of the sessions which they were resumed from.

    A source is a file, `-` for standard input, a session's id or the start of one, or `sediment:ID`.
    With none, it is the latest session of the project in the working directory. Raises `Refusal`.
    """
    return load_telling(sources, lambda _: None)


def load_telling(sources: Sequence[Source], tell: Callable[[Session], None]) -> History:
    """As `load`, and `tell` hears which session was taken where none was named."""
    everywhere = Catalog()
    if sources:
        return join(_read_all(sources, everywhere), everywhere.ancestor)
    latest = Catalog(Project()).latest()
    tell(latest)
    return join([latest.read()], everywhere.ancestor)


def _read_all(sources: Sequence[Source], everywhere: Catalog) -> list[History]:
    histories: list[History] = []
    try:
        for source in dict.fromkeys(sources):
            histories.append(_read(source, everywhere))
    except Refusal as refusal:
        # What the earlier sources cost is spent, although nothing will be packed.
        spent = Ledger([exchange for history in histories for exchange in history.prefetch] + refusal.receipt.ledger)
        refusal.receipt = with_ledger(refusal.receipt, spent)
        raise
    return histories


def _read(source: Source, everywhere: Catalog) -> History:
    if source == "-":
        return read_stream(sys.stdin.buffer)
    if isinstance(source, str) and source.startswith(_SEDIMENT):
        from daypack.sources.sediment import load_sediment

        return load_sediment(source.removeprefix(_SEDIMENT))
    name = os.fspath(source)
    # Unlike Path's methods, these answer False for a name that no file can have.
    is_file, exists = os.path.isfile(name), os.path.lexists(name)  # noqa: PTH113
    could_be_id = isinstance(source, str) and os.sep not in name and not is_file
    if could_be_id and (session := Catalog(Project()).named(name) or everywhere.named(name)):
        return session.read()
    if could_be_id and (bookmarked := everywhere.ancestor(name)):
        return bookmarked
    if not exists:
        or_id = ", and no session's id starts so (see `daypack sessions`)" if could_be_id else ""
        raise Refusal("source_not_found", f"There is no file {name[:300]}{or_id}.")
    return read_file(Path(name))
