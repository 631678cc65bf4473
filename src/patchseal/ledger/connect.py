"""Which ledger this process uses."""

from collections.abc import Callable
from pathlib import Path

from patchseal.ledger.ledger import Ledger
from patchseal.ledger.sqlite import SqliteDatabase


def open_ledger(state_folder: Path, make_folder: Callable[[], object]) -> Ledger:
    return Ledger(SqliteDatabase(state_folder / "ledger.sqlite3", make_folder))
