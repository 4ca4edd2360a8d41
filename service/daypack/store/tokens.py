"""Bearer tokens, stored as hashes."""

import hashlib
import secrets

from sqlalchemy import Connection, bindparam, func, insert, literal, select, update

from daypack.http_schema import Grant, IssuedToken, Token
from daypack.store.schema import Instant, now, tokens
from daypack_selectors.refusal import Refusal

_IN_FORCE = select(tokens).where(tokens.c.secret_sha256 == bindparam("hash"), tokens.c.revoked_at.is_(None))


def issue(connection: Connection, grant: Grant) -> IssuedToken:
    token = IssuedToken(id=secrets.token_hex(8), grant=grant, created_at=now(), secret=f"dpk_{secrets.token_hex(32)}")
    row = {**token.model_dump(exclude={"secret"}), "secret_sha256": _hash(token.secret)}
    connection.execute(insert(tokens), row)
    return token


def find(connection: Connection, secret: str) -> Token | None:
    row = connection.execute(_IN_FORCE, {"hash": _hash(secret)}).first()
    return None if row is None else Token(**row._asdict())


def listed(connection: Connection) -> list[Token]:
    return [Token(**row._asdict()) for row in connection.execute(select(tokens).order_by(tokens.c.created_at))]


def revoke(connection: Connection, token_id: str) -> None:
    first_time = func.coalesce(tokens.c.revoked_at, literal(now(), Instant))
    if not connection.execute(update(tokens).where(tokens.c.id == token_id).values(revoked_at=first_time)).rowcount:
        raise Refusal("not_found", "There is no such token.")


def _hash(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
