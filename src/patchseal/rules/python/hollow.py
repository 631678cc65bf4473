"""New tests that pass whatever the project's code does."""

import ast
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator

from patchseal.languages.definitions import function_of
from patchseal.languages.python.changes import names_in
from patchseal.languages.python.symbolic.terms import Term
from patchseal.languages.python.syntax import Function, body_key, last_name, lines_of
from patchseal.languages.python.testcode.asserting import Reading
from patchseal.languages.python.testcode.reach import readings
from patchseal.languages.python.testcode.reading import FoundTest
from patchseal.model.footprints import Touched
from patchseal.model.outcomes import Run
from patchseal.model.patch import TEST_SIDE, Patch
from patchseal.rules.hollowness import HollowTest

_NEVER = ("False", "0", "None", "[]", "()", "range(0)")


def hollow_tests(patch: Patch, run: Run, touched: Callable[[str], Touched | None]) -> list[HollowTest]:
    """Among the tests that pass in `run`. `touched` tells what one of them ran and read, if that is known."""
    try:
        return list(_hollow(patch, run, touched)) if any(patch.edits_to("test")) else []
    except RecursionError:
        return []


def _hollow(patch: Patch, run: Run, touched: Callable[[str], Touched | None]) -> Iterator[HollowTest]:
    before, after = readings(patch)
    moved = {_body_of(case) for case, _ in before.values()}
    passing = defaultdict(list)
    for test, result in run.cases.items():
        if result.outcome == "pass":
            passing[function_of(test)].append(test)
    for test, (case, reading) in after.items():
        if test not in passing or _body_of(case) in moved:
            continue
        old = before[test][1] if test in before else None
        if _adds_only_void_assertions(reading, old):
            what, spot = reading.void[-1]
            why = f"{'gains' if old else 'has'} no assertion that can fail"
            why += "" if what == "cannot fail" else f": this one {what}"
            text = lines_of(patch.after[spot.path], spot.node)
            yield HollowTest(test, why, spot.path, spot.node.lineno, text, may_prove=old is not None)
        elif old is None:
            path, node, footprints = case.closure.scope.path, case.closure.node, map(touched, passing[test])
            if why := _asserts_in_vain(case, reading) or _runs_nothing(
                case, reading, list(footprints), patch
            ):
                yield HollowTest(test, why, path, node.lineno, lines_of(patch.after[path], node))


def _body_of(case: FoundTest) -> object:
    node = case.closure.node
    return ast.dump(node) if isinstance(node, ast.Lambda) else body_key(node)


def _adds_only_void_assertions(reading: Reading, old: Reading | None) -> bool:
    old = old or Reading()
    return (
        reading.complete and len(reading.void) > len(old.void) and reading.checks.keys() == old.checks.keys()
    )


def _asserts_in_vain(case: FoundTest, reading: Reading) -> str:
    test = case.closure.node
    if reading.checks or not reading.complete or isinstance(test, ast.Lambda):
        return ""
    written = [node for node in ast.walk(test) if _is_an_assertion(node)]
    dead = {node for statement in _dead_code(test) for node in ast.walk(statement)}
    return "never reaches an assertion" if written and dead.issuperset(written) else ""


def _is_an_assertion(node: ast.AST) -> bool:
    return isinstance(node, ast.Assert) or (
        isinstance(node, ast.Call) and last_name(node).startswith("assert")
    )


def _dead_code(test: Function) -> Iterator[ast.stmt]:
    """Only what is plain from the text: a variable that looks empty may have been filled by a callback."""
    named = names_in(test)
    yield from list(itertools.dropwhile(lambda each: not isinstance(each, ast.Return), test.body))[1:]
    for each in test.body:
        if isinstance(each, Function) and each.name not in named and not each.decorator_list:
            yield each
        elif isinstance(each, ast.If | ast.While | ast.For):
            head = each.iter if isinstance(each, ast.For) else each.test
            yield from each.body if ast.unparse(head) in _NEVER else ()


def _is_of_the_project(term: Term) -> bool:
    """Also where a test's own class or function is what shows the project's base class or decorator."""
    if term.kind in ("class", "instance"):
        return bool(getattr(term.label, "kind", term.label).builds_on_project)
    is_decorated = term.kind == "function" and bool(term.label.project_decorators)
    return is_decorated or term.touches_project or term.callee in ("import_module", "__import__")


def _runs_nothing(case: FoundTest, reading: Reading, footprints: list[Touched | None], patch: Patch) -> str:
    def is_the_projects(path: str) -> bool:
        return path in patch.after and patch.role_of(path) not in TEST_SIDE

    known = [each for each in footprints if each is not None]
    if len(known) < len(footprints) or any(each.started_a_process for each in known):
        return ""
    if any(is_the_projects(path) for each in known for path in each.code):
        return ""
    read = {path for each in known for path in each.files if is_the_projects(path)}
    if any(not path.endswith(".py") for path in read):
        return ""  # The project's data is what it tests.
    if read:
        return f"only reads {min(read)} as text, and runs none of the project's code"
    # A constant or a class is tested without running a function, and so is an import.
    terms = [*reading.steps, *(term for check in reading.checks for term in (check.subject, check.expected))]
    imports = any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(case.closure.node))
    loads = any(is_the_projects(path) for each in known for path in each.modules)
    if (
        not reading.complete
        or loads
        or any(_is_of_the_project(part) for term in terms for part in term.subterms())
    ):
        return ""
    return "" if imports and not reading.checks else "runs none of the project's code"
