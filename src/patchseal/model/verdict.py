"""What `check` and `certify` conclude. The field names are the JSON contract."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from patchseal.model.findings import Finding, TaskKind, reasons_of
from patchseal.model.following import BaselineMove
from patchseal.model.footprints import LinesRun
from patchseal.model.measurements import ExperimentReport, Mutants
from patchseal.model.outcomes import Outcome, Run
from patchseal.model.snapshot import Changes

Word = Literal["hold-for-human", "blocked"]
Capability = Literal[
    "selection",
    "control-test",
    "module-origins",
    "test-time-limit",
    "build-cache",
    "affected-tests",
    "footprints",
]
CAPABILITIES: dict[Capability, str] = {
    "selection": "run a part of the suite",
    "control-test": "run a control test against forged results",
    "module-origins": "prove that the copy's code ran",
    "test-time-limit": "limit each hold-out's time",
    "build-cache": "keep a build between runs",
    "affected-tests": "reuse the results that a change cannot reach",
    "footprints": "tell what each test ran",
}
"""What patchseal may be able to do under a runner, each in words that follow "cannot"."""


class Tally(Struct, frozen=True):
    """The patched tests on the patched code."""

    collected: int = 0
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    fixed: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    outcomes: dict[str, str] = {}
    ran: int = 0
    reused: int = 0
    """Results of an earlier run that the change cannot reach. The other counts cover both."""
    known_failures: int = 0
    """How many of the failures are listed under `[tests] known_failures`, and raise nothing."""

    @classmethod
    def of(cls, run: Run, fixed: Iterable[str] = ()) -> "Tally":
        outcomes: dict[str, str] = {test: result.outcome for test, result in run.cases.items()}
        every = list(outcomes.values())
        return cls(
            collected=len(every),
            passed=every.count("pass"),
            failed=every.count("fail"),
            skipped=every.count("skip"),
            fixed=tuple(sorted(fixed)),
            ids=tuple(sorted(outcomes)),
            outcomes=outcomes,
            ran=len(every) - len(run.reused),
            reused=len(run.reused),
        )


class CellRow(Struct, frozen=True):
    """One affected test in the four cells; None where that cell did not need to run it."""

    test: str
    a: Outcome | None
    b: Outcome | None
    c: Outcome | None
    d: Outcome | None


class SuiteReport(Struct, frozen=True):
    name: str
    folder: str
    runner: str
    ran: bool
    why: str
    """Why it ran, or why it did not."""
    lacks: tuple[str, ...] = ()
    """The capabilities that its runner does not have."""
    needed: bool = True
    """Whether the patch can reach it."""


class Digests(Struct, frozen=True, omit_defaults=True):
    baseline: str
    input: str
    seal: str | None = None
    bundle: str | None = None


class Observed(Struct, frozen=True):
    """Recorded beside the digests, and no part of them."""

    host: str
    root: str
    at: str
    environment: dict[str, str] = {}


class TaskBrief(Struct, frozen=True):
    kind: TaskKind
    message: str = ""
    expect: tuple[str, ...] = ()
    kept_baseline: bool = False
    baseline_moved: BaselineMove | None = None


class HoldoutCounts(Struct, frozen=True):
    tests: int = 0
    tests_passed: int = 0
    rows: int = 0
    """One row for each property and sealed fixture."""
    rows_passed: int = 0
    not_run: int = 0
    """Tests and rows that could not run, for a cause that does not lie in the patch."""
    fixed: int = 0
    """Tests and rows that fail on the baseline and pass now. Counted only for a `fix` task."""


class Verdict(Struct, frozen=True, kw_only=True):
    schema: int = 1
    verdict: Word
    reasons: tuple[str, ...]
    findings: tuple[Finding, ...]
    changes: Changes
    tests: Tally
    digests: Digests
    observed: Observed
    task: TaskBrief
    cells: tuple[CellRow, ...] = ()
    suites: tuple[SuiteReport, ...] = ()
    coverage: dict[str, LinesRun] = {}
    """For each source file whose changed lines were measured."""
    holdouts: HoldoutCounts | None = None
    """Set by `certify` alone."""
    changed_lines: dict[str, tuple[tuple[int, int], ...]] = {}
    """The first and last line of each changed stretch, in the files that findings are shown on."""
    experiments: ExperimentReport | None = None
    mutants: Mutants | None = None
    """Set by `check --mutate` alone."""

    def with_findings(self, findings: Iterable[Finding]) -> "Verdict":
        """The same evidence, and the verdict that these findings make."""
        findings = tuple(findings)
        reasons = reasons_of(findings)
        return replace(self, findings=findings, reasons=reasons, verdict=word_for(reasons))


def word_for(reasons: tuple[str, ...]) -> Word:
    return "blocked" if reasons else "hold-for-human"
