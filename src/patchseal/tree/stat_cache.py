"""Digests remembered by each file's signature, so that an unchanged file is not read again."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec

from patchseal.model.snapshot import Entry, Snapshot
from patchseal.tree import watch
from patchseal.tree.files import write_atomically
from patchseal.tree.hashing import hash_files
from patchseal.tree.parallel import spread
from patchseal.tree.signatures import FILES_PER_PROCESS, Signature, is_settled, signatures
from patchseal.tree.state import StateFolder

_Saved = tuple[bytes, list[Signature | None], list[Entry | None]]

_UNSETTLED = (0, 0, 0, 0, 0)


class StatCache:
    def __init__(self, state: StateFolder, root: Path) -> None:
        self._state = state
        self._root = str(root)
        self._watched = Path(watch.file_for(str(state.path), self._root))
        self._file = self._watched.with_suffix("")
        self._remembered: dict[str, tuple[Signature | None, Entry | None]] = {}
        self._seen: tuple[Sequence[str], list[Signature | None], list[Entry | None]] = ((), [], [])

    def load(self) -> None:
        try:
            paths, known, entries = msgspec.msgpack.decode(self._file.read_bytes(), type=_Saved)
            self._remembered = dict(
                zip(os.fsdecode(paths).split("\0"), zip(known, entries, strict=True), strict=True)
            )
        except (OSError, msgspec.DecodeError, ValueError):
            self._remembered = {}

    def entries(self, paths: Sequence[str], object_format: str | None) -> list[Entry | None]:
        """As `hash_files`, reading only what the cache cannot vouch for."""
        remembered, root = self._remembered, self._root
        began = time.time_ns()
        current = signatures_of_many(root, paths)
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

    def save(self, rules: bytes, listing: bytes, snapshot: Snapshot) -> None:
        """Remembers the last call of `entries`, with git's listing and the snapshot that came of it."""
        if self._state.is_read_only:
            return
        paths, current, found = self._seen
        # git lists a nested repository as one folder, whose signature does not show edits inside it.
        lists_a_folder = any(seen and not entry for seen, entry in zip(current, found, strict=True))
        digest = "" if lists_a_folder or sum(map(bool, found)) != len(snapshot.entries) else snapshot.digest
        self._state.folder("stat")
        write_atomically(
            self._file, [msgspec.msgpack.encode((os.fsencode("\0".join(paths)), current, found))]
        )
        write_atomically(self._watched, [watch.encode(rules, listing, digest, paths, current)])


def signatures_of_many(root: str, paths: Sequence[str]) -> list[Signature | None]:
    return spread(lambda share: signatures(root, share), paths, list[Signature | None], FILES_PER_PROCESS)
