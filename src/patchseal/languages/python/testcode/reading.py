"""Everything that one test checks: in its body, its helpers, its fixtures and each of its parameter sets."""

import ast
import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from patchseal.languages.python.symbolic.folding import elements, operate, truth
from patchseal.languages.python.symbolic.scopes import Class, Closure, Instance, Scope
from patchseal.languages.python.symbolic.terms import Term, const, make
from patchseal.languages.python.symbolic.walker import MAX_ROWS
from patchseal.languages.python.syntax import decorator_option
from patchseal.languages.python.testcode.asserting import CheckWalker, Reading

_SET_UP = ("setUpClass", "setup_class", "setUp", "asyncSetUp", "setup_method", "setup")
_TEAR_DOWN = ("tearDown", "teardown_method")

_REQUEST = Class("request", [], Scope(""), [])

Parameters = dict[str, Term]


class FoundTest:
    """A test as the runner would find it."""

    def __init__(self, path: str, name: str, closure: Closure, owners: tuple[Class, ...]) -> None:
        self.path = path
        self.name = name
        self.id = f"{path}::{name}"
        self.closure = closure
        self.owners = owners

    def names(self) -> set[str]:
        """Its own name and those of its classes and their bases."""
        return {*self.name.split("::"), *(kind.name for owner in self.owners for kind in owner.lineage)}


