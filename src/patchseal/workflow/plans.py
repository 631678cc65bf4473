"""Plans in the ledger, and the grant of each."""

import re

import msgspec

from patchseal.approval.grant import EVENTS, Grant, grant_from
from patchseal.ledger.ledger import timestamp
from patchseal.model.diff import Diff
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Planned, Spent
from patchseal.model.results import Proposal, State
from patchseal.workflow.site import Site
from patchseal.workflow.verdicts import load_verdict

_STATES: dict[str, State] = {
    "pending": "awaiting-approval",
    "expired": "awaiting-approval",
    "granted": "approved",
    "executing": "executing",
    "released": "released",
    "failed": "failed",
}


def find_plan(site: Site, binding: str) -> Planned:
    """The latest plan with this binding, of which a unique prefix is enough."""
    prefix = binding.strip().lower()
    matches = site.ledger.subjects(Planned, prefix=prefix) if re.fullmatch("[0-9a-f]+", prefix) else []
    if len(matches) > 1:
        raise InputError(
            "ambiguous-binding", f"{len(matches)} bindings begin with {prefix}. Give more digits."
        )
    plan = site.ledger.latest(Planned, subject=matches[0]) if matches else None
    if plan is None:
        raise InputError(
            "unknown-binding", f"No plan has the binding `{binding}`. Use one that `patchseal plan` printed."
        )
    return plan.record


def proposal_of(site: Site, plan: Planned) -> Proposal:
    diff = msgspec.json.decode(site.ledger.attachment(plan.diff), type=Diff)
    return Proposal(plan, load_verdict(site, plan.verdict), diff)


def grant_of(site: Site, plan: Planned) -> Grant:
    return grant_from(
        site.ledger.find(*EVENTS, subject=plan.binding), plan.terms.rules.approvals, timestamp()
    )


def state_of(grant: Grant) -> State:
    """As far as the ledger alone can tell."""
    if grant.planned_again:
        return "awaiting-approval"
    return _STATES.get(grant.phase) or ("needs-audit" if "input-drift" in grant.void_reasons else "audited")


def busy_target(site: Site, plan: Planned) -> Finding | None:
    latest = site.ledger.latest(Spent, scope=plan.target_scope)
    if latest is None or grant_of(site, find_plan(site, latest.event.subject)).phase != "executing":
        return None
    began = f"The release {latest.event.subject[:12]} to {plan.target} began on {latest.event.host}"
    return finding("target-busy", f"{began} at {latest.event.at}, and has not ended.")


def release_lock(plan: Planned) -> str:
    """Held by each `release` of this plan, so that a crashed one can be told from a running one."""
    return f"release-{plan.binding[:32]}"
