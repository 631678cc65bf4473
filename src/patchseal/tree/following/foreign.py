"""The tree that git would hold if the agent had written nothing, and a snapshot moved along with it."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from patchseal.model.errors import InputError
from patchseal.model.following import Position
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.tree.checkout import outside_sparse_checkout, snapshot_of_commit
from patchseal.tree.following.history import History
from patchseal.tree.git import names
from patchseal.tree.merge import Files, merged_files
from patchseal.tree.store import Store
from patchseal.tree.workspace import Workspace

_MOST_RENAME_CANDIDATES = 2000


class _Tree(NamedTuple):
    """A commit's tree, or the empty one, with some files put in its place; None removes a file."""

    commit: str | None
    edits: Files


class ForeignWork:
    """Reads only the files in which the commits differ. Entries `on_disk` spare reading some of those."""

    def __init__(
        self, workspace: Workspace, store: Store, history: History, on_disk: Mapping[str, Entry]
    ) -> None:
        self._workspace, self._git, self._store = workspace, workspace.git, store
        self._history, self._on_disk = history, on_disk
        self._left_out = outside_sparse_checkout(workspace.git).keys() - on_disk.keys()
        self._without_own: dict[str, _Tree] = {}

    @property
    def commits_used(self) -> list[str]:
        """The new foreign commits on which the agent worked or that it merged, oldest first."""
        return [commit for commit in self._history.commits if commit in self._without_own]

    def carried(self, snapshot: Snapshot, since: Position) -> Snapshot:
        """`snapshot`, which was right at `since`, with what other people's commits have changed."""
        history = self._history
        now = self._of(history.heads)
        if history.withdrawn and (fork := self._git.ask("merge-base", history.withdrawn, since.head)):
            rest = [head for head in history.heads if head != since.head]
            now = self._merged(_Tree(fork, {}), _Tree(since.head, {}), self._of(rest))
        if now.commit is None:
            return snapshot
        then = self._of([since.head, *since.merging])
        paths, renames = self._differences(then, now)
        base, theirs = self._files(then, paths), self._files(now, paths)
        ours = {path: snapshot.entries.get(path) for path in base.keys() | theirs.keys()}
        edits = merged_files(base, ours, theirs, self._store, renames)
        # A pull does not update a submodule's files, and until something does they are the old ones.
        stale = tuple(
            f"{path}/"
            for path, entry in ours.items()
            if entry and entry.kind == "submodule" and entry.same_as(self._on_disk.get(path))
        )
        return snapshot.edited({p: entry for p, entry in edits.items() if not f"{p}/".startswith(stale)})

    def _of(self, heads: Sequence[str]) -> _Tree:
        """The merge of all foreign work below `heads`. In a conflict the later head wins."""
        tips = self._independent(self._history.nearest(heads, own=False))
        tree = self._foreign(tips[0]) if tips else _Tree(None, {})
        for count, tip in enumerate(tips[1:], 1):
            fork = self._git.ask("merge-base", tip, *tips[:count])
            tree = self._merged(self._of([fork] if fork else []), tree, self._foreign(tip))
        return tree

    def _foreign(self, commit: str) -> _Tree:
        """Someone else's commit, without the agent's pushed work that it was built on."""
        if commit not in self._without_own:
            tree = _Tree(commit, {})
            for own in self._independent(self._history.nearest([commit], own=True)):
                tree = self._merged(_Tree(own, {}), self._of([own]), tree)
            self._without_own[commit] = tree
        return self._without_own[commit]

    def _merged(self, base: _Tree, ours: _Tree, theirs: _Tree) -> _Tree:
        paths, _ = self._differences(base, ours, with_renames=False)
        if not paths:
            return theirs
        renames = {old: new for old, new in self._differences(base, theirs)[1].items() if old in paths}
        paths |= set(renames.values())
        sides = (self._files(tree, paths) for tree in (base, ours, theirs))
        files = merged_files(next(sides), next(sides), next(sides), self._store, renames)
        return _Tree(theirs.commit, {**theirs.edits, **files})

    def _independent(self, commits: list[str]) -> list[str]:
        if len(commits) < 2:
            return commits
        kept = (self._git.ask("merge-base", "--independent", *commits) or "").split()
        return [commit for commit in commits if commit in kept] or commits

    def _differences(
        self, one: _Tree, other: _Tree, *, with_renames: bool = True
    ) -> tuple[set[str], dict[str, str]]:
        """The paths at which two trees may differ, and the new path of each file that was renamed."""
        paths, renames = {*one.edits, *other.edits}, dict[str, str]()
        if one.commit is None or other.commit is None:
            commit = one.commit or other.commit
            paths.update(item.path for item in (self._git.tree_of(commit) if commit else ()))
        elif one.commit != other.commit:
            words = ("diff-tree", "-r", "-z", "--name-status", "--ignore-submodules=none")
            try:
                how = ("-M", f"-l{_MOST_RENAME_CANDIDATES}") if with_renames else ("--no-renames",)
                fields = iter(names(self._git.run(*words, *how, one.commit, other.commit)))
            except InputError:  # A partial clone may lack the blobs to compare.
                fields = iter(names(self._git.run(*words, "--no-renames", one.commit, other.commit)))
            for status in fields:
                paths.add(path := next(fields))
                if status.startswith("R"):
                    paths.add(renames.setdefault(path, next(fields)))
        return paths - self._left_out, renames

    def _files(self, tree: _Tree, paths: Collection[str]) -> Files:
        found: dict[str, Entry | None] = dict.fromkeys(paths)
        if tree.commit and (unread := found.keys() - tree.edits.keys()):
            found |= snapshot_of_commit(
                self._workspace, tree.commit, self._store, self._on_disk, unread
            ).entries
        return found | {path: entry for path, entry in tree.edits.items() if path in found}
