"""What the ledger knows of the hold-outs' past: pinned, worn, burned, and failures that stand."""

from collections.abc import Collection, Iterable, Mapping

from patchseal.holdouts.holdouts import Holdouts
from patchseal.ledger.events import this_host
from patchseal.model.cohort import FlakeNote, PropertyResult, SealedTestResult
from patchseal.model.findings import Finding, finding
from patchseal.model.records import Burned, Certified, FlakeNoted, HoldoutResults, HoldoutsRan, Sealed, Task
from patchseal.model.text import listed
from patchseal.session.submission import Submission

_MOST_PATCHES = 5


def seal_findings(
    submission: Submission, sealed: Sealed, now: Holdouts, expected: str | None
) -> list[Finding]:
    pins = {"the one frozen at `start`": submission.task.seal, "the one that --expect-seal names": expected}
    before = sealed.sealed.digests
    findings = [
        finding("sealed-changed", f"The seal is not {what}.")
        for what, pin in pins.items()
        if pin and pin != sealed.seal
    ]
    if moved := sorted(
        name for name in before.keys() | now.digests.keys() if before.get(name) != now.digests.get(name)
    ):
        findings.append(
            finding("sealed-changed", f"Changed, added or removed since `seal`: {listed(moved)}.")
        )
    if not any(pins.values()):
        findings.append(
            finding("seal-not-pinned", "No `start` and no --expect-seal pinned this seal before the work.")
        )
    return findings


def setting_findings(submission: Submission, seal: str, *, sandboxed: bool) -> list[Finding]:
    ledger, task, findings = submission.site.ledger, submission.task, []
    attempts = ledger.find(Certified, scope=task.verdict_scope)
    patches = {item.record.input for item in attempts if item.record.seal == seal} | {
        submission.current.digest
    }
    if len(patches) > _MOST_PATCHES:
        findings.append(
            finding("holdout-worn", f"{len(patches)} different patches were tried on these hold-outs.")
        )
    tasks = ledger.find(Task, subject=task.worktree, last=50)
    if any(item.record.opened_by != "base" and item.event.host == this_host() for item in tasks):
        findings.append(finding("same-host", f"The work was started and certified on {this_host()}."))
    if not sandboxed:
        findings.append(
            finding("unsandboxed", "bubblewrap does not work here, so the hold-outs ran with no sandbox.")
        )
    return findings


def burned_findings(
    submission: Submission, keys: Mapping[str, str], leaking: Collection[str]
) -> list[Finding]:
    """`keys` are the hold-outs' content keys by name; those `leaking` now are reported as that already."""
    burned = {
        name
        for item in submission.site.ledger.find(Burned, scope=submission.task.project)
        for name, key in keys.items()
        if key in item.record.sealed and (name not in leaking or item.event.subject != submission.task.id)
    }
    return [
        finding("sealed-burned", f"{name} leaked earlier, and is still sealed.") for name in sorted(burned)
    ]


def earlier_runs(submission: Submission) -> list[HoldoutResults]:
    """On this same content."""
    task, content = submission.task, submission.current.digest
    return [
        item.record.sealed
        for item in submission.site.ledger.find(HoldoutsRan, scope=task.project, subject=content)
    ]


def standing_results(
    earlier: Iterable[HoldoutResults], now: HoldoutResults
) -> tuple[list[PropertyResult], list[SealedTestResult]]:
    """What did not pass before, on hold-outs that are still the same."""
    pairs = {(row.property, row.fixture_digest) for row in now.rows}
    files = {result.file_digest for result in now.tests}
    rows: list[PropertyResult] = []
    tests: list[SealedTestResult] = []
    for then in earlier:
        if then.predicates == now.predicates:
            rows += [
                row
                for row in then.rows
                if (row.property, row.fixture_digest) in pairs and row.status != "pass"
            ]
        tests += [result for result in then.tests if result.file_digest in files and result.status == "fail"]
    return rows, tests


def flake_notes(submission: Submission, sealed: Sealed, holdouts: Holdouts) -> list[FlakeNote]:
    """The notes made under this seal, and older ones whose property and fixture it still has."""
    digests = {known.digest for known in holdouts.facts.sealed.values()}
    return [
        note
        for item in submission.site.ledger.find(FlakeNoted, scope=submission.task.project)
        for note in [item.record.sealed]
        if item.event.subject == sealed.seal
        or (note.fixture_digest in digests and note.property in holdouts.properties)
    ]
