"""Moving what a person edited between an agent's turns into the baseline, and nothing of the agent's."""

import contextlib

from msgspec.structs import replace

from patchseal.languages.python import syntax
from patchseal.model.errors import InputError
from patchseal.model.records import Task
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.model.text import is_binary
from patchseal.project.configuration import config_in
from patchseal.project.pytest_settings import configured_test_globs
from patchseal.session.site import Site
from patchseal.session.tasks import new_task_id, task_from_disk
from patchseal.tree.hashing import entry_for
from patchseal.tree.merge import without_the_first_edit

_MOST_MERGED_BYTES = 1 << 20


def moved_task(site: Site, task: Task, left: str, *, disputed: bool) -> tuple[Task, str]:
    """The task with the edits since the content `left` in its baseline, and the digest of the tree now.

    `disputed` says that the agent's own edits, as it left them, have not passed.
    """
    if left == task.baseline:
        with contextlib.suppress(InputError):
            return _afresh(site, task)
    store = site.store
    site.hold()
    baseline, before, now = (
        store.snapshot(task.baseline),
        store.snapshot(left),
        site.content(task, cached=True),
    )
    edited = now.changes_since(before).paths
    store.keep(now, (path for path in edited if path in now.entries))
    moved: dict[str, Entry | None] = {}
    for path in edited:
        original, agents, persons = (tree.entries.get(path) for tree in (baseline, before, now))
        if _same(original, agents) or _same(original, persons):
            moved[path] = persons
        else:
            moved[path] = _shared(site, path, (original, agents, persons), disputed)
    tree = Snapshot({path: entry for path, entry in (baseline.entries | moved).items() if entry})
    if tree.digest == task.baseline:
        return task, now.digest
    store.keep(tree, ())
    files = store.contents(tree)
    task = replace(
        task,
        id=new_task_id(),
        baseline=tree.digest,
        test_globs=configured_test_globs(files, task.folder),
    )
    # A configuration that the person has broken is still not the agent's edit. The last good one stays.
    with contextlib.suppress(InputError):
        config = config_in(files, task.folder)
        task = replace(task, config=config.table, config_folder=config.folder)
    return task, now.digest


def _afresh(site: Site, task: Task) -> tuple[Task, str]:
    """With no edit of the agent's to keep apart, the person's new ignore rules and seal count too."""
    fresh, _ = task_from_disk(site, task.kind, task.kind)
    kept = ("lineage", "project", "expect", "message", "kept_baseline")
    fresh = replace(fresh, **{name: getattr(task, name) for name in kept})
    return replace(fresh, seal=task.seal or site.seal_digest(task.project)), fresh.baseline


def _same(one: Entry | None, other: Entry | None) -> bool:
    return one.same_as(other) if one else other is None


def _shared(site: Site, path: str, versions: tuple[Entry | None, ...], disputed: bool) -> Entry | None:
    """The baseline of a file that both edited. Where the edits clash, it is the person's unless disputed."""
    original, agents, persons = versions
    fallback = original if disputed else persons
    if not (original and agents and persons) or any(
        entry.kind not in ("plain", "executable") or entry.size > _MOST_MERGED_BYTES
        for entry in (original, agents, persons)
    ):
        return fallback
    texts = [site.store.read(path, entry) for entry in (original, agents, persons)]
    if any(map(is_binary, texts)):
        return fallback
    merged, is_whole = without_the_first_edit(*texts)
    if not (is_whole or disputed) or (path.endswith(".py") and syntax.parse(merged) is None):
        return fallback
    entry = entry_for(original.kind if persons.kind == agents.kind else persons.kind, merged)
    site.store.put(entry.digest, [merged])
    return entry
