"""`start`: open a task by freezing the tree, the policy and the current seal."""

import os
import posixpath
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from patchseal.model.errors import InputError
from patchseal.model.findings import TASK_KINDS, TaskKind
from patchseal.model.records import Task
from patchseal.model.results import Started
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import encodable
from patchseal.rules.layout import configured_test_globs
from patchseal.tree.checkout import rules_of_commit, snapshot_of_commit
from patchseal.tree.companions import find_companions
from patchseal.tree.ignore import rules_on_disk
from patchseal.tree.listing import tracked_but_ignored, tracked_paths
from patchseal.tree.scan import scan
from patchseal.workflow.project import config_in, folder_here, project_folder, project_id
from patchseal.workflow.site import Folder, Progress, Site, open_site


def start(
    task: TaskKind | None = None,
    *,
    expect: Sequence[str] = (),
    keep_baseline: bool = False,
    message: str = "",
    cwd: Folder = None,
    progress: Progress | None = None,
) -> Started:
    """Opens a task in place of this work tree's earlier one. `keep_baseline` keeps that one's baseline."""
    refuse_unknown_kind(task)
    with open_site(cwd, progress) as site:
        if keep_baseline:
            earlier = site.task()
            opened = replace(
                earlier, id=_new_id(), kind=task or earlier.kind, kept_baseline=True, opened_by="start"
            )
            baseline = site.store.snapshot(opened.baseline)
        else:
            opened, baseline = task_from_disk(site, task, "fix")
        seal = site.seal_of(opened.project)
        opened = replace(
            opened,
            expect=tuple(_from_the_root(site, opened.folder, name) for name in expect) or opened.expect,
            message=encodable(message) or opened.message,
            seal=seal.seal if seal else None,
        )
        record_task(site, opened)
        return Started(
            "started", opened.kind, opened.baseline, len(baseline.entries), opened.seal, keep_baseline
        )


def task_from_disk(site: Site, kind: TaskKind | None, usual_kind: TaskKind) -> tuple[Task, Snapshot]:
    """A task, not yet recorded and with no seal pinned, whose baseline is the tree as it is."""
    workspace = site.workspace
    rules = rules_on_disk(workspace)
    project_id(site)  # Refuses a broken configuration before anything is stored.
    site.progress("Hashing the tree")
    site.hold()
    baseline = scan(workspace, rules, cache=site.stat_cache())
    task = _task(site, baseline, rules, workspace.git.commit_of("HEAD"), kind, usual_kind)
    site.store.keep(baseline)
    ignored = find_companions(workspace, rules, baseline, builds=False).copied
    modules = {encodable(path): entry.digest for path, entry in ignored.items() if path.endswith(".py")}
    known = _joined(tracked_but_ignored(workspace.git, rules[""]))
    return replace(task, ignored_modules=modules, known_paths=known), baseline


def task_from_base(site: Site, ref: str, kind: TaskKind | None, *, cached: bool) -> tuple[Task, Snapshot]:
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
    task = _task(site, baseline, rules, commit, kind, "change")
    site.store.keep(baseline)
    task = replace(task, base=encodable(ref), known_paths=_joined(untracked), opened_by="base")
    if (latest := site.latest_task()) and _is_same_task(latest.record, task):
        return latest.record, current
    return task, current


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
    task_id = _new_id()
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
    )


def _is_same_task(opened: Task, wanted: Task) -> bool:
    fields = ("baseline", "commit", "kind", "folder", "project", "ignore_rules", "known_paths")
    return opened.base is not None and all(getattr(opened, name) == getattr(wanted, name) for name in fields)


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


def _joined(paths: Iterable[str]) -> bytes:
    return os.fsencode("\0".join(sorted(paths)))


def _new_id() -> str:
    return os.urandom(8).hex()
