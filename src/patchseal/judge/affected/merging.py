"""The results of a whole suite, from an earlier run and a new one of the affected tests. This is pure."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from patchseal.execution.probe.footprints import marks
from patchseal.judge.affected.choice import Choice
from patchseal.model.footprints import Footprints
from patchseal.model.outcomes import Run, Selection


class Part(Struct, frozen=True):
    """What the runner is asked for: all tests of `files`, except those whose results are reused."""

    files: frozenset[str]
    reused: frozenset[str]
    expected: frozenset[str]
    """The known tests that must run, outside the files that run whole."""
    whole_files: frozenset[str]
    relisted: frozenset[str]

    @classmethod
    def of(cls, choice: Choice, earlier: Run, wanted: Selection, present: Collection[str]) -> "Part":
        whole = frozenset(path for path in choice.whole_files if wanted.includes(path))
        known = {
            test: case.path or ""
            for test, case in earlier.cases.items()
            if wanted.includes(case.path) and case.path not in whole
            if wanted.extent != "tests" or test in wanted.tests
        }
        expected = frozenset(test for test in known if test in choice.tests)
        relisted = frozenset(filter(wanted.includes, choice.relisted))
        files = {
            *whole,
            *relisted,
            *(known[test] for test in expected),
            *filter(wanted.includes, choice.to_collect),
        }
        if choice.to_load and not files:
            files = set(wanted.files)
        return cls(
            frozenset(path for path in files if path in present),
            frozenset(known.keys() - expected),
            expected,
            whole,
            relisted,
        )

    def as_found_by(self, fresh: Run, earlier: Run) -> "Part":
        """With the tests that the relisted files turn out to have."""
        if not self.relisted:
            return self
        known = {test for test, case in earlier.cases.items() if case.path in self.relisted}
        ran = {test for test, case in fresh.cases.items() if case.path in self.relisted}
        gone = known - fresh.left_out.keys()
        return replace(self, reused=self.reused - gone, expected=(self.expected - known) | ran)


def surprise(
    part: Part, earlier: Footprints, fresh: Run, to_load: Collection[str], *, is_whole_suite: bool
) -> str | None:
    """Why the new run cannot stand for the affected tests, if it did not go as foreseen."""
    if fresh.incomplete:
        return "the run of the affected tests did not end well"
    ran = {test for test, case in fresh.cases.items() if case.path not in part.whole_files}
    if not fresh.unrun_files and (others := ran ^ part.expected):
        return f"the tests are not the same as before: {min(others)}"
    footprints = fresh.footprints or Footprints()
    loaded = footprints.seen({marks.LOADED + path for path in to_load})
    if missing := [path for path in to_load if marks.LOADED + path not in loaded]:
        return f"{min(missing)} did not load in the run of the affected tests"
    # Those that are gone count too.
    replaced = (earlier.tests.keys() - part.reused) if is_whole_suite else fresh.cases
    then, now = (
        earlier.among(replaced, marks.PROCESS_STATE),
        footprints.among(fresh.cases, marks.PROCESS_STATE),
    )
    if then != now:
        return f"an affected test leaves {min(then ^ now).rpartition('=')[0]} otherwise than before"
    return None


def newly_left_in(earlier: Footprints, fresh: Run) -> set[str]:
    """The scopes in which the tests that ran leave a value now, and did not before."""
    now = fresh.footprints.among(fresh.cases, marks.LEFT_IN) if fresh.footprints else set()
    return now and now - earlier.among(fresh.cases, marks.LEFT_IN)


def merged(earlier: Run, part: Part, fresh: Run, wanted: Selection, removed: Collection[str]) -> Run:
    replaced = part.files | part.whole_files

    def stays(path: str) -> bool:
        return path not in replaced and (wanted.includes(path) or not path.endswith(".py"))

    reused = {test: case for test, case in earlier.cases.items() if test in part.reused}
    moved = {
        test: line for test, line in fresh.left_out.items() if test in reused and reused[test].line != line
    }
    reused |= {test: replace(reused[test], line=line) for test, line in moved.items()}
    return replace(
        fresh,
        left_out={},
        cases=reused | fresh.cases,
        reused=frozenset(reused),
        unloadable={path: error for path, error in earlier.unloadable.items() if stays(path)}
        | fresh.unloadable,
        skipped_files=tuple(sorted({*filter(stays, earlier.skipped_files), *fresh.skipped_files})),
        deselected=fresh.deselected.union(
            t for t in earlier.deselected if t.partition("::")[0] not in replaced
        ),
        imported={name: path for name, path in earlier.imported.items() if path not in removed}
        | fresh.imported,
        libraries=earlier.libraries | fresh.libraries,
        versions=fresh.versions or earlier.versions,
        whole_seconds=earlier.usual_seconds,
    )


def merged_footprints(earlier: Footprints, part: Part, run: Run, changed: Collection[str]) -> Footprints:
    """A scope that tests share keeps its old marks: the new run saw only some of its uses."""
    fresh = run.footprints or Footprints()
    stale = {marks.COLLECTED + path for path in part.files | part.whole_files}
    stale |= {marks.MODULE + path for path in changed}.intersection(fresh.scopes)
    return earlier.without(earlier.tests.keys() - part.reused, stale).joined(fresh)
