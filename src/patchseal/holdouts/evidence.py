"""All that the hold-outs show of one submission. Its findings name them, and are not yet fit for an agent."""

from msgspec import Struct
from msgspec.structs import replace

from patchseal.execution import bubblewrap
from patchseal.holdouts import cohort, comparison, provenance
from patchseal.holdouts.archive import Archive
from patchseal.holdouts.exposure import search_for
from patchseal.holdouts.holdouts import Holdouts
from patchseal.holdouts.results import Trial
from patchseal.holdouts.trial import trials
from patchseal.model.cohort import PropertyResult
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.leaks import Gap, Leak
from patchseal.model.records import HoldoutResults, HoldoutsRan, Sealed
from patchseal.model.verdict import HoldoutCounts
from patchseal.session.submission import Submission


class SealedEvidence(Struct, frozen=True):
    findings: list[Finding]
    """With the names of hold-outs."""
    holdouts: Holdouts | None = None
    results: HoldoutResults = HoldoutResults()
    leaks: tuple[Leak, ...] = ()
    counts: HoldoutCounts = HoldoutCounts()


def sealed_evidence(
    submission: Submission, sealed: Sealed, expected: str | None, bundle: Archive, gaps: list[Gap]
) -> SealedEvidence:
    try:
        holdouts = Holdouts.of(sealed.sealed)
    except InputError as error:
        # They could be read when they were sealed. The error names a sealed file, so it becomes a finding.
        return SealedEvidence([finding("sealed-changed", error.message)])
    predicates = holdouts.digests.get(holdouts.predicates or "")
    earlier = provenance.earlier_runs(submission)
    before, after = _tried(holdouts, submission, predicates)
    results = HoldoutResults(predicates, after.rows, after.tests)
    earlier_rows, earlier_tests = provenance.standing_results(earlier, results)
    exposure = search_for(holdouts, submission, bundle, gaps)
    notes = provenance.flake_notes(submission, sealed, holdouts)
    tests, rows = (
        [*earlier_tests, *after.without_obstructed().tests],
        [*earlier_rows, *_blameless_rows(after)],
    )
    findings = [
        *cohort.composition(holdouts.facts),
        *provenance.seal_findings(submission, sealed, holdouts, expected),
        *exposure.findings,
        *comparison.obstacle_findings(after),
        *(cohort.property_results(holdouts.facts, rows, notes) if holdouts.fixtures else ()),
        *cohort.sealed_test_results(tests),
        *(
            finding("vacuous-property", f"{name} ran none of the project's code.")
            for name in after.idle_properties
        ),
        *provenance.setting_findings(submission, sealed.seal, sandboxed=bubblewrap.available(sandbox=True)),
    ]
    findings = comparison.without_blame(findings, after, before)
    if comparison.proves_nothing(before):
        findings.append(finding("holdout-proves-nothing", "Every hold-out passes without the patch too."))
    fixed = comparison.fixed(after, before) if submission.task.kind == "fix" else 0
    return SealedEvidence(findings, holdouts, results, exposure.leaks, _counts(after, fixed))


def _tried(holdouts: Holdouts, submission: Submission, predicates: str | None) -> tuple[Trial, Trial]:
    """On the baseline, where that can tell anything, and on the patched code with the frozen harness."""
    site, case, before = submission.site, submission.case, None
    with trials(holdouts, case) as run:

        def on_the_baseline() -> Trial:
            site.progress("Running the hold-outs on the baseline")
            return run.on(submission.baseline, "the baseline")

        if submission.task.kind == "fix":
            before = on_the_baseline()
        site.progress("Running the hold-outs")
        after = run.on(case.under_frozen_harness, "the patch")
        try:
            after = run.diagnosed(after, case.under_frozen_harness)
            if before is None and any(each.status in ("error", "missing", "skip") for each in after.counted):
                before = on_the_baseline()
            after = comparison.with_old_obstacles(after, before or Trial())
        finally:
            # Also after an interrupt, so that stopping the command erases no failure.
            kept = after.without_obstructed()
            ran = HoldoutsRan(seal=holdouts.seal, sealed=HoldoutResults(predicates, kept.rows, kept.tests))
            site.ledger.append(ran, scope=submission.task.project, subject=submission.current.digest)
    return before or Trial(), after


def _blameless_rows(trial: Trial) -> list[PropertyResult]:
    """A row that could not run blocks as that, and must not also read as a failure."""
    return [
        replace(each.record, status="pass") if each.obstacle else each.record
        for each in trial.results
        if isinstance(each.record, PropertyResult)
    ]


def _counts(trial: Trial, fixed: int) -> HoldoutCounts:
    tests = [result.status for result in trial.tests]
    rows = [row.status for row in trial.rows if row.cohort == "sealed"]
    not_run = sum(result.obstacle is not None for result in trial.counted)
    return HoldoutCounts(len(tests), tests.count("pass"), len(rows), rows.count("pass"), not_run, fixed)
