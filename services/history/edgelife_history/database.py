"""Opens SQLite or PostgreSQL, brings its schema up to date, and hides how the two differ."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, inspect, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.event import listen
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from edgelife.errors import OutageError, UserError
from edgelife.plant import Plant
from edgelife_history.schema import REVISION

_PATIENCE_S = 15
_MIGRATION_LOCK = int.from_bytes(b"edgelife")
_TROUBLE = (SQLAlchemyError, sqlite3.Error, OSError)

Row = dict[str, Any]


class Database:
    """Safe to share between threads. Whatever the database fails at raises OutageError."""

    def __init__(self, plant: Plant, patient: bool = False) -> None:
        url = _url(plant)
        self.name = url.render_as_string(hide_password=True)
        self._is_sqlite = url.drivername == "sqlite"
        try:
            self._engine = _sqlite(url) if self._is_sqlite else _postgresql(url)
        except OSError as error:
            raise UserError(f"cannot keep the history at {self.name}: {error.strerror}") from error
        self._migrated = False
        try:
            self._migrate()
        except Exception as error:
            self.close()
            if not (patient and isinstance(error, OutageError)):
                raise

    def reading(self) -> AbstractContextManager[Connection]:
        self._migrate()
        return self._connection()

    def writing(self) -> AbstractContextManager[Connection]:
        """One transaction."""
        self._migrate()
        return self._transaction()

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        return sqlite.insert(table) if self._is_sqlite else postgresql.insert(table)

    def add(self, connection: Connection, table: Table, rows: Sequence[Row]) -> None:
        """A row whose key is taken is dropped."""
        if rows:
            connection.execute(self.insert(table).on_conflict_do_nothing(), rows)

    def replace(self, connection: Connection, table: Table, rows: Sequence[Row]) -> None:
        """A row takes the place of the one with its key, unless that has a higher `seq`."""
        if rows:
            insert = self.insert(table)
            newer = insert.excluded.seq >= table.c.seq if "seq" in table.c else None
            key, columns = table.primary_key.columns, {x.name: x for x in insert.excluded}
            upsert = insert.on_conflict_do_update(index_elements=key, set_=columns, where=newer)
            connection.execute(upsert, rows)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except _TROUBLE as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            reason = " ".join(str(cause).split())
            raise OutageError(f"cannot use the history at {self.name}: {reason}") from error

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._connection() as connection:
            if self._is_sqlite:
                # A reader that later writes fails at once if another is writing; this waits.
                connection.execute(text("BEGIN IMMEDIATE"))
            yield connection
            connection.commit()

    def _migrate(self) -> None:
        if self._migrated:
            return
        with self._connection() as connection:
            found = self._revision(connection)
        if found != REVISION:
            self._upgrade()
        self._migrated = True

    def _upgrade(self) -> None:
        # Alembic takes longer to import than all the rest of a start.
        from alembic import command
        from alembic.config import Config

        with self._transaction() as connection:
            if not self._is_sqlite:
                connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
            self._revision(connection)
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "edgelife_history:migrations")
            command.upgrade(config, REVISION)

    def _revision(self, connection: Connection) -> str | None:
        if not inspect(connection).has_table("alembic_version"):
            return None
        found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if found and not (found.isdecimal() and int(found) <= int(REVISION)):
            raise UserError(
                f"the history at {self.name} has schema version {found}, but this release reads "
                f"up to version {REVISION}; upgrade edgelife, or name another database"
            )
        return found


def _url(plant: Plant) -> URL:
    settings = plant.history
    if settings.url is None:
        return URL.create("sqlite", database=str(plant.state / "history.sqlite"))
    if settings.url.startswith("sqlite:///"):
        return URL.create("sqlite", database=settings.url.removeprefix("sqlite:///"))
    password = settings.password.reveal() if settings.password else None
    return make_url(settings.url).set(drivername="postgresql+psycopg", password=password)


def _postgresql(url: URL) -> Engine:
    # Without these, a server that vanishes in silence would hold a writer for a quarter hour.
    limits = {
        "connect_timeout": 5,
        "keepalives_idle": _PATIENCE_S,
        "tcp_user_timeout": 2 * _PATIENCE_S * 1000,  # in milliseconds, unlike the others
    }
    return create_engine(url, pool_pre_ping=True, connect_args=limits)


def _sqlite(url: URL) -> Engine:
    Path(str(url.database)).parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(url, connect_args={"timeout": _PATIENCE_S})
    listen(engine, "connect", _tune_sqlite)
    return engine


def _tune_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # When two open a new file at once, SQLite fails one of them here instead of making it wait.
    for _ in range(100):
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
            break
        time.sleep(0.02)
    # Every machine appends to index pages of its own, which are best kept at hand.
    connection.execute("PRAGMA cache_size = -32000")
    connection.execute("PRAGMA wal_autocheckpoint = 16000")
