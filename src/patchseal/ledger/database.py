"""What the ledger needs of a database, and the tables that both kinds share."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from patchseal.model.errors import InputError

FORMAT = 1
WAIT_SECONDS = 120


class Database(Protocol):
    name: str
    """Where it is, for messages; never with a password."""
    prefix: str
    """What its tables' names begin with."""

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        """Runs one statement, with `?` for each parameter. A ledger that does not exist yet is empty."""

    def transaction(self) -> AbstractContextManager[None]:
        """Excludes every other writer until it ends, and creates the ledger if need be."""

    def close(self) -> None:
        """The next use connects again."""


def tables(prefix: str, *, integer: str, text: str, binary: str) -> list[str]:
    events = f"{prefix}events"
    words = ("at", "host", "kind", "scope", "subject", "body", "previous", "hash")
    columns = ", ".join(f"{name} {text} NOT NULL" for name in words)
    return [
        f"CREATE TABLE {events} (seq {integer} PRIMARY KEY, {columns})",
        # One for each way of asking, so that no question reads more rows than it returns.
        f"CREATE INDEX {events}_by_kind ON {events} (kind, seq)",
        f"CREATE INDEX {events}_by_scope ON {events} (kind, scope, seq)",
        f"CREATE INDEX {events}_by_subject ON {events} (kind, subject, seq)",
        f"CREATE INDEX {events}_by_both ON {events} (kind, scope, subject, seq)",
        f"CREATE TABLE {prefix}attachments (digest {text} PRIMARY KEY, data {binary} NOT NULL)",
    ]


def refuse_other_format(found: int, name: str) -> None:
    if found != FORMAT:
        raise InputError(
            "newer-state",
            f"{name}: the ledger has format {found}, from a newer patchseal; this one reads format {FORMAT}. "
            "Upgrade patchseal.",
        )
