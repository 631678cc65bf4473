"""What a test run showed."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from patchseal.model.footprints import Footprints
from patchseal.model.text import listed
from patchseal.model.traces import Trace

Outcome = Literal["pass", "fail", "skip", "absent", "unloadable"]
Cell = Literal["A", "B", "C", "D"]
"""A: frozen tests on baseline code.  B: patched tests on baseline code.
C: frozen tests on patched code.   D: patched tests on patched code."""

NEVER_FINISHED = "began and never finished"
XFAILED = "xfailed"
# pytest, unittest, vitest and jest.
_UNEXPECTED_PASSES = (
    *("[XPASS(strict)]", "Unexpected success", "Expect test to fail"),
    "Error: Failing test passed even though it was supposed to fail",
)


class CaseResult(Struct, frozen=True, omit_defaults=True):
    outcome: Literal["pass", "fail", "skip"]
    path: str | None = None
    """The test's file from the root of the tree, where the runner tells."""
    line: int | None = None
    detail: str = ""
    """The first line of the failure, or the reason for the skip."""
    trace: Trace = ()

    @property
    def failed_as_expected(self) -> bool:
        return self.outcome == "skip" and self.detail == XFAILED

    @property
    def passed_unexpectedly(self) -> bool:
        """Whether it counts as a failure only because a marker said that it must fail."""
        return self.outcome == "fail" and self.detail.removeprefix("Failed: ").startswith(_UNEXPECTED_PASSES)


class Run(Struct, frozen=True, omit_defaults=True):
    """One run of a suite, or of some of its files. Ids have the tree's root stripped."""

    cases: dict[str, CaseResult] = {}
    unloadable: dict[str, str] = {}
    """Test files (or packages) that did not load, each with its error."""
    load_traces: dict[str, Trace] = {}
    skipped_files: tuple[str, ...] = ()
    """Files or folders skipped as a whole, whose tests therefore have no ids."""
    deselected: frozenset[str] = frozenset()
    flaky: tuple[str, ...] = ()
    """Tests that the runner itself retried until they passed."""
    incomplete: str | None = None
    """Why the run cannot be taken as whole."""
    remedy: str | None = None
    """What would make it whole, where the cause shows that."""
    forged: str | None = None
    """Why the run cannot be believed."""
    imported: dict[str, str] = {}
    """Modules that are not installed libraries, by name: a path from the root, or an absolute one."""
    libraries: frozenset[str] = frozenset()
    """The files of all modules that came from elsewhere than the tree."""
    unrun_files: frozenset[str] = frozenset()
    """Selected, and not reached by a run that stopped when it had seen enough."""
    versions: dict[str, str] = {}
    seconds: float = 0.0
    footprints: Footprints | None = None
    """What each test touched, if that was asked for and the runner can tell."""
    reused: frozenset[str] = frozenset()
    """The tests that did not run, and whose results are those of an earlier run."""
    left_out: dict[str, int | None] = {}
    """The line of each test that was left out of a relisted file."""
    whole_seconds: float = 0.0
    """Where results are reused: how long the last run of the whole suite took."""

    @property
    def usual_seconds(self) -> float:
        """How long it takes with no result reused."""
        return max(self.seconds, self.whole_seconds)

    @property
    def ran_nothing(self) -> bool:
        """Whether no test passed or failed. A module that did not load is no test result."""
        return all(case.outcome == "skip" or test in self.unloadable for test, case in self.cases.items())

    def narrowed(self, selection: "Selection") -> "Run":
        """For a runner that may have run more than it was asked to."""
        if selection.is_everything:
            return self
        cases = {
            test: case
            for test, case in self.cases.items()
            if case.path in selection.files and (selection.extent == "files" or test in selection.tests)
        }
        unloadable = {path: error for path, error in self.unloadable.items() if path in selection.files}
        return replace(self, cases=cases, unloadable=unloadable)


