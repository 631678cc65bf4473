"""What the footprints of the patch's own run tell the rules. This is pure."""

import functools
from collections import defaultdict

from patchseal.execution.probe.footprints import marks
from patchseal.judge.coverage import coverage, never_run
from patchseal.model.footprints import Footprints, Touched, Usage
from patchseal.model.outcomes import Run
from patchseal.model.patch import Patch


def usage_of(patch: Patch, run: Run) -> Usage:
    """Of a run without footprints, nothing is known."""
    footprints = run.footprints
    if footprints is None or run.incomplete:
        return Usage()
    lines, opened_by = coverage(patch, footprints), defaultdict(list)
    for mark in sorted(
        footprints.seen({marks.OPENED_BY + each for each in footprints.starting(marks.OPENED_BY)})
    ):
        opener, _, path = mark.removeprefix(marks.OPENED_BY).partition("//")
        opened_by[opener].append(path)
    return Usage(
        coverage=lines,
        never_run=never_run(patch, footprints, lines),
        touched=functools.partial(_touched, footprints),
        readers_of=lambda path: footprints.depending_on([marks.READ + path], marks.SHARED_SCOPES),
        opened_by=opened_by,
    )


def _touched(footprints: Footprints, test: str) -> Touched | None:
    if test not in footprints.tests:
        return None
    found = footprints.of_test(test, marks.SHARED_SCOPES)

    def about(kind: str) -> frozenset[str]:
        return frozenset(mark.removeprefix(kind) for mark in found if mark.startswith(kind))

    return Touched(
        code=about(marks.SCRIPT).union(name.rpartition(":")[0] for name in about(marks.FUNCTION)),
        modules=about(marks.MODULE),
        files=about(marks.READ),
        started_a_process=marks.PROCESS in found,
    )
