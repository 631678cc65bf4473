"""The ledger in PostgreSQL, which several machines share. No message here holds the URL's password."""

import contextlib
import os
import re
import time
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from patchseal.ledger.database import FORMAT, WAIT_SECONDS, refuse_other_format, tables
from patchseal.model.errors import InputError

SILENCE_SECONDS = 15
_CONNECT_SECONDS = 10
# An advisory lock, since it must also exclude writers before there is a table to lock.
_WRITER_LOCK = int.from_bytes(b"patchsea")


class _SilentError(psycopg.OperationalError):
    pass


class _Connection(psycopg.Connection[tuple[Any, ...]]):
    """libpq would wait for ever on a server that keeps the connection open and stops answering."""

    def wait(self, gen: Generator[Any, Any, Any], *arguments: Any, **options: Any) -> Any:
        return super().wait(_until_silent(gen), *arguments, **options)


def _until_silent(exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """The driver resumes an exchange when its socket is ready, and ten times a second when it is not."""
    heard = time.monotonic()
    try:
        wanted = next(exchange)
        while True:
            if ready := (yield wanted):
                heard = time.monotonic()
            elif time.monotonic() - heard > SILENCE_SECONDS:
                raise _SilentError(f"the server gave no answer for {SILENCE_SECONDS} s")
            wanted = exchange.send(ready)
    except StopIteration as end:
        return end.value


class PostgresDatabase:
    prefix = "patchseal_"

    def __init__(self, url: str) -> None:
        self._settings = _parsed(url)
        host, port, database = (self._settings.get(key, "") for key in ("host", "port", "dbname"))
        self.name = f"postgresql://{host}{':' if port else ''}{port}/{database}"
        self._connection: _Connection | None = None
        self._has_tables = self._in_transaction = False

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        if not self._has_tables and not self._find_tables():
            return []
        return self._execute(sql.replace("?", "%s"), parameters)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            self._begin()
            if not self._has_tables and not self._find_tables():
                self._create_tables()
            yield
            self._execute("COMMIT")
        except BaseException:
            self.close()  # The server rolls back, also where the connection is past use.
            raise
        finally:
            self._in_transaction = False

    def close(self) -> None:
        connection, self._connection, self._has_tables = self._connection, None, False
        if connection:
            connection.close()

    def _begin(self) -> None:
        """Waits for the lock in short turns, so that a busy server is never as silent as a dead one."""
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            # At a stricter level, reads would show the ledger as it was before the wait for the lock.
            self._execute("BEGIN ISOLATION LEVEL READ COMMITTED")
            self._in_transaction = True
            try:
                self._run(
                    f"SET LOCAL lock_timeout = '{SILENCE_SECONDS * 500:.0f}ms';"
                    " SET LOCAL synchronous_commit = on;"
                    f" SELECT pg_advisory_xact_lock({_WRITER_LOCK})"
                )
                return
            except psycopg.Error as error:
                if not isinstance(error, psycopg.errors.LockNotAvailable) or time.monotonic() > deadline:
                    raise self._unavailable(error) from None
            self._execute("ROLLBACK")

    def _execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        """Outside a transaction a statement only reads, so it is repeated if its connection was lost."""
        patience = _CONNECT_SECONDS if self._connection and not self._in_transaction else 0
        deadline = None
        while True:
            try:
                return self._run(sql, parameters)
            except (psycopg.Error, UnicodeError) as error:
                is_lost = (
                    self._connection is None or self._connection.closed or isinstance(error, _SilentError)
                )
                if is_lost and self._connection and not self._in_transaction:
                    self._connection.close()
                    self._connection = None
                deadline = deadline or time.monotonic() + patience
                if not is_lost or time.monotonic() >= deadline:
                    raise self._unavailable(error) from None
                time.sleep(0.1)  # The server may be starting again.

    def _run(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        if self._connection is None:
            # Unprepared statements also work through a connection pooler.
            self._connection = _Connection.connect(autocommit=True, prepare_threshold=None, **self._settings)
        cursor = self._connection.execute(sql.encode(), parameters or None)
        return cursor.fetchall() if cursor.description else []

    def _unavailable(self, error: Exception) -> InputError:
        said = str(error).strip().partition("\n")[0].rstrip(".")
        if password := self._settings.get("password"):
            said = said.replace(password, "***")
        is_full = isinstance(error, psycopg.errors.DiskFull)
        remedy = "Free some space on the server." if is_full else "Check PATCHSEAL_LEDGER and the server."
        return InputError("ledger-unavailable", f"{self.name}: the ledger failed: {said}. {remedy}")

    def _find_tables(self) -> bool:
        # The catalogue itself: a lookup by name may answer from a cache that predates the lock.
        self._has_tables = bool(
            self._execute(
                "SELECT 1 FROM pg_catalog.pg_tables"
                f" WHERE tablename = '{self.prefix}format' AND schemaname = ANY (current_schemas(false))"
            )
        )
        if self._has_tables:
            [(version,)] = self._execute(f"SELECT coalesce(max(version), 0) FROM {self.prefix}format")
            self._has_tables = version == FORMAT
            refuse_other_format(version, self.name)
        return self._has_tables

    def _create_tables(self) -> None:
        prefix = self.prefix
        guards = [
            f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {prefix}{table}"
            f" FOR EACH STATEMENT EXECUTE FUNCTION {prefix}refuse()"
            for table in ("events", "attachments")
        ]
        for statement in (
            # Bytewise order, as in SQLite, whatever the database's locale.
            *tables(prefix, integer="BIGINT", text='TEXT COLLATE "C"', binary="BYTEA"),
            f"CREATE OR REPLACE FUNCTION {prefix}refuse() RETURNS trigger LANGUAGE plpgsql"
            " AS $$ BEGIN RAISE EXCEPTION 'the ledger is append-only'; END $$",
            *guards,
            f"CREATE TABLE {prefix}format (version INTEGER NOT NULL)",
            f"INSERT INTO {prefix}format VALUES ({FORMAT})",
        ):
            self._execute(statement)
        self._has_tables = True


def _parsed(url: str) -> dict[str, Any]:
    """The driver's own error would quote the URL, and a stray `@` or `/` would make a host of it."""
    place = re.sub(r"^[^@/]*@", "", url.partition("://")[2]).partition("?")[0]
    with contextlib.suppress(psycopg.Error, UnicodeError):
        if "@" not in place:
            patience = {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT") or _CONNECT_SECONDS}
            return patience | conninfo_to_dict(url) | {"client_encoding": "utf8"}
    raise InputError(
        "invalid-ledger",
        "PATCHSEAL_LEDGER is not a valid URL. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "with any special character percent-encoded.",
    )
