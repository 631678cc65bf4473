"""What a reviewer reads of one plan, and where it stands by the ledger and by its work tree."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from patchseal.ledger.events import Recorded
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Certified, Finished, Judged, Planned, Revoked, Task, Waived
from patchseal.model.results import LoggedEvent, Proposal
from patchseal.session.site import Folder, Site, open_site
from patchseal.shipping.binding import is_what_it_names
from patchseal.shipping.diff_proof import false_diff
from patchseal.shipping.grant import EVENTS, Grant, grant_from
from patchseal.shipping.inspection import inspect, later_objections, unmet_by
from patchseal.shipping.plans import find_plan, grant_of, proposal_of
from patchseal.views.events import logged

Word = Literal[
    "waiting",
    "outdated",
    "superseded",
    "approved",
    "holds",
    "drifted",
    "expired",
    "executing",
    "released",
    "failed",
    "void",
    "revoked",
    "declined",
]
"""`holds` is a grant whose three digests were just recomputed; `approved` is one whose were not.
`outdated` is to a plan that waits what `drifted` is to a grant."""
_MOST_EARLIER_EVENTS = 20
_PLANS_AT_A_TIME = 20


class Standing(Struct, frozen=True):
    word: Word
    grant: Grant
    is_here: bool = False
    """The planned work tree is on this machine. Only looked into while the plan is open."""
    problems: tuple[Finding, ...] = ()
    unchecked: str | None = None
    """The error that kept the plan from being checked."""
    superseded_by: str | None = None

    @property
    def can_be_approved(self) -> bool:
        return self.word in ("waiting", "expired")

    @property
    def is_granted(self) -> bool:
        return self.grant.phase == "granted"

    @property
    def can_be_revoked(self) -> bool:
        return self.is_granted or self.grant.awaits_a_person


def plan_standing(site: Site, plan: Planned, superseded_by: str | None, *, ask_target: bool) -> Standing:
    """Without `ask_target` only the content is looked at, and no command of the target's runs."""
    grant = grant_of(site, plan)
    if grant.phase != "granted" and not grant.awaits_a_person:
        return Standing(grant.phase if grant.phase != "pending" else "waiting", grant)
    if superseded_by and grant.phase != "granted":
        return Standing("superseded", grant, superseded_by=superseded_by)
    problems, unchecked = later_objections(site, plan), None
    with site_of(plan.task) as there:
        try:
            if ask_target:
                problems = _all_problems(there or site, plan, grant, is_here=there is not None)
            elif there and there.content_digest(plan.task) != plan.digests.input:
                problems = [finding("input-drift", "The work tree has changed since the plan.")]
        except InputError as error:
            unchecked = error.message
    word: Word
    if grant.phase == "granted":
        word = "drifted" if problems else "holds" if there and ask_target and not unchecked else "approved"
    else:
        word = "outdated" if problems else "expired" if grant.phase == "expired" else "waiting"
    return Standing(word, grant, there is not None, tuple(problems), unchecked, superseded_by)


def successor_of(site: Site, plan: Planned) -> str | None:
    """The binding of a newer plan from the same work tree for the same target."""
    made = site.ledger.latest(Planned, subject=plan.binding)
    after, before = made.event.seq if made else 0, 0
    while later := site.ledger.find(
        Planned, scope=plan.task.plan_scope, after=after, before=before, last=_PLANS_AT_A_TIME
    ):
        for item in reversed(later):
            if item.record.target == plan.target and is_what_it_names(item.record, item.event.subject):
                return item.record.binding
        before = later[0].event.seq
    return None


@contextlib.contextmanager
def site_of(task: Task) -> Iterator[Site | None]:
    """The site of the work tree in which the task was opened, or None if that is not on this machine."""
    with contextlib.ExitStack() as cleanup:
        there = None
        with contextlib.suppress(InputError, ValueError):
            if Path(task.root).is_absolute():
                candidate = cleanup.enter_context(open_site(task.root))
                there = candidate if candidate.worktree == task.worktree else None
        yield there


