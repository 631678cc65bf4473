"""From the evidence on a case to its verdict, and to the record of that in the ledger."""

from collections.abc import Iterable

from patchseal.ledger.events import this_host, timestamp
from patchseal.model.claims import Account
from patchseal.model.findings import Finding, reasons_of
from patchseal.model.records import Judged
from patchseal.model.text import encodable
from patchseal.model.verdict import Digests, Observed, Verdict, word_for
from patchseal.rules.grading import graded, waived
from patchseal.session.case import Case
from patchseal.session.examine import Examination, examine
from patchseal.session.tasks import record_task
from patchseal.session.verdicts import store_verdict, task_environment_digest, waivers_on


def check_case(case: Case, accounts: Iterable[Account] = ()) -> Verdict:
    examination = examine(case, "kept")
    verdict = verdict_on(
        case, examination, [item for account in accounts for item in _false_claims(case, account)]
    )
    site, task = case.site, case.task
    with site.ledger.transaction():
        if not case.is_recorded:
            record_task(site, task)
        judged = judgement_of(case, verdict)
        site.ledger.append(judged, scope=task.verdict_scope, subject=judged.input)
    return verdict


def judgement_of(case: Case, verdict: Verdict) -> Judged:
    """The ledger's record of a verdict, which is stored as its attachment."""
    return Judged(
        task=case.task.id,
        kind=case.task.kind,
        input=case.current.digest,
        reasons=verdict.reasons,
        verdict=store_verdict(case.site, verdict),
        environment=task_environment_digest(case.site, case.task),
    )


def verdict_on(case: Case, examination: Examination, further: Iterable[Finding] = ()) -> Verdict:
    task = case.task
    findings = graded([*examination.findings, *further], task.kind, case.config.policy.levels)
    findings = waived(findings, waivers_on(case.site, task, case.current.digest))
    reasons = reasons_of(findings)
    return Verdict(
        verdict=word_for(reasons),
        reasons=reasons,
        findings=tuple(findings),
        changes=case.changes.encodable(),
        tests=examination.tally,
        digests=Digests(task.baseline, case.current.digest),
        observed=Observed(
            this_host(), encodable(str(case.site.workspace.root)), timestamp(), examination.environment
        ),
        task=task.brief,
        cells=examination.cells,
    )


def _false_claims(case: Case, account: Account) -> list[Finding]:
    from patchseal.agents.claims import missing_edits

    return missing_edits(account, case.patch, str(case.site.workspace.root), case.task.folder)
