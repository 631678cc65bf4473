"""Why a tree should not become a commit on a git target's branch."""

import os

from patchseal.model.findings import Finding, finding
from patchseal.model.records import Finished, Task
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import listed
from patchseal.session.site import Site
from patchseal.shipping.git_target import outer_submodules
from patchseal.shipping.plans import find_plan
from patchseal.tree.checkout import snapshot_of_commit
from patchseal.tree.diff import only_line_endings_differ
from patchseal.tree.git import names
from patchseal.tree.workspace import Workspace

_REBASE = "Fetch, rebase or merge, then judge the result and plan again."


def not_based_on(
    site: Site, task: Task, name: str, tip: str, base: Snapshot, content: Snapshot
) -> Finding | None:
    """Whether committing this tree on `tip` would undo somebody's commits."""
    git = site.workspace.git

    def descends(commit: str | None) -> bool:
        return bool(commit) and git.ask("merge-base", "--is-ancestor", tip, commit or "") is not None

    if base.digest in (content.digest, task.baseline) or _continues_a_release(site, task, name, tip):
        return None
    if not descends("HEAD"):
        problem = f"The branch is at {tip[:12]}, and this tree is not based on that commit."
        return finding("target-drift", f"{problem} Shipping it would undo other commits.", remedy=_REBASE)
    fork = None if task.commit is None or descends(task.commit) else git.ask("merge-base", tip, task.commit)
    if fork:
        # HEAD can be moved without the files, as by `git reset --soft`.
        before = snapshot_of_commit(site.workspace, fork, site.store, content.entries)
        undone = set(base.changes_since(before).paths) - set(content.changes_since(before).paths)
        if undone:
            problem = f"This tree lacks what the branch's newer commits did to {listed(sorted(undone))}."
            return finding("target-drift", problem, path=min(undone), remedy=_REBASE)
    return None


def cannot_commit(site: Site, base: Snapshot, content: Snapshot) -> Finding | None:
    """Cases in which a commit of the raw bytes is not what anybody means."""
    git, changes = site.workspace.git, content.changes_since(base)
    if changes.removed and git.ask("config", "--type=bool", "--get", "core.sparseCheckout") == "true":
        problem = "This is a sparse checkout, so the commit would remove all that it leaves out."
        return _unmet(problem, "Run `git sparse-checkout disable`")
    asked = os.fsencode("".join(f"{path}\0" for path in changes.added + changes.modified))
    fields = names(git.run("check-attr", "-z", "--stdin", "filter", stdin=asked))
    if large := [path for path, value in zip(fields[0::3], fields[2::3], strict=True) if value == "lfs"]:
        problem = f"Git LFS holds {listed(large)}, and the git target runs no filter."
        return _unmet(problem, "Push that change with git, or ship through `steps`")
    if git.ask("config", "--type=bool-or-str", "--get", "core.autocrlf") == "true" and (
        converted := [path for path in changes.modified if _is_converted(site, path, base, content)]
    ):
        problem = f"`core.autocrlf` gave {listed(converted)} other line endings, which would be committed."
        return _unmet(problem, "Check out with `core.autocrlf=false`")
    if dirty := [path for path in outer_submodules(content) if _has_own_changes(site, path, content)]:
        problem = f"The submodule {listed(dirty)} has uncommitted changes, which no commit here can hold."
        return _unmet(problem, "Commit and push them in the submodule")
    return None


def _continues_a_release(site: Site, task: Task, name: str, tip: str) -> bool:
    """The task began on the very tree that the last release committed, though HEAD never moved there."""
    last = site.ledger.latest(Finished, scope=task.target_scope(name))
    if last is None or last.record.commit != tip:
        return False
    return find_plan(site, last.event.subject).digests.input == task.baseline


def _has_own_changes(site: Site, path: str, content: Snapshot) -> bool:
    nested = Workspace.at(site.workspace.root / path)
    if nested is None:
        return False
    prefix = f"{path}/"
    files = {name[len(prefix) :]: e for name, e in content.entries.items() if name.startswith(prefix)}
    commit = site.store.read(path, content.entries[path]).decode()
    return snapshot_of_commit(nested, commit, site.store, files).digest != Snapshot(files).digest


def _is_converted(site: Site, path: str, base: Snapshot, content: Snapshot) -> bool:
    before, after = site.store.contents(base)[path], site.store.contents(content)[path]
    return only_line_endings_differ(before, after) or (
        b"\r\n" in after and b"\n" in before and b"\r" not in before
    )


def _unmet(problem: str, remedy: str) -> Finding:
    return finding("policy-unmet", problem, remedy=f"{remedy}, then judge and plan again.")
