"""Which paths are content: the tracked ones, and the untracked ones that frozen rules do not ignore."""

import os
from collections.abc import Callable
from typing import IO

from patchseal.tree.git import Git, names
from patchseal.tree.ignore import NEVER_CONTENT


def begin_listing(git: Git, rules: bytes) -> Callable[[], bytes]:
    """Starts git, so that the caller can work meanwhile. The result is NUL-terminated paths.

    A nested repository is listed as one path, with a slash at its end if it is untracked.
    """
    return _begin(git, rules, "--cached", "--others")


def tracked_paths(git: Git) -> list[str]:
    return names(git.run("ls-files", "-z", "--cached"))


def untracked_paths(git: Git, rules: bytes) -> list[str]:
    return names(_begin(git, rules, "--others")())


def tracked_but_ignored(git: Git, rules: bytes) -> list[str]:
    return names(_begin(git, rules, "--cached", "--ignored")())


def untracked_folders(git: Git, rules: bytes) -> list[str]:
    """The outermost that hold no tracked file and that no rule names, empty ones too."""
    return [path for path in names(_begin(git, rules, "--others", "--directory")()) if path.endswith("/")]


def ignored_paths(git: Git, rules: bytes) -> list[str]:
    """Untracked paths that the rules ignore. A wholly ignored folder is one path, ending in a slash."""
    listed = sorted(names(_begin(git, rules, "--others", "--ignored", "--directory")()))
    outermost: list[str] = []
    for path in listed:
        if not (outermost and outermost[-1].endswith("/") and path.startswith(outermost[-1])):
            outermost.append(path)
    return outermost


def _begin(git: Git, rules: bytes, *selection: str) -> Callable[[], bytes]:
    # git takes the size of a rules file from stat, so a pipe will not do.
    with _nameless_file() as file:
        file.write(rules)
        file.seek(0)
        process = git.spawn(
            "ls-files", "-z", *selection, "--exclude-from=/dev/stdin", *NEVER_CONTENT, stdin=file
        )
    return lambda: git.finish(process)


def _nameless_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("rules"), "w+b")
    import tempfile

    return tempfile.TemporaryFile()
