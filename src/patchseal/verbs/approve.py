"""`approve`: show a person what would ship, and issue a single-use grant. It needs only the ledger."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from patchseal.ledger.events import Recorded, timestamp
from patchseal.model.config import seconds
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Approved, Planned
from patchseal.model.results import Decision, Proposal, State, done, refused
from patchseal.model.text import encodable
from patchseal.session.site import Folder, KeyFile, Progress, Site, current_user, open_site, signing_key
from patchseal.shipping import messages, ssh
from patchseal.shipping.diff_proof import false_diff
from patchseal.shipping.grant import Grant, why_unusable
from patchseal.shipping.inspection import inspect_row, later_objections, unmet_by
from patchseal.shipping.key_files import approvers_of
from patchseal.shipping.plans import (
    busy_target,
    find_plan_row,
    grant_of,
    overtaken,
    proposal_of,
    state_of,
    vouch_for,
)


def approve(
    binding: str,
    confirm: Callable[[Proposal], bool],
    *,
    key: KeyFile = None,
    seen: int | None = None,
    note: str = "",
    cwd: Folder = None,
    progress: Progress | None = None,
) -> Decision:
    """Issues a single-use grant for a plan, or returns the reasons for refusing to.

    Args:
        binding: The plan's binding, or a unique prefix of it.
        confirm: Is shown all that would be approved, and answers for the person.
        key: An SSH key to sign with.
        seen: The grant's `last_seq` when the person began to read, if that was before this call.
        note: A remark for the log.
    Raises:
        InputError: `unknown-binding`, `ambiguous-binding` or `signing-failed`.
    """
    with open_site(cwd, progress) as site:
        key_file = signing_key(site, key)
        row = find_plan_row(site, binding)
        plan, proposal = row.record, proposal_of(site, row.record)
        grant = grant_of(site, plan)
        if obstacle := _obstacle(site, plan, grant, seen) or _lacks_a_key(site, plan, key_file):
            return refused(state_of(grant), [obstacle], plan.binding)
        if refusal := _refusal(site, proposal):
            return refusal
        declined = finding("not-approved", "The answer was no; nothing was recorded.")
        approval = _approval(site, row, key_file) if confirm(proposal) else declined
        if isinstance(approval, Finding):
            return refused(state_of(grant_of(site, plan)), [approval], plan.binding)
        approval = replace(approval, note=encodable(note))
        return _record(site, plan, approval, grant.last_seq if seen is None else seen)


def _lacks_a_key(site: Site, plan: Planned, key: Path | None) -> Finding | None:
    approvers_of(site, plan.target, plan.terms)  # Raises before a person is asked in vain.
    if key or not plan.terms.rules.approvers:
        return None
    remedy = f"Run `patchseal approve {plan.binding[:12]} --key FILE` with a key that the operator lists."
    return finding("signature-invalid", f"{plan.target} takes only signed approvals.", remedy=remedy)


def _refusal(site: Site, proposal: Proposal) -> Decision | None:
    plan = proposal.plan
    if plan.terms.rules.approvers and (forged := false_diff(site, proposal)):
        problems = [forged]
    elif site.has_workspace and site.worktree == plan.task.worktree:
        found = inspect_row(site, plan, site.content(plan.task, cached=False, with_oids=False))
        problems = found.drift or found.objections
    else:
        problems = later_objections(site, plan) or unmet_by(site, plan)
    moved = any(item.code in ("input-drift", "not-audited") for item in problems)
    state: State = "needs-audit" if moved else "audited"
    return refused(state, problems, plan.binding) if problems else None


def _approval(site: Site, row: Recorded[Planned], key: Path | None) -> Approved | Finding:
    plan = row.record
    expires = timestamp(time.time() + seconds(plan.terms.rules.expires))
    approval = Approved(by=current_user(), nonce=os.urandom(16).hex(), expires=expires, plan=row.event.hash)
    if key:
        signature = ssh.sign(messages.of_approval(plan.binding, approval), messages.APPROVAL, key)
        approval = replace(approval, signature=signature)
    signer = vouch_for(site, plan, plan.terms)(approval)
    if isinstance(signer, str):
        return finding("signature-invalid", f"The approval {signer}; nothing was recorded.")
    return replace(approval, by=signer.name)


def _record(site: Site, plan: Planned, approval: Approved, seen: int) -> Decision:
    with site.ledger.transaction():
        # The person may have read for a long time.
        grant = grant_of(site, plan)
        if obstacle := _obstacle(site, plan, grant, seen):
            return refused(state_of(grant), [obstacle], plan.binding)
        site.ledger.append(approval, scope=plan.target_scope, subject=plan.binding)
        grant = grant_of(site, plan)
    summary = f"Approved until {grant.expires}. Ship it with `patchseal release {plan.binding[:12]}`."
    if grant.phase != "granted":
        summary = f"That is {len(grant.approvals)} of {grant.needed} approvals; another person is needed."
    return done(state_of(grant), summary, plan.binding)


def _obstacle(site: Site, plan: Planned, grant: Grant, seen: int | None) -> Finding | None:
    if grant.phase == "executing":
        return busy_target(site, plan) or why_unusable(grant)
    if grant.phase == "declined" and not grant.planned_again:
        return why_unusable(grant)
    return overtaken(grant, seen)
