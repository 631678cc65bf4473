"""Crossing one side's code with the other side's tests, to make the trees of cells B and C."""

from collections.abc import Collection

from msgspec.structs import replace

from patchseal.model.patch import TEST_SIDE, Patch
from patchseal.model.paths import folders_above
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.project.doctests import with_frozen_doctests
from patchseal.project.inline_tests import with_inline_tests_of
from patchseal.project.sections import combined
from patchseal.tree.hashing import entry_for
from patchseal.tree.store import Store


def crossed(code: Snapshot, tests: Snapshot, patch: Patch, store: Store, *, patched_code: bool) -> Snapshot:
    """The tree `code` with the tests and harness of the tree `tests`."""
    swapped: dict[str, Entry | None] = {}
    for edit in patch.edits_to(*TEST_SIDE):
        swapped[edit.path] = tests.entries.get(edit.path)
    for edit in patch.edits_to("split"):
        own, other = (edit.after, edit.before) if patched_code else (edit.before, edit.after)
        if (data := combined(edit.path, own, other)) != own:
            swapped[edit.path] = tests.entries.get(edit.path) if data == other else _stored(data, store)
    for edit in patch.edits_to("source"):
        own, other = (edit.after, edit.before) if patched_code else (edit.before, edit.after)
        if own and (data := with_inline_tests_of(edit.path, own, other)) != own:
            swapped[edit.path] = replace(_stored(data, store), kind=code.entries[edit.path].kind)
    if not swapped:
        return code
    entries = {path: entry for path, entry in (code.entries | swapped).items() if entry}
    # Where a file became a folder, the side that the path is not swapped from gives way.
    folders = {folder for path, entry in swapped.items() if entry for folder in folders_above(path)}
    below = tuple(f"{path}/" for path, entry in swapped.items() if entry and entry.kind != "submodule")
    return Snapshot(
        {
            path: entry
            for path, entry in entries.items()
            if not (path in folders and entry.kind != "submodule") and not path.startswith(below)
        }
    )


def with_doctests_of(
    baseline: Snapshot, tree: Snapshot, paths: Collection[str], patch: Patch, store: Store
) -> Snapshot:
    """`tree`, with the baseline's examples in those of `paths` that the patch edited."""
    frozen = {
        edit.path: replace(_stored(data, store), kind=baseline.entries[edit.path].kind)
        for edit in patch.edits_to("source", "docs")
        if edit.path in paths and (data := with_frozen_doctests(edit)) and tree.has_room_for(edit.path)
    }
    return Snapshot(tree.entries | frozen) if frozen else tree


def _stored(data: bytes | None, store: Store) -> Entry:
    entry = entry_for("plain", data or b"")
    store.put(entry.digest, [data or b""])
    return entry
