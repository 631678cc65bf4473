"""Whether anything has moved since the last cached scan: a short cut past building a snapshot.

It takes as long as importing the rest of patchseal does, so `status` begins it first, and this module
imports next to nothing.
"""

from __future__ import annotations

import hashlib
import marshal
import operator
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

Signature = tuple[int, int, int, int, int]
signature_of: Callable[[os.stat_result], Signature] = operator.attrgetter(
    "st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode"
)

FILES_PER_PROCESS = 4000
_FILES_PER_BATCH = 1000
_MOST_PROCESSES = 8
# Later versions mark shared objects, so equal values need not give equal bytes.
_PLAIN_MARSHAL = 2

_begun: dict[str, Watch] = {}


def file_for(state: str, root: str) -> str:
    return f"{state}/stat/{hashlib.sha256(os.fsencode(root)).hexdigest()[:20]}.watch"


def encode(
    rules: bytes, listing: bytes, digest: str, paths: Sequence[str], seen: Sequence[Signature | None]
) -> bytes:
    """What a `Watch` reads: a scan's rules, git's listing, the tree digest, and each path's signature."""
    parts = (slice(start, start + _FILES_PER_BATCH) for start in range(0, len(paths), _FILES_PER_BATCH))
    batches = [
        (os.fsencode("\0".join(paths[part])), marshal.dumps(list(seen[part]), _PLAIN_MARSHAL))
        for part in parts
    ]
    return marshal.dumps((rules, hashlib.sha256(listing).digest(), digest, batches))


def begin(state: str, root: str) -> None:
    """Starts now what the next `unchanged_digest` of this work tree would."""
    _begun[file_for(state, root)] = Watch(state, root)


def unchanged_digest(state: str, root: str, rules: bytes) -> str | None:
    return (_begun.pop(file_for(state, root), None) or Watch(state, root)).digest(rules)


class Watch:
    def __init__(self, state: str, root: str) -> None:
        self._root = root
        self._children: list[int] = []
        self._digest = ""
        try:
            with open(file_for(state, root), "rb") as file:
                self._rules, self._listed, self._digest, self._batches = marshal.loads(file.read())
        except (OSError, ValueError, EOFError, TypeError):
            return
        if self._digest:
            self._fork()
            from pathlib import Path

            from patchseal.tree.git import Git
            from patchseal.tree.listing import begin_listing

            self._listing = begin_listing(Git(Path(root)), self._rules)

    def digest(self, rules: bytes) -> str | None:
        if not self._digest:
            return None
        try:
            is_unmoved = _are_unmoved(self._batches, lambda paths: signatures(self._root, paths))
        finally:
            try:
                listed = hashlib.sha256(self._listing()).digest()
            finally:
                statuses = [os.waitpid(pid, 0)[1] for pid in self._children]
        is_same = is_unmoved and not any(statuses) and (rules, listed) == (self._rules, self._listed)
        return self._digest if is_same else None

    def _fork(self) -> None:
        """Hands a large tree's batches to children, which answer by their exit status."""
        wanted = len(self._batches) * _FILES_PER_BATCH // FILES_PER_PROCESS
        processes = min(os.cpu_count() or 1, _MOST_PROCESSES, wanted)
        threading = sys.modules.get("threading")
        if processes < 2 or (threading and threading.active_count() > 1):
            return
        for number in range(processes):
            if (pid := os.fork()) == 0:
                status = 1
                try:
                    os.chdir(self._root)
                    status = int(not _are_unmoved(self._batches[number::processes], _signatures_here))
                finally:
                    os._exit(status)
            self._children.append(pid)
        self._batches = []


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


def _signatures_here(paths: Sequence[bytes]) -> list[Signature | None]:
    """As `signatures` for the current folder, and a fifth quicker while no file is missing."""
    try:
        return list(map(signature_of, map(os.lstat, paths)))
    except OSError:
        return signatures(".", paths)


def _are_unmoved(
    batches: Sequence[tuple[bytes, bytes]], look: Callable[[Sequence[bytes]], list[Signature | None]]
) -> bool:
    return all(marshal.dumps(look(paths.split(b"\0")), _PLAIN_MARSHAL) == seen for paths, seen in batches)
