"""A repository's own commits, as patches on their parents."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from patchseal.model.errors import InputError
from patchseal.model.text import encodable
from patchseal.tree.git import Git, names
from patchseal.tree.workspace import Workspace

MAX_COMMITS = 10_000
_FIELDS = ("%H", "%P", "%aI", "%B")


class Commit(Struct, frozen=True):
    id: str
    parent: str
    date: str
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class History:
    """Of the work tree around `folder`, or of the bare repository that it is."""

    def __init__(self, folder: Path) -> None:
        is_bare = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
        self.folder = folder.resolve() if is_bare else Workspace.around(folder).root
        self._git = Git(self.folder)

    @property
    def repo(self) -> str:
        """OWNER/NAME from the address of `origin`, or else `local/` and the folder's name."""
        address = self._git.ask("config", "--get", "remote.origin.url") or ""
        hosted = re.fullmatch(r"(?:\w+://[^/]+/|[^/]+:)(?:.*/)?([\w.-]+/[\w.-]+?)(?:\.git)?/?", address)
        return hosted[1] if hosted else f"local/{encodable(self.folder.name.removesuffix('.git'))}"

    def commits(self, revisions: str, *, merges: bool) -> list[Commit]:
        """Those that have a parent, oldest first. With `merges`, a merge stands for its whole branch."""
        choice = ["--first-parent" if merges else "--no-merges", f"--max-count={MAX_COMMITS + 1}"]
        form = ["-z", "--no-show-signature", f"--format={'%x00'.join(_FIELDS)}"]
        self._git.run("rev-parse", "--git-dir")  # A refusal by git has its own cause.
        if self._git.ask("rev-list", "--max-count=1", "--end-of-options", revisions, "--") is None:
            remedy = "Write one such as `v1.0..main` or `HEAD~20..`."
            raise InputError("unknown-ref", f"`{revisions}` is not a range of this repository. {remedy}")
        fields = names(
            self._git.run("log", *choice, *form, "--min-parents=1", "--end-of-options", revisions, "--")
        )
        rows = list(zip(*[iter(fields)] * len(_FIELDS), strict=True))
        if not 0 < len(rows) <= MAX_COMMITS:
            problem = f"over {MAX_COMMITS:,} commits" if rows else "no commit that has a parent"
            raise InputError(
                "too-large" if rows else "no-commit", f"`{revisions}` holds {problem}. Name another range."
            )
        return [
            Commit(commit, parents.split()[0], date, encodable(message.strip()))
            for commit, parents, date, message in reversed(rows)
        ]

    def changed_paths(self, commit: Commit) -> list[str]:
        return names(
            self._git.run("diff-tree", "-r", "-z", "--name-only", "--no-renames", commit.parent, commit.id)
        )

    def diff(self, commit: Commit, paths: Sequence[str] = ()) -> str:
        """Of those paths, or of all. Plumbing reads no diff settings and runs no configured program."""
        options = ("-r", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules")
        words = ("--literal-pathspecs", "diff-tree", *options, commit.parent, commit.id, "--", *paths)
        return os.fsdecode(self._git.run(*words))
