"""`attest`: the verdict on this content as an in-toto statement, signed with the host's key."""

from patchseal.ledger.events import this_host, timestamp
from patchseal.model import attestation
from patchseal.model.attestation import AttestedApproval, Envelope, HostIdentity, LedgerHead, Predicate
from patchseal.model.digests import canonical
from patchseal.model.findings import finding
from patchseal.model.records import Certified, Judged, Planned, Task
from patchseal.model.results import Decision, refused
from patchseal.model.text import encodable
from patchseal.model.version import VERSION
from patchseal.rules.grading import regraded
from patchseal.session.finishing import finish_the_run
from patchseal.session.site import Folder, Progress, Site, open_site
from patchseal.session.verdicts import clearance_of, load_verdict, own_verdicts, waivers_on
from patchseal.shipping.messages import enveloped, of_certification
from patchseal.shipping.plans import current_work, grant_of, plan_row, state_of

_PLANS_TO_SEARCH = 200


def attest(*, cwd: Folder = None, progress: Progress | None = None) -> Envelope | Decision:
    """Signs the verdict on this content, clean or not. Returns a refusal if the content has none.

    Raises:
        InputError: `no-task`.
    """
    from patchseal.shipping.keys import HostKey

    with open_site(cwd, progress) as site:
        task, content = current_work(site)
        finish_the_run(site, task, content)
        judged = _verdict_row(site, task, content.digest)
        if judged is None:
            remedy = "Run `patchseal check` or `certify`. Write the attestation outside the tree, or with -o."
            problem = finding("not-audited", "This content has no verdict to attest.", remedy=remedy)
            return refused("needs-audit", [problem])
        name = encodable(site.workspace.root.name) if task.project == site.clone else task.project
        statement = attestation.Statement(
            type=attestation.STATEMENT_TYPE,
            subject=(attestation.Subject(name, {"sha256": content.digest}),),
            predicate_type=attestation.PREDICATE_TYPE,
            predicate=_predicate(site, task, judged),
        )
        return enveloped(attestation.PAYLOAD_TYPE, canonical(statement), HostKey.of(site.state))


def host_key(*, cwd: Folder = None) -> HostIdentity:
    """This host's public key, for `certifiers` and for `verify` elsewhere."""
    from patchseal.shipping.keys import HostKey

    with open_site(cwd) as site:
        key = HostKey.of(site.state).public
        return HostIdentity(key.id, key.openssh, key.pem)


def _verdict_row(site: Site, task: Task, content: str) -> Judged | None:
    own = own_verdicts(site, task, content)
    row = clearance_of(site, task, content)[1] or next(reversed(own), None)
    return row if row and load_verdict(site, row.verdict).digests.input == content else None


def _predicate(site: Site, task: Task, judged: Judged) -> Predicate:
    verdict = load_verdict(site, judged.verdict)
    tests, digests = verdict.tests, verdict.digests
    approvals = _approvals(site, task, judged.input)
    head = site.ledger.head()
    assert head
    return Predicate(
        verdict=verdict.verdict,
        reasons=verdict.reasons,
        findings=verdict.findings,
        tests={name: getattr(tests, name) for name in ("collected", "passed", "failed", "skipped")}
        | {"fixed": len(tests.fixed)},
        holdouts=verdict.holdouts,
        digests={name: getattr(digests, name) for name in ("baseline", "input", "seal", "bundle")},
        task=verdict.task,
        observed=verdict.observed,
        certifier=_certifier(site, task, judged),
        approvals=approvals,
        ledger=LedgerHead(head.seq, head.hash),
        attested={"host": this_host(), "at": timestamp(), "patchseal": VERSION},
    )


def _certifier(site: Site, task: Task, judged: Judged) -> str | None:
    """Whose key signed this verdict, as it was before any later waiver."""
    from patchseal.shipping.keys import public_keys

    shown, waivers = load_verdict(site, judged.verdict), waivers_on(site, task, judged.input)
    for item in reversed(site.ledger.find(Certified, scope=task.verdict_scope, subject=judged.input)):
        row = item.record
        if row.certifier and row.signature and regraded(load_verdict(site, row.verdict), waivers) == shown:
            key = public_keys(row.certifier.encode(), f"Row {item.event.seq} of the ledger")[0]
            return key.openssh if key.signed(of_certification(task.project, row), row.signature) else None
    return None


def _approvals(site: Site, task: Task, content: str) -> tuple[AttestedApproval, ...]:
    """Those that hold now or were spent, on any plan for this content."""
    recent = [
        *site.ledger.find(Planned, scope=task.plan_scope, last=_PLANS_TO_SEARCH),
        *site.ledger.find(Planned, last=_PLANS_TO_SEARCH),
    ]
    found = []
    for binding in dict.fromkeys(
        item.event.subject for item in recent if item.record.digests.input == content
    ):
        row = plan_row(site, binding)
        if row is None or (row.record.task.project, row.record.digests.input) != (task.project, content):
            continue
        grant = grant_of(site, row.record)
        state = grant.phase if grant.is_spent else state_of(grant)
        found += [
            AttestedApproval(binding, row.record.target, state, a.by, a.nonce, a.expires, a.plan, a.signature)
            for a in grant.approvals
            if grant.is_spent or grant.phase in ("pending", "granted")
        ]
    return tuple(found)
