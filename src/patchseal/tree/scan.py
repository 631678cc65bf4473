"""A snapshot of the work tree as it is on disk, whatever git's index says of the bytes."""

import functools
import os
import posixpath
from collections.abc import Callable, Iterable
from pathlib import Path

from patchseal.model.paths import upwards
from patchseal.model.records import Task
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.tree.git import Git, names
from patchseal.tree.hashing import entry_for, hash_files
from patchseal.tree.ignore import IgnoreRules, begin_listing, rules_on_disk, tracked_paths, untracked_paths
from patchseal.tree.stat_cache import StatCache
from patchseal.tree.workspace import Workspace


def scan(
    workspace: Workspace,
    rules: IgnoreRules | None,
    *,
    known: Iterable[str] = (),
    cache: StatCache | None = None,
    with_oids: bool = True,
) -> Snapshot:
    """The content of the work tree, under these rules or else those on disk.

    `known` paths count wherever they still exist, so that untracking a file does not hide it.
    Without a cache every byte is read.
    """
    object_format = workspace.object_format if with_oids or cache else None
    in_force = functools.cache(lambda: rules_on_disk(workspace) if rules is None else rules)
    if cache:
        listed = begin_listing(workspace.git, in_force().get("", b""))
        cache.load()
        listing = listed()
        paths = list(dict.fromkeys([*names(listing), *known]))
        found = cache.entries(paths, object_format)
    else:
        paths, found = _hashed_afresh(workspace.git, in_force, known, object_format)
    entries = {path: entry for path, entry in zip(paths, found, strict=True) if entry}
    if len(entries) < len(paths):
        for path in dict.fromkeys(path for path in paths if path not in entries):
            entries |= _nested_repository(workspace, path, in_force(), object_format)
    snapshot = Snapshot(_without_paths_behind_links(entries))
    if cache:
        cache.save(in_force().get("", b""), listing, snapshot)
    return snapshot


def _hashed_afresh(
    git: Git, rules: Callable[[], IgnoreRules], known: Iterable[str], object_format: str | None
) -> tuple[list[str], list[Entry | None]]:
    """Tracked files count whatever the rules say, so git looks for the others while those are hashed."""
    root, tracked, others = str(git.root), tracked_paths(git), list(known)

    def find_others() -> None:
        others.extend(untracked_paths(git, rules().get("", b"")))

    found = hash_files(root, tracked, object_format, meanwhile=find_others)
    return tracked + others, found + hash_files(root, others, object_format)


def _nested_repository(
    workspace: Workspace, listed: str, rules: IgnoreRules, object_format: str | None
) -> dict[str, Entry]:
    """The files of a submodule or of a repository inside the tree; nothing for any other path."""
    path = listed.rstrip("/")
    folder = workspace.root / path
    if not os.path.isdir(folder) or Path(os.path.realpath(folder)) != folder:
        return {}
    nested = Workspace.at(folder)
    if nested and nested.common_folder == workspace.common_folder:
        return {}  # A linked work tree is a workspace of its own.
    entries = {}
    if not listed.endswith("/"):
        staged = workspace.git.ask("ls-files", "--stage", "--", f":(literal){path}") or ""
        if not staged.startswith("160000"):
            return {}
        commit = (nested and nested.git.commit_of("HEAD")) or staged.split(" ")[1]
        entries[path] = entry_for("submodule", commit.encode())
    if nested:
        prefix = f"{path}/"
        inner_rules = {
            key[len(prefix) :]: text for key, text in rules.items() if f"{key}/".startswith(prefix)
        }
        inner = scan(nested, inner_rules, with_oids=bool(object_format))
        entries |= {prefix + name: entry for name, entry in inner.entries.items()}
    return entries


def _without_paths_behind_links(entries: dict[str, Entry]) -> dict[str, Entry]:
    """Drops tracked files whose folder has become a link: they lie elsewhere now."""
    links = {path for path, entry in entries.items() if entry.kind == "link"}
    if not links:
        return entries
    folders = {posixpath.dirname(path) for path in entries}
    behind = tuple(f"{parent}/" for folder in folders for parent in upwards(folder) if parent in links)
    return {path: entry for path, entry in entries.items() if not path.startswith(behind)}


def scan_for(
    task: Task, workspace: Workspace, *, cache: StatCache | None = None, with_oids: bool = True
) -> Snapshot:
    """The work tree now, under the task's frozen ignore rules."""
    known = os.fsdecode(task.known_paths).split("\0") if task.known_paths else []
    return scan(workspace, task.ignore_rules, known=known, cache=cache, with_oids=with_oids)
