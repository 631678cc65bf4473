"""The append-only record from which every state is derived, afresh at each read.

Invariants:
- Rows are numbered from 1 with no gap, and each holds the hash of the row before. None is ever changed.
- One writer at a time: what is read inside `transaction` still holds when its writes commit.
- `find` and `attachment` return only what matches its hash, and otherwise raise `ledger-broken`.
A query cannot notice a removed row: `verify` walks the chain for that. The chain has no key, so a cut-off or
rewritten tail shows only against a head kept elsewhere. Authority comes from signatures, not from the chain.
"""

import contextlib
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from patchseal.ledger.database import Database
from patchseal.ledger.events import GENESIS, Event, Recorded, first_break, this_host, timestamp
from patchseal.ledger.sqlite import SqliteDatabase
from patchseal.model.digests import sha256
from patchseal.model.errors import InputError
from patchseal.model.records import Record

R = TypeVar("R", bound=Record)

_COLUMNS = "seq, at, host, kind, scope, subject, body, previous, hash"
_PAGE = 2000


def _newest_first(
    kind: str, scope: str | None, subject: str | None, after: int, before: int
) -> tuple[str, list[Any]]:
    keys = {"kind": kind, "scope": scope, "subject": subject}
    given = {column: value for column, value in keys.items() if value is not None}
    equal = [f"{column} = ?" for column in given]
    if bounds := {clause: row for clause, row in (("seq > ?", after), ("seq < ?", before)) if row}:
        return f"WHERE {' AND '.join([*equal, *bounds])} ORDER BY seq DESC", [
            *given.values(),
            *bounds.values(),
        ]
    # The last key is asked as a range and ordered by, which only its own index can serve. Ordered by `seq`
    # alone, PostgreSQL may walk the whole table backwards in the hope of an early match.
    column = list(given)[-1]
    where = " AND ".join([*equal[:-1], f"{column} BETWEEN ? AND ?"])
    return f"WHERE {where} ORDER BY {column} DESC, seq DESC", [*given.values(), given[column]]


