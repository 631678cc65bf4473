"""A private copy of a tree, brought to given content by rewriting only what differs."""

import contextlib
import os
import stat
import time
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from patchseal.model.paths import prefix_of, upwards
from patchseal.model.snapshot import Entry
from patchseal.tree.cores import processes_for
from patchseal.tree.files import remove, write_atomically
from patchseal.tree.parallel import in_a_child
from patchseal.tree.signatures import FILES_PER_PROCESS, Signature, is_settled, signature_of, signatures
from patchseal.tree.stat_cache import signatures_of_many
from patchseal.tree.store import Store

_Written = dict[str, tuple[Entry, Signature]]
_NICENESS = 5
# Older than any source, so that a build tool makes a product again rather than trust it.
_LONG_AGO = (1_000_000_000, 1_000_000_000)
BYTECODE = "__pycache__"


class Copy:
    def __init__(
        self, folder: Path, store: Store, record: Path | None = None, mounted_at: Path | None = None
    ) -> None:
        """With a `record` file, what was written is remembered for the next process.

        Bytecode holds the path at which its source was seen, so the record serves that path alone.
        """
        self.folder = folder
        self._store = store
        self._record = record
        self._seen_at = os.fsencode(mounted_at or folder)
        self._written = _load(record, self._seen_at) if record else {}
        self._tidied: Callable[[], bytes] | None = None

    @contextlib.contextmanager
    def tidied_meanwhile(self) -> Iterator[None]:
        """Has another process do the first half of the next `sync`, which needs no entries."""

        def tidy() -> list[bytes]:
            os.nice(_NICENESS)  # The caller's own work comes first.
            return self._tidy(signatures)

        with contextlib.ExitStack() as cleanup:
            if processes_for(len(self._written), FILES_PER_PROCESS) > 1:
                self._tidied = cleanup.enter_context(in_a_child(tidy))
            yield

    def sync(self, entries: Mapping[str, Entry], products: Collection[str] = ()) -> None:
        """Makes the folder hold `entries` and nothing else. `products` among them are dated long ago."""
        self._forget_damaged()
        submodules = [f"{path}/" for path, entry in entries.items() if entry.kind == "submodule"]
        folders = folders_of([*entries, *submodules])
        self._remove_outdated(entries, folders)
        missing = [
            path for path in entries if path not in self._written and entries[path].kind != "submodule"
        ]
        for folder in sorted(folders):
            if not os.path.isdir(f"{self.folder}/{folder}"):
                os.mkdir(f"{self.folder}/{folder}")
                reset_mode(f"{self.folder}/{folder}")
        for path in missing:
            self._write(path, entries[path], path in products)
        if missing:
            self._save(missing)

    def _forget_damaged(self) -> None:
        answer, self._tidied = self._tidied() if self._tidied else b"", None
        try:
            damaged = msgspec.msgpack.decode(answer, type=list[bytes])
        except msgspec.DecodeError:
            # There was no child, or it failed. Doing its work here raises the real error.
            damaged = self._tidy(signatures_of_many)
        for path in damaged:
            del self._written[os.fsdecode(path)]

    def _tidy(self, look_at: Callable[[str, Sequence[str]], list[Signature | None]]) -> list[bytes]:
        """Removes all that is not as it was written, and names the written files that are now gone."""
        self.folder.mkdir(parents=True, exist_ok=True)
        reset_mode(str(self.folder))
        now = look_at(str(self.folder), list(self._written))
        unmoved = {
            path
            for (path, (_, then)), signature in zip(self._written.items(), now, strict=True)
            if signature == then
        }
        intact = sweep(str(self.folder), unmoved)
        return [os.fsencode(path) for path in self._written if path not in intact]

    def _remove_outdated(self, entries: Mapping[str, Entry], folders: set[str]) -> None:
        root, written = str(self.folder), self._written
        # Committed bytecode is written anew each time, since it lies among what is removed below.
        outdated = [
            path
            for path, (entry, _) in written.items()
            if BYTECODE in path or (entry != entries.get(path) and not entry.same_as(entries.get(path)))
        ]
        for path in outdated:
            del written[path]
            remove(f"{root}/{path}")
        for folder in folders_of(outdated) - folders:
            remove(f"{root}/{folder}")
        for folder in {path.rpartition("/")[0] for path in outdated}:
            remove_stale_bytecode(root, folder, written)

    def _write(self, path: str, entry: Entry, is_product: bool) -> None:
        full = f"{self.folder}/{path}"
        if BYTECODE in path:
            remove(full)
        if entry.kind == "link":
            os.symlink(os.fsdecode(self._store.read(path, entry)), full)
        else:
            with open(full, "xb") as file:
                self._store.write(path, entry, file)
                os.fchmod(file.fileno(), 0o755 if entry.kind == "executable" else 0o644)
            if is_product:
                os.utime(full, _LONG_AGO)
        self._written[path] = (entry, signature_of(os.lstat(full)))

    def _save(self, fresh: list[str]) -> None:
        # Where file times are coarse, a test's write could get the same time, so forget such files.
        soon = time.time_ns() + 100_000_000
        for path in fresh:
            if not is_settled(self._written[path][1], soon):
                del self._written[path]
        if self._record:
            saved = (self._seen_at, os.fsencode("\0".join(self._written)), list(self._written.values()))
            write_atomically(self._record, [msgspec.msgpack.encode(saved)])


def _load(record: Path, seen_at: bytes) -> _Written:
    try:
        place, paths, rows = msgspec.msgpack.decode(
            record.read_bytes(), type=tuple[bytes, bytes, list[tuple[Entry, Signature]]]
        )
    except (OSError, msgspec.DecodeError):
        return {}
    return dict(zip(os.fsdecode(paths).split("\0"), rows, strict=False)) if place == seen_at else {}


def sweep(root: str, wanted: set[str]) -> set[str]:
    """Removes all below `root` but the `wanted` files and their bytecode. Returns those that it found."""
    found: set[str] = set()
    folders, pending = folders_of(wanted), [""]
    while pending:
        folder = pending.pop()
        prefix = prefix_of(folder)
        reset_mode(f"{root}/{folder}")
        for name in os.listdir(f"{root}/{folder}"):
            path = prefix + name
            if path in wanted:
                found.add(path)
            elif not stat.S_ISDIR(os.lstat(f"{root}/{path}").st_mode):
                remove(f"{root}/{path}")
            elif path in folders:
                pending.append(path)
            elif name != BYTECODE:
                remove(f"{root}/{path}")
        if prefix + BYTECODE not in folders:
            remove_stale_bytecode(root, folder, found)
    return found


def remove_stale_bytecode(root: str, folder: str, kept: Container[str]) -> None:
    """Python trusts bytecode by its source's size and second, which a rewritten file can share."""
    prefix = prefix_of(folder)
    cache = prefix + BYTECODE
    if cache in kept or not os.path.isdir(f"{root}/{cache}"):
        return
    reset_mode(f"{root}/{cache}")
    for name in os.listdir(f"{root}/{cache}"):
        if f"{prefix}{name.partition('.cpython-')[0]}.py" not in kept:
            remove(f"{root}/{cache}/{name}")


def reset_mode(folder: str) -> None:
    """Gives a folder the same mode whatever an earlier run or the umask did."""
    if stat.S_IMODE(os.stat(folder).st_mode) != 0o755:
        os.chmod(folder, 0o755)


def folders_of(paths: Iterable[str]) -> set[str]:
    parents = {path.rpartition("/")[0] for path in paths}
    return {above for parent in parents for above in upwards(parent)} - {""}
