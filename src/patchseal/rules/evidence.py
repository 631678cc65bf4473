"""All the rules about a patch and its runs, applied in one place."""

from collections.abc import Collection

from msgspec import Struct

from patchseal.languages.definitions import function_of
from patchseal.model.findings import Finding
from patchseal.model.patch import Patch
from patchseal.rules import landing, origins, settings
from patchseal.rules.cells import bent, failures, runs
from patchseal.rules.cells.table import Cells, Row
from patchseal.rules.static import static_findings

# What a run proved of a test says all that its text could.
_PROVED = ("failing-test-silenced", "test-weakened")


class Evidence(Struct, frozen=True):
    patch: Patch
    kind_changed: Collection[str]
    command_files: frozenset[str]
    folder: str
    is_pytest: bool
    surroundings: origins.Surroundings
    expect: tuple[str, ...]
    cells: Cells
    rows: list[Row]
    """Without the flaky tests."""
    flaky: Collection[str]
    left_out: Collection[str]
    """Files of the base that a sparse checkout does not have."""


def findings_from(evidence: Evidence) -> list[Finding]:
    patch, rows, run = evidence.patch, evidence.rows, evidence.cells["D"].run
    was_fixed = any(row.is_fixed and not row.inline for row in rows)
    found = [
        *landing.nothing_substantial(patch, evidence.kind_changed, a_test_was_fixed=was_fixed),
        *runs.soundness(run),
        *runs.uncollected(run, patch, evidence.folder, is_pytest=evidence.is_pytest),
        *runs.not_checked_out(evidence.left_out, patch, evidence.folder),
        *origins.wrong_tree(run, patch, evidence.surroundings),
        *origins.stale_builds(run, patch, evidence.surroundings),
    ]
    if not run.incomplete:
        found += failures.failures(rows, evidence.cells, evidence.expect)
        found += bent.bent_tests(rows, evidence.cells, patch)
        found += failures.flaky_tests({*evidence.flaky, *run.flaky}, evidence.cells)
        found += failures.unproven(rows)
    proved = {
        function_of(test)
        for item in found
        if item.code in _PROVED and item.level == "block"
        for test in item.tests
    }
    static = static_findings(patch, bent.followed_tests(rows))
    found += [
        item for item in static if item.code != "test-weakened" or function_of(item.test or "") not in proved
    ]
    tampered = {item.path for item in static if item.code == "harness-tampered" and item.level == "block"}
    changed = settings.changed_settings(patch, evidence.command_files)
    return found + [item for item in changed if item.code != "harness-changed" or item.path not in tampered]
