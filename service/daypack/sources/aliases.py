"""An envelope labels its refs for the history that it was packed from. This finds them from any of its sessions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from daypack.sources.catalog import Catalog
from daypack.sources.labels import is_numbered, split_ref, stands_for
from daypack_selectors.history import History
from daypack_selectors.occurrence import Occurrence


def with_aliases(history: History, refs: Sequence[str], catalog: Catalog) -> History:
    """`history`, and under each of `refs` that it lacks, the occurrence that the ref's label leads to."""
    known = {occurrence.ref for occurrence in history.occurrences}
    missing = [ref for ref in dict.fromkeys(refs) if ref not in known]
    found = [item._replace(ref=ref) for ref in missing for item in islice(_meant(history, ref, catalog), 1)]
    return replace(history, occurrences=[*history.occurrences, *found]) if found else history


def _meant(history: History, ref: str, catalog: Catalog) -> Iterator[Occurrence]:
    label, own = split_ref(ref)
    if label is None or is_numbered(label):
        return iter(())
    return chain(_within(history, label, own), _elsewhere(catalog, label, own))


def _within(history: History, label: str, ref: str) -> Iterator[Occurrence]:
    for occurrence in history.occurrences:
        other, own = split_ref(occurrence.ref)
        if own != ref:
            continue
        # The same session's label is longer where it had to be told from another.
        names = [other] if other else history.session_ids[:1]
        if any(stands_for(label, name) or (other and stands_for(other, label)) for name in names):
            yield occurrence


def _elsewhere(catalog: Catalog, label: str, ref: str) -> Iterator[Occurrence]:
    sessions = [session for session in catalog.sessions if stands_for(label, session.id)]
    if len(sessions) == 1:
        yield from (occurrence for occurrence in sessions[0].read().occurrences if occurrence.ref == ref)
