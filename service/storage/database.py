"""Transactions on SQLite or Postgres. Every database fault leaves this module as a `ServiceError`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from cachetools.func import ttl_cache

from service.errors import ServiceError, UnavailableError, ValidationError
from service.resources.execution import announce_commit, forbid_restarts, require_thread
from service.storage.postgres import PostgresBackend
from service.storage.sqlite import SqliteBackend

log = logging.getLogger(__name__)

# A write may queue behind a large fit, so its timeout is this multiple of a read's.
WRITE_TIMEOUT_FACTOR = 8
# A driver's message may quote a statement's values or the host, so a response repeats only these phrases of it.
PUBLIC_CAUSES = (
    "password authentication failed",
    "no password supplied",
    "no pg_hba.conf entry",
    "permission denied",
    "does not exist",
    "connection refused",
    "failed to resolve host",
    "too many clients",
    "read-only",
)


class Database:
    def __init__(self, url: str | Path, timeout_seconds: float) -> None:
        """A `Path` is that of a SQLite file."""
        timeouts = timeout_seconds, timeout_seconds * WRITE_TIMEOUT_FACTOR
        self.backend: SqliteBackend | PostgresBackend
        if isinstance(url, Path):
            self.backend = SqliteBackend(sa.URL.create("sqlite", database=str(url)), *timeouts)
        elif url.startswith("sqlite"):
            self.backend = SqliteBackend(sa.make_url(url), *timeouts)
        else:
            self.backend = PostgresBackend(url, *timeouts)
        self.sqlite = self.backend if isinstance(self.backend, SqliteBackend) else None
        self.sqlite_file = self.sqlite.path if self.sqlite else None

    @contextmanager
    def begin_read(self) -> Iterator[sa.Connection]:
        """Open a transaction whose queries all see one snapshot."""
        with translate_errors(), self.backend.begin_read() as connection:
            yield connection

    @contextmanager
    def begin_write(self) -> Iterator[sa.Connection]:
        """Open a transaction that commits durably on exit, unless an exception propagates."""
        forbid_restarts()
        with translate_errors(), self.backend.begin_write() as connection:
            yield connection
            announce_commit()
            connection.commit()

    def ping(self) -> None:
        with self.begin_read() as connection:
            connection.exec_driver_sql("SELECT 1 FROM scalers LIMIT 1")

    def check_writable(self) -> None:
        with self.begin_read() as connection:
            if not self.sqlite:
                # It takes no row lock, and fails in a read-only transaction as a write does.
                connection.exec_driver_sql("SELECT 1 FROM scalers WHERE false FOR UPDATE")
            connection.exec_driver_sql("SELECT 1 FROM scalers LIMIT 1")

    def checkpoint_wal(self, *, wait: bool = False) -> bool:
        """Empty SQLite's write-ahead log, which may hold deleted rows. Return whether it is empty."""
        with translate_errors():
            return self.sqlite.checkpoint_wal(wait=wait) if self.sqlite else True

    def get_wal_size(self) -> int:
        return self.sqlite.get_wal_size() if self.sqlite else 0

    def check_free_space(self, connection: sa.Connection, byte_count: int) -> None:
        """Raise `disk_full` unless SQLite's disk can take `byte_count` more bytes in this transaction."""
        if self.sqlite and not self.sqlite.has_free_space(connection, byte_count):
            raise _make_disk_full_error()

    def get_padding_size(self, connection: sa.Connection) -> int:
        """Return how many leading bytes of a stored value may survive its deletion.

        SQLite keeps up to a page of a value in the table's b-tree, where rebalancing leaves copies that `secure_delete`
        misses. It does zero the overflow pages that hold the remainder.
        """
        return connection.exec_driver_sql("PRAGMA page_size").scalar_one() if self.sqlite else 0

    def copy_to(self, file: Path) -> None:
        """Write a snapshot of a SQLite database, which may be in use."""
        with translate_errors(), self.backend.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(file),))

    def disconnect(self) -> None:
        """Close the pooled connections, which must not cross a fork."""
        self.backend.engine.dispose()


@contextmanager
def translate_errors() -> Iterator[None]:
    require_thread()
    try:
        yield
    except sa.exc.IntegrityError:
        raise
    except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
        raise _to_service_error(error) from error


def _to_service_error(error: sa.exc.SQLAlchemyError) -> ServiceError:
    cause = getattr(error, "orig", None) or error
    code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
    if code == "22P05":
        return ValidationError(
            "database_encoding",
            "A column name or an option has a character that the Postgres database's encoding lacks. Expected a "
            "database with ENCODING 'UTF8': dump this one and restore it into a new one.",
        )
    phrase = next((phrase for phrase in PUBLIC_CAUSES if phrase in str(cause).lower()), None)
    summary = ", ".join(filter(None, (type(cause).__name__, code, phrase)))
    _log_fault(summary)
    if code in ("SQLITE_FULL", "53100"):
        return _make_disk_full_error()
    return UnavailableError(
        "database_unavailable", f"The database failed or timed out ({summary}). Retry shortly: a repeat is always safe."
    )


def _make_disk_full_error() -> UnavailableError:
    return UnavailableError("disk_full", "The database's disk is full. Nothing was changed. Free space, then retry.")


@ttl_cache(ttl=5)
def _log_fault(summary: str) -> None:
    log.error("database fault: %s", summary)
