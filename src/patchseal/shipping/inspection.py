"""A plan compared with the content, terms and target as they are now, and with the signatures it needs."""

from msgspec import Struct
from msgspec.structs import replace

from patchseal.model.config import GitTarget
from patchseal.model.digests import sha256
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Certified, PlanDigests, Planned, PlanTerms, Task, Waived
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import encodable
from patchseal.model.verdict import Verdict
from patchseal.rules.grading import regraded
from patchseal.session.site import Site
from patchseal.session.verdicts import load_verdict, verdicts_on
from patchseal.shipping import binding, messages
from patchseal.shipping.grant import Grant
from patchseal.shipping.key_files import approvers_of, certifiers_of
from patchseal.shipping.plans import grant_of, in_force
from patchseal.shipping.targets import state_of_target, targets_for, terms_now
from patchseal.tree.diff import only_line_endings_differ


class Inspection(Struct, frozen=True):
    drift: list[Finding]
    objections: list[Finding]
    """Reasons to refuse that may be temporary, and so do not void the grant."""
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
    if (
        rules is None
        or terms is None
        or _how_the_target_is_asked(terms) != _how_the_target_is_asked(plan.terms)
    ):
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


def _how_the_target_is_asked(terms: PlanTerms) -> object:
    """If any of this has changed since the plan, no command is run to read the target's state."""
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
    approved = Snapshot.from_bytes(site.ledger.attachment(plan.snapshot))
    changes = content.changes_since(approved)

    def differs_in_line_endings(path: str) -> bool:
        # The approved bytes may be on another machine, so the bytes here are converted and hashed.
        now = site.store.contents(content)[path]
        forms = (now.replace(b"\r\n", b"\n"), now.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
        wanted = approved.entries[path].digest
        return any(only_line_endings_differ(now, form) and sha256(form) == wanted for form in forms)

    cosmetic = (
        not changes.added and not changes.removed and all(map(differs_in_line_endings, changes.modified))
    )
    return binding.input_drift(changes, cosmetic)


def unmet_by(site: Site, plan: Planned) -> list[Finding]:
    """Checked against the key files as they are now."""
    task, terms, content = plan.task, plan.terms, plan.digests.input
    problems = unsigned_waivers(site, task, plan.target, terms, content)
    verdicts = certified_verdicts(site, task, plan.target, terms, content)
    if isinstance(verdicts, Finding):
        return [*problems, verdicts]
    if verdicts and load_verdict(site, plan.verdict) not in verdicts:
        problems.append(finding("policy-unmet", "The plan shows a verdict that no certifier signed."))
    return problems


def unsigned_waivers(site: Site, task: Task, target: str, terms: PlanTerms, content: str) -> list[Finding]:
    if not terms.rules.approvers or not terms.waivers:
        return []
    from patchseal.shipping import ssh

    roster, problems = approvers_of(site, target, terms), []
    rows = [item.record for item in site.ledger.find(Waived, scope=task.project, subject=content)]
    for code, reason in terms.waivers.items():
        signed = [
            row
            for row in rows
            if (row.code, row.reason, row.input) == (code, reason, content) and row.signature
        ]
        signers = [
            ssh.signer_of(messages.of_waiver(task.project, row), row.signature, messages.WAIVER, roster)
            for row in signed
        ]
        remedy = f"Have an approver run `patchseal waive {code} -m REASON --key FILE`."
        if not signers:
            message = f"{target} takes only signed waivers, and that of {code} is not signed."
            problems.append(finding("policy-unmet", message, remedy=remedy))
        elif all(isinstance(signer, str) for signer in signers):
            message = f"The waiver of {code} {signers[-1]}."
            problems.append(finding("signature-invalid", message, remedy=remedy))
    return problems


def certified_verdicts(
    site: Site, task: Task, target: str, terms: PlanTerms, content: str
) -> list[Verdict] | Finding:
    """The verdicts that listed certifiers signed, under the plan's waivers, if the newest one is clean.

    Empty where the target lists none, or where this machine lacks their keys.
    """
    keys = certifiers_of(site, target, terms) if terms.rules.certifiers else None
    if not keys:
        return []
    # Under any scope, and each where it first appears: a copy of an old row is no new certification.
    signed = dict.fromkeys(
        row.verdict
        for row in (item.record for item in site.ledger.find(Certified, subject=content))
        if (row.input, row.kind, row.seal) == (content, terms.task, terms.seal)
        and any(key.signed(messages.of_certification(task.project, row), row.signature or "") for key in keys)
    )
    verdicts = [regraded(load_verdict(site, digest), terms.waivers) for digest in signed]
    verdicts = [verdict for verdict in verdicts if verdict.digests.baseline == task.baseline]
    remedy = f"Run `patchseal certify` on a host whose key `targets.{target}.certifiers` lists."
    if not verdicts:
        message = f"None of the certifiers of {target} has signed a certification of this content."
        return finding("policy-unmet", message, remedy=remedy)
    lowered = {item.code for item in verdicts[-1].findings if item.waived} - terms.waivers.keys()
    if blocking := sorted({*verdicts[-1].reasons, *lowered}):
        message = f"The last certification that a certifier signed is blocked: {', '.join(blocking)}."
        return finding("policy-unmet", message, remedy=remedy)
    return verdicts
