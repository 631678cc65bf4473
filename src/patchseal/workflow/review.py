"""What a reviewer reads: the queue, and all that is known of one plan. Nothing is kept between calls."""

import contextlib
import time
from collections import defaultdict

from msgspec import Struct

from patchseal.approval.binding import is_what_it_names
from patchseal.approval.grant import EVENTS
from patchseal.ledger.events import Recorded
from patchseal.model.errors import InputError
from patchseal.model.records import (
    Approved,
    Certified,
    Finished,
    Judged,
    Planned,
    Record,
    Spent,
    Task,
    Waived,
)
from patchseal.model.results import LoggedEvent, Proposal
from patchseal.model.verdict import Verdict
from patchseal.workflow.log import logged
from patchseal.workflow.plans import find_plan, grant_of, proposal_of
from patchseal.workflow.site import Folder, Site, open_site
from patchseal.workflow.standing import Standing, plan_standing, planned_site, successor_of
from patchseal.workflow.verdicts import load_verdict

_MOST_CLOSED = 20
_MOST_EARLIER_EVENTS = 20
_QUEUE_SECONDS = 15


class Entry(Struct, frozen=True):
    plan: Planned
    verdict: Verdict
    standing: Standing
    at: str
    """When something last happened to it."""


class Queue(Struct, frozen=True):
    waiting: tuple[Entry, ...]
    """Longest wait first."""
    shipping: tuple[Entry, ...]
    closed: tuple[Entry, ...]
    """Only the latest few, newest first."""
    mark: str


class Progress(Struct, frozen=True):
    """The part of a review that changes while it is being read."""

    plan: Planned
    standing: Standing
    history: tuple[LoggedEvent, ...]
    overtaken: bool
    """Another release reached the target after this plan's diff was made."""
    mark: str


def check_ledger(*, cwd: Folder = None) -> None:
    """Raises now what would otherwise spoil the first page: a ledger out of reach, or broken settings."""
    with open_site(cwd) as site:
        site.config({})
        site.ledger.head()


def queue(*, cwd: Folder = None) -> Queue:
    """Runs no probe, so a slow target cannot stall it; it therefore never says that a grant holds."""
    with open_site(cwd) as site:
        mark = _queue_mark(site)
        histories: dict[str, list[Recorded[Record]]] = defaultdict(list)
        lines: dict[str, tuple[str, str]] = {}
        newest: dict[tuple[str, str], str] = {}
        for item in site.ledger.find(*EVENTS):
            histories[item.event.subject].append(item)
            if isinstance(plan := item.record, Planned) and is_what_it_names(plan, item.event.subject):
                lines[plan.binding] = plan.task.plan_scope, plan.target
                newest[lines[plan.binding]] = plan.binding
        waiting, shipping, closed = list[Entry](), list[Entry](), list[Entry]()
        for binding in sorted(lines, key=lambda each: -histories[each][-1].event.seq):
            history, latest = histories[binding], newest[lines[binding]]
            successor = latest if latest != binding else None
            if len(closed) >= _MOST_CLOSED and not _may_be_open(history, successor):
                continue
            plan = find_plan(site, binding)
            standing = plan_standing(site, plan, successor, probe=False)
            if standing.is_granted or standing.word == "executing":
                group = shipping
            else:
                group = waiting if standing.can_be_approved or standing.word == "outdated" else closed
            group.append(Entry(plan, load_verdict(site, plan.verdict), standing, history[-1].event.at))
        return Queue(tuple(reversed(waiting)), tuple(shipping), tuple(closed[:_MOST_CLOSED]), mark)


def queue_since(mark: str, *, cwd: Folder = None) -> Queue | None:
    """None where the queue that bore this mark is still good."""
    with open_site(cwd) as site:
        if _queue_mark(site) == mark:
            return None
    return queue(cwd=cwd)


def proposal(binding: str, *, cwd: Folder = None) -> Proposal:
    with open_site(cwd) as site:
        return proposal_of(site, find_plan(site, binding))


def review(binding: str, *, cwd: Folder = None) -> tuple[Proposal, Progress]:
    with open_site(cwd) as site:
        plan = find_plan(site, binding)
        return proposal_of(site, plan), _progress(site, plan)


def progress_since(binding: str, mark: str, *, cwd: Folder = None) -> Progress | None:
    """None where nothing has moved, which spares the target a probe. A live grant is always recomputed."""
    with open_site(cwd) as site:
        plan = find_plan(site, binding)
        if grant_of(site, plan).phase != "granted" and _mark(site, plan) == mark:
            return None
        return _progress(site, plan)


def _progress(site: Site, plan: Planned) -> Progress:
    while True:
        mark = _mark(site, plan)
        standing = plan_standing(site, plan, successor_of(site, plan), probe=True)
        # A probe takes time, in which the grant may have been spent or have expired.
        grant = grant_of(site, plan)
        if (grant.phase, grant.last_seq) == (standing.grant.phase, standing.grant.last_seq):
            break
    made = site.ledger.latest(Planned, subject=plan.binding)
    endings = site.ledger.find(Finished, scope=plan.target_scope, after=made.event.seq if made else 0)
    overtaken = standing.can_be_revoked and any(item.record.failure is None for item in endings)
    return Progress(plan, standing, _history(site, plan), overtaken, mark)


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


def _may_be_open(history: list[Recorded[Record]], successor: str | None) -> bool:
    """A cheap first sieve, so that years of closed plans cost no queries."""
    if not isinstance(history[-1].record, Planned | Approved | Spent):
        return False
    return successor is None or any(isinstance(item.record, Approved) for item in history)


def _mark(site: Site, plan: Planned) -> str:
    grant, content = grant_of(site, plan), ""
    if grant.awaits_a_person:
        with contextlib.suppress(InputError), planned_site(plan) as there:
            content = there.content_digest(plan.task)[:12] if there else ""
    return f"{_head(site)}.{grant.phase}.{len(grant.approvals)}.{content}"


def _queue_mark(site: Site) -> str:
    # Grants expire and work trees change with no new event.
    return f"{_head(site)}.{int(time.time() / _QUEUE_SECONDS)}"


def _head(site: Site) -> int:
    head = site.ledger.head()
    return head.seq if head else 0
