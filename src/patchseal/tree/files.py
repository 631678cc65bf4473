"""Reading, writing and removing single files, so that a bad one or a bad day does no harm."""

import fcntl
import itertools
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from patchseal.model.documents import MAX_JSON_BYTES, refuse_larger
from patchseal.model.errors import InputError


def is_locked(path: Path) -> bool:
    """Whether a living process holds a lock on this file or folder."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """A reader sees the old bytes or the new, and a failed write leaves nothing behind."""
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(chunks)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove(path: str | Path) -> None:
    """Removes whatever is there, also folders that are read-only or nested deeply. Follows no link."""
    try:
        is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return
    if not is_folder:
        os.unlink(path)
        return
    import shutil

    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        _remove_by_flattening(os.fspath(path))


def _remove_by_flattening(top: str) -> None:
    """Moves each inner folder up to the top first, so that no depth needs a long path or a deep stack."""
    os.chmod(top, 0o700)
    pending = [top]
    while pending:
        folder = pending.pop()
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                os.chmod(entry, 0o700)
                pending.append(f"{top}/{os.urandom(8).hex()}")
                os.rename(entry, pending[-1])
            else:
                os.unlink(entry)
        if folder != top:
            os.rmdir(folder)
    os.rmdir(top)


def walk(top: str | Path) -> Iterator[os.DirEntry[str]]:
    """All below a folder, at any depth. It follows no link, and passes over what it cannot read."""
    pending = [os.fspath(top)]
    while pending:
        try:
            entries = list(os.scandir(pending.pop()))
        except OSError:
            continue
        pending += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
        yield from entries


def read_file(path: str | os.PathLike[str], what: str, limit: int = MAX_JSON_BYTES) -> bytes:
    """The bytes of a file or pipe that the user named; `what` says what it should have been."""
    try:
        # Without O_NONBLOCK a FIFO that nobody writes to would never open.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        mode, size = (status := os.fstat(descriptor)).st_mode, status.st_size
        if stat.S_ISDIR(mode):
            os.close(descriptor)
            raise InputError("unreadable-file", f"{path}: the {what} is a folder. Name a file.")
        os.set_blocking(descriptor, True)
        with open(descriptor, "rb") as file:
            refuse_larger(size, limit, os.fspath(path))
            # In pieces, since one read would first reserve memory for the whole limit.
            data = b"".join(itertools.islice(iter(lambda: file.read(1 << 20), b""), (limit >> 20) + 1))
    except FileNotFoundError:
        raise InputError("missing-file", f"{path}: the {what} does not exist. Check the path.") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError("unreadable-file", f"{path}: cannot read the {what}: {cause}.") from None
    if not data and stat.S_ISFIFO(mode):
        raise InputError("unreadable-file", f"{path}: the {what} is a pipe, and nothing came. Name a file.")
    refuse_larger(len(data), limit, os.fspath(path))
    return data
