"""`start`: open a task by freezing the tree, the policy and the current seal."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from patchseal.model.errors import InputError
from patchseal.model.findings import TaskKind
from patchseal.model.records import Task
from patchseal.model.results import Started
from patchseal.model.text import encodable
from patchseal.session.following import followed
from patchseal.session.site import Folder, Progress, Site, open_site
from patchseal.session.tasks import (
    expecting,
    new_task_id,
    record_task,
    refuse_unknown_kind,
    task_from_base,
    task_from_disk,
    with_ignored_modules,
)


def start(
    task: TaskKind | None = None,
    *,
    base: str | None = None,
    seal: str | os.PathLike[str] | None = None,
    expect: Sequence[str] = (),
    keep_baseline: bool = False,
    message: str = "",
    cwd: Folder = None,
    progress: Progress | None = None,
) -> Started:
    """Opens a task in place of this work tree's earlier one.

    Args:
        task: The kind of work; by default that of the configuration, or else `fix`.
        base: Take the merge base with this ref as the baseline, in place of the tree as it is.
        seal: Hold-outs for this task alone, as for `seal`.
        expect: The ids of tests that must pass.
        keep_baseline: Keep the open task's baseline, and adopt only the new kind and seal.
        message: What the task is, for the reviewer.
    Raises:
        InputError: `usage` for an unknown kind; `no-task` if there is no baseline to keep; `unknown-ref`;
            or any error of `seal`.
    """
    refuse_unknown_kind(task)
    if keep_baseline and base is not None:
        raise InputError("usage", "--base and --keep-baseline name two baselines. Give one of them.")
    with open_site(cwd, progress) as site:
        if keep_baseline:
            earlier = followed(site, site.task())
            opened = replace(earlier, id=new_task_id(), kind=task or earlier.kind, kept_baseline=True)
        else:
            opened = task_from_disk(site, task, "fix")[0] if base is None else _from_base(site, base, task)
        opened = expecting(site, replace(opened, expect=() if expect else opened.expect), expect)
        opened = replace(opened, message=encodable(message) or opened.message, opened_by="start")
        warnings: tuple[str, ...] = ()
        if seal is not None:
            from patchseal.holdouts.sealing import seal_for

            opened = replace(opened, sealed_under=f"{opened.project}/{opened.id}")
            warnings = seal_for(site, seal, opened).warnings
        opened = replace(opened, seal=site.seal_digest(opened))
        record_task(site, opened)
        files = len(site.store.snapshot(opened.baseline).entries)
        return Started("started", opened.kind, opened.baseline, files, opened.seal, keep_baseline, warnings)


def _from_base(site: Site, ref: str, kind: TaskKind | None) -> Task:
    found, current = task_from_base(site, ref, kind, cached=True)
    task_id, kind = new_task_id(), kind or site.config(found.config).policy.task or "fix"
    fresh = replace(found, id=task_id, lineage=task_id, kind=kind, message="", sealed_under=None, seen=())
    return with_ignored_modules(site, fresh, current)
