"""Moving what a person did between an agent's turns into the baseline, and nothing of the agent's."""

import contextlib

from msgspec.structs import replace

from patchseal.languages.definitions import file_of, text_of
from patchseal.languages.python import syntax
from patchseal.model.errors import InputError
from patchseal.model.following import Arrival
from patchseal.model.records import Task
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.session.following import MOST_ARRIVALS, anchored, carried_by_git, followed, with_baseline
from patchseal.session.site import Site
from patchseal.session.tasks import task_from_disk
from patchseal.tree.following.conflicts import without_markers
from patchseal.tree.merge import merged_entry, same, without_the_first_edit

_KEPT_BY_A_FRESH_TASK = (
    *("lineage", "project", "expect", "message", "kept_baseline", "moved"),
    *("sealed_under", "conversation", "is_delegated"),
)


def moved_task(site: Site, task: Task, left: str, *, disputed: bool) -> tuple[Task, str]:
    """The task with all that happened since the content `left` in its baseline, and the tree's digest now.

    `disputed` says that the agent's own edits, as it left them, have not passed.
    """
    store, had_no_patch = site.store, left == task.baseline and not task.seen
    site.hold()
    # git goes first, or a return to a branch with the agent's commits would pass for the person's edit.
    before = carried_by_git(site, task, store.snapshot(left))
    task = followed(site, task)
    if had_no_patch and before.digest == task.baseline:
        with contextlib.suppress(InputError):
            return _afresh(site, task)
    on_disk = site.content(task, cached=True)
    store.keep(
        on_disk,
        (path for path in on_disk.changes_since(store.snapshot(left)).paths if path in on_disk.entries),
    )
    now = without_markers(site.workspace, store, on_disk, in_their_place=before)
    if edited := now.changes_since(before).paths:
        baseline = _with_edits(site, store.snapshot(task.baseline), before, now, edited, disputed)
        store.keep(now, ())
        task = _with_seen_tests_edited(site, task, before, now, baseline)
        task = with_baseline(site, task, baseline)
        task = replace(task, arrivals=(*task.arrivals, Arrival(content=now.digest))[-MOST_ARRIVALS:])
    return anchored(site, task), on_disk.digest


def _afresh(site: Site, task: Task) -> tuple[Task, str]:
    """With no edit of the agent's to keep apart, the person's new ignore rules and seal count too."""
    fresh, _ = task_from_disk(site, task.kind, task.kind)
    fresh = replace(fresh, **{name: getattr(task, name) for name in _KEPT_BY_A_FRESH_TASK})
    if fresh.anchor and task.anchor:
        fresh = replace(fresh, anchor=replace(fresh.anchor, own=task.anchor.own, moved=task.moved))
    content = site.content(fresh, cached=True)
    site.store.keep(content, content.changes_since(site.store.snapshot(fresh.baseline)).modified)
    return replace(fresh, seal=task.seal or site.seal_digest(task)), content.digest


def _with_seen_tests_edited(
    site: Site, task: Task, before: Snapshot, now: Snapshot, baseline: Snapshot
) -> Task:
    """A frozen test that the person has edited is frozen in their form. One that they removed is gone."""
    if not task.seen:
        return task
    from patchseal.agents.turns.remembering import keeping
    from patchseal.session.earlier_trees import tree_of

    seen, edited = [], now.changes_since(before).paths
    for each in task.seen:
        tree = baseline
        if each.content != each.baseline:
            tree = _with_edits(site, tree_of(site, task, each), before, now, edited, disputed=False)
            site.store.keep(tree, ())
        seen.append(replace(each, content=tree.digest, baseline=baseline.digest))
    old, new = site.store.contents(before), site.store.contents(now)

    def remains(_: object, test: str) -> bool:
        path = file_of(test, edited, new, old)
        return path not in edited or (
            path in new and (text_of(test, path, new) is not None or not text_of(test, path, old))
        )

    return replace(task, seen=keeping(tuple(seen), remains))


def _with_edits(
    site: Site, tree: Snapshot, before: Snapshot, now: Snapshot, edited: list[str], disputed: bool
) -> Snapshot:
    """`tree` with the person's edits, which led from `before` to `now`."""
    moved: dict[str, Entry | None] = {}
    for path in edited:
        original, agents, persons = (each.entries.get(path) for each in (tree, before, now))
        if same(original, agents) or same(original, persons):
            moved[path] = persons
        else:
            moved[path] = _shared(site, path, (original, agents, persons), disputed)
    return tree.edited(moved)


def _shared(site: Site, path: str, versions: tuple[Entry | None, ...], disputed: bool) -> Entry | None:
    """The baseline of a file that both edited. Where the edits clash, it is the person's unless disputed."""

    def merge(agents: bytes, original: bytes, persons: bytes) -> bytes | None:
        merged, is_whole = without_the_first_edit(original, agents, persons)
        is_broken = path.endswith(".py") and syntax.parse(merged) is None
        return merged if (is_whole or disputed) and not is_broken else None

    original, agents, persons = versions
    found = merged_entry(path, (agents, original, persons), site.store, merge)
    return found or (original if disputed else persons)
