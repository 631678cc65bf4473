"""Approving and declining from a page that was read some time ago.

`seen` is the last ledger row of the binding that the reader was shown. A decision is about that
moment, so it is refused if the plan has been decided on, or replaced, since.
"""

from patchseal.model.findings import Finding, finding
from patchseal.model.records import Approved, Finished, Planned, Record, Revoked, Spent, Voided
from patchseal.model.results import Decision, Proposal, done, refused
from patchseal.session.site import Folder, Site, current_user, open_site
from patchseal.session.verdicts import load_verdict
from patchseal.shipping.grant import EVENTS
from patchseal.shipping.plans import find_plan, grant_of, state_of
from patchseal.verbs.approve import approve
from patchseal.verbs.revoke import revoke
from patchseal.views.reading import site_of, successor_of

_READ_AGAIN = "Read the plan as it stands now."


def approve_as_read(binding: str, seen: int, note: str = "", *, cwd: Folder = None) -> Decision:
    """Approves from the planned work tree where that is on this machine, so that drift is refused."""
    with open_site(cwd) as site:
        plan = find_plan(site, binding)
        if repeated := _repeated(site, plan, seen, Approved):
            return repeated
        if refusal := _refusal(site, plan, _against_approving(site, plan, seen)):
            return refusal

        def still_as_read(_: Proposal) -> bool:
            # Recomputing the digests took time.
            nonlocal refusal
            refusal = _refusal(site, plan, _against_approving(site, plan, seen))
            return refusal is None

        with site_of(plan.task) as there:
            folder = there.cwd if there else cwd
            decision = approve(plan.binding, still_as_read, seen=seen, note=note, cwd=folder)
        return refusal or decision


def decline_as_read(binding: str, seen: int, reason: str = "", *, cwd: Folder = None) -> Decision:
    """Declines the plan or withdraws its grant. Unlike `revoke`, it never closes a release."""
    with open_site(cwd) as site:
        plan = find_plan(site, binding)
        if repeated := _repeated(site, plan, seen, Revoked):
            return repeated
        spent = site.ledger.latest(Spent, subject=plan.binding)
        if spent and (spent.event.seq > seen or grant_of(site, plan).phase == "executing"):
            message = "A release has spent the grant, so it is too late to withdraw it."
            problem = finding("grant-consumed", message, remedy="Inspect the target.")
            return refused(state_of(grant_of(site, plan)), [problem], plan.binding)
    return revoke(plan.binding, reason, seen=seen, cwd=cwd)


def _repeated(site: Site, plan: Planned, seen: int, kind: type[Approved | Revoked]) -> Decision | None:
    """The second click of a double click asks for what the first has just done, and that still stands."""
    last, grant = site.ledger.latest(*EVENTS, subject=plan.binding), grant_of(site, plan)
    if last is None or last.event.seq <= seen or not isinstance(last.record, Approved | Revoked):
        return None
    stands = last.record in grant.approvals if kind is Approved else isinstance(last.record, Revoked)
    is_own = last.record.by == current_user()
    return done(state_of(grant), "That was recorded already.", plan.binding) if stands and is_own else None


def _refusal(site: Site, plan: Planned, problem: Finding | None) -> Decision | None:
    return refused(state_of(grant_of(site, plan)), [problem], plan.binding) if problem else None


def _against_approving(site: Site, plan: Planned, seen: int) -> Finding | None:
    grant, history = grant_of(site, plan), site.ledger.find(*EVENTS, subject=plan.binding)
    # A plan that is closed now is refused whatever the form claims to have seen.
    is_closed = grant.phase != "granted" and not grant.awaits_a_person
    since = [item.record for item in history if item.event.seq > seen or is_closed]
    if closing := next(filter(None, map(_closing, reversed(since))), None):
        return closing
    if grant.phase == "granted" or (grant.phase == "expired" and any(isinstance(r, Approved) for r in since)):
        message = "This plan has been approved since the page was read, so no second grant was issued."
        return finding("policy-unmet", message, remedy=_READ_AGAIN)
    if successor := successor_of(site, plan):
        message = (
            f"This plan was superseded: the work has changed, and was planned again as {successor[:12]}."
        )
        return finding(_what_moved(plan, find_plan(site, successor)), message, remedy="Read the newer plan.")
    shown = [item.record for item in history if item.event.seq <= seen and isinstance(item.record, Planned)]
    if shown and not _reads_the_same(site, shown[-1], plan):
        message = "The plan was made again since the page was read, with another diff or other findings."
        return finding("plan-drift", message, remedy=_READ_AGAIN)
    return None


def _closing(record: Record) -> Finding | None:
    if isinstance(record, Spent | Finished):
        return finding("grant-consumed", "A release has spent this plan's grant since the page was read.")
    if isinstance(record, Revoked):
        return finding("grant-revoked", f"{record.by} has declined this plan since the page was read.")
    if isinstance(record, Voided):
        drift = " and ".join(record.reasons)
        return finding(
            "grant-void", f"A release found {drift} since the page was read, and voided the grant."
        )
    return None


def _what_moved(old: Planned, new: Planned) -> str:
    if old.digests.input != new.digests.input:
        return "input-drift"
    return "plan-drift" if old.digests.plan != new.digests.plan else "target-drift"


def _reads_the_same(site: Site, shown: Planned, now: Planned) -> bool:
    """Checking and planning the same work again is no reason to refuse a reader."""
    return shown.diff == now.diff and (
        load_verdict(site, shown.verdict).findings == load_verdict(site, now.verdict).findings
    )
