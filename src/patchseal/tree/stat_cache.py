"""Digests remembered by size, times and inode, so that an unchanged file is not read again.

The change time cannot be set back, so an edit that restores the modification time is still seen.
"""

import hashlib
import operator
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from patchseal.model.snapshot import Entry, Snapshot
from patchseal.tree.hashing import hash_files
from patchseal.tree.parallel import spread
from patchseal.tree.state import write_atomically

Signature = tuple[int, int, int, int, int]
signature_of: Callable[[os.stat_result], Signature] = operator.attrgetter(
    "st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode"
)

_UNSETTLED = (0, 0, 0, 0, 0)
_SECOND = 1_000_000_000
_FINE_TICK = 30_000_000
_FILES_PER_BATCH = 1000
_BATCHES_PER_PROCESS = 4


class _Batch(Struct, array_like=True):
    """Encoded, so that a batch in which nothing has moved is never taken apart."""

    paths: bytes
    signatures: bytes
    entries: bytes


class _Saved(Struct, array_like=True):
    listing: bytes = b""
    digest: str = ""
    batches: list[_Batch] = []


class StatCache:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._seen: tuple[Sequence[str], list[Signature | None], list[Entry | None]] = ((), [], [])

    def entries(self, root: str, paths: Sequence[str], object_format: str | None) -> list[Entry | None]:
        """As `hash_files`, reading only what the cache cannot vouch for."""
        remembered = self._remembered()
        began = time.time_ns()
        least = _FILES_PER_BATCH * _BATCHES_PER_PROCESS
        current = spread(lambda share: signatures(root, share), paths, list[Signature | None], least)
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
                current[index] = _UNSETTLED
        self._seen = (paths, current, found)
        return found

    def save(self, listing: bytes, snapshot: Snapshot) -> None:
        """Remembers the last call of `entries`, with git's listing and the snapshot that came of it."""
        paths, current, found = self._seen
        encode = msgspec.msgpack.encode
        parts = (slice(start, start + _FILES_PER_BATCH) for start in range(0, len(paths), _FILES_PER_BATCH))
        batches = [
            _Batch(os.fsencode("\0".join(paths[p])), encode(current[p]), encode(found[p])) for p in parts
        ]
        # Where a nested repository adds entries, these paths alone cannot vouch for the whole digest.
        whole = sum(map(bool, found)) == len(snapshot.entries)
        saved = _Saved(hashlib.sha256(listing).digest(), snapshot.digest if whole else "", batches)
        write_atomically(self._file, [encode(saved)])

    def unchanged(self, root: str) -> tuple[bytes, str] | None:
        """If no file of the last scan has moved: the SHA-256 of git's listing then, and the tree digest."""

        def are_unmoved(batches: Sequence[_Batch]) -> list[bool]:
            return [
                msgspec.msgpack.encode(signatures(root, batch.paths.split(b"\0"))) == batch.signatures
                for batch in batches
            ]

        saved = self._load()
        if saved.digest and all(spread(are_unmoved, saved.batches, list[bool], _BATCHES_PER_PROCESS)):
            return saved.listing, saved.digest
        return None

    def _load(self) -> _Saved:
        try:
            return msgspec.msgpack.decode(self._file.read_bytes(), type=_Saved)
        except (OSError, msgspec.DecodeError):
            return _Saved()

    def _remembered(self) -> dict[str, tuple[Signature | None, Entry | None]]:
        remembered: dict[str, tuple[Signature | None, Entry | None]] = {}
        try:
            for batch in self._load().batches:
                known = msgspec.msgpack.decode(batch.signatures, type=list[Signature | None])
                entries = msgspec.msgpack.decode(batch.entries, type=list[Entry | None])
                rows = zip(known, entries, strict=True)
                remembered.update(zip(os.fsdecode(batch.paths).split("\0"), rows, strict=True))
        except (msgspec.DecodeError, ValueError):
            return {}
        return remembered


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
