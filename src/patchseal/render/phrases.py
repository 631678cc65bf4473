"""The short phrases and places that every format uses for the same facts."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from patchseal.model.findings import Finding
from patchseal.model.following import BaselineMove
from patchseal.model.footprints import LinesRun
from patchseal.model.snapshot import Changes
from patchseal.model.text import counted, listed
from patchseal.model.verdict import CAPABILITIES, HoldoutCounts, SuiteReport, Tally, TaskBrief, Verdict


def changes_phrase(changes: Changes) -> str:
    kinds = {"modified": changes.modified, "added": changes.added, "removed": changes.removed}
    return ", ".join(f"{len(paths)} {kind}" for kind, paths in kinds.items() if paths) or "nothing"


def tests_phrase(tests: Tally) -> str:
    if not tests.collected:
        return "none ran"
    counts = {"passed": tests.passed, "failed": tests.failed, "skipped": tests.skipped}
    outcome = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    if tests.known_failures:
        outcome += f" ({counted(tests.known_failures, 'known failure')})"
    fixed = f"; {len(tests.fixed)} fixed" if tests.fixed else ""
    return outcome + fixed + (f"; {tests.ran} ran and {tests.reused} reused" if tests.reused else "")


def proof_phrase(tests: Tally) -> str:
    """The tests that fail without the source change; empty if none is known to."""
    return listed(tests.fixed) if tests.fixed else ""


def coverage_phrase(coverage: Mapping[str, LinesRun]) -> str:
    """Empty where no changed line was measured."""
    run, total = (
        sum(len(each.run) for each in coverage.values()),
        sum(len(each.run + each.not_run) for each in coverage.values()),
    )
    if not total:
        return ""
    missed = [f"{path}:{span}" for path, lines in coverage.items() for span in _spans(lines.not_run)]
    return f"{run} of {counted(total, 'changed line')} ran" + (f"; not {listed(missed)}" if missed else "")


def _spans(numbers: Iterable[int]) -> Iterator[str]:
    for _, group in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in group)
        yield f"{first}-{rest[-1]}" if rest else str(first)


def holdouts_phrase(counts: HoldoutCounts) -> str:
    parts = []
    if counts.tests:
        parts.append(f"{counts.tests_passed} of {counted(counts.tests, 'sealed test')}")
    if counts.rows:
        parts.append(f"{counts.rows_passed} of {counted(counts.rows, 'property row')}")
    told = [f"{' and '.join(parts)} passed" if parts else "none ran"]
    told += [f"{counts.fixed} of them failed on the baseline"] if counts.fixed else []
    told += [f"{counts.not_run} could not run"] if counts.not_run else []
    return "; ".join(told)


def task_phrase(task: TaskBrief) -> str:
    kept = " (restarted with --keep-baseline, after the work had begun)" if task.kept_baseline else ""
    moved = f" ({move_phrase(task.baseline_moved)})" if task.baseline_moved else ""
    return f"{task.kind}{': ' if task.message else ''}{task.message}{kept}{moved}"


def move_phrase(move: BaselineMove) -> str:
    authors = f" by {listed(move.authors)}" if move.authors else ""
    taken = f", taking in {counted(move.commits, 'commit')}{authors}" if move.commits else ""
    return f"the baseline moved with git to {move.to[:12]}{taken}"


def place_of(item: Finding) -> str:
    return f"{item.path}:{item.line}" if item.path and item.line else item.path or ""


def place_in_repository(item: Finding, verdict: Verdict) -> tuple[str, int]:
    """A forge hides what has no place, so such a finding goes where the patch begins."""
    if item.path and not item.path.startswith("/") and ".." not in item.path.split("/"):
        stretches = verdict.changed_lines.get(item.path)
        return item.path, max(item.line or (stretches[0][0] if stretches else 1), 1)
    return _start_of_the_patch(verdict)


def place_in_diff(item: Finding, verdict: Verdict) -> tuple[str, int]:
    """The changed line that is nearest to the finding: its own, one in its file, or the patch's first."""
    path, line = place_in_repository(item, verdict)
    if stretches := verdict.changed_lines.get(path):
        nearest = (min(max(line, first), last) for first, last in stretches)
        return path, min(nearest, key=lambda each: abs(each - line))
    return _start_of_the_patch(verdict) if verdict.changed_lines else (path, line)


def _start_of_the_patch(verdict: Verdict) -> tuple[str, int]:
    for path, stretches in verdict.changed_lines.items():
        return path, stretches[0][0]
    changes = verdict.changes
    return next(iter((*changes.modified, *changes.added, *changes.removed)), "."), 1


def lacks_phrase(lacks: Sequence[str]) -> str:
    words = [words for name, words in CAPABILITIES.items() if name in lacks]
    return f"with this runner patchseal cannot {', or '.join(words)}"


def suite_phrases(suites: Sequence[SuiteReport]) -> list[str]:
    """Nothing for a lone suite that ran with every capability."""
    lines = []
    for suite in (each for each in suites if each.needed):
        parts = [f"{'ran' if suite.ran else 'not run'}: {suite.why}"] if len(suites) > 1 else []
        if suite.ran and suite.lacks:
            parts.append(lacks_phrase(suite.lacks))
        if parts and len(suites) == 1 and suite.name == ".":
            lines.append(f"{suite.runner}: {parts[0]}")
        elif parts:
            lines.append(f"{suite.name} ({suite.runner}), {'; '.join(parts)}")
    spared = [suite.name for suite in suites if not suite.needed]
    return [*lines, f"not needed: {listed(spared)}"] if spared else lines
