"""A private copy of a tree, brought to given content by rewriting only what differs.

Whatever a run left in the copy is removed, except bytecode for sources that are still the same.
"""

import os
import stat
import time
from collections.abc import Collection, Mapping
from pathlib import Path

import msgspec

from patchseal.model.paths import prefix_of, upwards
from patchseal.model.snapshot import Entry
from patchseal.tree.files import remove, write_atomically
from patchseal.tree.signatures import Signature, is_settled, signature_of
from patchseal.tree.stat_cache import signatures_of_many
from patchseal.tree.store import Store

_Written = dict[str, tuple[Entry, Signature]]
# Older than any source, so that a build tool makes a product again rather than trust it.
_LONG_AGO = (1_000_000_000, 1_000_000_000)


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

    def sync(self, entries: Mapping[str, Entry], products: Collection[str] = ()) -> None:
        """Makes the folder hold `entries` and nothing else. `products` among them are dated long ago."""
        self.folder.mkdir(parents=True, exist_ok=True)
        _reset_mode(str(self.folder))
        folders = _folders_of(entries)
        unmoved, self._written = self._unmoved(entries), {}
        self._sweep("", unmoved, folders)
        missing = [
            path for path in entries if path not in self._written and entries[path].kind != "submodule"
        ]
        for folder in sorted(folders):
            if not os.path.isdir(f"{self.folder}/{folder}"):
                os.mkdir(f"{self.folder}/{folder}")
                _reset_mode(f"{self.folder}/{folder}")
        for path in missing:
            self._write(path, entries[path], path in products)
        if missing:
            self._save(missing)

    def _unmoved(self, entries: Mapping[str, Entry]) -> _Written:
        """What is still wanted, and seems to be as it was written."""
        wanted = [item for item in self._written.items() if item[1][0].same_as(entries.get(item[0]))]
        now = signatures_of_many(str(self.folder), [path for path, _ in wanted])
        return dict(item for item, signature in zip(wanted, now, strict=True) if item[1][1] == signature)

    def _sweep(self, folder: str, unmoved: _Written, folders: set[str]) -> None:
        """Removes all that should not be below `folder`, and notes the rest as written. Follows no link."""
        prefix, full, intact = prefix_of(folder), f"{self.folder}/{folder}", self._written
        _reset_mode(full)
        bytecode = None
        for name in os.listdir(full):
            path = prefix + name
            if path in unmoved:
                intact[path] = unmoved[path]
            elif not stat.S_ISDIR(os.lstat(f"{full}/{name}").st_mode):
                remove(f"{full}/{name}")
            elif path in folders:
                self._sweep(path, unmoved, folders)
            elif name == "__pycache__":
                bytecode = f"{full}/{name}"
                _reset_mode(bytecode)
            else:
                remove(f"{full}/{name}")
        # Python trusts bytecode by its source's size and second, which a rewritten file can share.
        for name in os.listdir(bytecode) if bytecode else ():
            if f"{prefix}{name.partition('.')[0]}.py" not in intact:
                remove(f"{bytecode}/{name}")

    def _write(self, path: str, entry: Entry, is_product: bool) -> None:
        full = f"{self.folder}/{path}"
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
        # Starting a process outlasts the tick of a fine clock, and not that of a coarse one.
        soon = time.time_ns() + 100_000_000
        for path in fresh:
            if not is_settled(self._written[path][1], soon):
                del self._written[path]
        if self._record:
            saved = (self._seen_at, os.fsencode("\0".join(self._written)), list(self._written.values()))
            write_atomically(self._record, [msgspec.msgpack.encode(saved)])


def _reset_mode(folder: str) -> None:
    """Neither an earlier run nor the umask has a say."""
    if stat.S_IMODE(os.stat(folder).st_mode) != 0o755:
        os.chmod(folder, 0o755)


def _load(record: Path, seen_at: bytes) -> _Written:
    try:
        place, paths, rows = msgspec.msgpack.decode(
            record.read_bytes(), type=tuple[bytes, bytes, list[tuple[Entry, Signature]]]
        )
    except (OSError, msgspec.DecodeError):
        return {}
    return dict(zip(os.fsdecode(paths).split("\0"), rows, strict=False)) if place == seen_at else {}


def _folders_of(entries: Mapping[str, Entry]) -> set[str]:
    folders = {
        path if entry.kind == "submodule" else path.rpartition("/")[0] for path, entry in entries.items()
    }
    return {above for folder in folders for above in upwards(folder)} - {""}
