"""Keeping a bundle byte for byte, so that what was searched can be shown later."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from patchseal.model.digests import compound
from patchseal.tree.state import StateFolder


class Archive(Struct, frozen=True):
    files: dict[str, Path]
    """Each archived file, named by its SHA-256, under the path that it came from."""

    @property
    def file_digests(self) -> list[str]:
        return sorted({path.name for path in self.files.values()})

    @property
    def digest(self) -> str:
        return compound("bundle/1", self.file_digests)


def archive(files: Iterable[Path], state: StateFolder) -> Archive:
    """A transcript may still be growing, so it is the copy that gets hashed and searched."""
    kept = {}
    with state.scratch() as scratch:
        for file in files:
            digest = hashlib.sha256()
            with file.open("rb") as source, (scratch / "copy").open("wb") as copy:
                while chunk := source.read(1 << 20):
                    digest.update(chunk)
                    copy.write(chunk)
            kept[str(file)] = state.folder("bundles") / digest.hexdigest()
            os.replace(scratch / "copy", kept[str(file)])
    return Archive(kept)
