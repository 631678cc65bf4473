"""`release`: ship exactly the approved bytes, once.

1. Refuse at once if the ledger holds no usable grant.
2. Recompute all three digests, taking none on trust, and copy the bytes that were just hashed.
3. In one transaction read the grant again, then void it if anything drifted, or spend it.
4. Run the steps, and record how they ended.
"""

from pathlib import Path

from patchseal.approval.executor import run_steps
from patchseal.approval.grant import why_unusable
from patchseal.model.errors import InputError
from patchseal.model.findings import finding, reasons_of
from patchseal.model.records import Finished, Planned, Spent, Voided
from patchseal.model.results import Decision, done, refused
from patchseal.model.snapshot import Snapshot
from patchseal.tree.copy import Copy
from patchseal.workflow.plans import busy_target, find_plan, grant_of, release_lock, state_of
from patchseal.workflow.project import project_id
from patchseal.workflow.site import Folder, Progress, Site, open_site
from patchseal.workflow.world import Inspection, inspect, later_objections, targets_for


def release(binding: str, *, cwd: Folder = None, progress: Progress | None = None) -> Decision:
    with open_site(cwd, progress) as site:
        plan = find_plan(site, binding)
        with site.state.lock(release_lock(plan), shared=True), site.state.scratch() as scratch:
            copy = Copy(scratch / site.workspace.root.name, site.store)
            refusal = _spend(site, plan, copy)
            return refusal or _execute(site, plan, copy.folder)


def _spend(site: Site, plan: Planned, copy: Copy) -> Decision | None:
    """None if the grant is now spent and `copy` holds the approved bytes."""
    while True:
        last_release = site.ledger.latest(Spent, scope=plan.target_scope)
        if refusal := _unusable(site, plan):
            return refusal
        try:
            found = _look_and_copy(site, plan, copy)
        except InputError:
            # A probe can fail because a racing release is changing the target.
            if refusal := _unusable(site, plan):
                return refusal
            raise
        with site.ledger.transaction():
            if refusal := _unusable(site, plan):
                return refusal
            # Otherwise a whole release came and went since the probe, and what it saw is out of date.
            if site.ledger.latest(Spent, scope=plan.target_scope) == last_release:
                return _decide(site, plan, found)


def _unusable(site: Site, plan: Planned) -> Decision | None:
    grant = grant_of(site, plan)
    problem = why_unusable(grant) or busy_target(site, plan)
    return refused(state_of(grant), [problem], plan.binding) if problem else None


def _look_and_copy(site: Site, plan: Planned, copy: Copy) -> Inspection:
    site.progress("Hashing the tree")
    content = site.content(plan.task, cached=False, with_oids=False)
    _refuse_other_project(site, plan, content)
    found = inspect(site, plan, content)
    if not found.drift and not found.objections:
        site.progress("Copying the approved bytes")
        copy.sync(content.entries)
    return found


def _refuse_other_project(site: Site, plan: Planned, content: Snapshot) -> None:
    """Running in the wrong folder is a slip, and must not void a grant."""
    if content.digest == plan.digests.input or site.worktree == plan.task.worktree:
        return
    if plan.task.project == site.clone or plan.task.project != project_id(site):
        problem = f"The plan was made in {plan.task.root}, and this work tree holds something else."
        raise InputError(
            "wrong-project", f"{problem} Release from there, or give both the same `[project] id`."
        )


def _decide(site: Site, plan: Planned, found: Inspection) -> Decision | None:
    where = {"scope": plan.target_scope, "subject": plan.binding}
    if found.drift:
        site.ledger.append(Voided(reasons=reasons_of(found.drift)), **where)
        return refused(state_of(grant_of(site, plan)), found.drift, plan.binding)
    objections = later_objections(site, plan)
    if objections or found.objections or found.digests is None:
        return refused("blocked" if objections else "approved", objections or found.objections, plan.binding)
    nonces = tuple(approval.nonce for approval in grant_of(site, plan).approvals)
    site.ledger.append(Spent(digests=found.digests, nonces=nonces), **where)
    return None


def _execute(site: Site, plan: Planned, approved: Path) -> Decision:
    failure: str | None = "The release was interrupted."
    try:
        folder = approved / targets_for(site, plan.task)[1]
        variables = {"PATCHSEAL_BINDING": plan.binding, "PATCHSEAL_INPUT": plan.digests.input}
        failure = run_steps(
            plan.terms.steps, folder, variables | {"PATCHSEAL_TARGET": plan.target}, site.progress
        )
    finally:
        site.ledger.append(Finished(failure=failure), scope=plan.target_scope, subject=plan.binding)
    if failure:
        return Decision(
            "failed", ("step-failed",), (finding("step-failed", failure),), "Failed.", plan.binding
        )
    return done("released", f"Released {plan.digests.input[:12]} to {plan.target}.", plan.binding)
