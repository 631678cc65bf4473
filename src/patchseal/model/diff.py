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


class Diff(Struct, frozen=True):
    files: tuple[FileDiff, ...]
    """Tests and harness first."""
