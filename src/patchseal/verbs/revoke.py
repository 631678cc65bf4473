"""`revoke`: decline a plan, withdraw a grant, or close a release that crashed."""

import time

from patchseal.model.findings import finding
from patchseal.model.records import Planned, Revoked
from patchseal.model.results import Decision, done, refused
from patchseal.model.text import encodable
from patchseal.session.site import Folder, Site, current_user, open_site
from patchseal.shipping.grant import why_unusable
from patchseal.shipping.plans import find_plan, grant_of, overtaken, release_lock, state_of, step_lock
from patchseal.shipping.watchdog import GRACE_SECONDS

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
        _let_an_orphaned_step_end(site, plan)
        with site.ledger.transaction():
            grant = grant_of(site, plan)
            if stale := overtaken(grant, seen):
                return refused(state_of(grant), [stale], plan.binding)
            if grant.phase == "executing" and any(
                map(site.state.is_locked, (release_lock(plan), step_lock(plan)))
            ):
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


def _let_an_orphaned_step_end(site: Site, plan: Planned) -> None:
    deadline, is_locked = time.monotonic() + 2 * GRACE_SECONDS, site.state.is_locked
    while is_locked(step_lock(plan)) and not is_locked(release_lock(plan)) and time.monotonic() < deadline:
        time.sleep(0.05)
