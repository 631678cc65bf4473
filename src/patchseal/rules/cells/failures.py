"""Whether a test that was red on the baseline, and is red on the patch, still fails in the same way."""

import re
from typing import Literal

from patchseal.model.alignment import Change, changes_between
from patchseal.model.outcomes import CaseResult, Run
from patchseal.model.patch import Patch, once_per_patch
from patchseal.model.text import encodable, lines_in
from patchseal.model.traces import Trace, trace_in
from patchseal.rules.cells.table import Cells, TableRow

Course = Literal["same", "unknown", "changed", "new-error"]
"""unknown:   the runner did not say why it failed.
new-error: the failure changed, and is now raised in source that the patch changed."""

# What differs between two runs of the same failure. pytest shortens long values with dots.
_VOLATILE = re.compile(
    r"0x[0-9a-fA-F.]+|(?<=\.\.\.)[0-9a-fx]+(?=>)|\bid='\d+'|(?<=[a-z]):\d+(?::\d+)?\b|\bline \d+"
    r"|(?<![\w.])/(?:[\w.@+-]+/)+|\d{4}-\d\d-\d\d[T ][\d:.]+|\b\d{1,9}(?:\.\d+)? ?(?:m?s|seconds)\b"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\(\d+\)(?= panicked)"
)
_UNDEFINED = re.compile(r"\b(\w{1,200})'? is not defined|(?:local|free) variable '(\w+)'")


def course_of(row: TableRow, cells: Cells, patch: Patch) -> Course:
    """For a row that is red in A, and fails in D."""
    before, now = failure_before(row, cells), cells["D"].run.cases[row.ids["D"]]
    course = _course(before.detail, now.detail, now.trace, patch)
    if course == "same" and before.trace and now.trace and all(e.path != row.path for e in patch.edits):
        was, is_now = ([last for path, _, last in case.trace if path == row.path] for case in (before, now))
        return "same" if was == is_now else "changed"
    return course


def course_of_load(place: str, before: Run, now: Run, patch: Patch) -> Course:
    """For a file that loads in neither run."""
    error = now.unloadable[place]
    trace = now.cases[place].trace if place in now.cases else now.load_traces.get(place)
    return _course(before.unloadable[place], error, trace or trace_in(error), patch)


def failure_before(row: TableRow, cells: Cells) -> CaseResult:
    """The test's own failure in A, or the one that kept its file from loading."""
    seen = cells["A"]
    load_error = seen.run.unloadable.get(seen.load_error(row.frozen_path) or "", "")
    return seen.run.cases.get(row.ids.get("A", "")) or CaseResult("fail", detail=load_error)


def _course(before: str, now: str, trace: Trace, patch: Patch) -> Course:
    if not (before and now):
        return "unknown"
    was, is_now = _VOLATILE.sub("", before), _VOLATILE.sub("", now)
    if was == is_now:
        return "same"
    is_another_error = re.sub(r"[-+.\d]", "", was) != re.sub(r"[-+.\d]", "", is_now)
    return "new-error" if is_another_error and _is_in_changed_code(now, trace, patch) else "changed"


def _is_in_changed_code(error: str, trace: Trace, patch: Patch) -> bool:
    undefined = _UNDEFINED.search(error)
    name = undefined and re.compile(rf"\b{undefined[1] or undefined[2]}\b")
    for place, first, last in trace:
        for path, (before, changes) in _source_changes(patch).items():
            # A runner may name a file from its own folder, or by its last part alone.
            if path != place and (place in patch.after or not path.endswith(f"/{place}")):
                continue
            if any(change.new_start < last and change.new_end >= first for change in changes):
                return True
            removed = (line for change in changes for line in before[change.old_start : change.old_end])
            if name and any(map(name.search, removed)):
                return True
    return False


@once_per_patch
def _source_changes(patch: Patch) -> dict[str, tuple[list[str], list[Change]]]:
    return {
        encodable(edit.path): (before, changes_between(before, lines_in(edit.after)))
        for edit in patch.edits_to("source")
        for before in [lines_in(edit.before)]
    }