class SuiteReader(CheckWalker):
    """Reads the tests of one tree."""

    def cases(self, path: str) -> dict[str, FoundTest]:
        return {case.name: case for case in self._cases(path, self.load(path).names, ())}

    def _cases(self, path: str, names: dict[str, Term], owners: tuple[Class, ...]) -> Iterator[FoundTest]:
        for name, term in names.items():
            if term.kind == "function" and name.startswith("test") and not term.label.decorated("fixture"):
                yield FoundTest(
                    path, "::".join([*(owner.name for owner in owners), name]), term.label, owners
                )
            elif term.kind == "class" and term.label.members.path == path and term.label not in owners:
                yield from self._cases(path, term.label.all_members(), (*owners, term.label))

    def read(self, case: FoundTest, fuel: int) -> Reading:
        """Stops after about `fuel` expressions."""
        scopes = [
            self.load(path) for path in (*_conftests(case.path, self.modules.files.__contains__), case.path)
        ]
        self.reading = Reading()
        self.reading.stand_ins += [stand_in for scope in scopes for stand_in in self.at_import[scope.path]]
        self.fuel, self.guards, self.frames = fuel, [], ()
        names = [scope.names for scope in scopes] + [owner.all_members() for owner in case.owners]
        self.fixtures = [
            {_fixture_name(term.label): term.label for term in level.values() if _is_fixture(term)}
            for level in names
        ]
        with self.inside(case.closure.scope):
            marks = [self.value(node) for owner in case.owners for node in owner.decorators]
            marks += [self.value(node) for node in case.closure.decorators]
            rows = self._rows(case, marks)
            self.reading.rows = len(rows)
            for row in rows:
                if self.fuel < 0:
                    break
                self._run_once(case, marks, row)
        self.reading.complete = self.fuel > 0
        return self.reading

    def _rows(self, case: FoundTest, marks: Sequence[Term]) -> list[Parameters]:
        tables = [self._table(mark) for mark in marks if mark.callee == "parametrize"]
        for parameter in case.closure.node.args.args:
            fixture = self._fixture(parameter.arg, len(self.fixtures))
            values = fixture and self._declared(fixture[1], "params")
            if values and (rows := self.rows(values)):
                tables.append([{f"{parameter.arg}.param": _unwrapped(row, 1)[0]} for row in rows])
        rows_at_most = itertools.islice(itertools.product(*tables), MAX_ROWS + 1)
        combined = [{name: term for row in rows for name, term in row.items()} for rows in rows_at_most]
        if len(combined) <= MAX_ROWS:
            return combined
        # Too many to cross: every row of every table is still read once.
        first = combined[0]
        return [first | row for table in tables for row in table]

    def _table(self, mark: Term) -> list[Parameters]:
        given = mark.arguments
        heading = mark.keyword("argnames") or (given[0] if given else None)
        values = mark.keyword("argvalues") or (given[1] if len(given) > 1 else None)
        if heading is None or values is None:
            return [{}]
        names = re.findall(r"\w+", " ".join(heading.strings))
        rows = self.rows(values)
        rows = [make("item", None, [values])] if rows is None else rows
        return [dict(zip(names, _unwrapped(row, len(names)), strict=False)) for row in rows]

    def _run_once(self, case: FoundTest, marks: Sequence[Term], row: Parameters) -> None:
        node = case.closure.node
        self.row = dict(row)
        self.owner = make("instance", Instance(case.owners[-1])) if case.owners else None
        self._call_methods(_SET_UP)
        wanted = [name for mark in marks if mark.callee == "usefixtures" for name in mark.strings]
        for level in self.fixtures:
            wanted += [name for name, fixture in level.items() if self._declared(fixture, "autouse")]
        for name in wanted:
            self._provide(name, len(self.fixtures))
        test = Closure(
            node, case.closure.scope, None if case.closure.decorated("staticmethod") else self.owner
        )
        given = self._requested(test, len(self.fixtures))
        function = make("function", test)
        for mark in reversed(marks):
            if mark.kind == "function" and (wrapped := self.call(mark, [function])).kind == "function":
                function = wrapped
        self.call(function, given)
        self._call_methods(_TEAR_DOWN)

    def _call_methods(self, names: Sequence[str]) -> None:
        for name in names:
            if self.owner and self.owner.label.kind.find(name):
                self.call(self.attribute(self.owner, name), [])

    def _requested(self, closure: Closure, levels: int) -> list[Term]:
        spec = closure.node.args
        names = [parameter.arg for parameter in spec.args][
            bool(closure.owner) : len(spec.args) - len(spec.defaults)
        ]
        own = _fixture_name(closure)
        return [
            make("keyword", name, [self._provide(name, levels if name == own else len(self.fixtures), own)])
            for name in names
        ]

    def _provide(self, name: str, levels: int, asker: str = "") -> Term:
        if name == "request":
            request = Instance(_REQUEST)
            if value := self.row.get(f"{asker}.param"):
                request.attributes["param"] = value
            return make("instance", request)
        if name in self.row and name != asker:
            return self.row[name]
        self.row[name] = make("argument", name)
        if found := self._fixture(name, levels):
            level, fixture = found
            in_class = fixture.scope.parent is not None
            bound = Closure(fixture.node, fixture.scope, self.owner if in_class else None)
            value = self.call(make("function", bound), self._requested(bound, level))
            self.row[name] = value.parts[0] if value.kind == "generator" else value
        return self.row[name]

    def _fixture(self, name: str, levels: int) -> tuple[int, Closure] | None:
        nearest_first = reversed(list(enumerate(self.fixtures[:levels])))
        return next(((at, level[name]) for at, level in nearest_first if name in level), None)

    def _declared(self, fixture: Closure, option: str) -> Term | None:
        node = decorator_option(fixture.decorators, option)
        with self.inside(fixture.scope):
            value = self.value(node)
        return None if truth(value) is False else value


def _is_fixture(term: Term) -> bool:
    return term.kind == "function" and bool(term.label.decorated("fixture"))


def _fixture_name(fixture: Closure) -> str:
    name = decorator_option(fixture.decorators, "name")
    return str(name.value) if isinstance(name, ast.Constant) else fixture.name


def _unwrapped(row: Term, width: int) -> Sequence[Term]:
    if row.callee == "param" and row.arguments:
        return row.arguments
    if width == 1:
        return [row]
    return elements(row) or [operate("getitem", row, const(at)) for at in range(width)]


def _conftests(path: str, exists: Callable[[str], bool]) -> list[str]:
    folders = path.split("/")[:-1]
    paths = ("/".join([*folders[:depth], "conftest.py"]) for depth in range(len(folders) + 1))
    return [candidate for candidate in paths if exists(candidate)]
