"""`release`: ship exactly the approved bytes, once.

1. Refuse at once if the ledger holds no usable grant.
2. Recompute all three digests, taking none on trust, and copy the bytes that were just hashed.
3. In one transaction verify the grant again, then void it if anything drifted, or spend it.
4. Push and run the steps, and record how they ended.
"""

import contextlib
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchseal.ledger.events import Recorded
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding, reasons_of
from patchseal.model.records import Finished, Planned, Spent, Voided
from patchseal.model.results import Decision, done, refused
from patchseal.model.snapshot import Snapshot
from patchseal.session.project import project_id
from patchseal.session.site import Folder, Progress, Site, open_site
from patchseal.session.verdicts import load_verdict
from patchseal.shipping import git_target
from patchseal.shipping.diff_proof import other_base
from patchseal.shipping.executor import run_steps
from patchseal.shipping.grant import Grant, why_unusable
from patchseal.shipping.inspection import Inspection, inspect, later_objections, unmet_by
from patchseal.shipping.key_files import approvers_of, refuse_absent_key_files
from patchseal.shipping.plans import (
    busy_target,
    executor_of,
    find_plan,
    grant_of,
    in_force,
    release_lock,
    state_of,
    step_lock,
)
from patchseal.tree.copy import Copy

_NOT_BEGUN = "The release was interrupted before any step had begun."


class _Prepared(Struct, frozen=True):
    """All that was made ready for one try at spending a grant."""

    plan: Planned
    found: Inspection
    files: Path
    push: git_target.Push | None = None


class _Course(Struct):
    """How far a release has come, so that it can be recorded as over wherever it is interrupted."""

    spent: Recorded[Spent] | None = None
    """Set before its transaction commits."""
    failure: str | None = _NOT_BEGUN
    commit: str | None = None


def release(binding: str, *, cwd: Folder = None, progress: Progress | None = None) -> Decision:
    """Spends the grant of `binding`, or of a unique prefix, and ships. A failed step is a result.

    Raises:
        InputError: `unknown-binding`, `wrong-project`, `probe-failed` or `ending-unrecorded`.
    """
    with open_site(cwd, progress) as site:
        plan = find_plan(site, binding)
        approvers_of(site, plan.target, plan.terms)  # A missing file is the operator's fault, not a refusal.
        with site.state.lock(release_lock(plan), shared=True):
            while True:
                with contextlib.ExitStack() as cleanup:
                    if decision := _attempt(site, plan, cleanup):
                        return decision


def _attempt(site: Site, plan: Planned, cleanup: contextlib.ExitStack) -> Decision | None:
    """None if the ledger changed while the digests were being recomputed, so that the caller retries."""
    grant = grant_of(site, plan)
    target = in_force(plan, grant).target_scope
    last_release = site.ledger.latest(Spent, scope=target)
    if refusal := _unusable(site, plan, grant):
        return refusal
    site.ledger.refuse_break_after(grant.shown[-1].event.seq if grant.shown else grant.last_seq)
    try:
        prepared = _prepare(site, plan, grant, cleanup)
    except InputError:
        # A probe can fail because a racing release is changing the target.
        if refusal := _unusable(site, plan, grant_of(site, plan)):
            return refusal
        raise
    course = _Course()
    try:
        with site.ledger.transaction():
            now = grant_of(site, plan)
            if refusal := _unusable(site, plan, now):
                return refusal
            if now.approvals != grant.approvals or site.ledger.latest(Spent, scope=target) != last_release:
                return None
            spent = _decide(site, prepared, now)
            if isinstance(spent, Decision):
                return spent
            course.spent = spent
        return _execute(site, prepared, course)
    finally:
        try:
            _record_ending(site, prepared.plan, course)
        except KeyboardInterrupt:
            _record_ending(site, prepared.plan, course)
            raise


def _unusable(site: Site, plan: Planned, grant: Grant) -> Decision | None:
    problem = why_unusable(grant) or busy_target(site, in_force(plan, grant))
    if problem and problem.code == "target-busy":
        # The release that makes it busy may have spent this very grant since that was read.
        grant = grant_of(site, plan)
        problem = why_unusable(grant) or problem
    return refused(state_of(grant), [problem], plan.binding) if problem else None


