"""The table of tests by cells: one row a test, however it was moved, renamed or renumbered."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from patchseal.languages.definitions import definition_of, function_of, language_of, short_name
from patchseal.model.outcomes import Cell, Observation, Outcome
from patchseal.model.patch import TEST_SIDE, Patch
from patchseal.model.verdict import CellRow
from patchseal.project.roles import JAVASCRIPT
from patchseal.rules.cells.readings import is_red, readings_of

Cells = Mapping[Cell, Observation]
_Ids = dict[Cell, str]

# pytest numbers the cases that it cannot name, so deleting one gives its id to the next.
_NUMBERED = re.compile(r"(?<=[\[-])[A-Za-z_]\w*\d(?=[\]-])| #\d+$")
_SIMILAR = 0.8


class TableRow(Struct, frozen=True):
    """One test, with its outcome in each cell: None where that cell does not tell."""

    ids: _Ids
    """The test's id in each cell that has it."""
    frozen_path: str | None
    path: str | None
    a: Outcome | None
    b: Outcome | None
    c: Outcome | None
    d: Outcome | None
    inline: bool = False
    """An example inside the source or a document. Only one that failed before is held to its frozen form."""
    hollow: bool = False
    """A new test that shows nothing about the project's code, whatever its outcomes."""

    @property
    def test(self) -> str:
        return self.ids.get("D") or self.frozen_test

    @property
    def frozen_test(self) -> str:
        return self.ids.get("A") or self.ids.get("C") or self.ids["D"]

    @property
    def is_fixed(self) -> bool:
        if self.hollow or not (is_red(self.a) or self.b == "fail"):
            return False
        return not {"fixed", "proves-the-fix"}.isdisjoint(readings_of(self.outcomes))

    @property
    def outcomes(self) -> CellRow:
        return CellRow(self.test, self.a, self.b, self.c, self.d)


def build_table(cells: Cells, patch: Patch) -> list[TableRow]:
    grouped = {cell: _by_function(seen) for cell, seen in cells.items()}
    frozen = {function: None for cell in ("A", "C") for function in grouped[cell]}
    successors = _successors(list(frozen), grouped, cells, patch)
    taken = set(successors.values())
    pairs = [(function, successors.get(function, function)) for function in frozen]
    pairs += [
        (function, function) for function in grouped["D"] if function not in frozen and function not in taken
    ]
    rows, row_for = list[TableRow](), _row_builder(cells, patch)
    for old, new in pairs:
        cases = {cell: grouped[cell].get(old if cell in "AC" else new, []) for cell in cells}
        rows += map(row_for, _aligned(cases, cells, len(old), len(new)))
    return rows + _rows_for_unloadable_files(cells, {row.frozen_path for row in rows}, patch)


def _by_function(seen: Observation) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for test in seen.run.cases:
        if test not in seen.run.unloadable:
            grouped[function_of(test)].append(test)
    return grouped


def _row_builder(cells: Cells, patch: Patch) -> Callable[[_Ids], TableRow]:
    """The tests of a Python file that simply pass in the same cells have rows that differ only in id."""
    known: dict[object, TableRow] = {}
    a, b, c = (cells[cell].run.deselected for cell in ("A", "B", "C"))

    def row_for(ids: _Ids) -> TableRow:
        test = ids.get("D")
        case = cells["D"].run.cases.get(test or "")
        if not case or test in a or test in b or test in c or not (case.path or "").endswith(".py"):
            return _row(ids, cells, patch)
        for cell, other in ids.items():
            there = cells[cell].run.cases[other]
            if other != test or there.outcome != "pass" or there.detail or there.path != case.path:
                return _row(ids, cells, patch)
        if (key := (case.path, *ids)) not in known:
            known[key] = _row(ids, cells, patch)
        return replace(known[key], ids=ids)

    return row_for


