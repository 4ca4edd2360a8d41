"""First answers, kept under their `Idempotency-Key`. A row without an answer is a claim: someone is working on it."""

import os
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, delete, or_, select, update

from daypack.store.database import upsert
from daypack.store.quarantines import Mark
from daypack.store.schema import now, replays

_TRIAL_BYTES = 2**15
_KEPT = timedelta(hours=24)
LEASE = timedelta(seconds=15)
"""A claim that was not renewed for this long was left by a replica that died."""


class ReplayKey(NamedTuple):
    caller: str
    key: str


class Answer(NamedTuple):
    status: int
    body: bytes


class Replay(NamedTuple):
    request_sha256: str
    quarantined: frozenset[Mark]
    """What was hidden when the answer was packed."""
    answer: Answer | None


def find(connection: Connection, key: ReplayKey) -> Replay | None:
    row = connection.execute(select(replays).where(_under(key), ~_lapsed())).first()
    if row is None:
        return None
    answer = None if row.status is None else Answer(row.status, row.body)
    return Replay(row.request_sha256, frozenset(Mark(*mark) for mark in row.quarantined), answer)


def claim(
    connection: Connection, key: ReplayKey, request_sha256: str, session_id: str | None, hidden: frozenset[Mark]
) -> bool:
    """Whether this caller got the key, of all who try at once."""
    connection.execute(delete(replays).where(_under(key), _lapsed()))
    row = upsert(connection, replays).values(
        **key._asdict(),
        request_sha256=request_sha256,
        session_id=session_id,
        quarantined=sorted(hidden),
        created_at=now(),
    )
    return connection.execute(row.on_conflict_do_nothing().returning(replays.c.key)).first() is not None


def renew(connection: Connection, key: ReplayKey) -> None:
    connection.execute(update(replays).where(_under(key), replays.c.status.is_(None)).values(created_at=now()))


def keep(connection: Connection, key: ReplayKey, answer: Answer) -> None:
    connection.execute(update(replays).where(_under(key), replays.c.status.is_(None)).values(answer._asdict()))


def release(connection: Connection, key: ReplayKey) -> None:
    connection.execute(delete(replays).where(_under(key), replays.c.status.is_(None)))


def expire(connection: Connection) -> None:
    connection.execute(delete(replays).where(replays.c.created_at < now() - _KEPT))


def write_trial(connection: Connection) -> None:
    """Write somewhat more than a receipt takes, in a row that no caller's key can name."""
    values = {"request_sha256": "", "quarantined": [], "created_at": now(), "body": os.urandom(_TRIAL_BYTES)}
    row = upsert(connection, replays).values(caller="", key="", **values)
    connection.execute(row.on_conflict_do_update(index_elements=["caller", "key"], set_=values))


def _under(key: ReplayKey) -> ColumnElement[bool]:
    return and_(replays.c.caller == key.caller, replays.c.key == key.key)


def _lapsed() -> ColumnElement[bool]:
    abandoned = and_(replays.c.status.is_(None), replays.c.created_at < now() - LEASE)
    return or_(abandoned, replays.c.created_at < now() - _KEPT)
