"""`start`: open a task by freezing the tree, the policy and the current seal."""

import os
import posixpath
from collections.abc import Sequence

from msgspec.structs import replace

from patchseal.model.findings import TaskKind
from patchseal.model.results import Started
from patchseal.model.text import encodable
from patchseal.session.site import Folder, Progress, Site, open_site
from patchseal.session.tasks import new_task_id, record_task, refuse_unknown_kind, task_from_disk


def start(
    task: TaskKind | None = None,
    *,
    expect: Sequence[str] = (),
    keep_baseline: bool = False,
    message: str = "",
    cwd: Folder = None,
    progress: Progress | None = None,
) -> Started:
    """Opens a task in place of this work tree's earlier one.

    Args:
        task: The kind of work; by default that of the configuration, or else `fix`.
        expect: The ids of tests that must pass.
        keep_baseline: Keep the open task's baseline, and adopt only the new kind and seal.
        message: What the task is, for the reviewer.
    Raises:
        InputError: `usage` for an unknown kind; `no-task` if there is no baseline to keep.
    """
    refuse_unknown_kind(task)
    with open_site(cwd, progress) as site:
        if keep_baseline:
            earlier = site.task()
            opened = replace(
                earlier, id=new_task_id(), kind=task or earlier.kind, kept_baseline=True, opened_by="start"
            )
            baseline = site.store.snapshot(opened.baseline)
        else:
            opened, baseline = task_from_disk(site, task, "fix")
        opened = replace(
            opened,
            expect=tuple(_from_the_root(site, opened.folder, name) for name in expect) or opened.expect,
            message=encodable(message) or opened.message,
            seal=site.seal_digest(opened.project),
        )
        record_task(site, opened)
        return Started(
            "started", opened.kind, opened.baseline, len(baseline.entries), opened.seal, keep_baseline
        )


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
