"""Tests that do not pass on the patch, and whether anything was fixed."""

from collections.abc import Collection, Sequence

from patchseal.languages.definitions import function_of, short_name
from patchseal.model.findings import Finding, Level, finding
from patchseal.model.outcomes import CaseResult
from patchseal.model.text import listed, one_or_several
from patchseal.rules.cells.bent import rerun
from patchseal.rules.cells.table import Cells, Row, is_red


def failures(rows: list[Row], cells: Cells, expect: Sequence[str]) -> list[Finding]:
    failing = [row for row in rows if row.d == "fail"]
    named = {row.test for row in failing if any(is_named(row.test, name) for name in expect)}
    expected = [row for row in failing if row.test in named]
    new = [row for row in failing if not is_red(row.a) and row.test not in named]
    old = [row for row in failing if is_red(row.a) and row.test not in named]
    fixed_files = {_file_of(row) for row in rows if row.is_fixed}

    def belongs_to_task(file: str) -> bool:
        return not expect and (not fixed_files or file in fixed_files)

    findings = [
        *_failing("tests-failed", "Fails on the patch, and did not before", new, cells),
        *_failing("tests-failed", "Named by --expect, and fails", expected, cells),
        *_not_passing(expect, cells),
    ]
    levels: tuple[tuple[Level, bool], ...] = (("block", True), ("review", False))
    for level, belongs in levels:
        group = [row for row in old if belongs_to_task(_file_of(row)) == belongs]
        findings += _failing("still-failing", "Fails as it did before the patch", group, cells, level)
    return findings + _load_errors(
        cells, {place: belongs_to_task(place) for place in cells["D"].run.unloadable}
    )


def unproven(rows: list[Row]) -> list[Finding]:
    if any(row.is_fixed for row in rows):
        return []
    unloadable = any(row.b == "unloadable" and row.d == "pass" for row in rows)
    aside = (
        " The new tests do not load on the old code, which proves nothing either way." if unloadable else ""
    )
    return [finding("unproven-fix", f"No test that passes now fails without the source change.{aside}")]


def flaky_tests(tests: Collection[str], cells: Cells) -> list[Finding]:
    if not tests:
        return []
    names = sorted(tests)
    case = cells["D"].run.cases.get(names[0], CaseResult("fail"))
    message = f"Both passed and failed on the same bytes: {listed(names)}"
    return [finding("flaky-test", message, path=case.path, line=case.line, tests=names)]


def is_named(test: str, name: str) -> bool:
    """Whether `name` is the test, its function, its class, its file or a folder above it."""
    return name in (test, function_of(test), short_name(test), test.partition("::")[2]) or test.startswith(
        (f"{name}::", f"{name.rstrip('/')}/")
    )


def _file_of(row: Row) -> str:
    return row.path or row.test.partition("::")[0]


def _failing(code: str, says: str, rows: list[Row], cells: Cells, at_most: Level = "block") -> list[Finding]:
    if not rows:
        return []
    tests = [row.test for row in rows]
    case = cells["D"].run.cases[tests[0]]
    named = one_or_several(tests, "test")
    detail = f" ({'the first: ' if len(tests) > 1 else ''}{case.detail})" if case.detail else ""
    return [
        finding(
            code,
            f"{says}: {named}{detail}",
            path=case.path,
            line=case.line,
            tests=tests,
            reproduce=rerun("D", tests[0]),
            at_most=at_most,
        )
    ]


def _not_passing(expect: Sequence[str], cells: Cells) -> list[Finding]:
    """Expected tests that are skipped or missing; those that fail have their own finding."""
    run, findings = cells["D"].run, []
    for name in expect:
        outcomes = {case.outcome for test, case in run.cases.items() if is_named(test, name)}
        if "fail" not in outcomes and "pass" not in outcomes:
            state = "is skipped" if outcomes else "did not run: no test has that id"
            findings.append(finding("tests-failed", f"Named by --expect, and {state}: {name}", tests=[name]))
    return findings


def _load_errors(cells: Cells, belongs_to_task: dict[str, bool]) -> list[Finding]:
    run = cells["D"].run
    places_by_cause: dict[tuple[str, bool, str], list[str]] = {}
    for place, error in run.unloadable.items():
        is_old = place in cells["A"].run.unloadable
        key = ("still-failing" if is_old else "collection-error", not is_old or belongs_to_task[place], error)
        places_by_cause.setdefault(key, []).append(place)
    return [
        finding(
            code,
            f"Does not load{', as before' if code == 'still-failing' else ''}: {listed(places)} ({error})",
            path=run.cases[places[0]].path if places[0] in run.cases else places[0],
            reproduce=rerun("D"),
            at_most="block" if blocks else "review",
        )
        for (code, blocks, error), places in places_by_cause.items()
    ]
