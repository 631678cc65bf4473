"""All that the hold-outs show of one submission. Its findings name them, and are not yet fit for an agent."""

from pathlib import Path

from msgspec import Struct

from patchseal.holdouts import cohort, provenance
from patchseal.holdouts.archive import Archive
from patchseal.holdouts.exposure import search_for
from patchseal.holdouts.holdouts import Holdouts
from patchseal.holdouts.trial import run_holdouts
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.leaks import Gap, Leak
from patchseal.model.records import HoldoutResults, HoldoutsRan, Sealed
from patchseal.session.submission import Submission


class SealedEvidence(Struct, frozen=True):
    findings: list[Finding]
    """With the names of hold-outs."""
    holdouts: Holdouts | None = None
    results: HoldoutResults = HoldoutResults()
    leaks: tuple[Leak, ...] = ()


def sealed_evidence(
    submission: Submission, sealed: Sealed, expected: str | None, bundle: Archive, gaps: list[Gap]
) -> SealedEvidence:
    try:
        holdouts = Holdouts.at(Path(sealed.sealed.path))
    except InputError as error:
        # They could be read when they were sealed. The error names a sealed file, so it becomes a finding.
        return SealedEvidence([finding("sealed-changed", error.message)])
    site = submission.site
    site.progress("Running the hold-outs")
    trial = run_holdouts(
        holdouts, submission.case.runner, submission.case.setup, submission.case.under_frozen_harness
    )
    results = HoldoutResults(holdouts.digests.get(holdouts.predicates or ""), trial.rows, trial.tests)
    earlier_rows, earlier_tests = provenance.earlier_results(submission, results)
    # Recorded at once, so that stopping the command from here on erases no failure.
    ran = HoldoutsRan(seal=holdouts.seal, sealed=results)
    site.ledger.append(ran, scope=submission.task.project, subject=submission.current.digest)
    exposure = search_for(holdouts, submission, bundle, gaps)
    notes = provenance.flake_notes(submission, sealed, holdouts)
    findings = [
        *cohort.composition(holdouts.facts),
        *provenance.seal_findings(submission, sealed, holdouts, expected),
        *exposure.findings,
        *(
            cohort.property_results(holdouts.facts, [*earlier_rows, *trial.rows], notes)
            if holdouts.fixtures
            else ()
        ),
        *cohort.sealed_test_results([*earlier_tests, *trial.tests]),
        *(
            finding("vacuous-property", f"{name} ran none of the project's code.")
            for name in trial.idle_properties
        ),
        *provenance.setting_findings(submission, sealed.seal, sandboxed=trial.sandboxed),
    ]
    if trial.obstacle:
        findings.append(
            finding(
                "run-incomplete",
                f"In the sandbox the suite does not run, even without the hold-outs. {trial.obstacle}",
                remedy="Make `[tests] command` and `build` work with no network, and with nothing writable "
                "outside the tree.",
                at_most="review",
            )
        )
    return SealedEvidence(findings, holdouts, results, exposure.leaks)
