"""Ranking the occurrences that share terms with a query, in a time that does not grow with the project.

The score is BM25 with each term counted once, which favours what the user and the agent said over tools' text.
SQLite's own ranking would score every match, which takes a second for a common word. Here a rare term gives all its
matches. A common one gives the newest, the newest from the user, and those that have the other terms.
"""

import math
import sqlite3
from heapq import nlargest
from typing import NamedTuple

import orjson

from daypack.memory.index.database import POSITION_BITS
from daypack.memory.index.records import Filters
from daypack.memory.index.tokens import any_of, expressions, kind_token
from daypack_selectors.search.scoring import brevity, rarity

_WINDOW = 1000
"""A term with more matches than this is common."""
_TERMS_TO_COMBINE = 3
_CANDIDATES = 1000
_WEIGHTS = {"user": 1.3, "note": 1.3, "assistant": 1.1, "summary": 1.1}
_TIME = f"coalesce(time, (SELECT modified FROM sessions WHERE sessions.key = occurrences.id >> {POSITION_BITS}))"


class Ranked(NamedTuple):
    scores: dict[int, float]
    """By the occurrences' ids, best first."""
    matched: int
    exact: bool
    occurrences: int


def rank(database: sqlite3.Connection, query: str, filters: Filters, limit: int) -> Ranked:
    total, size = database.execute("SELECT total(occurrences), total(bytes) FROM sessions").fetchone()
    postings = _Postings(database, filters)
    wanted = expressions(database, query)
    found = {term: ids for term in wanted if (ids := postings.newest(term))}
    counts = {term: _estimated_count(database, ids, total) for term, ids in found.items()}
    exact = all(len(ids) < _WINDOW for ids in found.values())
    _add_older_matches(postings, found, sorted(found, key=counts.__getitem__), filters)
    sums: dict[int, float] = {}
    for term, ids in found.items():
        weight = rarity(counts[term], total)
        for at in ids:
            sums[at] = sums.get(at, 0) + weight
    candidates = sorted(sorted(sums), key=sums.__getitem__)[-_CANDIDATES - limit :]
    rows = database.execute(
        f"SELECT value, kind, bytes, {_TIME} FROM json_each(?) CROSS JOIN occurrences ON occurrences.id = value",
        [orjson.dumps(sorted(candidates)).decode()],
    )
    scored = [
        (sums[at] * _WEIGHTS.get(kind, 1) * brevity(length * total / (size or 1)), time, at)
        for at, kind, length, time in rows
    ]
    if len(scored) != len(candidates):
        raise sqlite3.DatabaseError("a word leads to an occurrence that is missing")
    best = {at: score for score, _, at in nlargest(limit, scored)}
    return Ranked(best, len(sums), exact, int(total))


def _estimated_count(database: sqlite3.Connection, newest: list[int], total: float) -> float:
    """A common term is taken to be as dense in all sessions as in those of its newest matches."""
    if len(newest) < _WINDOW:
        return len(newest)
    query = "SELECT total(occurrences) FROM sessions WHERE key >= ?"
    [(spanned,)] = database.execute(query, [newest[-1] >> POSITION_BITS])
    return float(_WINDOW * total / max(spanned, _WINDOW))


def _add_older_matches(
    postings: "_Postings", found: dict[str, list[int]], rarest_first: list[str], filters: Filters
) -> None:
    common = [term for term in rarest_first if len(found[term]) == _WINDOW][:_TERMS_TO_COMBINE]
    rare = [term for term in rarest_first if len(found[term]) < _WINDOW][:_TERMS_TO_COMBINE]
    with_all = postings.newest(" AND ".join(common)) if len(common) > 1 else []
    others = [f"({' OR '.join(rare)})"] if rare else []
    if not filters.kinds or set(filters.kinds) > {"user"}:
        others.append(any_of([kind_token("user")]))
    for term in common:
        found[term] = [*set(found[term]).union(with_all, *(postings.newest(f"{term} AND {other}") for other in others))]


class _Postings:
    """Finds the occurrences that match an expression and pass the filters."""

    def __init__(self, database: sqlite3.Connection, filters: Filters) -> None:
        self._database = database
        self._kinds = f" AND {any_of(map(kind_token, filters.kinds))}" if filters.kinds else ""
        self._since = -math.inf if filters.since is None else filters.since
        self._until = math.inf if filters.until is None else filters.until
        self._conditions = ""
        if not (filters.agents or filters.sessions or filters.since is not None or filters.until is not None):
            return
        keys = [
            key
            for key, name, agent in database.execute(
                "SELECT key, id, agent FROM sessions WHERE latest >= ? AND earliest < ?", [self._since, self._until]
            )
            if name in (filters.sessions or [name]) and agent in (filters.agents or [agent])
        ]
        first, last = min(keys, default=0) << POSITION_BITS, (max(keys, default=-1) + 1) << POSITION_BITS
        self._conditions = f"""AND words.rowid <= {-first} AND words.rowid > {-last}
            AND -words.rowid >> {POSITION_BITS} IN ({",".join(map(str, keys))})"""
        if filters.since is not None or filters.until is not None:
            self._conditions += f""" AND (
                SELECT {_TIME} >= :since AND {_TIME} < :until FROM occurrences WHERE id = -words.rowid)"""

    def newest(self, expression: str) -> list[int]:
        """The newest comes first."""
        [(ids,)] = self._database.execute(
            f"""SELECT json_group_array(-rowid) FROM (
                SELECT rowid FROM words WHERE words MATCH :match {self._conditions} ORDER BY rowid LIMIT {_WINDOW}
            )""",
            {"match": expression + self._kinds, "since": self._since, "until": self._until},
        )
        return list(orjson.loads(ids))
