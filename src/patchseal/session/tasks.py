"""Making a task: its baseline, and the ignore rules and configuration that are frozen with it."""

import os
import posixpath
import time
from collections.abc import Iterable

from msgspec.structs import replace

from patchseal.model.errors import InputError
from patchseal.model.findings import TASK_KINDS, TaskKind
from patchseal.model.following import MOST_OWN_COMMITS, Anchor
from patchseal.model.records import Task
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import encodable
from patchseal.project.configuration import config_in, project_folder
from patchseal.project.pytest_settings import configured_test_globs
from patchseal.session.project import folder_here, project_id
from patchseal.session.site import Site
from patchseal.tree.checkout import rules_of_commit, snapshot_of_commit, with_kinds_on_disk
from patchseal.tree.following.conflicts import without_markers
from patchseal.tree.following.position import position_of
from patchseal.tree.ignore import rules_on_disk, tracked_but_ignored, tracked_paths
from patchseal.tree.ignored_files import find_ignored_files
from patchseal.tree.scan import scan

_MOST_IGNORED_LISTED = 1000


def task_from_disk(site: Site, kind: TaskKind | None, usual_kind: TaskKind) -> tuple[Task, Snapshot]:
    """A task, not yet recorded and with no seal pinned, whose baseline is the tree as it is."""
    workspace = site.workspace
    rules = rules_on_disk(workspace)
    project_id(site)  # Refuses a broken configuration before anything is stored.
    site.progress("Hashing the tree")
    site.hold()
    baseline = without_markers(workspace, site.store, scan(workspace, rules, cache=site.stat_cache()))
    task = _task(site, baseline, rules, workspace.git.commit_of("HEAD"), kind, usual_kind)
    site.store.keep(baseline)
    known = _joined(tracked_but_ignored(workspace.git, rules[""]))
    return with_ignored_modules(site, replace(task, known_paths=known), baseline), baseline


def task_from_base(
    site: Site, ref: str, kind: TaskKind | None, *, cached: bool, expect: Iterable[str] = ()
) -> tuple[Task, Snapshot]:
    """A task whose baseline is the merge base with `ref`, and the tree as it is.

    The open task is kept if it is that very task, so that attempts on it are counted together.
    """
    workspace = site.workspace
    commit = workspace.git.merge_base(ref)
    rules = rules_of_commit(workspace, commit)
    untracked = {item.path for item in workspace.git.tree_of(commit)} - set(tracked_paths(workspace.git))
    site.progress("Hashing the tree")
    site.hold()
    current = scan(workspace, rules, known=untracked, cache=site.stat_cache() if cached else None)
    baseline = snapshot_of_commit(workspace, commit, site.store, current.entries)
    baseline = with_kinds_on_disk(workspace.git, commit, baseline, current)
    task = _task(site, baseline, rules, commit, kind, "change")
    site.store.keep(baseline)
    task = replace(task, base=encodable(ref), known_paths=_joined(untracked), opened_by="base")
    if task.anchor:
        # They are part of the patch, and must not pass for someone else's after a change of branch.
        own = (
            workspace.git.ask("rev-list", f"--max-count={MOST_OWN_COMMITS}", f"{commit}..HEAD") or ""
        ).split()
        task = replace(task, anchor=replace(task.anchor, own=tuple(reversed(own))))
    task, latest = expecting(site, task, expect), site.latest_task()
    if latest and _is_same_task(latest.record, task):
        return latest.record, current
    if latest and latest.record.sealed_under:
        # An agent may run `check --base`, and must not shed the task's own hold-outs by it.
        task = replace(task, sealed_under=latest.record.sealed_under, seal=latest.record.seal)
    return task, current


def with_ignored_modules(site: Site, task: Task, content: Snapshot) -> Task:
    ignored = find_ignored_files(site.workspace, task.ignore_rules, content, builds=False).copied
    modules = {encodable(path): entry.digest for path, entry in ignored.items() if path.endswith(".py")}
    digests = {encodable(path): entry.digest[:12] for path, entry in ignored.items()}
    listed = digests if len(digests) <= _MOST_IGNORED_LISTED else None
    return replace(task, ignored_modules=modules, ignored_digests=listed, frozen_at=time.time())


def expecting(site: Site, task: Task, tests: Iterable[str]) -> Task:
    """With `tests`, as typed here or in the project's folder, among those that must pass."""
    expect = tuple(
        dict.fromkeys([*task.expect, *(_from_the_root(site, task.folder, name) for name in tests)])
    )
    return replace(task, expect=expect)


def record_task(site: Site, task: Task) -> None:
    site.ledger.append(task, scope=task.project, subject=task.worktree)


def refuse_unknown_kind(kind: str | None) -> None:
    if kind is not None and kind not in TASK_KINDS:
        raise InputError("usage", f"`{kind}` is not a kind of task. Use fix, change or tests.")


def _task(
    site: Site,
    baseline: Snapshot,
    rules: dict[str, bytes],
    commit: str | None,
    kind: TaskKind | None,
    usual_kind: TaskKind,
) -> Task:
    folder = project_folder(baseline.entries, folder_here(site))
    found = config_in(site.store.contents(baseline), folder)
    config = site.config(found.table)
    task_id, position = new_task_id(), position_of(site.workspace)
    return Task(
        id=task_id,
        lineage=task_id,
        project=config.project.id or site.clone,
        worktree=site.worktree,
        root=encodable(str(site.workspace.root)),
        kind=kind or config.policy.task or usual_kind,
        baseline=baseline.digest,
        commit=commit,
        # A configured command is written for the folder of its file.
        folder=found.folder if {"command", "build"} & set(found.table.get("tests", {})) else folder,
        config=found.table,
        config_folder=found.folder,
        test_globs=configured_test_globs(site.store.contents(baseline), folder),
        ignore_rules=rules,
        origin=baseline.digest,
        anchor=Anchor(baseline=baseline.digest, position=position) if position else None,
    )


def _is_same_task(opened: Task, wanted: Task) -> bool:
    fields = ("baseline", "commit", "kind", "folder", "project", "ignore_rules", "known_paths", "expect")
    return opened.base is not None and all(getattr(opened, name) == getattr(wanted, name) for name in fields)


def _joined(paths: Iterable[str]) -> bytes:
    return os.fsencode("\0".join(sorted(paths)))


def new_task_id() -> str:
    return os.urandom(8).hex()


def _from_the_root(site: Site, folder: str, test: str) -> str:
    """A test id as typed here or in the project's folder, with its path from the root."""
    path, separator, name = test.partition("::")
    path = path.replace("\\", "/")
    root = site.workspace.root
    for start_at in (site.cwd, root / folder, root):
        file = os.path.normpath(start_at / path)
        if os.path.exists(file) and file.startswith(f"{root}/"):
            return encodable(os.path.relpath(file, root) + separator + name)
    is_new_file = path.endswith(".py") and not path.startswith(f"{folder}/")
    return encodable(
        posixpath.normpath(posixpath.join(folder, path)) + separator + name if is_new_file else test
    )
