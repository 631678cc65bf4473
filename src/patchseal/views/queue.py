"""All the work in a ledger as one list, with what needs a person first."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from patchseal.ledger.events import timestamp
from patchseal.model.attempts import Summary
from patchseal.model.records import Approved, Planned
from patchseal.session.site import Folder, Site, open_site
from patchseal.shipping.grant import grant_from
from patchseal.shipping.plans import grant_of
from patchseal.views.index import Index
from patchseal.views.reading import Word, plan_standing
from patchseal.views.tasks import TaskState, TaskStory, first_line

Group = Literal["waiting", "shipping", "rest"]
PAGE_SIZE = 50
_DAYS_IN_VIEW = 7
_QUEUE_SECONDS = 15
_SECONDS_FOR_WORK_TREES = 0.1
_CLOSED = ("released", "failed", "void", "revoked", "declined")
_URGENCY = ("blocked", "gave-up", "findings")


class Item(Struct, frozen=True):
    """A plan, or a task whose latest content has no plan."""

    id: str
    """A binding or a lineage."""
    group: Group
    state: TaskState | Word
    title: str
    project: str
    """Its name."""
    at: str
    """When something last happened to it."""
    seq: int
    summary: Summary | None = None
    reasons: tuple[str, ...] = ()
    target: str | None = None
    branch: str = ""
    agent: str = ""
    attempts: int = 0
    is_dismissed: bool = False
    all_codes: tuple[str, ...] = ()
    """Those of every attempt. The charts count them, and link to a search for each."""

    @property
    def codes(self) -> tuple[str, ...]:
        return self.summary.codes if self.summary else ()


class Filters(Struct, frozen=True):
    q: str = ""
    project: str = ""
    state: str = ""
    code: str = ""


class Queue(Struct, frozen=True):
    items: tuple[Item, ...]
    """Those of this page."""
    totals: dict[Group, int]
    """Over all pages, of what the filters let through."""
    filters: Filters
    page: int
    pages: int
    projects: tuple[str, ...]
    codes: tuple[str, ...]
    mark: str


class _Listing(Struct, frozen=True):
    mark: str
    items: list[Item]
    texts: dict[str, str]
    """What a search looks through, for each item."""
    codes: tuple[str, ...]


def check_ledger(*, cwd: Folder = None) -> None:
    """Raises now what would otherwise spoil the first page: a ledger out of reach, or broken settings."""
    with open_site(cwd) as site:
        site.config({})
        site.ledger.head()


def queue(index: Index, filters: Filters, page: int = 1, *, cwd: Folder = None) -> Queue:
    """Runs no probe, so a slow target cannot stall it; it therefore never says that a grant holds."""
    with index.current(cwd) as site:
        listing, words = _listing(index, site), filters.q.casefold().split()
        found = [
            item
            for item in listing.items
            if filters.project in ("", item.project) and filters.state in ("", item.state)
            if not filters.code or filters.code in item.codes
            if not words or all(map(listing.texts[item.id].__contains__, words))
        ]
        pages = max(1, -(-len(found) // PAGE_SIZE))
        page = min(max(page, 1), pages)
        shown = found[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
        projects, plans = tuple(sorted(set(index.project_names.values()))), index.plans
        items = tuple(_with_drift(site, shown, plans))
        totals = Counter(item.group for item in found)
        return Queue(items, totals, filters, page, pages, projects, listing.codes, listing.mark)


def has_moved(mark: str, *, cwd: Folder = None) -> bool:
    with open_site(cwd) as site:
        return _mark(site.ledger.row_count()) != mark


def next_waiting(index: Index, after: str, *, cwd: Folder = None) -> Item | None:
    """The item that follows `after` among those that need a person, or the first if it has left them."""
    with index.current(cwd) as site:
        waiting = [item for item in _listing(index, site).items if item.group == "waiting"]
    place = next((n for n, item in enumerate(waiting) if item.id == after), -1)
    return next((item for item in waiting[place + 1 :] + waiting if item.id != after), None)


def _mark(rows: int) -> str:
    # Grants expire and work trees change with no new event.
    return f"{rows}.{int(time.time() / _QUEUE_SECONDS)}"


def _listing(index: Index, site: Site) -> _Listing:
    known, mark = index.derived.get("listing"), _mark(index.seq)
    earlier = known if isinstance(known, _Listing) else _Listing("", [], {}, ())
    if earlier.mark == mark:
        return earlier
    old = {item.id: item for item in earlier.items}
    items = sorted([*_plans(index, site, old), *_tasks(index, old)], key=_rank)
    texts = {
        item.id: earlier.texts[item.id] if old.get(item.id) is item else _searchable(item) for item in items
    }
    codes = tuple(sorted(set().union(*{item.summary.codes for item in items if item.summary})))
    listing = index.derived["listing"] = _Listing(mark, items, texts, codes)
    return listing


def _is_current(item: Item, seq: int, project: str) -> bool:
    return item.seq == seq and item.project == project


def _rank(item: Item) -> tuple[int, int]:
    if item.group != "waiting":
        return len(_URGENCY) + (1 if item.group == "shipping" else 2), -item.seq
    # An agent that has just been stopped is the easiest to help. Plans are served in order.
    return (_URGENCY.index(item.state), -item.seq) if item.state in _URGENCY else (len(_URGENCY), item.seq)


def _searchable(item: Item) -> str:
    paths = item.summary.paths if item.summary else ()
    words = (
        item.title,
        item.project,
        item.branch,
        item.agent,
        item.target or "",
        item.id,
        *item.all_codes,
        *paths,
    )
    return "\n".join(words).casefold()


def _tasks(index: Index, old: dict[str, Item]) -> Iterator[Item]:
    """An `old` item is kept while nothing has happened to its task."""
    planned = {(plan.task.lineage, plan.digests.input) for plan in index.plans.values()}
    since = timestamp(time.time() - _DAYS_IN_VIEW * 86400)
    # CI opens a new task for each push, and only the newest speaks for its branch.
    newest = {(s.task.project, s.own_branch): s for s in index.tasks.values() if s.task.base and s.latest}
    for lineage, story in index.tasks.items():
        item = old.get(lineage)
        if item is None or not _is_current(item, story.seq, index.project_names[story.task.project]):
            item = _item(index, story)
        is_planned = story.attempts and (lineage, story.attempts[-1].input) in planned
        if is_planned and item.state not in ("blocked", "gave-up"):
            continue
        is_waiting = item.state in _URGENCY and item.at > since and not item.is_dismissed
        if is_waiting and item.branch and story.task.base:
            is_waiting = newest.get((story.task.project, item.branch), story) is story
        group: Group = "waiting" if is_waiting else "rest"
        yield item if item.group == group else replace(item, group=group)


def _item(index: Index, story: TaskStory) -> Item:
    standing = story.latest.standing if story.latest else None
    return Item(
        story.task.lineage,
        "rest",
        story.state,
        story.title,
        index.project_names[story.task.project],
        story.at,
        story.seq,
        summary=standing.summary if standing else None,
        reasons=standing.record.reasons if standing else (),
        branch=story.own_branch,
        agent=story.agent,
        attempts=len(story.attempts),
        is_dismissed=story.dismissed is not None,
        all_codes=story.all_codes,
    )


def _plans(index: Index, site: Site, old: dict[str, Item]) -> Iterator[Item]:
    newest = {(plan.task.plan_scope, plan.target): plan for plan in index.plans.values()}
    for binding, plan in index.plans.items():
        history, story = index.histories[binding], index.tasks.get(plan.task.lineage)
        item, project = old.get(binding), index.project_names[plan.task.project]
        if item and _is_current(item, history[-1].event.seq, project):
            is_newest = newest[plan.task.plan_scope, plan.target] is plan
            # Only an approval depends on the time, and only an open plan on the plans after it.
            has_approvals = any(isinstance(row.record, Approved) for row in history)
            is_as_before = item.state == ("waiting" if is_newest else "superseded") and not has_approvals
            if item.state in _CLOSED or is_as_before:
                yield item
                continue
        grant = grant_from(history, plan.terms.rules, time.time())
        if plan.terms.rules.approvers and grant.phase == "granted":
            grant = grant_of(site, plan)  # Only signatures that verify count.
        word: Word = (
            "waiting" if grant.phase == "pending" else "approved" if grant.phase == "granted" else grant.phase
        )
        if grant.awaits_a_person:
            is_newest = newest[plan.task.plan_scope, plan.target] is plan
            word = "superseded" if not is_newest else "expired" if word == "expired" else "waiting"
        is_waiting, is_shipping = word in ("waiting", "expired"), word in ("approved", "executing")
        judged = [each for each in story.attempts if each.input == plan.digests.input] if story else []
        yield Item(
            binding,
            "waiting" if is_waiting else "shipping" if is_shipping else "rest",
            word,
            _title(plan, story),
            project,
            history[-1].event.at,
            history[-1].event.seq,
            summary=judged[-1].standing.summary if judged else None,
            target=plan.target,
            branch=story.own_branch if story else "",
            agent=story.agent if story else "",
            all_codes=story.all_codes if story else (),
        )


def plan_title(index: Index, plan: Planned, *, cwd: Folder = None) -> tuple[str, str]:
    """Its title and its project's name, as the queue has them."""
    with index.current(cwd):
        return _title(plan, index.tasks.get(plan.task.lineage)), index.project_names[plan.task.project]


def _title(plan: Planned, story: TaskStory | None) -> str:
    return first_line(plan.task.message) or (story.title if story else f"Release to {plan.target}")


def _with_drift(site: Site, items: list[Item], plans: dict[str, Planned]) -> Iterator[Item]:
    """Looks into the work trees of open plans for as long as a page can wait. Their own pages always do."""
    deadline = time.monotonic() + _SECONDS_FOR_WORK_TREES
    for item in items:
        is_open = item.target is not None and item.state in ("waiting", "expired", "approved")
        if is_open and time.monotonic() < deadline:
            yield replace(item, state=plan_standing(site, plans[item.id], None, ask_target=False).word)
        else:
            yield item
