"""What a target asks of a plan besides approvals: signed waivers, and a certifier's signature."""

from patchseal.model.findings import Finding, finding
from patchseal.model.records import Certified, Planned, PlanTerms, Task, Waived
from patchseal.model.verdict import Verdict
from patchseal.rules.grading import regraded
from patchseal.session.site import Site
from patchseal.session.verdicts import load_verdict
from patchseal.shipping.key_files import approvers_of, certifiers_of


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
    from patchseal.shipping import messages, ssh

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
    from patchseal.shipping.messages import of_certification

    # Under any scope, and each where it first appears: a copy of an old row is no new certification.
    signed = dict.fromkeys(
        row.verdict
        for row in (item.record for item in site.ledger.find(Certified, subject=content))
        if (row.input, row.kind, row.seal) == (content, terms.task, terms.seal)
        and any(key.signed(of_certification(task.project, row), row.signature or "") for key in keys)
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
