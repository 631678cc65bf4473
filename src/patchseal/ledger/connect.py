"""Which ledger this process uses."""

import os
from collections.abc import Callable
from pathlib import Path

from patchseal.ledger.database import Database
from patchseal.ledger.ledger import Ledger
from patchseal.ledger.sqlite import SqliteDatabase
from patchseal.model.errors import InputError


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
