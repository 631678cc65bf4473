"""Hashing files' own bytes, on every core where that pays."""

import hashlib
import os
import stat
from collections.abc import Callable, Sequence

from patchseal.model.errors import InputError
from patchseal.model.snapshot import Entry, Kind
from patchseal.tree.parallel import spread

_CHUNK = 1 << 20
_FILES_PER_PROCESS = 1500


def entry_for(kind: Kind, data: bytes, object_format: str | None = None) -> Entry:
    oid = hashlib.new(object_format, b"blob %d\0%s" % (len(data), data)).hexdigest() if object_format else ""
    return Entry(kind, hashlib.sha256(data).hexdigest(), len(data), oid)


def hash_files(
    root: str,
    paths: Sequence[str],
    object_format: str | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> list[Entry | None]:
    """An entry for each path, or None where there is a folder or nothing. Links are not followed.

    With `object_format`, entries also get the id that git would give their bytes. `meanwhile` is as
    for `spread`.
    """
    return spread(
        lambda share: _hash_each(root, share, object_format),
        paths,
        list[Entry | None],
        _FILES_PER_PROCESS,
        meanwhile,
    )


def _hash_each(root: str, paths: Sequence[str], object_format: str | None) -> list[Entry | None]:
    folder = os.open(root, os.O_RDONLY)
    try:
        return [_hash_one(folder, path, object_format) for path in paths]
    finally:
        os.close(folder)


def _hash_one(folder: int, path: str, object_format: str | None) -> Entry | None:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        try:
            return entry_for("link", os.fsencode(os.readlink(path, dir_fd=folder)), object_format)
        except OSError:
            raise _unreadable(path, error.strerror) from None
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            if stat.S_ISDIR(status.st_mode):
                return None
            raise _unreadable(path, "it is a FIFO or a device, not a file")
        kind: Kind = "executable" if status.st_mode & stat.S_IXUSR else "plain"
        if status.st_size < _CHUNK:
            data = os.read(descriptor, status.st_size + 1)
            if len(data) == status.st_size:
                return entry_for(kind, data, object_format)
            os.lseek(descriptor, 0, os.SEEK_SET)
        return _hash_stream(descriptor, kind, status.st_size, object_format)
    except OSError as error:
        raise _unreadable(path, error.strerror) from None
    finally:
        os.close(descriptor)


def _hash_stream(descriptor: int, kind: Kind, expected_size: int, object_format: str | None) -> Entry:
    digest, size = hashlib.sha256(), 0
    oid = hashlib.new(object_format, b"blob %d\0" % expected_size) if object_format else None
    while chunk := os.read(descriptor, _CHUNK):
        size += len(chunk)
        digest.update(chunk)
        if oid:
            oid.update(chunk)
    return Entry(kind, digest.hexdigest(), size, oid.hexdigest() if oid else "")


def _unreadable(path: str, cause: str | None) -> InputError:
    return InputError(
        "unreadable-file", f"{path}: cannot be hashed: {cause}. Make it readable, or remove it."
    )
