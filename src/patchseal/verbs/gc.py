"""`gc`: free what no open task or live grant needs. Ledger events are never touched."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from patchseal.agents.turns.thread import snapshots_in_use
from patchseal.model.records import Certified, Finished, Judged, Planned, Task, TranscriptSeen
from patchseal.model.results import Freed
from patchseal.model.snapshot import Snapshot
from patchseal.session.site import IN_USE_LOCK, Folder, Site, open_site
from patchseal.session.verdicts import verdicts_on
from patchseal.shipping.plans import grant_of, plan_row
from patchseal.tree.files import is_locked, remove


class _Needed:
    def __init__(self) -> None:
        self.snapshots: set[str] = set()
        self.bundles: set[str] = set()

    def add_verdicts(self, site: Site, task: Task, content: str) -> None:
        self.snapshots.add(content)
        for item in verdicts_on(site, task, content):
            self.bundles.update(item.record.bundle_files if isinstance(item.record, Certified) else ())


def gc(*, cwd: Folder = None) -> Freed:
    """Removes from the state folder what no open task or live grant needs, and says how much that was."""
    with open_site(cwd) as site:
        home = site.state.path
        if not home.exists():
            return Freed(0, {})
        with site.state.lock(IN_USE_LOCK):
            needed = _needed(site)
            objects = {
                entry.digest
                for digest in needed.snapshots
                for entry in _snapshot(home, digest).entries.values()
            }
            unneeded = {
                # Copies, records, commits and stat are only caches.
                "copies": _inside(home / "copies"),
                "records": _inside(home / "records"),
                "objects": [
                    f
                    for each in _inside(home / "objects")
                    for f in _inside(each)
                    if each.name + f.name not in objects
                ],
                "snapshots": [
                    file for file in _inside(home / "snapshots") if file.name not in needed.snapshots
                ],
                "commits": _inside(home / "commits"),
                "bundles": [file for file in _inside(home / "bundles") if file.name not in needed.bundles],
                "reports": [file for file in _inside(home / "reports") if file.stem not in needed.snapshots],
                "stat": _inside(home / "stat") + _inside(home / "scanned"),
                "scratch": [folder for folder in _inside(home / "scratch") if not is_locked(folder)],
            }
            size = sum(_size(path) for paths in unneeded.values() for path in paths)
            for paths in unneeded.values():
                for path in paths:
                    remove(path)
        return Freed(size, {name: len(paths) for name, paths in unneeded.items()})


def _needed(site: Site) -> _Needed:
    needed, ledger = _Needed(), site.ledger
    needed.snapshots |= snapshots_in_use(site)
    for worktree in ledger.subjects(Task):
        opened = ledger.latest(Task, subject=worktree)
        # A name that is not UTF-8 is stored escaped, so its folder cannot be looked for.
        if opened and (os.path.lexists(f"{opened.record.root}/.git") or "\\x" in opened.record.root):
            task = opened.record
            needed.snapshots |= task.snapshots
            recordings = ledger.find(TranscriptSeen, scope=task.verdict_scope)
            needed.bundles.update(os.path.basename(item.record.path) for item in recordings)
            for kind in (Judged, Certified):
                if verdict := ledger.latest(kind, scope=task.verdict_scope):
                    needed.add_verdicts(site, task, verdict.record.input)
    last_released = {
        item.event.scope: item.event.subject for item in ledger.find(Finished) if not item.record.failure
    }
    for row in filter(None, (plan_row(site, binding) for binding in ledger.subjects(Planned))):
        plan = row.record
        grant = grant_of(site, plan)
        is_awaited = grant.awaits_a_person and plan.task.baseline in needed.snapshots
        if is_awaited or grant.phase in ("granted", "executing"):
            needed.add_verdicts(site, plan.task, plan.digests.input)
        elif last_released.get(plan.target_scope) == plan.binding:
            # The next approver's diff starts from it.
            needed.snapshots.add(plan.digests.input)
    return needed


def _snapshot(home: Path, digest: str) -> Snapshot:
    with contextlib.suppress(OSError, ValueError):
        return Snapshot.from_bytes((home / "snapshots" / digest).read_bytes())
    return Snapshot({})


def _inside(folder: Path) -> list[Path]:
    return sorted(folder.iterdir()) if folder.is_dir() else []


def _size(path: Path) -> int:
    files: Iterable[str] = (
        os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names
    )
    return sum(os.lstat(file).st_size for file in files) if path.is_dir() else path.lstat().st_size
