"""Stored sessions, read and indexed, so that packing one again takes milliseconds."""

import sys
import threading
from typing import NamedTuple

from cachetools import LRUCache, cached

from daypack.api.metrics import Metrics
from daypack.sources.lineage import join
from daypack.sources.reading import read_bytes
from daypack.store import quarantines, sessions
from daypack.store.database import Database
from daypack.store.quarantines import Mark
from daypack_selectors.history import History
from daypack_selectors.packer import pack

# Measured: what the indexes, the masked copies and the parsed tool calls add to a history's text.
_BYTES_PER_TEXT_BYTE = 6
_BYTES_PER_OCCURRENCE = 2000


class Version(NamedTuple):
    """A session as the database describes it now. Every request reads this afresh, so the cache is never stale."""

    session_id: str
    revision: str
    hidden: frozenset[Mark]


class Loaded(NamedTuple):
    history: History
    quarantined: int = 0
    """How many occurrences were taken out of it."""


class HistoryCache:
    def __init__(self, database: Database, metrics: Metrics, max_bytes: int) -> None:
        self._database, self._metrics = database, metrics
        self._entries: LRUCache[Version, Loaded] = LRUCache(max_bytes, getsizeof=_weight)
        self._guard = threading.Condition()
        # With a condition, requests that miss together wait for one load.
        self._load_once = cached(self._entries, key=lambda version: version, condition=self._guard)(self._load)
        metrics.cache_bytes.set_function(lambda: self._entries.currsize)

    def get(self, version: Version) -> Loaded:
        self._metrics.cache_lookups.inc()
        return self._load_once(version)

    def forget(self, session_id: str) -> None:
        with self._guard:
            for version in [version for version in self._entries if version.session_id == session_id]:
                del self._entries[version]

    def read(self, session_id: str) -> History:
        """Past the cache, and with what is quarantined."""
        with self._database.reading() as connection:
            transcript = sessions.transcript(connection, session_id)
        return join([read_bytes(transcript)])

    def _load(self, version: Version) -> Loaded:
        self._metrics.cache_loads.inc()
        self.forget(version.session_id)
        whole = self.read(version.session_id)
        history = quarantines.visible(whole, version.hidden)
        pack(history, "Build the default arm's indexes.")
        return Loaded(history, len(whole.occurrences) - len(history.occurrences))


def _weight(loaded: Loaded) -> int:
    occurrences = loaded.history.occurrences
    text = sum(sys.getsizeof(occurrence.text) for occurrence in occurrences)
    return _BYTES_PER_TEXT_BYTE * text + _BYTES_PER_OCCURRENCE * (len(occurrences) + 1)
