"""What shows, without reading a file, that it may have changed: its size, times, inode and mode.

The change time cannot be set back, so an edit that restores the modification time is still seen.
"""

from __future__ import annotations

import operator
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

Signature = tuple[int, int, int, int, int]
signature_of: Callable[[os.stat_result], Signature] = operator.attrgetter(
    "st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode"
)

FILES_PER_PROCESS = 4000
_SECOND = 1_000_000_000
_FINE_TICK = 30_000_000


def signatures(root: str, paths: Sequence[str] | Sequence[bytes]) -> list[Signature | None]:
    found: list[Signature | None] = []
    lstat, folder = os.lstat, os.open(root, os.O_RDONLY)
    try:
        for path in paths:
            try:
                found.append(signature_of(lstat(path, dir_fd=folder)))
            except OSError:
                found.append(None)
    finally:
        os.close(folder)
    return found


def is_settled(signature: Signature, now_ns: int) -> bool:
    """Whether a later write would change the file's time. A time in whole seconds means a coarse clock."""
    changed = signature[0]
    return now_ns - changed > (_FINE_TICK if changed % _SECOND else 2 * _SECOND)
