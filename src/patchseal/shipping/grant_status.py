"""The part of `status` that concerns a plan and its grant."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchseal.model.findings import finding, reasons_of
from patchseal.model.records import Planned, Spent, Task
from patchseal.model.results import GrantStatus, GrantView, State, Status
from patchseal.session.site import Site
from patchseal.shipping.grant import EVENTS, Grant
from patchseal.shipping.inspection import inspect
from patchseal.shipping.plans import executor_of, grant_of, plan_row, release_lock, state_of

_STATUSES: dict[str, GrantStatus] = {
    "granted": "holds",
    "expired": "expired",
    "executing": "consumed",
    "released": "consumed",
    "failed": "consumed",
    "void": "void",
    "revoked": "revoked",
    "declined": "revoked",
}
_NEXT: dict[State, str] = {
    "awaiting-approval": "A person can run `patchseal approve {binding}`.",
    "approved": "Run `patchseal release {binding}`.",
    "executing": "Wait for it. If it crashed, inspect the target and run `patchseal revoke {binding}`.",
    "released": "Nothing is left to do.",
    "failed": "Inspect the target, then plan and approve again.",
    "audited": "Run `patchseal plan {target}`, and approve again.",
    "needs-audit": "Judge the content as it is now, then plan and approve again.",
}


def with_grant(site: Site, work: Status, task: Task, plans: Sequence[Planned], newest_work: int) -> Status:
    """`work` is the status without plans, and `newest_work` the row of its last start or verdict."""
    rows = (plan_row(site, binding) for binding in dict.fromkeys(plan.binding for plan in plans))
    grants = [(row.record, grant_of(site, row.record)) for row in rows if row]
    if not grants:
        return work
    plan, grant = max(grants, key=lambda pair: pair[1].last_seq)
    is_newest = grant.last_seq > newest_work
    if plan.task.lineage != task.lineage and not is_newest and grant.phase not in ("granted", "executing"):
        return work
    status, problems = _STATUSES.get(grant.phase), []
    if grant.phase == "granted":
        found = inspect(site, plan, grant=grant)
        if site.ledger.find(*EVENTS, subject=plan.binding, after=grant.last_seq):
            # Probing takes time, and the grant may have been spent in it.
            return with_grant(site, work, task, plans, newest_work)
        problems = found.drift or found.objections
        status = "drifted" if problems else "holds"
    state = _state(work, plan, grant, is_newest, has_drifted=bool(problems))
    if grant.phase == "pending" and grant.rejected:
        problems = [finding("signature-invalid", text) for text in grant.rejected[-3:]]
    approvers = tuple(approval.by for approval in grant.approvals)
    advice = (
        _NEXT.get(state, work.next) if state != work.state or status in ("drifted", "void") else work.next
    )
    if state == "executing":
        advice = _execution_here(site, plan) or advice
    elif grant.phase == "released" and state == "needs-audit":
        advice = (
            f"The tree has changed since {plan.digests.input[:12]}, and that is not released. {work.next}"
        )
    elif state == "awaiting-approval" and plan.terms.rules.approvers:
        advice = "An approver can run `patchseal approve {binding} --key FILE`."
    return replace(
        work,
        state=state,
        grant=GrantView(plan.binding, status, plan.target, approvers, grant.expires) if status else None,
        binding=plan.binding,
        next=advice.format(binding=plan.binding[:12], target=plan.target),
        reasons=reasons_of(problems) or work.reasons,
        findings=tuple(problems),
    )


def _execution_here(site: Site, plan: Planned) -> str | None:
    """Only the machine that began a release can tell whether it still runs."""
    if site.state.is_locked(release_lock(plan)):
        return "The release is running on this machine."
    spent = site.ledger.latest(Spent, subject=plan.binding)
    if spent and spent.record.executor == executor_of(site):
        return "The release crashed. Inspect the target, then run `patchseal revoke {binding}`."
    return None


def _state(work: Status, plan: Planned, grant: Grant, is_newest: bool, *, has_drifted: bool) -> State:
    if grant.phase == "executing" or (grant.phase == "granted" and not has_drifted):
        return state_of(grant)
    if grant.awaits_a_person:
        return (
            "awaiting-approval"
            if work.state == "audited" and work.input == plan.digests.input
            else work.state
        )
    if grant.phase == "released" and work.input != plan.digests.input:
        return work.state
    if is_newest and (grant.is_spent or (grant.phase == "void" and work.input == plan.digests.input)):
        return state_of(grant)
    return work.state
