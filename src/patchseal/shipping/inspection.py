"""A plan held against the world as it is now: the content, the terms and the target."""

from msgspec import Struct
from msgspec.structs import replace

from patchseal.model.config import GitTarget
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Certified, PlanDigests, Planned, PlanTerms
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import encodable
from patchseal.session.site import Site
from patchseal.session.verdicts import verdicts_on
from patchseal.shipping import binding
from patchseal.shipping.grant import Grant
from patchseal.shipping.plans import grant_of, in_force
from patchseal.shipping.requirements import unmet_by
from patchseal.shipping.targets import state_of_target, targets_for, terms_now
from patchseal.tree.diff import only_line_endings_differ
from patchseal.tree.store import MAX_READ_BYTES


class Inspection(Struct, frozen=True):
    drift: list[Finding]
    objections: list[Finding]
    """Reasons to refuse that may pass, and so void nothing."""
    digests: PlanDigests | None
    """Just computed; None unless all three could be."""
    git: GitTarget | None = None
    """As it is configured here, with any password."""
    tip: str | None = None
    """Of a git target's branch, just seen."""


def inspect(
    site: Site, plan: Planned, content: Snapshot | None = None, grant: Grant | None = None
) -> Inspection:
    """Recomputes all three digests. Without `content`, the tree is hashed through the stat cache.

    A signed grant is held against the rows of the plan that its approvers read, whatever was written since.
    """
    if not plan.terms.rules.approvers:
        return inspect_row(site, plan, content)
    from patchseal.shipping.diff_proof import false_base

    grant = grant or grant_of(site, plan)
    signed = in_force(plan, grant)
    content = content or site.content(signed.task, cached=True)
    found = inspect_row(site, signed, content)
    if found.drift or found.objections or grant.phase != "granted":
        return found
    problems = later_objections(site, plan)
    for row in {row.event.seq: row for row in grant.shown}.values():
        problems += unmet_by(site, row.record) if row.record != signed else []
        # A git target's base is checked by `release`, which fetches it.
        if not plan.terms.rules.git and (false := false_base(site, row.record, row.event.seq, content)):
            problems.append(false)
    drift = [item for item in problems if item.code == "plan-drift"]
    return replace(found, drift=drift, objections=[item for item in problems if item not in drift])


def inspect_row(site: Site, plan: Planned, content: Snapshot | None = None) -> Inspection:
    task, planned = plan.task, plan.digests
    digest = content.digest if content else site.content_digest(task)
    drift = (
        []
        if digest == planned.input
        else [_input_drift(site, plan, content or site.content(task, cached=True))]
    )
    objections = later_objections(site, plan)
    targets, folder = targets_for(site, task)
    rules = targets.get(plan.target)
    terms = terms_now(site, task, plan.target, rules, folder, planned.input) if rules else None
    if terms != plan.terms:
        drift.append(binding.plan_drift(plan.terms, terms, plan.target))
    elif not objections:
        objections = unmet_by(site, plan)
    if rules is None or terms is None or _whence(terms) != _whence(plan.terms):
        return Inspection(drift, objections, None)
    state = state_of_target(site, task, plan.target, rules, folder)
    if isinstance(state, Finding):
        return Inspection(drift, [*objections, state], None)
    digests = PlanDigests(binding.plan_digest(terms), digest, binding.target_digest(plan.target, state.key))
    if digests.target != planned.target:
        drift.append(binding.target_drift(plan.target, plan.target_state, state.shown))
    is_misquoted = encodable(state.shown) != plan.target_state
    if not drift and (binding.binding_of(digests) != plan.binding or is_misquoted):
        drift.append(finding("plan-drift", "The stored plan is not the one that its binding names."))
    return Inspection(drift, objections, digests, rules.git, state.tip)


def _whence(terms: PlanTerms) -> object:
    """How the target is asked, and on whose word. If that has moved, nothing is run to ask it."""
    rules = terms.rules
    return rules.probe, rules.git, terms.steps[:1] if rules.git else (), rules.approvers, terms.key_files


def later_objections(site: Site, plan: Planned) -> list[Finding]:
    """A plan rests on a clean verdict, and a later look at the same content may have found otherwise."""
    verdicts = verdicts_on(site, plan.task, plan.digests.input)
    reasons = sorted({reason for item in verdicts for reason in item.record.reasons})
    if (
        any(plan.terms.seal is None or isinstance(item.record, Certified) for item in verdicts)
        and not reasons
    ):
        return []
    message = (
        f"This content has since been blocked: {', '.join(reasons)}."
        if reasons
        else "This content has no verdict that counts."
    )
    return [finding("not-audited", message)]


def _input_drift(site: Site, plan: Planned, content: Snapshot) -> Finding:
    from patchseal.tree.hashing import entry_for

    approved = Snapshot.from_bytes(site.ledger.attachment(plan.snapshot))
    changes = content.changes_since(approved)

    def differs_in_line_endings(path: str) -> bool:
        # The approved bytes may be on another machine, so the bytes here are converted and hashed.
        now = (
            site.store.read(path, content.entries[path])
            if content.entries[path].size <= MAX_READ_BYTES
            else b""
        )
        forms = (now.replace(b"\r\n", b"\n"), now.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
        wanted = approved.entries[path].digest
        return any(
            only_line_endings_differ(now, form) and entry_for("plain", form).digest == wanted
            for form in forms
        )

    cosmetic = (
        not changes.added and not changes.removed and all(map(differs_in_line_endings, changes.modified))
    )
    return binding.input_drift(changes, cosmetic)