class Ledger:
    def __init__(self, database: Database) -> None:
        self.name = database.name
        self._database = database
        self._events, self._attachments = f"{database.prefix}events", f"{database.prefix}attachments"
        self._in_transaction = False

    def close(self) -> None:
        """The next use connects again."""
        self._database.close()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """What is read inside is still true when what is written commits. An inner one joins the outer."""
        if self._in_transaction:
            yield
            return
        with self._database.transaction():
            self._in_transaction = True
            try:
                yield
            finally:
                self._in_transaction = False

    def append(self, record: R, *, scope: str, subject: str) -> Recorded[R]:
        body = msgspec.json.encode(record).decode()
        with self.transaction():
            head = self.head()
            seq, previous = (head.seq + 1, head.hash) if head else (1, GENESIS)
            event = Event(seq, timestamp(), this_host(), record.EVENT, scope, subject, body, previous)
            event = msgspec.structs.replace(event, hash=event.computed_hash())
            self._database.query(
                f"INSERT INTO {self._events} ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                msgspec.structs.astuple(event),
            )
        return Recorded(event, record)

    def find(
        self,
        *kinds: type[R],
        scope: str | None = None,
        subject: str | None = None,
        after: int = 0,
        before: int = 0,
        last: int | None = None,
    ) -> list[Recorded[R]]:
        """Events of these kinds between two rows, oldest first; with `last`, only so many of the newest."""
        found = [
            self._decoded(event, kind)
            for kind in kinds
            for event in self._select(*_newest_first(kind.EVENT, scope, subject, after, before), last)
        ]
        found.sort(key=lambda item: item.event.seq)
        return found[-last:] if last else found

    def latest(
        self, *kinds: type[R], scope: str | None = None, subject: str | None = None
    ) -> Recorded[R] | None:
        return next(iter(self.find(*kinds, scope=scope, subject=subject, last=1)), None)

    def subjects(self, kind: type[Record], *, prefix: str = "", scope: str | None = None) -> list[str]:
        """The distinct subjects of a kind of event, where subjects are hexadecimal."""
        sql, parameters = f"SELECT DISTINCT subject FROM {self._events} WHERE kind = ?", [kind.EVENT]
        if prefix:
            sql, parameters = f"{sql} AND subject BETWEEN ? AND ?", [*parameters, prefix, prefix + "z"]
        if scope is not None:
            sql, parameters = f"{sql} AND scope = ?", [*parameters, scope]
        return sorted(row[0] for row in self._database.query(sql, parameters) if row[0].startswith(prefix))

    def head(self) -> Event | None:
        return next(iter(self._select("ORDER BY seq DESC", [], 1)), None)

    def row(self, kind: type[R], seq: int) -> Recorded[R]:
        for event in self._select("WHERE seq = ? AND kind = ?", [seq, kind.EVENT], 1):
            return self._decoded(event, kind)
        raise self._broken(f"row {seq} is missing")

    def hash_of(self, seq: int) -> str | None:
        return next((event.hash for event in self._select("WHERE seq = ?", [seq], 1)), None)

    def row_count(self) -> int:
        head = self.head()
        return head.seq if head else 0

    def events(self, *, newest_first: bool = False) -> Iterator[Event]:
        """Every row as it is stored, unchecked, a page at a time."""
        beyond, order = ("<", "DESC") if newest_first else (">", "ASC")
        page = self._select(f"ORDER BY seq {order}", [], _PAGE)
        while page:
            yield from page
            page = self._select(f"WHERE seq {beyond} ? ORDER BY seq {order}", [page[-1].seq], _PAGE)

    def refuse_break_after(self, seq: int) -> None:
        """A row that was deleted or refiled shows in no query, only in the chain. Reads one page of it."""
        page = self._select("WHERE seq >= ? ORDER BY seq", [seq], _PAGE)
        if broken := first_break(page, seq, page[0].previous if page else GENESIS):
            raise self._broken(f"row {broken.seq} {broken.problem}")

    def refuse_unless_whole(self) -> None:
        if broken := first_break(self.events()):
            raise self._broken(f"row {broken.seq} {broken.problem}")

    def attach(self, data: bytes) -> str:
        """Stores bytes that are too many for an event, which then names them by the returned digest."""
        digest = sha256(data)
        with self.transaction():
            self._database.query(
                f"INSERT INTO {self._attachments} (digest, data) VALUES (?, ?) ON CONFLICT DO NOTHING",
                [digest, zlib.compress(data, 1)],
            )
        return digest

    def attachment(self, digest: str) -> bytes:
        rows = self._database.query(f"SELECT data FROM {self._attachments} WHERE digest = ?", [digest])
        with contextlib.suppress(zlib.error, TypeError):
            if rows and sha256(data := zlib.decompress(rows[0][0])) == digest:
                return data
        raise self._broken(f"attachment {digest[:12]} is missing or was edited")

    def attachment_digests(self) -> list[str]:
        rows = self._database.query(f"SELECT digest FROM {self._attachments} ORDER BY digest")
        return [str(row[0]) for row in rows]

    def _select(self, clauses: str, parameters: list[Any], limit: int | None) -> list[Event]:
        sql = f"SELECT {_COLUMNS} FROM {self._events} {clauses}" + (f" LIMIT {limit:d}" if limit else "")
        return [Event(*row) for row in self._database.query(sql, parameters)]

    def _decoded(self, event: Event, kind: type[R]) -> Recorded[R]:
        with contextlib.suppress(msgspec.DecodeError):
            if event.hash == event.computed_hash():
                return Recorded(event, msgspec.json.decode(event.body, type=kind))
        raise self._broken(f"row {event.seq} was edited")

    def _broken(self, problem: str) -> InputError:
        return InputError(
            "ledger-broken",
            f"{self._database.name}: {problem}. Run `patchseal verify`, and restore a backup.",
        )


def open_ledger(state_folder: Path, make_folder: Callable[[], object]) -> Ledger:
    url = os.environ.get("PATCHSEAL_LEDGER", "").strip()
    return Ledger(_postgres(url) if url else SqliteDatabase(state_folder / "ledger.sqlite3", make_folder))


def _postgres(url: str) -> Database:
    if not url.startswith(("postgresql://", "postgres://")):
        raise InputError(
            "invalid-ledger",
            "PATCHSEAL_LEDGER is not a postgresql:// URL. Correct it, or unset it to use the state folder.",
        )
    try:
        from patchseal.ledger.postgres import PostgresDatabase
    except ImportError:
        raise InputError(
            "missing-extra",
            "PATCHSEAL_LEDGER is set, and the PostgreSQL driver is not installed. "
            "Install patchseal with its `postgres` extra, or run: pip install 'psycopg[binary]'.",
        ) from None
    return PostgresDatabase(url)
