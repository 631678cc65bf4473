"""All that a reviewer reads of one plan."""

import contextlib

from msgspec import Struct

from patchseal.model.errors import InputError
from patchseal.model.records import Certified, Finished, Judged, Planned, Task, Waived
from patchseal.model.results import LoggedEvent, Proposal
from patchseal.session.site import Folder, Site, open_site
from patchseal.shipping.grant import EVENTS
from patchseal.shipping.plans import find_plan, grant_of, proposal_of
from patchseal.views.events import logged
from patchseal.views.standing import Standing, plan_standing, planned_site, successor_of

_MOST_EARLIER_EVENTS = 20


class LiveReview(Struct, frozen=True):
    """The part of a review that changes while it is being read."""

    plan: Planned
    standing: Standing
    history: tuple[LoggedEvent, ...]
    overtaken: bool
    """Another release reached the target after this plan's diff was made."""
    mark: str


def proposal(binding: str, *, cwd: Folder = None) -> Proposal:
    with open_site(cwd) as site:
        return proposal_of(site, find_plan(site, binding))


def review(binding: str, *, cwd: Folder = None) -> tuple[Proposal, LiveReview]:
    with open_site(cwd) as site:
        plan = find_plan(site, binding)
        return proposal_of(site, plan), _progress(site, plan)


def progress_since(binding: str, mark: str, *, cwd: Folder = None) -> LiveReview | None:
    """None where nothing has moved, which spares the target a probe. A live grant is always recomputed."""
    with open_site(cwd) as site:
        plan = find_plan(site, binding)
        if grant_of(site, plan).phase != "granted" and _mark(site, plan) == mark:
            return None
        return _progress(site, plan)


def _progress(site: Site, plan: Planned) -> LiveReview:
    while True:
        mark = _mark(site, plan)
        standing = plan_standing(site, plan, successor_of(site, plan), ask_target=True)
        # A probe takes time, in which the grant may have been spent or have expired.
        grant = grant_of(site, plan)
        if (grant.phase, grant.last_seq) == (standing.grant.phase, standing.grant.last_seq):
            break
    made = site.ledger.latest(Planned, subject=plan.binding)
    endings = site.ledger.find(Finished, scope=plan.target_scope, after=made.event.seq if made else 0)
    overtaken = standing.can_be_revoked and any(item.record.failure is None for item in endings)
    return LiveReview(plan, standing, _history(site, plan), overtaken, mark)


def _history(site: Site, plan: Planned) -> tuple[LoggedEvent, ...]:
    """The binding's own events, and the attempts and waivers that led to it."""
    task, ledger = plan.task, site.ledger
    own = ledger.find(*EVENTS, subject=plan.binding)
    planned = max(item.event.seq for item in own if isinstance(item.record, Planned))
    starts = [
        item for item in ledger.find(Task, subject=task.worktree) if item.record.lineage == task.lineage
    ]
    verdicts = [
        item
        for item in ledger.find(Judged, Certified, scope=task.verdict_scope)
        if item.event.seq < planned or item.record.input == plan.digests.input
    ]
    waivers = ledger.find(Waived, scope=task.project, subject=plan.digests.input)
    events = [item.event for item in (*starts, *verdicts[-_MOST_EARLIER_EVENTS:], *waivers, *own)]
    return tuple(logged(event) for event in sorted(events, key=lambda event: event.seq))


def _mark(site: Site, plan: Planned) -> str:
    grant, content = grant_of(site, plan), ""
    if grant.awaits_a_person:
        with contextlib.suppress(InputError), planned_site(plan) as there:
            content = there.content_digest(plan.task)[:12] if there else ""
    return f"{site.ledger.row_count()}.{grant.phase}.{len(grant.approvals)}.{content}"
