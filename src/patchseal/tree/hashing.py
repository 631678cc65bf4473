"""Hashing files' own bytes, on every core where that pays."""

import hashlib
import os
import signal
import stat
import threading
from collections.abc import Sequence
from typing import NoReturn

import msgspec

from patchseal.model.errors import InputError
from patchseal.model.snapshot import Entry, Kind

_CHUNK = 1 << 20
_FILES_PER_PROCESS = 1500
_MOST_PROCESSES = 8


def entry_for(kind: Kind, data: bytes, object_format: str | None = None) -> Entry:
    oid = hashlib.new(object_format, b"blob %d\0%s" % (len(data), data)).hexdigest() if object_format else ""
    return Entry(kind, hashlib.sha256(data).hexdigest(), len(data), oid)


def hash_files(root: str, paths: Sequence[str], object_format: str | None = None) -> list[Entry | None]:
    """An entry for each path, or None where there is a folder or nothing. Links are not followed.

    With `object_format`, entries also get the id that git would give their bytes.
    """
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, len(paths) // _FILES_PER_PROCESS)
    # Forking is unsafe beside other threads, and threads alone gain little on small files.
    if processes < 2 or threading.active_count() > 1:
        return _hash_each(root, paths, object_format)
    shares = [paths[number::processes] for number in range(processes)]
    results: list[Entry | None] = [None] * len(paths)
    children: list[tuple[int, int]] = []
    try:
        for share in shares[1:]:
            reading, writing = os.pipe()
            if (pid := os.fork()) == 0:
                _serve(writing, root, share, object_format)
            children.append((pid, reading))
            os.close(writing)
        results[0::processes] = _hash_each(root, shares[0], object_format)
        for number, (_, reading) in enumerate(children, 1):
            with open(reading, "rb", closefd=False) as pipe:
                answer = pipe.read()
            try:
                results[number::processes] = msgspec.msgpack.decode(answer, type=list[Entry | None])
            except msgspec.DecodeError:
                # The child met an error; meeting it here gives the right message.
                results[number::processes] = _hash_each(root, shares[number], object_format)
    finally:
        for pid, reading in children:
            os.close(reading)
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
    return results


def _serve(pipe: int, root: str, paths: Sequence[str], object_format: str | None) -> NoReturn:
    try:
        with open(pipe, "wb") as file:
            file.write(msgspec.msgpack.encode(_hash_each(root, paths, object_format)))
    finally:
        os._exit(0)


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
