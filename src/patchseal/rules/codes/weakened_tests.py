"""An existing test checks less, cannot fail, or mocks its subject."""

from collections.abc import Iterator

from patchseal.languages.definitions import function_of
from patchseal.model.findings import Finding
from patchseal.rules import other_languages
from patchseal.rules.cells.readings import is_red
from patchseal.rules.cells.reporting import by_cause
from patchseal.rules.evidence import Evidence, rule
from patchseal.rules.python.weakening.weakened import weakened_tests


@rule("test-weakened", yields_to={"failing-test-silenced": "test", "test-weakened": "test"})
def check(evidence: Evidence) -> Iterator[Finding]:
    patch, rows = evidence.patch, evidence.rows_by_reading["misses-the-bug"]
    says = "Failed on the old code, and as edited passes on that same code"
    # Where a new test in the same file catches the bug, the old one may only have been split in two.
    split = {row.path for row in evidence.rows if row.a == "absent" and row.b == "fail"}
    yield from by_cause("test-weakened", says, "B", [row for row in rows if row.path not in split], patch)
    yield from by_cause(
        "test-weakened", says, "B", [row for row in rows if row.path in split], patch, "review"
    )
    # A test whose frozen form fails on the patched code had to change, so less is held against it.
    followed = frozenset(
        function_of(test) for row in evidence.rows if is_red(row.c) for test in row.ids.values()
    )
    yield from other_languages.weakened_tests(patch, evidence.tests_with_files, followed)
    yield from weakened_tests(patch, followed)
