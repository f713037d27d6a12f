"""Connecting to SQLite or PostgreSQL, with transactions that keep writers apart."""

import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import sqlalchemy as sa

from driftgauge.core.address import (
    POSTGRES_SCHEMES,
    STORE_USAGE,
    Address,
    parse_address,
    sqlite_path,
)
from driftgauge.core.errors import InputError, import_extra
from driftgauge.store import schema

LOCK_WAIT_SECONDS = 600
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Database:
    """One connection. Its transactions are begun by hand, so that they cover the tables' making."""

    connection: sa.Connection

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A transaction that sees the store as it was at one moment."""
        with self._transaction("BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ"):
            yield self.connection

    @contextmanager
    def writing(self, name: str) -> Iterator[sa.Connection]:
        """A transaction that waits for any other writer of this name. A crash frees the lock."""
        with self._transaction(
            "BEGIN IMMEDIATE",
            "BEGIN ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'; "
            f"SELECT pg_advisory_xact_lock({zlib.crc32(f'driftgauge {name}'.encode())})",
        ):
            yield self.connection

    @contextmanager
    def _transaction(self, on_sqlite: str, on_postgres: str) -> Iterator[None]:
        with self.connection.begin():
            is_sqlite = self.connection.dialect.name == "sqlite"
            # A transaction stays open while a run is placed, and while a message is sent.
            on_postgres += "; SET LOCAL idle_in_transaction_session_timeout = 0"
            self.connection.exec_driver_sql(on_sqlite if is_sqlite else on_postgres)
            yield


def check_store(store: str) -> None:
    """Refuse what is neither a path nor a URL that could work. Nothing is opened."""
    address = parse_address(store, "--store")
    if address.scheme in POSTGRES_SCHEMES:
        _postgres(address)
    else:
        sqlite_path(address)


@contextmanager
def open_database(store: str | None, *, create: bool) -> Iterator[Database]:
    """Open a store. With `create` it is made, or migrated. None is one in memory, which forgets."""
    address = Address("in memory", "") if store is None else parse_address(store, "--store")
    label = address.label
    try:
        if store is None:
            engine = sa.create_engine("sqlite://", isolation_level="AUTOCOMMIT")
        elif address.scheme in POSTGRES_SCHEMES:
            engine = _postgres(address)
        else:
            path = sqlite_path(address)
            label = str(path)
            engine = _sqlite(path, create)
        try:
            with engine.connect() as connection:
                database = Database(connection)
                _prepare(database, label, create)
                yield database
        finally:
            engine.dispose()
    # The library's own error is left behind: its traceback holds the connection's settings.
    except (sa.exc.SQLAlchemyError, OSError) as error:
        reason = address.without_password(str(getattr(error, "orig", error))).partition("\n")[0]
        raise InputError(f"Cannot use the store {label}: {reason.rstrip('.')}.") from None
    except msgspec.DecodeError as error:
        raise InputError(f"The store {label} is damaged: {error}.") from None


def _prepare(database: Database, label: str, create: bool) -> None:
    with database.reading() as connection:
        found = schema.stored_format(connection, label)
        if connection.dialect.name == "postgresql":
            encoding = connection.scalar(sa.text("SHOW server_encoding"))
            # SQL_ASCII keeps whatever bytes it is given. LATIN1 and its like lack most letters.
            connection.info["needs_ascii"] = encoding not in ("UTF8", "SQL_ASCII")
    if found is None and not create:
        raise InputError(f"There is no history in {label}. Record a run with --store first.")
    if create and found != schema.STORE_FORMAT:
        with database.writing("") as connection:
            schema.bring_up_to_date(connection, label)


def _sqlite(path: Path, create: bool) -> sa.Engine:
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
    elif not path.exists():
        raise InputError(f"There is no store at {path}. Check the path given to --store.")
    uri = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
    return sa.create_engine(
        "sqlite://",
        creator=lambda: sqlite3.connect(uri, uri=True, timeout=LOCK_WAIT_SECONDS),
        isolation_level="AUTOCOMMIT",
    )


def _postgres(address: Address) -> sa.Engine:
    psycopg = import_extra("psycopg", "postgres")
    rest = address.url.partition("://")[2]
    malformed = InputError(f"{STORE_USAGE}. Percent-encode any @ / ? or % in the password.")
    # Such a password would be read as the host, and shown in the error.
    if "@" in rest and not re.fullmatch(r"[^/@]*@[^@]*", rest):
        raise malformed
    try:
        given = psycopg.conninfo.conninfo_to_dict(f"postgresql://{rest}")
    except (psycopg.Error, UnicodeError):
        raise malformed from None
    return sa.create_engine(
        "postgresql+psycopg://",
        connect_args={
            "connect_timeout": CONNECT_SECONDS,
            "prepare_threshold": None,  # prepared statements do not survive a connection pooler
            **given,
            "client_encoding": "UTF8",
        },
        isolation_level="AUTOCOMMIT",
    )
