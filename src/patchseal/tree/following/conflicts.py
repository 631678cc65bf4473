"""A tree in which git has left conflicts, as a baseline: resolving them must not look like mending tests."""

from patchseal.model.snapshot import Entry, Snapshot
from patchseal.tree.following.position import rebase_origin
from patchseal.tree.git import names
from patchseal.tree.merge import merged_entry, without_conflicts
from patchseal.tree.store import Store
from patchseal.tree.workspace import Workspace


def without_markers(
    workspace: Workspace, store: Store, tree: Snapshot, in_their_place: Snapshot | None = None
) -> Snapshot:
    """`tree` with each file that still has markers as `in_their_place` has it, or else as upstream has it."""
    unmerged = {line.partition("\t")[2] for line in names(workspace.git.run("ls-files", "-z", "--unmerged"))}
    # A rebase, or a stash that is put back, has upstream as its first side. A merge has it as its second.
    first_side = rebase_origin(workspace) is not None or not (workspace.git_folder / "MERGE_HEAD").exists()
    edits: dict[str, Entry | None] = {}
    for path in unmerged & tree.entries.keys():
        entry = tree.entries[path]
        clean = merged_entry(
            path, [entry] * 3, store, lambda text, *_: without_conflicts(text, first_side=first_side)
        )
        if clean and not clean.same_as(entry):
            edits[path] = in_their_place.entries.get(path) if in_their_place else clean
    return tree.edited(edits)
