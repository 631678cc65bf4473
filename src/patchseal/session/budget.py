"""Noticing that the state folder has grown enough to be held against its budget, at almost no cost."""

import contextlib
import os
import re
import sys

from patchseal.model.digests import sha256
from patchseal.model.errors import InputError
from patchseal.tree.state import StateFolder

VARIABLE = "PATCHSEAL_STATE_BUDGET"
_DEFAULT = "5GB"
_UNITS = {"kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}
_MOST_GROWTH_BYTES = 64 << 20
# Each command also writes results and caches that nothing counts.
_STEP_BYTES = 256 << 10


def budget_bytes() -> int | None:
    """None if the budget is switched off."""
    text = (os.environ.get(VARIABLE) or _DEFAULT).strip().lower()
    if size := re.fullmatch(r"(?a)(\d{1,9}) ?([kmgt]b)", text):
        return int(size[1]) * _UNITS[size[2]]
    if text != "off":
        raise InputError(
            "invalid-setting", f"{VARIABLE} is not a size. Set it to one such as `2GB`, or to `off`."
        )
    return None


def note_growth(state: StateFolder, ledger: str, written: int, budget: int) -> None:
    """Starts `gc --to-budget` in the background once enough was written, so that no verdict waits for it.

    The count is the length of a file, to which commands can add without a lock.
    """
    with (
        contextlib.suppress(OSError),
        open(state.folder("growth") / sha256(os.fsencode(ledger))[:20], "ab", 0) as count,
    ):
        count.write(b"." * (1 + min(written, _MOST_GROWTH_BYTES) // _STEP_BYTES))
        if count.tell() * _STEP_BYTES >= min(budget // 16, _MOST_GROWTH_BYTES):
            count.truncate(0)
            _start_gc(state)


def ledgers_using(state: StateFolder) -> int:
    """With more than one, none of them knows all that is needed."""
    counts = state.path / "growth"
    seen = len(os.listdir(counts)) if counts.is_dir() else 0
    has_both_kinds = os.environ.get("PATCHSEAL_LEDGER") and (state.path / "ledger.sqlite3").exists()
    return max(seen, 2 if has_both_kinds else 1)


def _start_gc(state: StateFolder) -> None:
    import subprocess

    # The shell ends at once, so that this process has no child to wait for.
    subprocess.run(
        ["/bin/sh", "-c", '"$0" -P -m patchseal gc --to-budget &', sys.executable],
        cwd="/",
        env=os.environ | {"PATCHSEAL_HOME": str(state.path)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        check=False,
    )
