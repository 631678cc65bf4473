"""Whether anything has moved since the last cached scan: a short cut past building a snapshot.

It takes as long as importing the rest of patchseal does, so `status` begins it first, and this module
imports next to nothing.
"""

from __future__ import annotations

import hashlib
import marshal
import os
import time

from patchseal.model.errors import InputError
from patchseal.tree.cores import processes_for
from patchseal.tree.home import state_folders
from patchseal.tree.signatures import FILES_PER_PROCESS, Signature, is_settled, signature_of, signatures

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence


_FILES_PER_BATCH = 1000
# Later versions mark shared objects, so equal values need not give equal bytes.
_PLAIN_MARSHAL = 2

_begun: dict[str, Watch] = {}
_MOST_UNTRACKED_FOLDERS = 5000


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


def begin_in_current_folder() -> None:
    """Starts now what the next `unchanged_digest` of this work tree would. That call reports any error."""
    try:
        state, root = state_folders()[0], os.getcwd()
        while not os.path.lexists(f"{root}/.git") and root != "/":
            root = os.path.dirname(root)
        _begun[file_for(state, root)] = Watch(state, root)
    except (OSError, InputError):
        return


def unchanged_digest(state: str, root: str, rules: bytes) -> str | None:
    return (_begun.pop(file_for(state, root), None) or Watch(state, root)).digest(rules)


class Watch:
    """Begins to look when it is made, and tells what it saw when it is asked for the digest."""

    def __init__(self, state: str, root: str) -> None:
        self._root = root
        self._children: list[int] = []
        self._digest = ""
        self._listing: Callable[[], bytes] | None = None
        try:
            with open(file_for(state, root), "rb") as file:
                self._rules, self._listed, self._digest, self._batches = marshal.loads(file.read())
        except (OSError, ValueError, EOFError, TypeError):
            return
        if self._digest:
            self._fork()
            self._folders = ListingCache(f"{file_for(state, root)}.folders", root, self._listed + self._rules)
            if not self._folders.is_current():
                self._begin_listing()

    def digest(self, rules: bytes) -> str | None:
        if not self._digest:
            return None
        try:
            is_unmoved = _are_unmoved(self._batches, lambda paths: signatures(self._root, paths))
        finally:
            try:
                listing = self._listing() if self._listing else None
            finally:
                statuses = [os.waitpid(pid, 0)[1] for pid in self._children]
        if not is_unmoved or any(statuses) or rules != self._rules:
            return None
        if listing is not None:
            if hashlib.sha256(listing).digest() != self._listed:
                return None
            self._folders.remember(rules, listing, self._began)
        return self._digest

    def _begin_listing(self) -> None:
        from pathlib import Path

        from patchseal.tree.git import Git
        from patchseal.tree.ignore import begin_listing

        self._began = time.time_ns()
        self._listing = begin_listing(Git(Path(self._root)), self._rules)

    def _fork(self) -> None:
        """Hands a large tree's batches to children, which answer by their exit status."""
        processes = processes_for(len(self._batches) * _FILES_PER_BATCH, FILES_PER_PROCESS)
        if processes == 1:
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


class ListingCache:
    """Whether git would list the same paths as before. `key` stands for the rules and their listing.

    A listing depends on the index and on the names in each folder, and a new name changes its folder's times.
    """

    def __init__(self, file: str, root: str, key: bytes) -> None:
        self._file, self._root, self._key = file, root, key
        try:
            with open(file, "rb") as stream:
                known, self._places, self._seen = marshal.loads(stream.read())
        except (OSError, ValueError, EOFError, TypeError):
            known = None
        self._is_known = known == key

    def is_current(self) -> bool:
        return self._is_known and bool(self._places) and signatures(self._root, self._places) == self._seen

    def remember(self, rules: bytes, listing: bytes, began_ns: int) -> None:
        """Saves nothing if a folder changed after `began_ns`, the time at which git began this listing."""
        import contextlib
        from pathlib import Path

        from patchseal.tree.files import write_atomically

        if self._is_known and not self._places:
            return  # There were too many to watch.
        places = _places_read_by_git(self._root, rules, listing)
        seen = signatures(self._root, places)
        if all(is_settled(signature, began_ns) for signature in seen if signature):
            with contextlib.suppress(OSError):  # The answer stands without it.
                write_atomically(Path(self._file), [marshal.dumps((self._key, places, seen))])


def _places_read_by_git(root: str, rules: bytes, listing: bytes) -> list[str]:
    from pathlib import Path

    from patchseal.model.paths import upwards
    from patchseal.tree.files import walk
    from patchseal.tree.git import names
    from patchseal.tree.ignore import untracked_folders
    from patchseal.tree.workspace import Workspace

    workspace = Workspace.around(Path(root))
    # These may hold nothing that is listed, and a file can appear in them all the same.
    untracked = []
    for top in untracked_folders(workspace.git, rules):
        untracked.append(f"{root}/{top}")
        for folder in (entry.path for entry in walk(f"{root}/{top}") if entry.is_dir(follow_symlinks=False)):
            untracked.append(folder)
            if len(untracked) > _MOST_UNTRACKED_FOLDERS:
                return []
    if len(untracked) > _MOST_UNTRACKED_FOLDERS:
        return []
    holding = {path.rpartition("/")[0] for path in names(listing)}
    listed = {above or "." for folder in {"", *holding} for above in upwards(folder)}
    return [*listed, *untracked, f"{workspace.git_folder}/index", f"{workspace.common_folder}/config"]
