"""Where one plan stands for a reviewer: by the ledger and, where it is on this machine, by its work tree."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Planned
from patchseal.session.site import Site, open_site
from patchseal.shipping.binding import is_what_it_names
from patchseal.shipping.diff_proof import false_diff
from patchseal.shipping.grant import Grant
from patchseal.shipping.inspection import inspect, later_objections
from patchseal.shipping.plans import grant_of, proposal_of
from patchseal.shipping.requirements import unmet_by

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
    with planned_site(plan) as there:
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
    later = site.ledger.find(Planned, scope=plan.task.plan_scope, after=made.event.seq if made else 0)
    plans = [item.record for item in later if is_what_it_names(item.record, item.event.subject)]
    return next((each.binding for each in reversed(plans) if each.target == plan.target), None)


@contextlib.contextmanager
def planned_site(plan: Planned) -> Iterator[Site | None]:
    """The site of the work tree in which the plan was made, or None if that is not on this machine."""
    with contextlib.ExitStack() as cleanup:
        there = None
        with contextlib.suppress(InputError, ValueError):
            if Path(plan.task.root).is_absolute():
                candidate = cleanup.enter_context(open_site(plan.task.root))
                there = candidate if candidate.worktree == plan.task.worktree else None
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
