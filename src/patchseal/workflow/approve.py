"""`approve`: show a person what would ship, and issue a single-use grant. It needs only the ledger."""

import os
import time
from collections.abc import Callable

from patchseal.approval.grant import Grant, why_unusable
from patchseal.ledger.ledger import timestamp
from patchseal.model.config import seconds
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Approved, Planned
from patchseal.model.results import Decision, Proposal, State, done, refused
from patchseal.workflow.people import current_user
from patchseal.workflow.plans import busy_target, find_plan, grant_of, proposal_of, state_of
from patchseal.workflow.site import Folder, Progress, Site, open_site
from patchseal.workflow.world import inspect, later_objections


def approve(
    binding: str, confirm: Callable[[Proposal], bool], *, cwd: Folder = None, progress: Progress | None = None
) -> Decision:
    """`confirm` is shown all that would be approved, and answers for the person."""
    with open_site(cwd, progress) as site:
        plan = find_plan(site, binding)
        if refusal := _refusal(site, plan):
            return refusal
        if not confirm(proposal_of(site, plan)):
            declined = finding("not-approved", "The answer was no; nothing was recorded.")
            return refused(state_of(grant_of(site, plan)), [declined], plan.binding)
        expires = timestamp(time.time() + seconds(plan.terms.rules.expires))
        approval = Approved(by=current_user(), nonce=os.urandom(16).hex(), expires=expires)
        with site.ledger.transaction():
            # The person may have read for a long time.
            if obstacle := _obstacle(site, plan, grant_of(site, plan)):
                return refused(state_of(grant_of(site, plan)), [obstacle], plan.binding)
            site.ledger.append(approval, scope=plan.target_scope, subject=plan.binding)
            grant = grant_of(site, plan)
        summary = f"Approved until {expires}. Ship it with `patchseal release {plan.binding[:12]}`."
        if grant.phase == "pending":
            summary = f"That is {len(grant.approvals)} of {grant.needed} approvals; another person is needed."
        return done(state_of(grant), summary, plan.binding)


def _refusal(site: Site, plan: Planned) -> Decision | None:
    grant = grant_of(site, plan)
    if obstacle := _obstacle(site, plan, grant):
        return refused(state_of(grant), [obstacle], plan.binding)
    if site.has_workspace and site.worktree == plan.task.worktree:
        found = inspect(site, plan, site.content(plan.task, cached=False, with_oids=False))
        problems = found.drift or found.objections
    else:
        problems = later_objections(site, plan)
    moved = any(item.code in ("input-drift", "not-audited") for item in problems)
    state: State = "needs-audit" if moved else "audited"
    return refused(state, problems, plan.binding) if problems else None


def _obstacle(site: Site, plan: Planned, grant: Grant) -> Finding | None:
    if grant.phase == "executing":
        return busy_target(site, plan)
    return why_unusable(grant) if grant.phase == "declined" and not grant.planned_again else None
