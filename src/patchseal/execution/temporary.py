"""A new temporary folder for each run, and whether a run had room enough for its results to count."""

import contextlib
import errno
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from patchseal.tree.files import remove
from patchseal.tree.state import TEMPORARY_LINK, temporary_name

LEAST_ROOM_BYTES = 128 << 10
_LEAST_INODES = 8


def temporary_home(variables: Mapping[str, str], scratch: Path, workspace: Path) -> Path:
    """Where the user wants temporary files, unless the run cannot use that place."""
    home = Path(os.path.realpath(variables.get("TMPDIR") or "/tmp"))
    is_usable = os.path.isdir(home) and os.access(home, os.W_OK | os.X_OK)
    return home if is_usable and not home.is_relative_to(workspace) else scratch


@contextlib.contextmanager
def private_folder(home: Path, scratch: Path) -> Iterator[Path]:
    """A link in `scratch` leads to it, so that it is found again if this process is killed."""
    folder, link = home / temporary_name(scratch), scratch / TEMPORARY_LINK
    link.symlink_to(folder)
    try:
        folder.mkdir(mode=0o700)
        yield folder
    finally:
        remove(folder)
        remove(link)


def refuse_full(folder: Path, least_bytes: int = LEAST_ROOM_BYTES) -> None:
    """What failed for lack of room must count neither for the patch nor against it."""
    room = os.statvfs(folder)
    # A file system with no limit reports no blocks, or no inodes, at all.
    lacks_blocks = room.f_blocks and room.f_bavail * room.f_frsize < least_bytes
    if lacks_blocks or (room.f_files and room.f_favail < _LEAST_INODES):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
