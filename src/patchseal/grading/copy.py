"""A worker's store and its one copy of a tree, which candidates use in turn without meeting."""

import contextlib
import os
import posixpath
import shutil
import time
from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from patchseal.model.snapshot import Entry
from patchseal.tree.copy import BYTECODE, Copy
from patchseal.tree.files import remove
from patchseal.tree.signatures import Signature, is_settled, signature_of
from patchseal.tree.store import Store

Bytecode = dict[tuple[str, str], dict[str, bytes]]
"""For a source file's path and digest, its compiled files by name."""
# No test starts sooner than this after its files are written.
_START_NANOSECONDS = 100_000_000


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
    """A plain `Copy` keeps the bytecode and builds that a run leaves, which a candidate could forge.

    This one passes on only those of the task's own code.
    """

    def __init__(self, folder: Path, store: Store) -> None:
        super().__init__(folder, store)
        self.bytecode: Bytecode = {}
        self.built_for = ""
        """The task whose own code left the builds that are kept."""
        self._builds = folder.with_name(f"{folder.name}.cache")
        self._own_builds = folder.with_name(f"{folder.name}.kept")
        self._is_trusted = self._is_another_job = False
        self._sources: dict[str, Entry] = {}
        self._placed: dict[str, tuple[bytes, Signature]] = {}

    @property
    def has_builds(self) -> bool:
        return self._builds.is_dir()

    def begin_job(self) -> None:
        self.bytecode, self._is_another_job = {}, True

    @contextlib.contextmanager
    def running_own_code(self, task: str) -> Iterator[None]:
        """What is compiled and built inside this is kept. No candidate may have run earlier in the job."""
        self._is_trusted = True
        try:
            yield
            self._collect()
            _mirror(self._builds, self._own_builds)
            self.built_for = task
        finally:
            self._is_trusted, self._sources = False, {}

    def sync(self, entries: Mapping[str, Entry], products: Collection[str] = ()) -> None:
        self._collect()
        if self._is_another_job:
            _mirror(self._own_builds, self._builds)
            self._is_another_job = False
        sources = {path: entry for path, entry in entries.items() if path.endswith(".py")}
        # Bytecode names its source's date, so every copy gives a source the same one.
        super().sync(entries, {*products, *sources})
        wanted: dict[str, dict[str, bytes]] = {}
        for path, entry in sources.items():
            wanted.setdefault(path.rpartition("/")[0], {}).update(self.bytecode.get((path, entry.digest), ()))
        for folder, files in wanted.items():
            if (cache := posixpath.join(folder, BYTECODE)) not in entries:
                self._fill(cache, files, entries)
        self._sources = sources if self._is_trusted else {}

    def _fill(self, cache: str, files: Mapping[str, bytes], entries: Collection[str]) -> None:
        """Makes the folder hold `files`, and what the tree itself has there."""
        intact = set()
        for name in self._names_in(cache):
            file = f"{self.folder}/{cache}/{name}"
            if f"{cache}/{name}" in entries or (
                name in files and self._placed.get(file) == (files[name], signature_of(os.lstat(file)))
            ):
                intact.add(name)
            else:
                remove(file)
        for name in files.keys() - intact:
            file = f"{self.folder}/{cache}/{name}"
            os.makedirs(f"{self.folder}/{cache}", exist_ok=True)
            Path(file).write_bytes(files[name])
            self._placed[file] = files[name], signature_of(os.lstat(file))
            if not is_settled(self._placed[file][1], time.time_ns() + _START_NANOSECONDS):
                del self._placed[file]

    def _collect(self) -> None:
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


def _mirror(source: Path, target: Path) -> None:
    """With the files' dates, by which build tools tell what is stale."""
    remove(target)
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True)
