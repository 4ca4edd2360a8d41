"""Connections and transactions, alike on SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import sqlalchemy
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, Table, exc
from sqlalchemy.dialects import postgresql, sqlite

from daypack.extras import missing_extra
from daypack_selectors.refusal import Refusal

# Only `writing` begins a transaction, which saves each read two round trips.
_ENGINE = {
    "isolation_level": "AUTOCOMMIT",
    "hide_parameters": True,
    "pool_size": 10,
    "max_overflow": 0,
    "pool_timeout": 10,
}
_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "journal_size_limit=8388608", "foreign_keys=ON", "secure_delete=ON")
_BUSY_SECONDS = 10
_ERASE_WAIT_MS = 250
_MIGRATION_LOCK = int.from_bytes(b"daypack")


class Database:
    def __init__(self, url: str) -> None:
        """Open the database at `url`, creating or upgrading its tables."""
        address = _address(url)
        self.name = address.set(query={}).render_as_string(hide_password=True)
        self._file = Path(address.database or "").expanduser().absolute() if address.drivername == "sqlite" else None
        self._engine = _sqlite_engine(self._file) if self._file else _postgres_engine(address)
        # SQLite has one writer. Threads that queue here start at once; in SQLite they would poll.
        self._writer = threading.Lock() if self._file else nullcontext()
        self.erase_pending = self._file is not None
        """Deleted text may still be in SQLite's log, as it may after a crash."""
        try:
            self._migrate()
        except Refusal as refusal:
            cause = " ".join(str(getattr(refusal.__cause__, "orig", refusal.detail)).split())
            raise Refusal(refusal.reason, f"Cannot open the database {self.name}: {cause}") from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        # SQLite would go on writing to a file that was removed, and acknowledge what is lost.
        if self._file and not self._file.exists():
            raise Refusal("store_unavailable", "The database file is gone.")
        try:
            with self._engine.connect() as connection:
                yield connection
        except exc.TimeoutError as error:
            raise Refusal("overloaded", "Every database connection is busy.") from error
        except exc.DBAPIError as error:
            raise Refusal(
                "store_unavailable", f"The database is not available ({type(error.orig).__name__})."
            ) from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction, on disk when the block ends."""
        with self._writer, self.reading() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self._file else "BEGIN")
            yield connection
            connection.commit()

    def erase_deleted(self) -> None:
        """Empty SQLite's log, which holds the pages of deleted text. Another program's long read can put this off."""
        if not self._file:
            return
        self.erase_pending = True
        with suppress(Refusal), self._writer, self.reading() as connection:
            # Every writer waits meanwhile, so readers are not waited for long.
            connection.exec_driver_sql(f"PRAGMA busy_timeout={_ERASE_WAIT_MS}")
            try:
                self.erase_pending = bool(connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar())
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout={_BUSY_SECONDS * 1000}")

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        with self.writing() as connection:
            if not self._file:
                connection.execute(sqlalchemy.select(sqlalchemy.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "daypack.store:migrations")
            try:
                command.upgrade(config, "head")
            except CommandError:
                raise Refusal("invalid_settings", "a later release or another program made its tables.") from None


def cause_of(refusal: Refusal) -> str | None:
    """Why the store failed, for the log. The messages that can quote stored data are left out."""
    if refusal.reason != "store_unavailable":
        return None
    error = refusal.__cause__
    if isinstance(error, exc.DBAPIError) and not isinstance(error, exc.DataError | exc.IntegrityError):
        return str(error.orig).partition("\n")[0]
    return refusal.detail


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has the `on_conflict_…` clauses."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def _address(url: str) -> URL:
    wrong = Refusal("invalid_settings", "DAYPACK_DATABASE_URL must be sqlite:///FILE or postgresql://USER@HOST/NAME.")
    try:
        address = sqlalchemy.make_url(url)
    except (exc.ArgumentError, ValueError):
        raise wrong from None
    if address.get_backend_name() in ("postgres", "postgresql"):
        return address.set(drivername="postgresql+psycopg")
    if address.get_backend_name() != "sqlite" or address.database in (None, "", ":memory:"):
        raise wrong
    return address.set(drivername="sqlite")


def _sqlite_engine(file: Path) -> Engine:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)  # Transcripts are stored with their credentials.
    except OSError as error:
        raise Refusal("store_unavailable", f"Cannot create the database {file}: {error.strerror}.") from None

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(file, timeout=_BUSY_SECONDS, check_same_thread=False)
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    address = URL.create("sqlite", database=str(file))
    return sqlalchemy.create_engine(address, creator=connect, **_ENGINE)


def _postgres_engine(address: URL) -> Engine:
    # A server that vanishes without closing its connections must fail requests, not hang them.
    timeouts = {"connect_timeout": "5", "tcp_user_timeout": "10000", "keepalives_idle": "5", "keepalives_interval": "2"}
    address = address.update_query_dict({name: value for name, value in timeouts.items() if name not in address.query})
    try:
        return sqlalchemy.create_engine(address, pool_pre_ping=True, **_ENGINE)
    except ImportError:
        raise missing_extra("postgres", "PostgreSQL needs its driver") from None