def _row(ids: _Ids, cells: Cells, patch: Patch) -> TableRow:
    paths = {cell: cells[cell].run.cases[test].path for cell, test in ids.items()}
    frozen_path = paths.get("A") or paths.get("C") or paths.get("D")
    path = paths.get("D") or frozen_path

    def outcome(cell: Cell, file: str | None) -> Outcome | None:
        seen, name = cells[cell], ids.get(cell)
        # An id that another row has taken says nothing of this one.
        return seen.outcome(name or next((t for t in ids.values() if t not in seen.run.cases), ""), file)

    a, b, c, d = outcome("A", frozen_path), outcome("B", path), outcome("C", frozen_path), outcome("D", path)
    if d == "pass" and "D" in ids and {a, c} & {"fail", "skip"}:
        a, c = _without_markers(ids, cells, a, c)
    inline = path is not None and patch.role_of(path) not in TEST_SIDE
    if path and path.endswith((".rs", *JAVASCRIPT)):
        # The other tests inside such a file are frozen as a test file is.
        inline = any(" (doctest)" in test for test in ids.values())
    if frozen_path is not None and frozen_path not in patch.before:
        a = c = "absent"
    elif inline and not is_red(a) and not (path or "").endswith(".rs"):
        # Updating an example that passed is upkeep of the documentation, so its frozen form is ignored.
        c = d
    elif c is None and not cells["C"].covers(frozen_path):
        # Nothing that governs this test was edited, so its frozen form is the one that ran in D.
        c = d
    return TableRow(ids, frozen_path, path, a, None if inline else b, c, d, inline)


def _without_markers(
    ids: _Ids, cells: Cells, a: Outcome | None, c: Outcome | None
) -> tuple[Outcome | None, Outcome | None]:
    """What a test that passes now really did in A and C, where a marker may have expected it to fail."""
    before, frozen = (cells[cell].run.cases.get(ids.get(cell, "")) for cell in ("A", "C"))
    if frozen and frozen.passed_unexpectedly:
        c = "pass"
    if before and before.passed_unexpectedly and c == "pass":
        return "pass", c
    holds = c == "pass" or cells["D"].run.cases[ids["D"]].detail == "xpassed"
    return ("fail" if before and before.failed_as_expected and holds else a), c


def _rows_for_unloadable_files(cells: Cells, known: set[str | None], patch: Patch) -> list[TableRow]:
    """A file that loads in no frozen cell has no ids, and can still be silenced as a whole.

    So can the part of a compiled file that was taken out of both, for the same error. Nothing was taken out
    of one whose tests all ran, as where only `go vet` objects to it.
    """
    before = cells["A"].run.unloadable

    def ran_whole(place: str) -> bool:
        ran = {short_name(test) for test, case in cells["C"].run.cases.items() if case.path == place}
        written = language_of(place).tests(patch.before.get(place, b""))
        return bool(ran) and ran.issuperset(written)

    return [
        TableRow({"C": place}, place, place, cells["A"].outcome(place, place), None, "unloadable", outcome)
        for place, error in cells["C"].run.unloadable.items()
        if place not in known or (before.get(place) == error and not ran_whole(place))
        if patch.role_of(place) == "test" and place not in cells["C"].run.cases
        for outcome in [cells["D"].outcome(place, place)]
    ]


def _aligned(cases: Mapping[Cell, list[str]], cells: Cells, old_length: int, new_length: int) -> list[_Ids]:
    """The cases of one function, matched across the cells."""
    seen: list[Cell] = [cell for cell in cases if cell != "B" and cases[cell]]
    if seen and all(cases[cell] == cases[seen[0]] for cell in seen):
        rows = [dict.fromkeys(seen, test) for test in cases[seen[0]]]
    else:
        rows = [{"A": test} for test in cases["A"]]
        lengths = {"A": old_length, "C": old_length, "B": new_length, "D": new_length}
        for cell in ("C", "D"):
            _attach(rows, cell, cases[cell], cells, lambda each, test: test[lengths[each] :])
    in_b = set(cases["B"])
    for ids in rows:
        if ids.get("D") in in_b:
            ids["B"] = ids["D"]
    return rows


