"""The plans that wait for a person, those that are shipping, and the latest closed ones."""

import time
from collections import defaultdict

from msgspec import Struct

from patchseal.ledger.events import Recorded
from patchseal.model.records import Approved, Planned, Record, Spent
from patchseal.model.verdict import Verdict
from patchseal.session.site import Folder, Site, open_site
from patchseal.session.verdicts import load_verdict
from patchseal.shipping.binding import is_what_it_names
from patchseal.shipping.grant import EVENTS
from patchseal.shipping.plans import find_plan
from patchseal.views.reading import Standing, plan_standing

_MOST_CLOSED = 20
_QUEUE_SECONDS = 15


class QueuedPlan(Struct, frozen=True):
    plan: Planned
    verdict: Verdict
    standing: Standing
    at: str
    """When something last happened to it."""


class Queue(Struct, frozen=True):
    waiting: tuple[QueuedPlan, ...]
    """Longest wait first."""
    shipping: tuple[QueuedPlan, ...]
    closed: tuple[QueuedPlan, ...]
    """Only the latest few, newest first."""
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
        waiting, shipping, closed = list[QueuedPlan](), list[QueuedPlan](), list[QueuedPlan]()
        for binding in sorted(lines, key=lambda each: -histories[each][-1].event.seq):
            history, latest = histories[binding], newest[lines[binding]]
            successor = latest if latest != binding else None
            if len(closed) >= _MOST_CLOSED and not _may_be_open(history, successor):
                continue
            plan = find_plan(site, binding)
            standing = plan_standing(site, plan, successor, ask_target=False)
            if standing.is_granted or standing.word == "executing":
                group = shipping
            else:
                group = waiting if standing.can_be_approved or standing.word == "outdated" else closed
            group.append(QueuedPlan(plan, load_verdict(site, plan.verdict), standing, history[-1].event.at))
        return Queue(tuple(reversed(waiting)), tuple(shipping), tuple(closed[:_MOST_CLOSED]), mark)


def queue_since(mark: str, *, cwd: Folder = None) -> Queue | None:
    """None where the queue that bore this mark is still good."""
    with open_site(cwd) as site:
        if _queue_mark(site) == mark:
            return None
    return queue(cwd=cwd)


def _may_be_open(history: list[Recorded[Record]], successor: str | None) -> bool:
    """A cheap first filter, so that years of closed plans cost no queries."""
    if not isinstance(history[-1].record, Planned | Approved | Spent):
        return False
    return successor is None or any(isinstance(item.record, Approved) for item in history)


def _queue_mark(site: Site) -> str:
    # Grants expire and work trees change with no new event.
    return f"{site.ledger.row_count()}.{int(time.time() / _QUEUE_SECONDS)}"
