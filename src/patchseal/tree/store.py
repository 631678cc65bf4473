"""Snapshots and the bytes behind them, kept in the state folder by digest."""

import collections
import functools
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from patchseal.model.errors import InputError
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.tree.files import write_atomically
from patchseal.tree.git import ObjectReader
from patchseal.tree.state import StateFolder
from patchseal.tree.workspace import Workspace

MAX_READ_BYTES = 8 << 20
"""Larger files are hashed, copied and shipped, but neither diffed nor read by the rules."""
_ALWAYS_KEPT_BYTES = 1 << 20


class Store:
    """Finds an entry's bytes in the state folder, on disk or in git, and rehashes them wherever they lie."""

    def __init__(self, state: StateFolder, workspace: Workspace) -> None:
        self._state = state
        self._workspace = workspace
        self._objects = ObjectReader(workspace.git)
        self._in_memory: dict[str, bytes] = {}
        self.bytes_written = 0
        """Into the state folder, copies included."""

    def close(self) -> None:
        self._objects.close()

    def keep(self, snapshot: Snapshot, paths: Iterable[str] | None = None) -> None:
        """Stores a snapshot with the bytes of `paths`, by default all that only the work tree has.

        A small tree is stored whole, so that it outlives any rewriting of history.
        """
        if self._state.is_read_only:
            return
        if paths is None:
            paths = snapshot.entries
            if sum(entry.size for entry in snapshot.entries.values()) > _ALWAYS_KEPT_BYTES:
                git = self._workspace.git
                committed = {item.oid for item in git.tree_of("HEAD")} if git.commit_of("HEAD") else set()
                paths = [path for path, entry in snapshot.entries.items() if entry.oid not in committed]
        for path in paths:
            entry = snapshot.entries[path]
            if not self.has(entry):
                self._first_intact(path, entry, functools.partial(self.put, entry.digest))
        self._write(self._state.folder("snapshots") / snapshot.digest, [snapshot.to_bytes()])

    def has(self, entry: Entry) -> bool:
        """Whether it is stored and undamaged. A large file is trusted by its size until it is read."""
        try:
            if self._file(entry.digest).stat().st_size != entry.size:
                return False
            chunks = _verified(self._from_state("", entry), entry) if entry.size <= MAX_READ_BYTES else ()
            collections.deque(chunks, maxlen=0)
        except (OSError, KeyError):
            return False
        return True

    def hold_in_memory(self, blobs: Mapping[str, bytes]) -> None:
        """For sealed bytes, by digest, which must not outlast this process."""
        self._in_memory.update(blobs)

    def put(self, digest: str, chunks: Iterable[bytes]) -> None:
        self._write(self._state.folder("objects", digest[:2]) / digest[2:], chunks)

    def snapshot(self, digest: str) -> Snapshot:
        try:
            snapshot = Snapshot.from_bytes((self._state.path / "snapshots" / digest).read_bytes())
        except (FileNotFoundError, ValueError):
            snapshot = None
        if snapshot is None or snapshot.digest != digest:
            raise InputError(
                "baseline-lost",
                f"{self._state.path}: the stored snapshot {digest[:12]} is missing or damaged. "
                "Open a new task with `patchseal start`, or use `patchseal check --base REF`.",
            )
        return snapshot

    def read(self, path: str, entry: Entry) -> bytes:
        parts: list[bytes] = []

        def collect(chunks: Iterable[bytes]) -> None:
            parts[:] = chunks

        self._first_intact(path, entry, collect)
        return b"".join(parts)

    def write(self, path: str, entry: Entry, file: BinaryIO) -> None:
        def refill(chunks: Iterable[bytes]) -> None:
            if file.tell():
                file.seek(0)
                file.truncate()
            file.writelines(chunks)

        self._first_intact(path, entry, refill)
        self.bytes_written += entry.size

    def contents(self, snapshot: Snapshot) -> "Contents":
        return Contents(self, snapshot)

    def _write(self, file: Path, chunks: Iterable[bytes]) -> None:
        write_atomically(file, chunks)
        self.bytes_written += file.stat().st_size

    def _file(self, digest: str) -> Path:
        return Path(f"{self._state.path}/objects/{digest[:2]}/{digest[2:]}")

    def _first_intact(self, path: str, entry: Entry, consume: Callable[[Iterable[bytes]], None]) -> None:
        for source in (self._from_disk, self._from_state, self._from_git, self._from_main_checkout):
            try:
                return consume(_verified(source(path, entry), entry))
            except KeyError:
                continue
        raise InputError(
            "bytes-lost",
            f"{path}: its bytes ({entry.digest[:12]}) are no longer on disk, in git or in the state folder. "
            "If it is being edited, try again; if git's history was pruned, open a new task.",
        )

    def _from_disk(self, path: str, entry: Entry, root: Path | None = None) -> Iterator[bytes]:
        file = f"{root or self._workspace.root}/{path}"
        if entry.kind == "submodule":
            nested = Workspace.at(Path(file))
            head = nested and nested.git.commit_of("HEAD")
            yield (head or self._workspace.git.ask("rev-parse", f":0:{path}") or "").encode()
        elif entry.kind == "link":
            yield os.fsencode(os.readlink(file)) if os.path.islink(file) else b""
        else:
            yield from _file_chunks(file, entry.size)

    def _from_main_checkout(self, path: str, entry: Entry) -> Iterator[bytes]:
        """For the generated files that a linked work tree borrows."""
        main = self._workspace.main_checkout
        return self._from_disk(path, entry, main.root) if main else iter(())

    def _from_state(self, _: str, entry: Entry) -> Iterator[bytes]:
        if entry.digest in self._in_memory:
            return iter([self._in_memory[entry.digest]])
        return _file_chunks(str(self._file(entry.digest)), entry.size)

    def _from_git(self, _: str, entry: Entry) -> Iterator[bytes]:
        return self._objects.chunks(entry.oid) if entry.oid else iter(())


class Contents(Mapping[str, bytes]):
    """A snapshot's files, read when asked for. One over the read limit reads as a zero byte, so as binary."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self._store = store
        self._entries = snapshot.entries

    def __getitem__(self, path: str) -> bytes:
        entry = self._entries[path]
        return self._store.read(path, entry) if entry.size <= MAX_READ_BYTES else b"\0"

    def __contains__(self, path: object) -> bool:
        return path in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


def _file_chunks(path: str, size: int) -> Iterator[bytes]:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            if os.fstat(descriptor).st_size == size:
                while size > 0 and (chunk := os.read(descriptor, min(size, 1 << 20))):
                    size -= len(chunk)
                    yield chunk
        finally:
            os.close(descriptor)
    except OSError:
        raise KeyError(path) from None


def _verified(chunks: Iterable[bytes], entry: Entry) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
        yield chunk
    if digest.hexdigest() != entry.digest:
        raise KeyError(entry.digest)
