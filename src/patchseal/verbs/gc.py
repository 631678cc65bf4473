"""`gc`: free what no open task or live grant needs. Ledger events are never touched."""

import contextlib
import os
import stat
import time
from pathlib import Path

from patchseal.agents.turns.thread import snapshots_in_use
from patchseal.ledger.events import timestamp
from patchseal.model.records import Certified, Finished, Judged, Planned, Task, TranscriptSeen
from patchseal.model.results import Freed
from patchseal.model.snapshot import Snapshot
from patchseal.session.budget import budget_bytes, ledgers_using
from patchseal.session.site import IN_USE_LOCK, Folder, Site, open_site
from patchseal.session.verdicts import verdicts_on
from patchseal.shipping.plans import grant_of, plan_row
from patchseal.tree.files import remove, walk

_Paths = dict[str, list[Path]]

_KINDS = ("copies", "records", "objects", "snapshots", "commits", "bundles", "reports", "stat", "scratch")
_BUDGET_LOCK = "gc"
# A work tree that is not there may lie in another container, or on a disk that is not mounted.
_PATIENCE_SECONDS = 30 * 86400
# A copy that is in use would only be made again.
_IN_USE_SECONDS = 3600


class _Needed:
    def __init__(self) -> None:
        self.snapshots: set[str] = set()
        self.bundles: set[str] = set()

    def add_verdicts(self, site: Site, task: Task, content: str) -> None:
        self.snapshots.add(content)
        for item in verdicts_on(site, task, content):
            self.bundles.update(item.record.bundle_files if isinstance(item.record, Certified) else ())


def gc(*, to_budget: bool = False, cwd: Folder = None) -> Freed:
    """Removes from the state folder what no open task or live grant needs, and says how much that was.

    Args:
        to_budget: Free only the bytes of past attempts, and then as much as PATCHSEAL_STATE_BUDGET requires.
    Raises:
        InputError: `ledger-broken`, since a damaged ledger does not tell what is needed.
    """
    with open_site(cwd) as site:
        state = site.state
        if not state.path.exists() or (to_budget and state.is_locked(_BUDGET_LOCK)):
            return Freed(0, {})
        with state.lock(_BUDGET_LOCK) if to_budget else contextlib.nullcontext():
            site.ledger.refuse_unless_whole()
            with state.lock(IN_USE_LOCK):
                unneeded = _beyond_budget(site) if to_budget else _unneeded(site, 0) | _caches(state.path)
                unneeded["scratch"] = state.abandoned_scratch()
                size = sum(_size(path) for paths in unneeded.values() for path in paths)
                state.free_abandoned_scratch()
                for paths in unneeded.values():
                    for path in paths:
                        remove(path)
        return Freed(size, {name: len(unneeded.get(name, ())) for name in _KINDS})


def _caches(home: Path) -> _Paths:
    found = {name: _inside(home / name) for name in ("copies", "records", "commits", "stat")}
    return found | {"stat": found["stat"] + _inside(home / "scanned")}


def _unneeded(site: Site, patience_seconds: float) -> _Paths:
    home = site.state.path
    if site.ledger.row_count() == 0:
        return {}  # The ledger that knows of these bytes may have been moved, or lie on a server.
    needed = _needed(site, patience_seconds)
    objects = {
        entry.digest for digest in needed.snapshots for entry in _snapshot(home, digest).entries.values()
    }
    stored = ((each.name + file.name, file) for each in _inside(home / "objects") for file in _inside(each))
    return {
        "objects": [file for digest, file in stored if digest not in objects],
        "snapshots": [file for file in _inside(home / "snapshots") if file.name not in needed.snapshots],
        "bundles": [file for file in _inside(home / "bundles") if file.name not in needed.bundles],
        "reports": [file for file in _inside(home / "reports") if file.stem not in needed.snapshots],
    }


def _beyond_budget(site: Site) -> _Paths:
    """Past attempts first, then the caches used longest ago, and last the evidence of past tasks."""
    home, budget = site.state.path, budget_bytes()
    past = _unneeded(site, _PATIENCE_SECONDS) if ledgers_using(site.state) == 1 else {}
    chosen = {name: past.get(name, []) for name in ("objects", "snapshots")}
    if budget is None:
        return chosen
    caches = [(_last_use(path), name, path) for name, paths in _caches(home).items() for path in paths]
    sizes = {path: _size(path) for _, _, path in caches}
    stored = sum(_size(home / name) for name in past)
    stored -= sum(_size(path) for paths in chosen.values() for path in paths)
    excess = stored + sum(sizes.values()) - budget
    for used, name, path in sorted(caches):
        if excess > 0 and used < time.time() - _IN_USE_SECONDS:
            chosen.setdefault(name, []).append(path)
            excess -= sizes[path]
    return chosen | _unneeded(site, 0) if stored > budget else chosen


def _needed(site: Site, patience_seconds: float) -> _Needed:
    recently = timestamp(time.time() - patience_seconds)
    needed, ledger = _Needed(), site.ledger
    needed.snapshots |= snapshots_in_use(site)
    for worktree in ledger.subjects(Task):
        opened = ledger.latest(Task, subject=worktree)
        # A name that is not UTF-8 is stored escaped, so its folder cannot be looked for.
        is_there = opened and (os.path.lexists(f"{opened.record.root}/.git") or "\\x" in opened.record.root)
        if opened and (is_there or opened.event.at > recently):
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


def _last_use(cache: Path) -> float:
    return max(path.lstat().st_mtime for path in (cache, *_inside(cache)))


def _size(path: Path) -> int:
    size = 0
    for file in walk(path) if path.is_dir() else [path]:
        with contextlib.suppress(OSError):
            status = os.lstat(file)
            size += 0 if stat.S_ISDIR(status.st_mode) else status.st_size
    return size
