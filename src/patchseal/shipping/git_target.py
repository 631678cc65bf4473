"""The built-in git target: one commit on the tip that the plan saw, holding the approved tree."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchseal.model.config import Command, GitTarget
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Finished, Planned, Task
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import encodable, listed, without_secrets
from patchseal.session.site import Site
from patchseal.shipping.plans import find_plan
from patchseal.shipping.remote import MODES, Remote
from patchseal.tree.checkout import snapshot_of_commit
from patchseal.tree.diff import only_line_endings_differ
from patchseal.tree.git import ObjectReader, names
from patchseal.tree.store import MAX_READ_BYTES
from patchseal.tree.workspace import Workspace

_REBASE = "Fetch, rebase or merge, then judge the result and plan again."


class Push(Struct, frozen=True):
    """A commit that is ready, so that all that can fail before the grant is spent has been tried."""

    remote: Remote
    commit: str
    tip: str | None


def step_for(site: Site, target: GitTarget) -> Command:
    """The step as the approver reads it. It holds the URL, so rewriting the remote changes the plan."""
    return ("built-in:git-push", encodable(without_secrets(_url(site, target))), target.branch)


@contextlib.contextmanager
def remote_of(site: Site, target: GitTarget) -> Iterator[Remote]:
    with site.state.scratch() as scratch:
        yield Remote(scratch, _url(site, target), target.branch, site.workspace.object_format)


def tip_content(site: Site, remote: Remote, tip: str | None, content: Snapshot) -> Snapshot | Finding:
    """The branch as its own attributes would check it out. What differs from that is what gets committed."""
    if tip and remote.fetch() != tip:
        return finding("target-unstable", "The branch moved while it was being read.")
    own = _without_submodule_files(content)
    entries = snapshot_of_commit(remote.repository, tip, site.store, own.entries).entries if tip else {}
    with ObjectReader(remote.repository.git) as objects:
        for path, entry in entries.items():
            is_shown = entry.oid and entry.size <= MAX_READ_BYTES and not entry.same_as(own.entries.get(path))
            if is_shown and not site.store.has(entry):
                site.store.put(entry.digest, objects.chunks(entry.oid))
    # A submodule ships as the id of its commit, so its files are no change here.
    return Snapshot(entries | {path: e for path, e in content.entries.items() if path not in own.entries})


def prepare(
    site: Site, remote: Remote, tip: str | None, base: Snapshot, content: Snapshot, files: Path, message: str
) -> Push:
    """`files` is the private copy of `content`."""
    paths = content.changes_since(base).paths
    if tip and not paths:
        return Push(remote, tip, tip)
    entries = dict(_without_submodule_files(content).entries)
    for path in outer_submodules(content):
        entries[path] = replace(entries[path], oid=site.store.read(path, entries[path]).decode())
    commit = remote.commit(tip, Snapshot(entries), paths, files, message)
    git = remote.repository.git
    wanted = {item.path: (item.mode, item.oid) for item in (git.tree_of(tip) if tip else ())}
    wanted |= {path: (MODES[entries[path].kind], entries[path].oid) for path in paths if path in entries}
    made = {item.path: (item.mode, item.oid) for item in git.tree_of(commit)}
    if made != {path: wanted.get(path) for path in entries}:
        raise InputError("git-failed", "git did not commit the approved tree as it is. Nothing was pushed.")
    return Push(remote, commit, tip)


def commit_message(plan: Planned, task_message: str, approvers: list[str]) -> str:
    trailers = [f"Patchseal-Binding: {plan.binding}", f"Patchseal-Input: {plan.digests.input}"]
    trailers += [f"Approved-by: {' '.join(name.split())}" for name in approvers]
    subject = task_message.strip() or f"Release {plan.digests.input[:12]} to {plan.target}"
    return "\n".join([subject, "", *trailers, ""]).replace("\0", "")


def _url(site: Site, target: GitTarget) -> str:
    url, git = target.remote, site.workspace.git
    if ":" not in url and not url.startswith(("/", ".", "~")):
        known = (git.ask("config", "--get-all", f"remote.{url}.{key}") for key in ("pushurl", "url"))
        url = next(filter(None, known), "").partition("\n")[0]
    if not url:
        problem = f"This clone has no remote `{target.remote}`."
        raise InputError("unknown-remote", f"{problem} Add it, or give the target's `git.remote` as a URL.")
    path = url.removeprefix("file://")
    if ":" in path.partition("/")[0]:
        return url.rstrip("/")
    folder = Path(os.path.realpath(site.workspace.root / os.path.expanduser(path)))
    site.refuse_inside(folder, "the git target's remote", "Its hooks would be the patch's; name another.")
    return str(folder)


def outer_submodules(content: Snapshot) -> list[str]:
    paths = [path for path, entry in content.entries.items() if entry.kind == "submodule"]
    return [path for path in paths if not path.startswith(tuple(f"{outer}/" for outer in paths))]


def _without_submodule_files(content: Snapshot) -> Snapshot:
    inside = tuple(f"{path}/" for path in outer_submodules(content))
    return Snapshot({path: entry for path, entry in content.entries.items() if not path.startswith(inside)})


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
    moved = content.paths_that_changed_kind(base, changes.modified)
    if moved and git.ask("config", "--type=bool", "--get", "core.fileMode") == "false":
        problem = f"With `core.fileMode=false`, the modes of {listed(sorted(moved))} mean nothing here."
        return _unmet(problem, "Check out on a file system that keeps modes")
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
