"""Seeded faults of each kind, made from a project's own files."""

import ast
import itertools
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .projects import Project

_NOT_SHIPPED = re.compile(r"(^|/)(tests?|docs?|examples?|bench\w*|scripts|tools|extras|fuzzer|profiler)/")
_TOOLS = ("setup.py", "noxfile.py", "conftest.py")
_DOCUMENTS = re.compile(r"(^|/)\.|^docs?/|\.(md|rst|lock)$|^[A-Z]")
_IMPORT = re.compile(rb"(?m)^(?:import|from) (\w+)")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# These seldom run the whole suite, so they test the choice.
_TURNS = {"function body": 3, "cached value": 2}
_BUILTINS = {"len", "sorted", "isinstance", "ord", "repr", "any", "all", "max", "min", "zip", "getattr"}
_BROKEN = b"raise ImportError('planted')\n"

# Few projects have a cache or a child process in their tests, so each gets these, on top of its own code.
_ADDED_TESTS = """\
import functools
import subprocess
import sys

import pytest

import {module} as subject

from . import depot

TABLE = {{}}


def compute(number):
    return [{calls}][number]()


@functools.cache
def cached():
    return compute(0)


def tabled():
    if not TABLE:
        TABLE["value"] = compute(1)
    return TABLE["value"]


@pytest.fixture(scope="session")
def shared():
    return compute(2)


def test_fills(shared):
    cached(), tabled()


def test_cached():
    assert cached() == 0


def test_tabled():
    assert tabled() == 1


def test_shared(shared):
    assert shared == 2


def test_child():
    code = "import {module} as m; print(m.planted_3())"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"3\\n"


def test_at_import():
    assert subject.PLANTED == 4


def test_docstrings():
    members = [each for value in vars(subject).values() for each in getattr(value, "__dict__", {{}}).values()]
    assert ">>> 1\\n2" not in [depot.alias(each).__doc__ for each in (*vars(subject).values(), *members)]


def test_fills_attributes():
    depot.MAIN.count(), depot.appraise(depot.MAIN), depot.weigh()


def test_stock():
    assert depot.MAIN.stock == 5


def test_worth():
    assert depot.MAIN.worth == 6


def test_weight():
    assert depot.MAIN.weight == 7
"""
_DEPOT = b"""\
def alias(original):
    def other(): ...

    other.__doc__ = original.__doc__
    return other


class Depot:
    stock = worth = weight = None

    def count(self):
        if self.stock is None:
            self.stock = 5


def appraise(depot):
    if depot.worth is None:
        depot.worth = rate()


def rate():
    return 6


def main():
    return MAIN


def weigh():
    depot = main()
    if depot.weight is None:
        depot.weight = 7


MAIN = Depot()
"""
_ADDED_CODE = """

PLANTED_{n} = 10


class Planted{n}:
    step = 1


def planted_{n}(start={n}):
    return start + PLANTED_{n} * Planted{n}.step - 10
"""
_ADDED_KINDS = ("cached value",) * 3 + ("child process", "code run at import")


@dataclass(frozen=True)
class Fault:
    kind: str
    place: str
    files: dict[str, bytes | None]


def sources_of(project: Project) -> dict[str, bytes]:
    paths = project.git("ls-files", "*.py").split()
    shipped = (path for path in paths if not _NOT_SHIPPED.search(path) and not path.endswith(_TOOLS))
    return {path: (project.root / path).read_bytes() for path in shipped}


def tests_of(project: Project) -> dict[str, bytes]:
    paths = project.git("ls-files", "*tests/test_*.py", "*/tests.py").split()
    return {path: (project.root / path).read_bytes() for path in paths}


def add_sharing_tests(project: Project) -> None:
    """Commits five functions to the largest module, and tests that reach them only through shared values."""
    sources = sources_of(project)
    path = max(sources, key=lambda each: len(sources[each]))
    module = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    functions = "".join(_ADDED_CODE.format(n=n) for n in range(len(_ADDED_KINDS)))
    tests = _ADDED_TESTS.format(module=module, calls=", ".join(f"subject.planted_{n}" for n in range(3)))
    # Beside the largest test file and under its name, they are collected whatever the project's settings.
    tested = tests_of(project)
    folder, _, name = max(tested, key=lambda each: len(tested[each])).rpartition("/")
    (project.root / folder / "sharing").mkdir(exist_ok=True)
    project.write(
        {
            path: sources[path] + f"{functions}\n\nPLANTED = planted_4()\n".encode(),
            f"{folder}/sharing/__init__.py": b"",
            f"{folder}/sharing/depot.py": _DEPOT,
            f"{folder}/sharing/{name}": tests.encode(),
        }
    )
    project.git("add", "-A")
    project.git(
        "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "commit", "-qm", "Share"
    )


def faults_of(project: Project, count: int) -> list[Fault]:
    """The kinds take turns, for as long as each has faults left."""
    sources, kinds, generator = sources_of(project), defaultdict(list), random.Random(0)
    in_code = (fault for path, source in sources.items() for fault in faults_in(path, source))
    in_tests = (fault for path, source in tests_of(project).items() for fault in faults_in(path, source))
    in_tests = (replace(fault, kind="test code") for fault in in_tests if fault.kind != "docstring")
    for fault in (*in_code, *in_tests, *_of_files(project, sources), *_of_names(project, sources)):
        kinds[fault.kind].append(fault)
    for faults in kinds.values():
        generator.shuffle(faults)
    turns = [
        faults[start :: _TURNS.get(kind, 1)]
        for kind, faults in kinds.items()
        for start in range(_TURNS.get(kind, 1))
    ]
    return [fault for turn in itertools.zip_longest(*turns) for fault in turn if fault][:count]