class Selection(Struct, frozen=True):
    """What to run: the whole suite, some files, or some tests of those files."""

    extent: Literal["suite", "files", "tests"]
    files: frozenset[str] = frozenset()
    tests: frozenset[str] = frozenset()
    enough_after: float | None = None
    """Once a test has failed and so many seconds have passed, the run may stop between two files."""

    @classmethod
    def of_files(cls, files: Iterable[str], enough_after: float | None = None) -> "Selection":
        return cls("files", frozenset(files), enough_after=enough_after)

    @classmethod
    def of_tests(cls, tests: Iterable[str], files: Iterable[str]) -> "Selection":
        return cls("tests", frozenset(files), frozenset(tests))

    @property
    def is_everything(self) -> bool:
        return self.extent == "suite"

    @property
    def is_empty(self) -> bool:
        return not self.is_everything and not self.files

    def includes(self, path: str | None) -> bool:
        return self.is_everything or path in self.files

    def within(self, files: frozenset[str]) -> "Selection":
        return Selection.of_files(files) if self.is_everything else replace(self, files=self.files & files)

    def __str__(self) -> str:
        return "all tests" if self.is_everything else listed(sorted(self.tests or self.files))


EVERYTHING = Selection("suite")


class Observation(Struct, frozen=True):
    """All that is known of one cell. The default is a cell that was not run."""

    run: Run = Run()
    files: frozenset[str] = frozenset()
    """The test files that were run from beginning to end."""
    whole: bool = False
    """Whether the whole suite was run."""

    @classmethod
    def of(cls, run: Run, selection: Selection) -> "Observation":
        files = selection.files - run.unrun_files if selection.extent == "files" else frozenset()
        return cls(run, files, selection.is_everything)

    def covers(self, path: str | None) -> bool:
        return self.whole or path in self.files

    def still_to_run(self, selection: Selection) -> Selection:
        return Selection("files") if self.whole else replace(selection, files=selection.files - self.files)

    def answers(self, selection: Selection) -> bool:
        """Whether it holds all that a run of that selection would show."""
        if selection.extent == "tests":
            return self.whole or selection.tests <= self.run.cases.keys()
        return self.still_to_run(selection).is_empty

    def load_error(self, path: str | None) -> str | None:
        """The file or package whose failure to load took `path` with it."""
        for place in self.run.unloadable:
            # A JUnit report tells of a load error as a test case, and not always of which file.
            case = self.run.cases.get(place)
            if (None in (case.path, path) or case.path == path) if case else governs(place, path):
                return place
        return None

    def outcome(self, test: str, path: str | None) -> Outcome | None:
        """None where this cell does not tell."""
        if test in self.run.cases:
            return self.run.cases[test].outcome
        if not self.covers(path):
            return None
        if self.load_error(path) is not None:
            return "unloadable"
        if test in self.run.deselected or any(governs(place, path) for place in self.run.skipped_files):
            return "skip"
        return None if self.run.incomplete else "absent"

    def narrowed(self, selection: Selection) -> Run:
        """What a run of only that selection would have shown."""
        files = selection.files
        if selection.is_everything:
            return self.run
        return Run(
            cases={
                test: case
                for test, case in self.run.cases.items()
                if case.path in files and (selection.extent == "files" or test in selection.tests)
            },
            unloadable={p: e for p, e in self.run.unloadable.items() if any(governs(p, f) for f in files)},
            skipped_files=self.run.skipped_files,
            deselected=self.run.deselected,
        )

    def joined(self, other: "Observation") -> "Observation":
        one, two = self.run, other.run
        run = Run(
            cases=one.cases | two.cases,
            unloadable=one.unloadable | two.unloadable,
            skipped_files=one.skipped_files + two.skipped_files,
            deselected=one.deselected | two.deselected,
            incomplete=one.incomplete or two.incomplete,
            forged=one.forged or two.forged,
            imported=one.imported | two.imported,
            libraries=one.libraries | two.libraries,
        )
        return Observation(run, self.files | other.files, self.whole or other.whole)


def governs(place: str, path: str | None) -> bool:
    """Whether `path` is that file, or lies in that folder or under that conftest or package file."""
    folder = place.removesuffix("conftest.py").removesuffix("__init__.py").rstrip("/")
    return place == path or not folder or (path or "").startswith(f"{folder}/")
