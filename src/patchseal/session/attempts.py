"""Gathering what a reviewer will want to know of an attempt, while its work tree is at hand."""

import contextlib
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from patchseal.model.attempts import Context
from patchseal.model.diff import Diff, FileDiff
from patchseal.model.errors import InputError
from patchseal.model.patch import Role
from patchseal.model.records import Certified, Judged, Task
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import encodable
from patchseal.session.site import Site
from patchseal.tree.diff import diff_between

# Every verdict stores a diff for good, so a vast patch is stored in part.
_MOST_FILES = 500
_MOST_BYTES = 4 << 20
_LEFT_OUT = "its lines are not stored, since the changed files are too large. `patchseal diff` shows them."


def context_of(
    site: Site, task: Task, baseline: Snapshot, current: Snapshot, role_of: Callable[[str], Role] | None
) -> Context:
    """Without `role_of`, no diff is stored."""
    folder = site.workspace.common_folder
    name = folder.parent.name if folder.name.startswith(".") else folder.name.removesuffix(".git")
    context = Context(encodable(name), *_head(site, task))
    if role_of is None:
        return context
    last = site.ledger.latest(Judged, Certified, scope=task.verdict_scope)
    since_last = None
    if last and last.record.input != current.digest:
        with contextlib.suppress(InputError):  # It was judged on another machine, or has been freed.
            since_last = _attached(site, site.store.snapshot(last.record.input), current, role_of)
    return replace(context, diff=_attached(site, baseline, current, role_of), since_last=since_last)


def _head(site: Site, task: Task) -> tuple[str, str]:
    """The branch, and the subject of a commit that the task has made."""
    git = site.workspace.git
    branch = (git.ask("symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/")
    shown = git.ask(
        "log", "-1", "--no-merges", "--no-show-signature", "--format=%s", "HEAD", f"^{task.commit}"
    )
    is_own = task.commit is not None and task.moved is None
    return encodable(branch), encodable((shown or "")[:200]) if is_own else ""


def _attached(site: Site, before: Snapshot, after: Snapshot, role_of: Callable[[str], Role]) -> str:
    changes, room = after.changes_since(before), _MOST_BYTES
    kept: set[str] = set()
    left_out = []
    for path in sorted(changes.paths, key=lambda path: role_of(path) in ("source", "docs")):
        old, new = before.entries.get(path), after.entries.get(path)
        size = sum(entry.size for entry in (old, new) if entry)
        if len(kept) < _MOST_FILES and size <= room:
            kept.add(path)
            room -= size
        else:
            change = "modified" if old and new else "added" if new else "removed"
            left_out.append(FileDiff(encodable(path), role_of(path), change, (_LEFT_OUT,)))  # type: ignore[arg-type]
    sides = (Snapshot({p: tree.entries[p] for p in kept if p in tree.entries}) for tree in (before, after))
    diff = diff_between(next(sides), next(sides), site.store, role_of)
    return site.ledger.attach(msgspec.json.encode(Diff((*diff.files, *left_out), diff.version)))
