"""A commit's files as one string of bytes, which is all that a worker needs of a repository."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from patchseal.model.errors import InputError
from patchseal.model.paths import leaves_the_tree
from patchseal.model.snapshot import Entry, Kind, Snapshot
from patchseal.model.text import encodable
from patchseal.tree.git import Git, ObjectReader
from patchseal.tree.hashing import entry_for
from patchseal.tree.ignore import rules_on_disk
from patchseal.tree.ignored_files import IgnoredFiles, find_ignored_files
from patchseal.tree.workspace import Workspace

MAX_BASELINE_BYTES = 1 << 30
_KINDS: dict[str, Kind] = {"100755": "executable", "120000": "link", "160000": "submodule"}


class Baseline(Struct, frozen=True):
    tree: Snapshot
    blobs: dict[str, bytes]
    """By digest."""
    ignored: IgnoredFiles
    """What a clone with a work tree has beside its content, such as built extensions and node_modules."""

    @classmethod
    def unpacked(cls, pack: bytes) -> "Baseline":
        tree, blobs, ignored = msgspec.msgpack.decode(pack, type=tuple[bytes, dict[str, bytes], IgnoredFiles])
        return cls(Snapshot.from_bytes(tree), blobs, ignored)


class Clone:
    """A repository, bare or not, that is only ever read."""

    def __init__(self, folder: Path) -> None:
        """Raises InputError unless `folder` itself is one; a repository around it does not count."""
        self.folder = folder.resolve()
        self.git = Git(self.folder)
        self._workspace = Workspace.at(self.folder)
        if not (self._workspace or os.path.isfile(folder / "HEAD")):
            raise InputError("no-clone", f"{folder} is not a git repository. Clone the task's `repo` there.")

    def packed(self, commit: str) -> bytes:
        """A `Baseline`, with the files as git stores them, since diffs are made against that form.

        Raises InputError if the clone lacks the commit or one of its files.
        """
        found = self.git.commit_of(commit)
        if found is None:
            self.git.run("rev-parse", "--git-dir")  # A refusal by git has its own cause.
            raise InputError("unknown-ref", f"{self.folder} has no commit `{commit}`. Fetch it.")
        entries: dict[str, Entry] = {}
        blobs: dict[str, bytes] = {}
        room = MAX_BASELINE_BYTES
        with ObjectReader(self.git) as objects:
            for item in self.git.tree_of(found):
                if leaves_the_tree(item.path):
                    raise InputError("unsafe-path", f"Commit {found[:12]} holds the path {item.path}.")
                kind = _KINDS.get(item.mode, "plain")
                try:
                    chunks = [item.oid.encode()] if kind == "submodule" else objects.chunks(item.oid)
                    data = b"".join(self._at_most(room, chunks))
                except KeyError:
                    problem = f"{self.folder} lacks the bytes of {item.path}"
                    raise InputError("missing-object", f"{problem}. Use a full clone.") from None
                room -= len(data)
                entries[item.path] = entry_for(kind, data)
                blobs[entries[item.path].digest] = data
        tree = Snapshot(entries)
        return msgspec.msgpack.encode((tree.to_bytes(), blobs, self._ignored(tree, blobs)))

    def _ignored(self, tree: Snapshot, blobs: dict[str, bytes]) -> IgnoredFiles:
        """Adds the bytes of the small ones to `blobs`."""
        if self._workspace is None:
            return IgnoredFiles()
        found = find_ignored_files(self._workspace, rules_on_disk(self._workspace), tree, builds=False)
        copied = {}
        for path, entry in found.copied.items():
            if entry.kind != "link" and encodable(path) == path:
                data = (self.folder / path).read_bytes()
                copied[path] = entry_for(entry.kind, data)
                blobs[copied[path].digest] = data
        return IgnoredFiles(copied, tuple(path for path in found.linked if encodable(path) == path))

    def _at_most(self, room: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            room -= len(chunk)
            if room < 0:
                limit = f"{MAX_BASELINE_BYTES >> 20} MiB"
                raise InputError("too-large", f"{self.folder}: a commit's files exceed the limit of {limit}.")
            yield chunk
