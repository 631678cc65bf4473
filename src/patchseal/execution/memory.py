"""What earlier checks saw of a tree, kept for as long as nothing that the runs depended on has changed."""

import contextlib
import time
from pathlib import Path

import msgspec
from msgspec import Struct

from patchseal.execution.records import are_settled, signatures_of
from patchseal.model.outcomes import Observation
from patchseal.model.snapshot import Snapshot
from patchseal.tree.files import write_atomically
from patchseal.tree.signatures import Signature


class _Entry(Struct, frozen=True):
    seen: Observation
    libraries: dict[str, Signature | None]


class Memory:
    """`folder` serves one environment. Without it, nothing is remembered."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._began = time.time_ns()

    def recall(self, tree: Snapshot) -> Observation:
        if self._folder:
            with contextlib.suppress(OSError, msgspec.DecodeError):
                entry = msgspec.json.decode((self._folder / tree.digest).read_bytes(), type=_Entry)
                if entry.libraries == signatures_of(entry.libraries):
                    return entry.seen
        return Observation()

    def remember(self, tree: Snapshot, seen: Observation) -> None:
        if not self._folder:
            return
        libraries = signatures_of(seen.run.libraries)
        if are_settled(libraries, self._began):
            self._folder.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(UnicodeError):  # JSON cannot hold a file name that is not UTF-8.
                write_atomically(self._folder / tree.digest, [msgspec.json.encode(_Entry(seen, libraries))])
