"""What earlier checks saw of a tree, kept for as long as nothing that the runs depended on has changed."""

import contextlib
import os
import time
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from patchseal.model.outcomes import Observation
from patchseal.model.snapshot import Snapshot
from patchseal.tree.files import write_atomically
from patchseal.tree.signatures import Signature, is_settled, signature_of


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
                if entry.libraries == _signatures(entry.libraries):
                    return entry.seen
        return Observation()

    def remember(self, tree: Snapshot, seen: Observation) -> None:
        if not self._folder:
            return
        libraries = _signatures(seen.run.libraries)
        # Of a library that was edited meanwhile, nobody knows which version ran.
        if all(is_settled(signature, self._began) for signature in libraries.values() if signature):
            self._folder.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(UnicodeError):  # JSON cannot hold a file name that is not UTF-8.
                write_atomically(self._folder / tree.digest, [msgspec.json.encode(_Entry(seen, libraries))])


def _signatures(files: Iterable[str]) -> dict[str, Signature | None]:
    found: dict[str, Signature | None] = dict.fromkeys(files)
    for file in found:
        with contextlib.suppress(OSError):
            found[file] = signature_of(os.stat(file))
    return found
