"""Plans in the ledger, and the grant of each."""

import os
import re
import time

import msgspec

from patchseal.ledger.events import Recorded, moment_of, this_host
from patchseal.model.diff import Diff
from patchseal.model.digests import sha256
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Approved, Finished, Planned, PlanTerms, Spent, Task
from patchseal.model.results import Proposal, State
from patchseal.model.snapshot import Snapshot
from patchseal.session.project import project_id
from patchseal.session.site import Site
from patchseal.session.verdicts import clearance_of, load_verdict
from patchseal.shipping.binding import is_what_it_names
from patchseal.shipping.grant import EVENTS, Grant, Signer, Vouch, grant_from, on_their_word
from patchseal.shipping.key_files import approvers_of

_STATES: dict[str, State] = {
    "pending": "awaiting-approval",
    "expired": "awaiting-approval",
    "granted": "approved",
    "executing": "executing",
    "released": "released",
    "failed": "failed",
}
_TASKS_TO_SEARCH = 200


def find_plan(site: Site, binding: str) -> Planned:
    """The latest plan with this binding, of which a unique prefix is enough."""
    return find_plan_row(site, binding).record


def find_plan_row(site: Site, binding: str) -> Recorded[Planned]:
    prefix = binding.strip().lower()
    matches = site.ledger.subjects(Planned, prefix=prefix) if re.fullmatch("[0-9a-f]+", prefix) else []
    if len(matches) > 1:
        raise InputError(
            "ambiguous-binding", f"{len(matches)} bindings begin with {prefix}. Give more digits."
        )
    row = plan_row(site, matches[0]) if matches else None
    if row is None:
        raise InputError(
            "unknown-binding", f"No plan has the binding `{binding}`. Use one that `patchseal plan` printed."
        )
    return row


def plan_row(site: Site, binding: str) -> Recorded[Planned] | None:
    """A row whose steps, rules or target are not those that its binding covers is no plan."""
    for last in (1, None):
        for row in reversed(site.ledger.find(Planned, subject=binding, last=last)):
            if is_what_it_names(row.record, binding):
                return row
    return None


def proposal_of(site: Site, plan: Planned) -> Proposal:
    try:
        diff = msgspec.json.decode(site.ledger.attachment(plan.diff), type=Diff)
        return Proposal(plan, load_verdict(site, plan.verdict), diff)
    except msgspec.DecodeError:
        problem = f"The diff or verdict of plan {plan.binding[:12]} is not one that patchseal wrote."
        raise InputError("ledger-broken", f"{problem} Plan again.") from None


def grant_of(site: Site, plan: Planned) -> Grant:
    """Signatures are verified each time: against the approvers file where this machine has it."""
    history = site.ledger.find(*EVENTS, subject=plan.binding)
    return grant_from(history, plan.terms.rules, time.time(), vouch_for(site, plan, plan.terms))


def vouch_for(site: Site, plan: Planned, terms: PlanTerms) -> Vouch:
    """Judges approvals of `plan` by the approvers that `terms` name."""
    if not terms.rules.approvers:
        return on_their_word
    from patchseal.shipping import messages, ssh

    def vouch(approval: Approved) -> Signer | str:
        try:
            roster = approvers_of(site, plan.target, terms)
        except InputError as error:
            if error.code == "ledger-unavailable":
                raise
            return f"cannot be verified: {error.message.rstrip('.')}"
        message = messages.of_approval(plan.binding, approval)
        return ssh.signer_of(message, approval.signature, messages.APPROVAL, roster)

    return vouch


def approved_for(site: Site, plan: Planned, ended: Finished, terms: PlanTerms) -> Planned | None:
    """The plan as it was signed, if this release spent a grant that the approvers of `terms` really gave."""
    history = site.ledger.find(*EVENTS, subject=plan.binding)
    for index, item in enumerate(history):
        then = moment_of(item.event.at)
        if item.event.seq == ended.spent and isinstance(item.record, Spent) and then:
            grant = grant_from(history[:index], plan.terms.rules, then, vouch_for(site, plan, terms))
            return grant.shown[-1].record if grant.phase == "granted" and grant.shown else None
    return None


def in_force(plan: Planned, grant: Grant) -> Planned:
    """Rows of one binding can differ in their task. Under signatures, the one that was signed counts."""
    is_signed = plan.terms.rules.approvers and grant.phase == "granted"
    return grant.shown[-1].record if is_signed else plan


def state_of(grant: Grant) -> State:
    """The plan's state by the ledger alone, with no digest recomputed."""
    if grant.planned_again:
        return "awaiting-approval"
    return _STATES.get(grant.phase) or ("needs-audit" if "input-drift" in grant.void_reasons else "audited")


def busy_target(site: Site, plan: Planned) -> Finding | None:
    latest = site.ledger.latest(Spent, scope=plan.target_scope)
    row = plan_row(site, latest.event.subject) if latest else None
    if latest is None or row is None or grant_of(site, row.record).phase != "executing":
        return None
    began = f"The release {latest.event.subject[:12]} to {plan.target} began on {latest.event.host}"
    return finding("target-busy", f"{began} at {latest.event.at}, and has not ended.")


def overtaken(grant: Grant, seen: int | None) -> Finding | None:
    """`seen` is the `last_seq` of the grant that a person was looking at when they decided."""
    if seen is None or grant.closed_at <= seen:
        return None
    return finding(
        "not-approved",
        "The plan was released, voided or declined since it was shown; nothing was recorded.",
        remedy="Look at it again.",
    )


def executor_of(site: Site) -> str:
    """Names this machine and state folder, whose locks show whether their releases still run."""
    return sha256(os.fsencode(f"{this_host()}\0{site.state.path}"))[:20]


def release_lock(plan: Planned) -> str:
    """Held by each `release` of this plan, so that a crashed one can be told from a running one."""
    return f"release-{plan.binding[:32]}"


def step_lock(plan: Planned) -> str:
    """Held while a step of this plan lives, which may be a few seconds longer than its release."""
    return f"step-{plan.binding[:32]}"


def current_work(site: Site) -> tuple[Task, Snapshot]:
    """The open task; with none, the project's newest under which this very content was judged."""
    opened = site.latest_task()
    tasks = [opened] if opened else site.ledger.find(Task, scope=project_id(site), last=_TASKS_TO_SEARCH)
    contents: dict[object, Snapshot] = {}
    for task in (item.record for item in reversed(tasks)):
        rules = (task.known_paths, *task.ignore_rules.items())
        if rules not in contents:
            site.progress("Hashing the tree")
            site.hold()
            contents[rules] = site.content(task, cached=False)
        if opened or clearance_of(site, task, contents[rules].digest)[1]:
            return task, contents[rules]
    task = site.task()  # Raises, unless one was opened just now.
    return task, site.content(task, cached=False)
