"""Ignored files that tests may need: small ones are copied along, large folders are made reachable."""

import contextlib
import fnmatch
import os
import posixpath
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from patchseal.model.digests import sha256
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.tree.hashing import hash_files
from patchseal.tree.ignore import CACHES, DEPENDENCIES, IgnoreRules, ignored_paths
from patchseal.tree.signatures import signature_of
from patchseal.tree.workspace import Workspace

_MOST_FILES_IN_FOLDER = 400
_MOST_BYTES = 64 << 20
_MOST_WATCHED_FILES = 10_000
_CACHE = re.compile("|".join(map(fnmatch.translate, (*CACHES, ".git", ".vite", ".vitest"))))
# What a runner would load by itself. Ignored, it is no part of the content and must not sway a result.
_STEERS_THE_RUNNER = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|(site|user)customize(\.py)?"
    r"|.*\.pth|entry_points\.txt|_?pytest(\.py)?|test_.*\.py|.*_test\.(py|go)|.*\.(test|spec)\.[cm]?[jt]sx?"
    r"|(jest|vitest)\.(config|setup|workspace)\.\w+"
)
_BUILD_OUTPUT = frozenset({"build", "dist", "out", "target"})


class IgnoredFiles(Struct, frozen=True):
    copied: dict[str, Entry] = {}
    linked: tuple[str, ...] = ()
    borrowed: frozenset[str] = frozenset()
    """The paths among both that lie in the main checkout, because this linked work tree lacks them."""


def find_ignored_files(
    workspace: Workspace, rules: IgnoreRules, content: Snapshot, *, builds: bool
) -> IgnoredFiles:
    """With `builds`, each copy makes its own build output, so the tree's is left behind."""
    own = _sorted_out(workspace, _ignored(workspace, rules), content, builds)
    main = workspace.main_checkout
    if main is None:
        return own
    lent = _sorted_out(main, _lacking(workspace, main, rules), content, builds)
    borrowed = frozenset({*lent.copied, *lent.linked})
    return IgnoredFiles(lent.copied | own.copied, own.linked + lent.linked, borrowed)


def _lacking(workspace: Workspace, main: Workspace, rules: IgnoreRules) -> Iterator[str]:
    """The main checkout's ignored paths that belong in a folder of this work tree, and are not there."""
    worktrees = workspace.linked_worktrees().values()
    for path in _ignored(main, rules):
        here, there = workspace.root / path, main.root / path
        is_missing = here.parent.is_dir() and not os.path.lexists(here)
        if is_missing and not any(root.is_relative_to(there) for root in worktrees):
            yield path


def _sorted_out(
    workspace: Workspace, ignored: Iterable[str], content: Snapshot, builds: bool
) -> IgnoredFiles:
    root = str(workspace.root)
    small, linked = [], []
    for listed in ignored:
        path = listed.rstrip("/")
        name = posixpath.basename(path)
        if path in content.entries or _is_dropped(name) or _is_build_output(root, path, builds):
            continue
        files = _small_files(root, path)
        if files is None:
            if not Workspace.at(workspace.root / path):
                linked.append(path)
        else:
            small += [file for file in files if file not in content.entries]
    hashed = zip(small, hash_files(root, small), strict=True)
    return IgnoredFiles({path: entry for path, entry in hashed if entry}, tuple(linked))


def data_digest(linked: Iterable[Path]) -> str | None:
    """Changes with any file in the large ignored folders, dependencies aside. None if there are too many."""
    seen, pending = [], list(map(str, linked))
    while pending:
        path = pending.pop()
        if _holds_dependencies(path) or _CACHE.match(posixpath.basename(path)):
            continue
        with contextlib.suppress(OSError):
            seen.append((path, signature_of(status := os.lstat(path))))
            if stat.S_ISDIR(status.st_mode):
                pending += [f"{path}/{name}" for name in sorted(os.listdir(path))]
        if len(seen) + len(pending) > _MOST_WATCHED_FILES:
            return None
    return sha256(ascii(seen).encode())


def _holds_dependencies(path: str) -> bool:
    return posixpath.basename(path) in DEPENDENCIES or os.path.exists(f"{path}/pyvenv.cfg")


def _ignored(workspace: Workspace, rules: IgnoreRules) -> Iterator[str]:
    for prefix, text in rules.items():
        if repository := Workspace.at(workspace.root / prefix):
            yield from (posixpath.join(prefix, path) for path in ignored_paths(repository.git, text))


def _is_dropped(name: str) -> bool:
    return bool(_CACHE.match(name) or _STEERS_THE_RUNNER.fullmatch(name))


def _is_build_output(root: str, path: str, builds: bool) -> bool:
    folder, name = posixpath.split(path)
    # Cargo and Maven build as they test, and would write into a shared folder.
    built_by_runner = any(os.path.exists(f"{root}/{folder}/{file}") for file in ("Cargo.toml", "pom.xml"))
    return name in _BUILD_OUTPUT and (builds or (name == "target" and built_by_runner))


def _small_files(root: str, path: str) -> list[str] | None:
    """The files at or below `path`, or None if they are dependencies or too much to copy."""
    files, size, pending = [], 0, [path]
    while pending:
        current = pending.pop()
        full = f"{root}/{current}"
        if _holds_dependencies(full):
            return None
        if os.path.islink(full):
            files.append(current)
        elif not os.access(full, os.R_OK):
            continue
        elif os.path.isdir(full):
            pending += [f"{current}/{name}" for name in os.listdir(full) if not _is_dropped(name)]
        elif os.path.isfile(full):
            files.append(current)
            size += os.path.getsize(full)
        if len(files) + len(pending) > _MOST_FILES_IN_FOLDER or size > _MOST_BYTES:
            return None
    return files