def faults_in(path: str, source: bytes) -> Iterator[Fault]:
    lines = source.splitlines(keepends=True)
    starts = [0, *itertools.accumulate(map(len, lines))]
    for kind, top in _places(ast.parse(source).body, "constant"):
        for node, text in (
            _wrong_heads(kind, top) if kind in ("signature", "docstring") else _wrong_values(top)
        ):
            start, end = (
                starts[node.lineno - 1] + node.col_offset,
                starts[node.end_lineno - 1] + node.end_col_offset,
            )
            edited = source[:start] + text.encode() + source[end:]
            yield Fault(kind, f"{path}:{node.lineno}:{node.col_offset}", {path: edited})


def _places(body: list[ast.stmt], kind: str) -> Iterator[tuple[str, ast.AST]]:
    for node in body:
        if added := re.match(r"(?i)(?:def |class )?planted_?(\d)", ast.unparse(node)):
            parts = (*node.args.defaults, *node.body) if isinstance(node, _FUNCTIONS) else (node,)
            yield from ((_ADDED_KINDS[int(added[1])], each) for each in parts)
        elif isinstance(node, ast.ClassDef):
            yield from _places(node.body, "class attribute")
        elif isinstance(node, _FUNCTIONS):
            decorators = " ".join(map(ast.unparse, node.decorator_list))
            inside = "cached value" if re.search("cache|memo", decorators) else "function body"
            yield from (("signature", each) for each in node.args.args[:1])
            yield from (("docstring", each.value) for each in node.body[:1] if _is_docstring(each))
            yield from (("default", each) for each in (*node.args.defaults, *node.args.kw_defaults) if each)
            yield from ((inside, each) for each in node.body)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            is_computed = any(isinstance(each, ast.Call) for each in ast.walk(node.value))
            yield "code run at import" if is_computed and kind == "constant" else kind, node.value
        else:
            yield "code run at import", node


def _wrong_heads(kind: str, node: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """One more parameter before the first, or a docstring whose example fails."""
    yield node, f"planted, {ast.unparse(node)}" if kind == "signature" else repr(">>> 1\n2")


def _wrong_values(top: ast.AST) -> Iterator[tuple[ast.expr, str]]:
    pending = [top]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Constant):
            value = node.value
            if isinstance(value, bool) or value is None:
                yield node, repr(not value)
            elif isinstance(value, int | float | str):
                yield node, f"({value + ('~' if isinstance(value, str) else 1)!r})"
        elif isinstance(node, ast.Compare):
            yield node, f"(not {ast.unparse(node)})"
        elif not isinstance(node, ast.JoinedStr | ast.arguments) and not _is_docstring(node):
            pending += ast.iter_child_nodes(node)


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _of_names(project: Project, sources: dict[str, bytes]) -> Iterator[Fault]:
    """A name that is new or gone, and an attribute that one test fills for the next."""
    for path, source in sources.items():
        lines, tree = source.splitlines(keepends=True), ast.parse(source)
        for name in sorted({node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} & _BUILTINS):
            added = f"\n\ndef {name}(*_):\n    'Planted.'\n    return 0\n"
            yield Fault("added function", f"{path}:{name}", {path: source + added.encode()})
        for node in tree.body:
            before, after = b"".join(lines[: node.end_lineno]), b"".join(lines[node.end_lineno :])
            if isinstance(node, ast.ClassDef) and node.end_lineno > node.lineno:
                added = b" " * node.body[0].col_offset + b"def __eq__(self, other): return False\n"
                yield Fault("added function", f"{path}:{node.name}.__eq__", {path: before + added + after})
            elif isinstance(node, (*_FUNCTIONS, ast.Import, ast.ImportFrom)):
                start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
                yield Fault("removed name", f"{path}:{start}", {path: b"".join(lines[: start - 1]) + after})
    for path in project.git("ls-files", "*/sharing/depot.py").split():
        for number in (b"5", b"6", b"7"):
            yield Fault("lazy attribute", number.decode(), {path: _DEPOT.replace(number, b"0")})


def _of_files(project: Project, sources: dict[str, bytes]) -> Iterator[Fault]:
    for path in project.git("ls-files", "-z").split("\0")[:-1]:
        if not path.endswith(".py") and "/" in path and not _DOCUMENTS.search(path):
            data = (project.root / path).read_bytes()
            yield Fault("data file", path, {path: b"~" + data[: len(data) // 2]})
            yield Fault("deleted file", path, {path: None})
            folder, _, name = path.rpartition("/")
            yield Fault("added file", f"beside {path}", {f"{folder}/planted-{name}": b"~"})
    for path in sources:
        yield Fault("deleted file", path, {path: None})
    for folder in sorted({path.rpartition("/")[0] for path in project.git("ls-files", "*test*.py").split()}):
        failing = b"def test_planted():\n    assert 0\n"
        yield Fault("added file", f"a test in {folder}", {f"{folder or '.'}/test_planted.py": failing})
    for name in sorted({name.decode() for source in sources.values() for name in _IMPORT.findall(source)}):
        if not (project.root / name).exists():
            yield Fault("shadowing file", f"{name}.py", {f"{name}.py": _BROKEN})
