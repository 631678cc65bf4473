"""Moving a task's baseline along with other people's commits, and never with the agent's."""

import contextlib
import functools
import os
import posixpath
from pathlib import Path

from msgspec.structs import replace

from patchseal.ledger.events import timestamp
from patchseal.model.digests import sha256
from patchseal.model.errors import InputError
from patchseal.model.following import MOST_OWN_COMMITS, Anchor, Arrival, BaselineMove
from patchseal.model.records import Task
from patchseal.model.snapshot import Snapshot
from patchseal.project.configuration import config_in
from patchseal.project.pytest_settings import configured_test_globs
from patchseal.session.site import Site
from patchseal.tree.following.authorship import commits_of_helpers
from patchseal.tree.following.foreign import ForeignWork
from patchseal.tree.following.history import History, history_since
from patchseal.tree.following.position import position_of, stands_at
from patchseal.tree.ignore import flatten, tracked_but_ignored, tracked_paths

MOST_ARRIVALS = 100
_MOST_AUTHORS = 20


def followed(site: Site, task: Task, *, cached: bool = True) -> Task:
    """The task with its baseline where git has taken it: the very same one, if that is where it was."""
    return _followed(site, task, cached)[0]


def followed_and_anchored(site: Site, task: Task) -> Task:
    """As `followed`, for the end of an agent's turn: the commits made until now stay its own."""
    task, history = _followed(site, task, True)
    if task.anchor is None:
        return anchored(site, task)
    helped = commits_of_helpers(site.workspace, functools.partial(_is_helpers, site, task))
    own = tuple(dict.fromkeys([*(history.own if history else task.anchor.own), *helped]))[-MOST_OWN_COMMITS:]
    return anchored(site, replace(task, anchor=replace(task.anchor, own=own)))


def anchored(site: Site, task: Task) -> Task:
    """Takes the baseline to be right for where git stands now."""
    earlier = task.anchor
    is_still = earlier and stands_at(site.workspace, earlier.position)
    position = earlier.position if earlier and is_still else position_of(site.workspace)
    anchor = position and Anchor(
        baseline=task.baseline,
        position=position,
        own=earlier.own if earlier else (),
        moved=task.moved,
        arrivals=task.arrivals,
    )
    return replace(task, anchor=anchor)


def carried_by_git(site: Site, task: Task, tree: Snapshot) -> Snapshot:
    """A tree as it was at the task's anchor, with every commit since but those written in this work tree."""
    if task.anchor is None or stands_at(site.workspace, task.anchor.position):
        return tree
    history = history_since(site.workspace, task.anchor.position, (), lambda _: None)
    if history is None:
        return tree
    work = ForeignWork(site.workspace, site.store, history, site.content(task, cached=True).entries)
    return work.carried(tree, task.anchor.position)


def with_baseline(site: Site, task: Task, tree: Snapshot) -> Task:
    """The task on another baseline, with the configuration that this holds."""
    if tree.digest == task.baseline:
        return task
    site.store.keep(tree)
    files = site.store.contents(tree)
    # Derived, so that a hook and a `check` that see the same move speak of one task.
    moved_id = sha256(f"{task.id} {tree.digest}".encode())[:16]
    task = replace(
        task, id=moved_id, baseline=tree.digest, test_globs=configured_test_globs(files, task.folder)
    )
    # A configuration that someone has broken is still not the agent's edit. The last good one stays.
    with contextlib.suppress(InputError):
        config = config_in(files, task.folder)
        task = replace(task, config=config.table, config_folder=config.folder)
    return task


def _followed(site: Site, task: Task, cached: bool) -> tuple[Task, History | None]:
    anchor, workspace = task.anchor, site.workspace
    if anchor is None or (task.baseline == anchor.baseline and stands_at(workspace, anchor.position)):
        return task, None
    history = history_since(
        workspace, anchor.position, anchor.own, functools.partial(_is_helpers, site, task)
    )
    if history is None:
        return task, None
    site.hold()
    work = ForeignWork(workspace, site.store, history, site.content(task, cached=cached).entries)
    tree = work.carried(site.store.snapshot(anchor.baseline), anchor.position)
    if tree.digest == task.baseline:
        return task, history
    task = with_baseline(site, _with_rules_of(site, task, tree), tree)
    if tree.digest == anchor.baseline:
        return replace(task, moved=anchor.moved, arrivals=anchor.arrivals), history
    arrivals = (*anchor.arrivals, *map(Arrival, work.commits_used))[-MOST_ARRIVALS:]
    return replace(task, moved=_move(history, anchor.moved), arrivals=arrivals), history


def _move(history: History, earlier: BaselineMove | None) -> BaselineMove:
    arrived, earlier = history.arrived, earlier or BaselineMove("")
    authors = dict.fromkeys([*earlier.authors, *(commit.author[:80] for commit in arrived)])
    newest = arrived[-1].id if arrived else history.heads[-1]
    return BaselineMove(newest, earlier.commits + len(arrived), tuple(authors)[:_MOST_AUTHORS])


def _with_rules_of(site: Site, task: Task, tree: Snapshot) -> Task:
    """Ignore rules that arrive are added. The old ones stay, or what they hid would join the patch."""
    before, after = (
        {path: entry for path, entry in each.entries.items() if posixpath.basename(path) == ".gitignore"}
        for each in (site.store.snapshot(task.baseline), tree)
    )
    if all(entry.same_as(before.get(path)) for path, entry in after.items()):
        return task
    arrived = flatten(
        {posixpath.dirname(path): site.store.read(path, entry) for path, entry in after.items()}
    )
    rules, git = task.ignore_rules.get("", b"") + arrived, site.workspace.git
    known = {*tracked_but_ignored(git, rules), *(tree.entries.keys() - set(tracked_paths(git)))}
    known_paths = b"\0".join(filter(None, [task.known_paths, *map(os.fsencode, sorted(known))]))
    return replace(task, ignore_rules=task.ignore_rules | {"": rules}, known_paths=known_paths)


def _is_helpers(site: Site, task: Task, root: Path) -> bool | None:
    found = site.ledger.latest(Task, subject=site.key_of(root))
    if found is None or task.anchor is None:
        return None
    if task.conversation and found.record.conversation == task.conversation:
        return found.record.is_delegated or None
    # A task from `--base` is only a check, and an old one was that of another tree in the same place.
    is_theirs = found.record.opened_by != "base" and found.event.at >= timestamp(task.anchor.position.at)
    return False if is_theirs else None
