"""The evidence on a patch, and the registry of rules that read it.

A rule is the function `check` of a module in `rules/codes/`, marked with `@rule`. Nothing lists the modules.
A rule starts no process, reads no clock, and depends on no other rule. Where two rules would report one
cause, the lesser says so in `yields_to`.
"""

import functools
import importlib
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Literal

from msgspec import Struct

from patchseal.languages.definitions import function_of, is_named
from patchseal.model.findings import Finding, finding
from patchseal.model.footprints import Usage
from patchseal.model.measurements import Measurements
from patchseal.model.outcomes import Run
from patchseal.model.patch import Patch
from patchseal.project.layout import Layout
from patchseal.rules.cells.known import known_among
from patchseal.rules.cells.readings import Reading, readings_of
from patchseal.rules.cells.table import Cells, TableRow
from patchseal.rules.hollowness import HollowTest

Subject = Literal["test", "path"]

_STACK_FRAMES = 3000


class Surroundings(Struct, frozen=True):
    """What lay in the copy besides content."""

    root: str
    layout: Layout
    ignored: Mapping[str, str]
    """Ignored files that were copied along, with their digests."""
    linked: Collection[str]
    ignored_at_start: Mapping[str, str] | None
    builds: bool
    unchanged: Collection[str] = ()
    """The ignored files that are known to be as they were when the task began."""


class Evidence(Struct, frozen=True, dict=True):
    patch: Patch
    kind_changed: Collection[str]
    """The paths that became or ceased to be executable, or a link."""
    command_files: frozenset[str]
    folder: str
    runs_python: bool
    """Whether the runner is pytest, unittest or Django."""
    surroundings: Surroundings
    expect: tuple[str, ...]
    cells: Cells
    rows: list[TableRow]
    """Without the flaky tests."""
    flaky: Collection[str]
    left_out: Collection[str]
    """Files of the base that a sparse checkout does not have."""
    usage: Usage = Usage()
    hollow: Collection[HollowTest] = ()
    measured: Measurements = Measurements()
    known_failures: tuple[str, ...] = ()

    @property
    def run(self) -> Run:
        """Cell D: the patched tests on the patched code."""
        return self.cells["D"].run

    @property
    def tests_with_files(self) -> Iterator[tuple[str, str | None]]:
        """Every id that a cell gave."""
        for row in self.rows:
            yield from ((row.test, row.path), (row.frozen_test, row.frozen_path))

    def expects(self, test: str) -> bool:
        return any(is_named(test, name) for name in self.expect)

    @functools.cached_property
    def is_known_to_fail(self) -> Callable[[str], bool]:
        return known_among(self.known_failures, self.folder)

    @functools.cached_property
    def rows_by_reading(self) -> Mapping[Reading, list[TableRow]]:
        """Every list is empty after an incomplete run, from whose cells nothing can be read."""
        in_b, found = defaultdict(set), defaultdict(list)
        for row in self.rows:
            if row.b:
                in_b[function_of(row.frozen_test)].add(row.b)
        known: dict[object, list[Reading]] = {}
        for row in () if self.run.incomplete else self.rows:
            key = (row.a, row.b, row.c, row.d)
            # Cell B's other cases matter only to a test that failed before.
            if key not in known or row.a == "fail":
                known[key] = readings_of(row.outcomes, in_b[function_of(row.frozen_test)])
            for reading in known[key]:
                found[reading].append(row)
        return found


Check = Callable[[Evidence], Iterable[Finding]]


class Rule(Struct, frozen=True):
    code: str
    check: Check
    needs_whole_run: bool
    yields_to: Mapping[str, Subject]


def rule(
    code: str, *, needs_whole_run: bool = False, yields_to: Mapping[str, Subject] | None = None
) -> Callable[[Check], Rule]:
    """Marks the function that raises `code`.

    Args:
        code: The code's name in the catalogue.
        needs_whole_run: The rule is left out when cell D's run is incomplete.
        yields_to: A finding that was read from text is dropped if one of these codes blocks for the same
            test function or the same path. Under the rule's own code, only an earlier finding counts.
    """
    return lambda check: Rule(code, check, needs_whole_run, yields_to or {})


@functools.cache
def registry() -> dict[str, Rule]:
    package = importlib.import_module("patchseal.rules.codes")
    modules = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    return {each.code: each for each in (importlib.import_module(module.name).check for module in modules)}


def findings_from(evidence: Evidence) -> list[Finding]:
    """What every rule finds, not yet graded: a finding's `level` is still the highest that it may get."""
    found: list[Finding] = []
    # Each `elif` is a level of the tree, and the rules take several frames for a level.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK_FRAMES))
    for each in registry().values():
        if not (each.needs_whole_run and evidence.run.incomplete):
            try:
                found += each.check(evidence)
            except RecursionError:
                found.append(
                    finding("unparsed-source", "The changed code is nested too deeply for the static rules.")
                )
    return without_superseded(found)


def without_superseded(found: list[Finding]) -> list[Finding]:
    return [item for item in found if not _is_superseded(item, found)]


def _is_superseded(item: Finding, found: list[Finding]) -> bool:
    yields_to = {} if item.reproduce else registry()[item.code].yields_to
    for code, subject in yields_to.items():
        for other in found[: found.index(item)] if code == item.code else found:
            if other.code == code and other.level == "block":
                same_test = function_of(item.test or "") in map(function_of, other.tests)
                if same_test if subject == "test" else item.path == other.path:
                    return True
    return False
