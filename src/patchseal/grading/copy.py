"""A worker's store and its one copy of a tree, which candidates use in turn without meeting."""

import os
import posixpath
from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import BinaryIO

from patchseal.model.snapshot import Entry
from patchseal.tree.copy import BYTECODE, Copy
from patchseal.tree.files import remove
from patchseal.tree.store import Store

Bytecode = dict[tuple[str, str], dict[str, bytes]]
"""For a source file's path and digest, its compiled files by name."""


class MemoryStore(Store):
    """A baseline's bytes, under those of the patch at hand."""

    def __init__(self) -> None:
        self.blobs: ChainMap[str, bytes] = ChainMap()

    def has(self, entry: Entry) -> bool:
        return entry.digest in self.blobs

    def put(self, digest: str, chunks: Iterable[bytes]) -> None:
        self.blobs[digest] = b"".join(chunks)

    def read(self, path: str, entry: Entry) -> bytes:
        return self.blobs[entry.digest]

    def write(self, path: str, entry: Entry, file: BinaryIO) -> None:
        file.write(self.blobs[entry.digest])


class CleanCopy(Copy):
    """A plain `Copy` keeps the bytecode that a run leaves, and one candidate could forge it for the next.

    This one holds only `bytecode`, which is collected while the task's own code runs.
    """

    def __init__(self, folder: Path, store: Store) -> None:
        super().__init__(folder, store)
        self.bytecode: Bytecode = {}
        self.collects = False
        self._sources: dict[str, Entry] = {}

    def sync(self, entries: Mapping[str, Entry], products: Collection[str] = ()) -> None:
        self.collect()
        sources = {path: entry for path, entry in entries.items() if path.endswith(".py")}
        # Bytecode names its source's date, so every copy gives a source the same one.
        super().sync(entries, {*products, *sources})
        for cache in {posixpath.join(posixpath.dirname(path), BYTECODE) for path in sources}:
            for name in self._names_in(cache):
                if f"{cache}/{name}" not in entries:
                    remove(f"{self.folder}/{cache}/{name}")
        for path, entry in sources.items():
            cache = posixpath.join(posixpath.dirname(path), BYTECODE)
            for name, data in self.bytecode.get((path, entry.digest), {}).items():
                if cache not in entries and f"{cache}/{name}" not in entries:
                    os.makedirs(f"{self.folder}/{cache}", exist_ok=True)
                    Path(self.folder, cache, name).write_bytes(data)
        self._sources = sources if self.collects else {}

    def collect(self) -> None:
        """Adds what the last run compiled, if `collects` was set when it began."""
        sources, self._sources = self._sources, {}
        for folder in {posixpath.dirname(path) for path in sources}:
            cache = posixpath.join(folder, BYTECODE)
            for name in self._names_in(cache):
                path = posixpath.join(folder, f"{name.partition('.')[0]}.py")
                file = Path(self.folder, cache, name)
                if path in sources and name.endswith(".pyc") and file.is_file() and not file.is_symlink():
                    self.bytecode.setdefault((path, sources[path].digest), {})[name] = file.read_bytes()

    def _names_in(self, cache: str) -> list[str]:
        folder = f"{self.folder}/{cache}"
        return os.listdir(folder) if os.path.isdir(folder) and not os.path.islink(folder) else []
