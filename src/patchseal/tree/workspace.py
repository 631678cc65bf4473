"""The git work tree around a folder, found without starting git."""

import functools
import os
from pathlib import Path

from patchseal.model.errors import InputError
from patchseal.tree.git import Git


class Workspace:
    def __init__(self, root: Path, git_folder: Path) -> None:
        self.root = root
        self.git_folder = git_folder
        self.git = Git(root)

    @classmethod
    def at(cls, folder: Path) -> "Workspace | None":
        """The work tree whose root is exactly `folder`."""
        git_folder = folder / ".git"
        try:
            if git_folder.is_file():
                git_folder = folder / _first_line(git_folder).removeprefix("gitdir:").strip()
            return cls(folder, git_folder.resolve()) if os.path.lexists(git_folder / "HEAD") else None
        except (OSError, ValueError):
            return None

    @classmethod
    def around(cls, folder: Path) -> "Workspace":
        folder = folder.resolve()
        for candidate in (folder, *folder.parents):
            if workspace := cls.at(candidate):
                return workspace
        raise InputError(
            "no-repository", f"{folder} is not in a git work tree. Change to one, or run `git init`."
        )

    @functools.cached_property
    def common_folder(self) -> Path:
        """The git folder that all work trees of this clone share."""
        pointer = self.git_folder / "commondir"
        return (self.git_folder / _first_line(pointer)).resolve() if pointer.is_file() else self.git_folder

    @functools.cached_property
    def main_checkout(self) -> "Workspace | None":
        """For a linked work tree, the one that the clone was made with, unless that is bare."""
        main = Workspace.at(self.common_folder.parent) if self.git_folder != self.common_folder else None
        return main if main and main.git_folder == self.common_folder else None

    def linked_worktrees(self) -> dict[str, Path]:
        """The root of each of the clone's, by git's name for it."""
        pointers = sorted(self.common_folder.glob("worktrees/*/gitdir"))
        return {file.parent.name: (file.parent / _first_line(file)).parent.resolve() for file in pointers}

    @functools.cached_property
    def object_format(self) -> str:
        return self.git.run("rev-parse", "--show-object-format").decode().strip()

    def holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.root)


def _first_line(path: Path) -> str:
    with path.open("rb") as file:
        return os.fsdecode(file.readline(8192)).rstrip("\r\n")