def _all_problems(site: Site, plan: Planned, grant: Grant, *, is_here: bool) -> list[Finding]:
    """Those for which `approve` or `release` would refuse, as far as this machine can tell."""
    awaits_a_signature = plan.terms.rules.approvers and grant.awaits_a_person
    if awaits_a_signature and (forged := false_diff(site, proposal_of(site, plan))):
        return [forged]
    if not is_here:
        return later_objections(site, plan) or unmet_by(site, plan)
    found = inspect(site, plan, grant=grant)
    return found.drift or found.objections


class LiveReview(Struct, frozen=True):
    """The part of a review that changes while it is being read."""

    plan: Planned
    standing: Standing
    history: tuple[LoggedEvent, ...]
    overtaken: bool
    """Another release reached the target after this plan's diff was made."""
    mark: str
    withdrawals: frozenset[int]
    """The `revoked` rows that ended a grant or a release. The others declined a plan."""
    last_refusal: Recorded[Revoked] | None
    """Of this plan or, if it has none, of the task's plan before it."""
    is_probed: bool
    """False while the target has not been asked."""


def proposal(binding: str, *, cwd: Folder = None) -> Proposal:
    with open_site(cwd) as site:
        return proposal_of(site, find_plan(site, binding))


def progress(binding: str, *, ask_target: bool, cwd: Folder = None) -> LiveReview:
    with open_site(cwd) as site:
        return _progress(site, find_plan(site, binding), ask_target)


def current_mark(binding: str, *, cwd: Folder = None) -> tuple[str, bool]:
    """What changes when the ledger or the work tree does, and whether a grant is live."""
    with open_site(cwd) as site:
        plan = find_plan(site, binding)
        return _mark(site, plan), grant_of(site, plan).phase == "granted"


def _progress(site: Site, plan: Planned, ask_target: bool) -> LiveReview:
    while True:
        mark = _mark(site, plan)
        standing = plan_standing(site, plan, successor_of(site, plan), ask_target=ask_target)
        # A probe takes time, in which the grant may have been spent or have expired.
        grant = grant_of(site, plan)
        if (grant.phase, grant.last_seq) == (standing.grant.phase, standing.grant.last_seq):
            break
    made = site.ledger.latest(Planned, subject=plan.binding)
    since = made.event.seq if made else 0
    overtaken = standing.can_be_revoked and any(
        item.record.failure is None
        for item in site.ledger.find(Finished, scope=plan.target_scope, after=since)
    )
    own, rules = site.ledger.find(*EVENTS, subject=plan.binding), plan.terms.rules
    withdrawals = frozenset(
        item.event.seq
        for n, item in enumerate(own, 1)
        if isinstance(item.record, Revoked) and grant_from(own[:n], rules, time.time()).phase != "declined"
    )
    history, refusal = _history(site, plan), _last_refusal(site, plan)
    return LiveReview(plan, standing, history, overtaken, mark, withdrawals, refusal, ask_target)


def _last_refusal(site: Site, plan: Planned) -> Recorded[Revoked] | None:
    made = site.ledger.find(Planned, scope=plan.task.plan_scope, last=_MOST_EARLIER_EVENTS)
    alike = [
        row.record
        for row in made
        if (row.record.task.lineage, row.record.target) == (plan.task.lineage, plan.target)
    ]
    bindings = list(dict.fromkeys(each.binding for each in alike))
    earlier = bindings[: bindings.index(plan.binding)][-1:] if plan.binding in bindings else []
    refusals = (site.ledger.latest(Revoked, subject=binding) for binding in (plan.binding, *earlier))
    return next(filter(None, refusals), None)


def _history(site: Site, plan: Planned) -> tuple[LoggedEvent, ...]:
    """The binding's own events, and the attempts and waivers that led to it."""
    task, ledger = plan.task, site.ledger
    own = ledger.find(*EVENTS, subject=plan.binding)
    planned = max(item.event.seq for item in own if isinstance(item.record, Planned))
    opened = ledger.find(Task, subject=task.worktree, before=planned, last=_MOST_EARLIER_EVENTS)
    starts = [item for item in opened if item.record.lineage == task.lineage]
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
        with contextlib.suppress(InputError), site_of(plan.task) as there:
            content = there.content_digest(plan.task)[:12] if there else ""
    return f"{site.ledger.row_count()}.{grant.phase}.{len(grant.approvals)}.{content}"
