"""A diff as a reviewer reads it."""

from typing import Literal

from msgspec import Struct

from patchseal.model.patch import Role


class FileDiff(Struct, frozen=True):
    path: str
    role: Role
    change: Literal["added", "modified", "removed"]
    notes: tuple[str, ...] = ()
    """What the hunks cannot show: a change of kind, of line endings alone, or in a binary file."""
    hunks: str = ""
    """Unified hunks, each from its `@@` line on, with no file header."""
    added_lines: int = 0
    removed_lines: int = 0
    renamed_from: str | None = None
    """The removed file against which this added one's hunks are made."""


class Diff(Struct, frozen=True):
    files: tuple[FileDiff, ...]
    """Tests and harness first."""
    version: int = 1
    """Of the way in which lines are aligned and renames are found."""

    @property
    def shown_files(self) -> tuple[FileDiff, ...]:
        """A renamed file is shown once, under its new name."""
        old_names = {file.renamed_from for file in self.files}
        return tuple(file for file in self.files if file.path not in old_names)
