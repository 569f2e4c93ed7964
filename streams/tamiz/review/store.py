"""Opening the store, and its two kinds of transaction."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    bindparam,
    create_engine,
    event,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from tamiz.errors import ServiceError, SettingsError
from tamiz.review.statements import Writing, advanced, is_sqlite
from tamiz.review.tables import counters
from tamiz.settings import Store as StoreSettings
from tamiz.tables.encoding import well_formed

NEWEST_MIGRATION = "0003"
HOUR, DAY = 3_600_000, 86_400_000

_CHANGE = "change"
_COUNTER = select(counters.c.value).where(counters.c.name == bindparam("name"))
_LOCK_S = 30
_OF_SQLITE = {"timeout": _LOCK_S}
# A plan that was prepared while a table was small would go on reading all of it.
_OF_POSTGRESQL = {"connect_timeout": 5, "prepare_threshold": None}
_MIGRATION_LOCK = 0x74616D697A
_PRAGMAS = (
    "synchronous = FULL",  # A decision has no other copy.
    "secure_delete = ON",
    "cache_size = -32000",
    "wal_autocheckpoint = 30000",  # pages. Each batch of flags changes a few thousand.
    "journal_size_limit = 134217728",
)


class StoreUnavailableError(ServiceError):
    """It may pass."""


class Store:
    def __init__(self, settings: StoreSettings) -> None:
        """Creates or upgrades its tables, if it has to."""
        url, self.retention_days = address_of(settings), settings.retention_days
        self.name = _name_of(url)
        if path := file_of(settings):
            _create_private(path)
        self.engine = create_engine(
            url,
            connect_args=_OF_SQLITE if path else _OF_POSTGRESQL,
            hide_parameters=True,
            pool_pre_ping=not path,
            pool_size=8,
            max_overflow=32,
        )
        event.listen(self.engine, "connect", _set_pragmas if path else _send_arrays_in_binary)
        try:
            self._migrate()
        except DBAPIError as error:
            raise ServiceError(self._trouble(error)) from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (OperationalError, PoolTimeoutError) as error:
            raise StoreUnavailableError(self._trouble(error)) from None

    @contextmanager
    def writing(self) -> Iterator[Writing]:
        with self.reading() as connection, connection.begin():
            yield Writing(connection, advanced(connection, _CHANGE, 1), now())

    def close(self) -> None:
        self.engine.dispose()

    def _trouble(self, error: Exception) -> str:
        cause = str(getattr(error, "orig", None) or "it is too busy").partition("\n")[0]
        return f"The store {self.name} cannot be used ({cause}). Check url under [store]."

    def _migrate(self) -> None:
        with self.reading() as connection:
            if connection.dialect.has_table(connection, "alembic_version"):
                found = connection.scalar(text("SELECT version_num FROM alembic_version"))
                if found == NEWEST_MIGRATION:
                    return
            from alembic import command, config, util  # which are slow to import

            if is_sqlite(connection):
                _write_ahead(connection)
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            plan = config.Config(attributes={"connection": connection})
            plan.set_main_option("script_location", "tamiz.review:migrations")
            try:
                command.upgrade(plan, NEWEST_MIGRATION)
            except util.CommandError:
                raise ServiceError(
                    f"The store {self.name} is a newer tamiz's, or another program's. Upgrade "
                    "tamiz, or set url under [store] to a database of its own."
                ) from None
            connection.commit()


def address_of(settings: StoreSettings) -> URL:
    if "://" not in settings.url:
        return URL.create("sqlite", database=settings.url)
    try:
        url = make_url(settings.url)
    except (ArgumentError, ValueError):  # Not quoted: it may hold the password.
        url = URL.create("unreadable")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise SettingsError(
        "Wrong setting store.url: give a file, or postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
    )


def file_of(settings: StoreSettings) -> Path | None:
    url = address_of(settings)
    return Path(str(url.database)).absolute() if url.drivername == "sqlite" else None


def counter(connection: Connection, name: str = _CHANGE) -> int | None:
    value: int | None = connection.scalar(_COUNTER, {"name": name})
    return value


def now() -> int:
    return time.time_ns() // 1_000_000


def key_of(*parts: str) -> bytes:
    return blake2b("\0".join(parts).encode(), digest_size=16).digest()


def storable(value: str) -> str:
    """With U+FFFD, which keeps offsets, for what PostgreSQL or UTF-8 cannot hold."""
    return (value if value.isascii() else well_formed(value)).replace("\0", "\ufffd")


def _name_of(url: URL) -> str:
    if url.drivername == "sqlite":
        return str(Path(str(url.database)).absolute())
    return f"postgresql://{url.host or ''}/{url.database or ''}"


def _create_private(path: Path) -> None:
    """SQLite gives its other files the same mode."""
    try:
        # Never opened if it is there: closing it would drop this process's locks on it.
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        pass
    except OSError as error:
        raise SettingsError(
            f"Cannot create the store {path}: {error.strerror}. Change url under [store]."
        ) from None


def _write_ahead(connection: Connection) -> None:
    """SQLite does not wait for its lock here, and several services start at once."""
    for tries_left in reversed(range(_LOCK_S * 10)):
        try:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        except OperationalError as error:
            if not tries_left or "locked" not in str(error.orig):
                raise
            time.sleep(0.1)


def _send_arrays_in_binary(connection: Any, _: object) -> None:
    """As text, psycopg quotes each item with a regular expression."""
    from psycopg.types.array import ListBinaryDumper

    connection.adapters.register_dumper(list, ListBinaryDumper)


def _set_pragmas(connection: sqlite3.Connection, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
