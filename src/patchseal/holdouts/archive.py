"""Keeping a bundle byte for byte, so that what was searched can be shown later."""

import hashlib
import shutil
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
            is_archived = file.parent == state.path / "bundles"
            kept[str(file)] = move_in(file if is_archived else shutil.copyfile(file, scratch / "copy"), state)
    return Archive(kept)


def move_in(file: Path, state: StateFolder) -> Path:
    """Archives a file of the state folder that nothing writes to any more."""
    with file.open("rb") as stream:
        return file.replace(state.folder("bundles") / hashlib.file_digest(stream, "sha256").hexdigest())