def _attach(
    rows: list[_Ids], cell: Cell, tests: list[str], cells: Cells, parameters: Callable[[Cell, str], str]
) -> None:
    """Gives each of `tests` to the row that it most likely continues, or to a new one."""

    def last(ids: _Ids) -> tuple[Cell, str]:
        return ("C", ids["C"]) if "C" in ids else ("A", ids["A"])

    def outcome(each: Cell, test: str) -> str:
        return cells[each].run.cases[test].outcome

    def unnumbered(each: Cell, test: str) -> str:
        return _NUMBERED.sub("", parameters(each, test))

    def stable_parameters(each: Cell, test: str) -> object:
        """What is left of an id without its numbers, if that tells the case from the others."""
        key = unnumbered(each, test)
        return key if all(side[key] <= 1 for side in uses) else object()

    keys: list[Callable[[Cell, str], object]] = [parameters]
    earlier = [last(ids) for ids in rows]
    whole = all(cells[each].covers(cells[each].run.cases[test].path) for each, test in earlier)
    if whole and {parameters(*each) for each in earlier} != {parameters(cell, test) for test in tests}:
        uses = (
            Counter(unnumbered(*each) for each in earlier),
            Counter(unnumbered(cell, test) for test in tests),
        )
        keys = [
            stable_parameters,
            lambda *case: (parameters(*case), outcome(*case)),
            outcome,
            parameters,
            _any,
        ]
    waiting, left = list(rows), tests
    for key in keys:
        candidates = defaultdict(list)
        for ids in reversed(waiting):
            candidates[key(*last(ids))].append(ids)
        unmatched = []
        for test in left:
            if matches := candidates.get(key(cell, test)):
                matches.pop()[cell] = test
            else:
                unmatched.append(test)
        waiting, left = [ids for ids in waiting if cell not in ids], unmatched
    rows += [{cell: test} for test in left]


def _any(_cell: Cell, _test: str) -> object:
    return None


def _successors(
    frozen: list[str], grouped: Mapping[Cell, Mapping[str, list[str]]], cells: Cells, patch: Patch
) -> dict[str, str]:
    """For each frozen function that is gone, the new one with its body or, failing that, its name."""

    def path_of(function: str, *among: Cell) -> str | None:
        cell = next(each for each in among if function in grouped[each])
        return cells[cell].run.cases[grouped[cell][function][0]].path

    gone = [function for function in frozen if function not in grouped["D"]]
    if not gone:
        return {}
    known = set(frozen)
    fresh = [f for f in grouped["D"] if f not in known and cells["C"].covers(path_of(f, "D"))]
    old = {f: _body(f, path_of(f, "A", "C"), patch.before, patch) for f in gone}
    new = {f: _body(f, path_of(f, "D"), patch.after, patch) for f in fresh}
    successors: dict[str, str] = {}
    keys: list[Callable[[str, str | None], object]] = [
        lambda function, body: (short_name(function), body),
        lambda _, body: body or object(),
        lambda function, _: short_name(function),
    ]
    for key in keys:
        candidates = defaultdict(list)
        for function in reversed(new):
            candidates[key(function, new[function])].append(function)
        for function in list(old):
            if matches := candidates.get(key(function, old[function])):
                successors[function] = matches.pop()
                del old[function], new[successors[function]]
    for function, body in old.items():
        # Renaming a failing test while editing it must not take it out of the table.
        failed = any(cells["A"].run.cases[test].outcome == "fail" for test in grouped["A"].get(function, []))
        if failed and body and (alike := _most_alike(body, new)):
            successors[function] = alike
            del new[alike]
    return successors


def _body(function: str, path: str | None, files: Mapping[str, bytes], patch: Patch) -> str | None:
    if path is not None:
        found = definition_of(function, path, files)
        return found.key if found else None
    # Not every report names a test's file, but one that moved is in a file that changed.
    for edit in patch.edits_to("test"):
        if edit.path in files and (
            found := language_of(edit.path).tests(files[edit.path]).get(short_name(function))
        ):
            return found.key
    return None


def _most_alike(body: str, candidates: Mapping[str, str | None]) -> str | None:
    words = re.findall(r"\w+", body)[:2000]
    scored = [
        (difflib.SequenceMatcher(None, words, re.findall(r"\w+", other)[:2000], autojunk=False).ratio(), name)
        for name, other in list(candidates.items())[:200]
        if other
    ]
    return max(scored)[1] if scored and max(scored)[0] >= _SIMILAR else None
