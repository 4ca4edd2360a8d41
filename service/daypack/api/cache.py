"""Stored sessions, read and indexed, so that packing one again takes milliseconds."""

import sys
import threading
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from cachetools import LRUCache, cached

from daypack.api.metrics import Metrics
from daypack.http_schema import Session
from daypack.sources.lineage import join
from daypack.sources.transcripts import read_bytes
from daypack.store import quarantines, sessions
from daypack.store.database import Database
from daypack.store.quarantines import Mark
from daypack_selectors.history import History
from daypack_selectors.packer import DEFAULT_ARM
from daypack_selectors.result import pack

SEARCH_ARM = "keyword"
_INDEX_EVERY_WORD = (SEARCH_ARM, "overlap")
"""These arms' indexes outweigh all the rest, so each is an entry of its own, charged only where it is used."""


class Version(NamedTuple):
    """A session as the database describes it now. Every request reads this afresh, so the cache is never stale."""

    session: Session
    """With its time: a load may see a later write, and must not serve a return to the earlier bytes."""
    hidden: frozenset[Mark]


class Loaded(NamedTuple):
    history: History
    quarantined: int
    """How many occurrences were taken out of it."""


class _Cached(NamedTuple):
    loaded: Loaded
    weight: int


class HistoryCache:
    def __init__(self, database: Database, metrics: Metrics, max_bytes: int) -> None:
        self._database, self._metrics = database, metrics
        self._entries: LRUCache[tuple[Version, str], _Cached] = LRUCache(max_bytes, attrgetter("weight"))
        self._guard = threading.Condition()
        # With a condition, requests that miss together wait for one load.
        self._entry = cached(self._entries, key=lambda *key: key, condition=self._guard)(self._load)
        metrics.cache_bytes.set_function(lambda: self._entries.currsize)

    def get(self, version: Version, arm: str = DEFAULT_ARM) -> Loaded:
        self._metrics.cache_lookups.inc()
        return self._entry(version, arm if arm in _INDEX_EVERY_WORD else DEFAULT_ARM).loaded

    def forget(self, session_id: str) -> None:
        with self._guard:
            for key in [key for key in self._entries if key[0].session.id == session_id]:
                del self._entries[key]

    def read(self, session_id: str) -> History:
        """Past the cache, and with what is quarantined."""
        with self._database.reading() as connection:
            transcript = sessions.transcript(connection, session_id)
        return join([read_bytes(transcript)])

    def _load(self, version: Version, arm: str) -> _Cached:
        if arm == DEFAULT_ARM:
            self._metrics.cache_loads.inc()
            self.forget(version.session.id)
            whole = self.read(version.session.id)
            history = quarantines.visible(whole, version.hidden)
            quarantined = len(whole.occurrences) - len(history.occurrences)
        else:
            indexed, quarantined = self._entry(version, DEFAULT_ARM).loaded
            history = replace(indexed)  # The same occurrences, without the indexes.
        pack(history, "Build this arm's indexes.", arm)
        return _Cached(Loaded(history, quarantined), _weight(history, arm))


def _weight(history: History, arm: str) -> int:
    """An estimate of the bytes in memory, fitted to what tracemalloc reports for real sessions."""
    text = sum(sys.getsizeof(occurrence.text) for occurrence in history.occurrences)
    index = text + min(3 * text, 6 * 2**20) if arm == DEFAULT_ARM else 9 * text
    return 4096 + 1000 * len(history.occurrences) + text + index
