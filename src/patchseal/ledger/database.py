"""What the ledger needs of a database, and the tables that both kinds share."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from patchseal.model.errors import InputError

FORMAT = 1


class Database(Protocol):
    name: str
    """Where it is, for messages; never with a password."""

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        """Runs one statement, with `?` for each parameter. A ledger that does not exist yet is empty."""

    def transaction(self) -> AbstractContextManager[None]:
        """Excludes every other writer until it ends, and creates the ledger if need be."""

    def close(self) -> None: ...


def tables(integer: str, binary: str) -> list[str]:
    return [
        f"CREATE TABLE events (seq {integer} PRIMARY KEY, at TEXT NOT NULL, host TEXT NOT NULL,"
        " kind TEXT NOT NULL, scope TEXT NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL,"
        " previous TEXT NOT NULL, hash TEXT NOT NULL)",
        "CREATE INDEX events_by_kind ON events (kind, seq)",
        "CREATE INDEX events_by_scope ON events (kind, scope, seq)",
        "CREATE INDEX events_by_subject ON events (kind, subject, seq)",
        f"CREATE TABLE attachments (digest TEXT PRIMARY KEY, data {binary} NOT NULL)",
    ]


def refuse_other_format(found: int, name: str) -> None:
    if found != FORMAT:
        raise InputError(
            "newer-state",
            f"{name}: the ledger has format {found}, from a newer patchseal; this one reads format {FORMAT}. "
            "Upgrade patchseal.",
        )
