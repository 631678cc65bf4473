"""The ledger as one SQLite file in the state folder."""

import contextlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from patchseal.ledger.database import FORMAT, WAIT_SECONDS, refuse_other_format, tables
from patchseal.model.errors import InputError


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
            if not self._has_tables and not (self._file.exists() and self._find_tables()):
                return []
            return self._connect().execute(sql, parameters).fetchall()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        self._make_folder()
        with self._errors_as_input():
            connection = self._connect()
            connection.execute("BEGIN IMMEDIATE")
            try:
                if not self._find_tables():
                    self._create_tables(connection)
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

    def _find_tables(self) -> bool:
        [version] = self._connect().execute("PRAGMA user_version").fetchone()
        if version:
            refuse_other_format(version, self.name)
        self._has_tables = bool(version)
        return self._has_tables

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
        self._has_tables = True

    @contextlib.contextmanager
    def _errors_as_input(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            remedy = (
                "Free some space."
                if "full" in str(error)
                else "Check the file, its disk and its permissions."
            )
            raise InputError(
                "ledger-unavailable", f"{self.name}: the ledger failed: {error}. {remedy}"
            ) from None