def _prepare(site: Site, latest: Planned, grant: Grant, cleanup: contextlib.ExitStack) -> _Prepared:
    plan = in_force(latest, grant)
    site.progress("Hashing the tree")
    content = site.content(
        plan.task, cached=False, with_oids=bool(plan.terms.rules.git or plan.terms.rules.approvers)
    )
    _refuse_other_project(site, plan, content)
    found = inspect(site, latest, content, grant)
    prepared = _Prepared(plan, found, cleanup.enter_context(site.state.scratch()) / site.workspace.root.name)
    if found.drift or found.objections:
        return prepared
    site.progress("Copying the approved bytes")
    Copy(prepared.files, site.store).sync(content.entries)
    if found.git is None:
        return prepared
    site.hold()
    remote = cleanup.enter_context(git_target.remote_of(site, found.git))
    base = git_target.tip_content(site, remote, found.tip, content)
    if isinstance(base, Finding):
        return replace(prepared, found=replace(found, objections=[base]))
    signed = [row.record for row in grant.shown] if plan.terms.rules.approvers else []
    if forged := next(filter(None, (other_base(site, each, base, content) for each in signed)), None):
        return replace(prepared, found=replace(found, drift=[forged]))
    said = load_verdict(site, plan.verdict).task.message
    message = git_target.commit_message(plan, said, [approval.by for approval in grant.approvals])
    return replace(
        prepared, push=git_target.prepare(site, remote, found.tip, base, content, prepared.files, message)
    )


def _refuse_other_project(site: Site, plan: Planned, content: Snapshot) -> None:
    """Running in the wrong folder is a usage error, and must not void a grant."""
    if content.digest == plan.digests.input or site.worktree == plan.task.worktree:
        return
    if plan.task.project == site.clone or plan.task.project != project_id(site):
        problem = f"The plan was made in {plan.task.root}, and this work tree holds something else."
        raise InputError(
            "wrong-project", f"{problem} Release from there, or give both the same `[project] id`."
        )


def _decide(site: Site, prepared: _Prepared, grant: Grant) -> Decision | Recorded[Spent]:
    """The row that spends the grant, or the refusal."""
    plan, found = prepared.plan, prepared.found
    if found.drift:
        site.ledger.append(
            Voided(reasons=reasons_of(found.drift)), scope=plan.target_scope, subject=plan.binding
        )
        return refused(state_of(grant_of(site, plan)), found.drift, plan.binding)
    refuse_absent_key_files(site, plan.target, plan.terms)
    objections = later_objections(site, plan) or found.objections or unmet_by(site, plan)
    if objections or found.digests is None:
        is_blocked = "not-audited" in reasons_of(objections)
        return refused("blocked" if is_blocked else "approved", objections, plan.binding)
    spent = Spent(
        digests=found.digests,
        nonces=tuple(approval.nonce for approval in grant.approvals),
        executor=executor_of(site),
    )
    return site.ledger.append(spent, scope=plan.target_scope, subject=plan.binding)


def _execute(site: Site, prepared: _Prepared, course: _Course) -> Decision:
    plan = prepared.plan
    site.ledger.close()  # A connection that idles through long steps may not last.
    variables = {"PATCHSEAL_BINDING": plan.binding, "PATCHSEAL_INPUT": plan.digests.input}
    variables["PATCHSEAL_TARGET"] = plan.target
    course.failure = "The release was interrupted."
    failure = _push(site, prepared.push) if prepared.push else None
    if prepared.push and not failure:
        course.commit = variables["PATCHSEAL_COMMIT"] = prepared.push.commit
    folder, first = prepared.files / plan.terms.folder, 2 if prepared.push else 1
    with site.state.lock(step_lock(plan), shared=True) as lock:
        steps = plan.terms.steps[first - 1 :]
        course.failure = failure = failure or run_steps(steps, folder, variables, site.progress, first, lock)
    if failure:
        return Decision(
            "failed", ("step-failed",), (finding("step-failed", failure),), "Failed.", plan.binding
        )
    commit = f" as commit {course.commit[:12]}" if course.commit else ""
    return done("released", f"Released {plan.digests.input[:12]} to {plan.target}{commit}.", plan.binding)


def _push(site: Site, push: git_target.Push) -> str | None:
    site.progress(f"Step 1: push {push.commit[:12]}")
    try:
        push.remote.push(push.commit, push.tip)
    except InputError as error:
        return f"Step 1 did not move the branch as planned. {error.message}"
    return None


def _record_ending(site: Site, plan: Planned, course: _Course) -> None:
    """Does nothing if the grant was not spent after all, or the ending is already there."""
    if course.spent is None:
        return
    ending = Finished(failure=course.failure, spent=course.spent.event.seq, commit=course.commit)
    ledger, before = site.ledger, course.spent.event.seq - 1
    try:
        rows = ledger.find(Spent, Finished, subject=plan.binding, after=before)
        if course.spent.event in (row.event for row in rows) and ending not in (row.record for row in rows):
            ledger.append(ending, scope=plan.target_scope, subject=plan.binding)
    except InputError as error:
        spent = "may be" if course.failure == _NOT_BEGUN else "is"
        raise InputError(
            "ending-unrecorded",
            f"{ending.failure or 'Every step succeeded.'} The grant {spent} spent, but that is unrecorded: "
            f"{error.message} Then close the release with `patchseal revoke {plan.binding[:12]}`.",
        ) from None
