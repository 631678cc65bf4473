"""Where an approver's diff starts, and the proof that it is the true one.

It starts at the target's last release, else at the default branch. Whoever can write to the ledger could
store a harmless diff beside a harmful tree, so for a target with `approvers` the ledger also holds both
snapshots and the changed files. `approve` works the diff out again, and `release` checks where it started.
"""

import contextlib

from msgspec import Struct

from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Finished, Planned, PlanTerms, Task
from patchseal.model.results import Proposal
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.model.text import encodable
from patchseal.session.site import Site
from patchseal.shipping.plans import approved_for, plan_row
from patchseal.tree.checkout import snapshot_of_commit
from patchseal.tree.diff import diff_between
from patchseal.tree.store import MAX_READ_BYTES

_ENDINGS_TO_SEARCH = 100


class Base(Struct, frozen=True):
    """Where the diff starts. Never the task's baseline, which may hide an earlier edit."""

    snapshot: Snapshot
    described: str
    commit: str | None = None


def base_for(site: Site, task: Task, target: str, terms: PlanTerms, content: Snapshot) -> Base:
    if released := last_release(site, task, target, terms):
        return released
    git = site.workspace.git
    if task.commit is None:
        return Base(Snapshot({}), "nothing, since there is no commit")
    branch = git.default_branch()
    commit = git.ask("merge-base", branch, task.commit) if branch else None
    if branch and commit is None and git.is_shallow():
        git.merge_base(branch)  # Raises the advice for a shallow clone.
    name = branch.removeprefix("refs/").partition("/")[2] if branch and commit else None
    described = f"the merge base with {name}" if name else "the commit on which the task began"
    commit = commit or task.commit
    snapshot = snapshot_of_commit(site.workspace, commit, site.store, content.entries)
    return Base(snapshot, f"{described} ({commit[:12]})", commit)


def last_release(
    site: Site, task: Task, target: str, terms: PlanTerms, before: int | None = None
) -> Base | None:
    for ended in reversed(
        site.ledger.find(Finished, scope=task.target_scope(target), last=_ENDINGS_TO_SEARCH)
    ):
        if ended.record.failure is not None or (before and ended.event.seq > before):
            continue
        row = plan_row(site, ended.event.subject)
        if row is None or row.record.target != target:
            continue
        plan = approved_for(site, row.record, ended.record, terms) if terms.rules.approvers else row.record
        if (
            plan
            and (snapshot := attached_snapshot(site, plan.snapshot))
            and snapshot.digest == plan.digests.input
        ):
            return Base(snapshot, f"the release of {ended.event.at}")
    return None


def attached_snapshot(site: Site, digest: str | None) -> Snapshot | None:
    with contextlib.suppress(ValueError):
        return Snapshot.from_bytes(site.ledger.attachment(digest)) if digest else None
    return None


def attach_proof(site: Site, base: Snapshot, content: Snapshot) -> str:
    """Stores what `approve` needs to work the diff out again, and names the base."""
    for path in content.changes_since(base).paths:
        entries = [entry for tree in (base, content) if (entry := tree.entries.get(path))]
        for entry in entries if all(each.size <= MAX_READ_BYTES for each in entries) else ():
            try:
                site.ledger.attach(site.store.read(path, entry))
            except InputError as error:
                if error.code != "bytes-lost":  # The diff has a note for earlier bytes that are elsewhere.
                    raise
    return site.ledger.attach(base.to_bytes())


def false_diff(site: Site, proposal: Proposal) -> Finding | None:
    """From the ledger alone: whether the diff leads to other content than the binding names."""
    plan = proposal.plan
    base, content = attached_snapshot(site, plan.base), attached_snapshot(site, plan.snapshot)
    if base and content and content.digest == plan.digests.input and _is_true(site, proposal, base, content):
        return None
    return _forged("The stored diff is not that of the content which the binding names.")


def false_base(site: Site, plan: Planned, row: int, content: Snapshot) -> Finding | None:
    """Whether the diff in this row of the ledger starts later than it should, and so hides changes."""
    claimed = attached_snapshot(site, plan.base)
    if released := last_release(site, plan.task, plan.target, plan.terms, before=row):
        return other_base(site, plan, released.snapshot, content)
    if claimed and not claimed.entries:
        return other_base(site, plan, claimed, content)
    git = site.workspace.git
    commit, branch = git.commit_of(plan.base_commit) if plan.base_commit else None, git.default_branch()
    if commit and (branch is None or git.ask("merge-base", "--is-ancestor", commit, branch) is not None):
        committed = snapshot_of_commit(site.workspace, commit, site.store, content.entries)
        return other_base(site, plan, committed, content)
    return finding(
        "policy-unmet",
        f"The approved diff starts at {plan.diff_from}, which is neither the last approved release nor on "
        "this clone's default branch. It may not show all that would change.",
        remedy="Fetch the default branch with its history. If that does not help, plan and approve again.",
    )


def other_base(site: Site, plan: Planned, base: Snapshot, content: Snapshot) -> Finding | None:
    """Sizes are compared too: no digest covers them, and a false one keeps a file out of the diff."""

    def facts(snapshot: Snapshot | None) -> object:
        return snapshot and {path: (e.kind, e.digest, e.size) for path, e in snapshot.entries.items()}

    if facts(attached_snapshot(site, plan.base)) == facts(base) and facts(
        attached_snapshot(site, plan.snapshot)
    ) == facts(content):
        return None
    return _forged("The approved diff is not the one from what the target has, so it may hide changes.")


class Files:
    """Files' bytes from the ledger and, with `local`, first from this machine."""

    def __init__(self, site: Site, *, local: bool) -> None:
        self._site, self._local = site, local

    def read(self, path: str, entry: Entry) -> bytes:
        if self._local:
            with contextlib.suppress(InputError):
                return self._site.store.read(path, entry)
        return self._site.ledger.attachment(entry.digest)


def _is_true(site: Site, proposal: Proposal, base: Snapshot, content: Snapshot) -> bool:
    stored = {file.path: file for file in proposal.diff.files}
    changes = content.changes_since(base)
    if changes.encodable() != proposal.plan.changes or not stored.keys() >= set(
        map(encodable, changes.paths)
    ):
        return False
    files = Files(site, local=False)
    roles = {path: stored[encodable(path)].role for path in changes.paths}
    return diff_between(base, content, files, roles.__getitem__, proposal.diff.version) == proposal.diff


def _forged(problem: str) -> Finding:
    return finding("plan-drift", problem, remedy="Find out who wrote that plan. Then plan and approve again.")
