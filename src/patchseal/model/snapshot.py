"""The content of a tree: each file by path, bytes and kind.

Invariants:
- Two snapshots have the same digest exactly when their paths, kinds and file digests are the same.
- Times, owners, order, sizes and git's object ids are no part of it, so it is the same on every machine.
- `entries` is not changed after construction, since the digest is cached.
"""

import functools
import hashlib
import os
from collections.abc import Iterable, Mapping
from typing import Literal

import msgspec
from msgspec import Struct

from patchseal.model.paths import folders_above
from patchseal.model.text import encodable

Kind = Literal["plain", "executable", "link", "submodule"]
_FORMAT = 1


class Entry(Struct, frozen=True, array_like=True, gc=False):
    """A link's bytes are its target, and a submodule's are the id of its commit."""

    kind: Kind
    digest: str
    size: int
    oid: str = ""
    """The id that git would give these bytes. It helps to find them, and is no part of the content."""

    def same_as(self, other: "Entry | None") -> bool:
        return other is not None and self.digest == other.digest and self.kind == other.kind


class Changes(Struct, frozen=True):
    added: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()

    def encodable(self) -> "Changes":
        return Changes(*(tuple(map(encodable, paths)) for paths in (self.added, self.modified, self.removed)))

    @property
    def paths(self) -> list[str]:
        return sorted(self.added + self.modified + self.removed)


class Snapshot:
    """Paths run from the root with forward slashes, decoded as `os.fsdecode` does."""

    def __init__(self, entries: dict[str, Entry]) -> None:
        self.entries = entries

    @functools.cached_property
    def digest(self) -> str:
        # No path holds a zero byte and no kind a space, so two trees cannot share these bytes.
        fields = [f"{path}\0{entry.kind} {entry.digest}" for path, entry in self.entries.items()]
        fields.sort(key=None if all(map(str.isascii, fields)) else os.fsencode)
        return hashlib.sha256(os.fsencode("\0".join(["patchseal/tree/1", *fields]))).hexdigest()

    def changes_since(self, older: "Snapshot") -> Changes:
        before, after = older.entries, self.entries
        differing = [path for path, entry in after.items() if entry != before.get(path)]
        return Changes(
            added=tuple(sorted(path for path in differing if path not in before)),
            modified=tuple(sorted(p for p in differing if p in before and not after[p].same_as(before[p]))),
            removed=tuple(sorted(before.keys() - after.keys())),
        )

    def edited(self, files: Mapping[str, Entry | None]) -> "Snapshot":
        """With these files in place, and without those given as None or that stand in their way."""
        if not files:
            return self
        put = {path for path, entry in files.items() if entry and path not in self.entries}
        entries = {path: entry for path, entry in {**self.entries, **files}.items() if entry}
        folders = {folder for path in put for folder in folders_above(path)}
        below = tuple(f"{path}/" for path in put if entries[path].kind != "submodule")
        return Snapshot(
            {
                path: entry
                for path, entry in entries.items()
                if (path not in folders or entry.kind == "submodule") and not path.startswith(below)
            }
        )

    def paths_that_changed_kind(self, older: "Snapshot", paths: Iterable[str]) -> frozenset[str]:
        return frozenset(path for path in paths if self.entries[path].kind != older.entries[path].kind)

    def has_room_for(self, path: str) -> bool:
        """Whether no file stands where a folder of `path` would."""
        in_the_way = (self.entries.get(folder) for folder in folders_above(path))
        return all(entry is None or entry.kind == "submodule" for entry in in_the_way)

    def to_bytes(self) -> bytes:
        names = os.fsencode("\0".join(self.entries))
        return msgspec.msgpack.encode((_FORMAT, names, list(self.entries.values())))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Snapshot":
        """Raises ValueError for bytes that `to_bytes` did not write."""
        try:
            _, names, entries = msgspec.msgpack.decode(data, type=tuple[Literal[1], bytes, list[Entry]])
        except msgspec.DecodeError as error:
            raise ValueError(str(error)) from None
        return cls(dict(zip(os.fsdecode(names).split("\0") if names else [], entries, strict=True)))
