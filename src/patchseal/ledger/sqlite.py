"""The ledger as one SQLite file in the state folder."""

import contextlib
import fcntl
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from patchseal.ledger.database import FORMAT, WAIT_SECONDS, refuse_other_format, tables
from patchseal.model.errors import InputError

_SMALLEST_PAGE_BYTES = 512
_RESTORE = "Restore a backup, or move the file away to begin a new ledger."


class SqliteDatabase:
    prefix = ""

    def __init__(self, file: Path, make_folder: Callable[[], object]) -> None:
        self.name = str(file)
        self._file = file
        self._make_folder = make_folder
        self._connection: sqlite3.Connection | None = None
        self._has_tables = False

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        with self._errors_as_input():
            if not self._has_tables:
                if not self._file.exists():
                    return []
                self._check()
            return self._connect().execute(sql, parameters).fetchall()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        self._make_folder()
        with self._errors_as_input():
            if not self._file.exists():
                self._create()
            connection = self._connect()
            try:
                self._check()
                connection.execute("BEGIN IMMEDIATE")
                yield
                connection.commit()
            except BaseException:
                self._has_tables = False
                with contextlib.suppress(sqlite3.Error):
                    connection.rollback()
                raise

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self._has_tables = None, False

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = sqlite3.connect(self._file, timeout=WAIT_SECONDS, isolation_level=None)
            # A damaged row must reach `verify`, which names it.
            self._connection.text_factory = lambda data: data.decode(errors="replace")
        return self._connection

    def _check(self) -> None:
        """SQLite takes a file cut to a few bytes for a new one, and fills a short page with zeros."""
        [version] = self._connect().execute("PRAGMA user_version").fetchone()
        size = self._file.stat().st_size
        if not version or size % _SMALLEST_PAGE_BYTES:
            raise InputError(
                "ledger-broken", f"{self.name}: the ledger was cut off at {size} bytes. {_RESTORE}"
            )
        refuse_other_format(version, self.name)
        self._has_tables = True

    def _create(self) -> None:
        """The file appears whole or not at all, so one without its tables is damaged."""
        folder = os.open(self._file.parent, os.O_RDONLY)
        partial = self._file.with_name(".ledger.partial")
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            if not self._file.exists():
                partial.unlink(missing_ok=True)
                with contextlib.closing(sqlite3.connect(partial, isolation_level=None)) as connection:
                    connection.executescript("PRAGMA journal_mode = MEMORY; BEGIN")
                    self._create_tables(connection)
                    connection.commit()
                partial.replace(self._file)
        finally:
            os.close(folder)

    def _create_tables(self, connection: sqlite3.Connection) -> None:
        for statement in tables(self.prefix, integer="INTEGER", text="TEXT", binary="BLOB"):
            connection.execute(statement)
        for table in ("events", "attachments"):
            for action in ("UPDATE", "DELETE"):
                connection.execute(
                    f"CREATE TRIGGER {table}_no_{action.lower()} BEFORE {action} ON {table}"
                    " BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"
                )
        connection.execute(f"PRAGMA user_version = {FORMAT}")

    @contextlib.contextmanager
    def _errors_as_input(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            remedy = (
                "Free some space."
                if "full" in str(error)
                else _RESTORE
                if "malformed" in str(error) or "not a database" in str(error)
                else "Check the file, its disk and its permissions."
            )
            raise InputError(
                "ledger-unavailable", f"{self.name}: the ledger failed: {error}. {remedy}"
            ) from None
