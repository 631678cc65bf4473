"""Digests remembered by size, times and inode, so that an unchanged file is not read again.

The change time cannot be set back, so an edit that restores the modification time is still seen.
"""

import hashlib
import os
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from patchseal.model.snapshot import Entry, Snapshot
from patchseal.tree.hashing import hash_files
from patchseal.tree.state import write_atomically

Signature = tuple[int, int, int, int, int]

_SECOND = 1_000_000_000
_FINE_TICK = 30_000_000


class _Saved(Struct, array_like=True):
    listing: bytes
    digest: str
    paths: bytes
    signatures: list[Signature | None]
    entries: msgspec.Raw


class StatCache:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._seen: tuple[Sequence[str], list[Signature | None], list[Entry | None]] | None = None

    def entries(self, root: str, paths: Sequence[str], object_format: str | None) -> list[Entry | None]:
        """As `hash_files`, reading only what the cache cannot vouch for."""
        remembered = self._remembered()
        began = time.time_ns()
        current = signatures(root, paths)
        found: list[Entry | None] = [None] * len(paths)
        stale = []
        for index, (path, signature) in enumerate(zip(paths, current, strict=True)):
            known = remembered.get(path)
            if known and signature and known[0] == signature:
                found[index] = known[1]
            else:
                stale.append(index)
        hashed = hash_files(root, [paths[index] for index in stale], object_format)
        for index, entry in zip(stale, hashed, strict=True):
            found[index] = entry
            if (signature := current[index]) and not is_settled(signature, began):
                current[index] = (0, 0, 0, 0, 0)
        self._seen = (paths, current, found)
        return found

    def save(self, listing: bytes, snapshot: Snapshot) -> None:
        assert self._seen
        paths, current, found = self._seen
        # Where a nested repository adds entries, these paths alone cannot vouch for the whole digest.
        whole = sum(entry is not None for entry in found) == len(snapshot.entries)
        saved = _Saved(
            listing=hashlib.sha256(listing).digest(),
            digest=snapshot.digest if whole else "",
            paths=os.fsencode("\0".join(paths)),
            signatures=current,
            entries=msgspec.Raw(msgspec.msgpack.encode(found)),
        )
        write_atomically(self._file, [msgspec.msgpack.encode(saved)])

    def unchanged(self, root: str) -> tuple[bytes, str] | None:
        """If no file of the last scan has moved: the SHA-256 of git's listing then, and the tree digest."""
        saved = self._load()
        if saved and saved.digest and signatures(root, saved.paths.split(b"\0")) == saved.signatures:
            return saved.listing, saved.digest
        return None

    def _load(self) -> _Saved | None:
        try:
            return msgspec.msgpack.decode(self._file.read_bytes(), type=_Saved)
        except (OSError, msgspec.DecodeError):
            return None

    def _remembered(self) -> dict[str, tuple[Signature | None, Entry | None]]:
        saved = self._load()
        if not saved:
            return {}
        try:
            entries = msgspec.msgpack.decode(saved.entries, type=list[Entry | None])
        except msgspec.DecodeError:
            return {}
        rows = zip(saved.signatures, entries, strict=False)
        return dict(zip(os.fsdecode(saved.paths).split("\0"), rows, strict=False))


def signature_of(status: os.stat_result) -> Signature:
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode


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
    """Whether another write would get another time. A whole second suggests a coarse clock."""
    changed = signature[0]
    return now_ns - changed > (_FINE_TICK if changed % _SECOND else 2 * _SECOND)
