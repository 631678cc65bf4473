"""Where the approver's diff starts: at the target's last release, else at the default branch."""

import contextlib

from msgspec import Struct

from patchseal.model.records import Finished, PlanTerms, Task
from patchseal.model.snapshot import Snapshot
from patchseal.session.site import Site
from patchseal.shipping.plans import approved_for, plan_row
from patchseal.tree.checkout import snapshot_of_commit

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
