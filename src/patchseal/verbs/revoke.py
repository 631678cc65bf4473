"""`revoke`: decline a plan, withdraw a grant, or close a release that crashed."""

from patchseal.model.findings import finding
from patchseal.model.records import Revoked
from patchseal.model.results import Decision, done, refused
from patchseal.model.text import encodable
from patchseal.session.site import Folder, current_user, open_site
from patchseal.shipping.grant import why_unusable
from patchseal.shipping.plans import find_plan, grant_of, overtaken, release_lock, state_of

_SUMMARIES = {
    "declined": "Declined the plan.",
    "revoked": "Withdrew the grant.",
    "failed": "Closed the release as failed. Its steps may have run in part, so inspect the target.",
}


def revoke(binding: str, reason: str = "", *, seen: int | None = None, cwd: Folder = None) -> Decision:
    """Declines a plan, withdraws a grant, or closes a release that crashed.

    Args:
        binding: As for `approve`, and so is `seen`.
        reason: Why, for the log.
    Raises:
        InputError: `unknown-binding` or `ambiguous-binding`.
    """
    with open_site(cwd) as site:
        plan = find_plan(site, binding)
        with site.ledger.transaction():
            grant = grant_of(site, plan)
            if stale := overtaken(grant, seen):
                return refused(state_of(grant), [stale], plan.binding)
            if grant.phase == "executing" and site.state.is_locked(release_lock(plan)):
                running = finding(
                    "target-busy", "The release is still running here.", remedy="Wait, or stop it first."
                )
                return refused("executing", [running], plan.binding)
            if grant.phase in ("declined", "revoked", "void") and not grant.planned_again:
                return done(state_of(grant), "There was nothing left to revoke.", plan.binding)
            if (
                grant.phase in ("released", "failed")
                and not grant.planned_again
                and (spent := why_unusable(grant))
            ):
                return refused(state_of(grant), [spent], plan.binding)
            revoked = Revoked(by=current_user(), reason=encodable(reason))
            site.ledger.append(revoked, scope=plan.target_scope, subject=plan.binding)
            grant = grant_of(site, plan)
        return done(state_of(grant), _SUMMARIES[grant.phase], plan.binding)
