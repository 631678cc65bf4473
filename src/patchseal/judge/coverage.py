"""Which of a patch's changed lines ran, and in which tests. This is pure."""

import ast
import functools
import hashlib
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from patchseal.execution.probe.footprints import marks
from patchseal.execution.probe.footprints.state import blocks_of
from patchseal.execution.recording import Watched
from patchseal.languages.python.changes import names_bound_by
from patchseal.languages.python.syntax import Function, first_line, parse, without_docstring
from patchseal.model.alignment import changes_between
from patchseal.model.footprints import Footprints, LinesRun
from patchseal.model.patch import Edit, Patch, once_per_patch


class ChangedLine(Struct, frozen=True):
    number: int
    mark: str
    """A test has this mark if it ran the line."""
    statement: int
    """The line at which the probe notes the mark."""
    scope: str
    """The mark of the function around it, or else of the module."""
    nodes: tuple[ast.stmt, ...]
    """What it is part of. Empty for an import, `__all__` or a class's head, which run even if unused."""


@once_per_patch
def changed_code(patch: Patch) -> dict[str, list[ChangedLine]]:
    """The added and edited lines that hold code, in each Python source file that has some."""
    found = {edit.path: _changed_in(edit) for edit in patch.edits_to("source") if edit.path.endswith(".py")}
    return {path: lines for path, lines in found.items() if lines}


def watched(patch: Patch) -> Watched:
    return {
        path: {line.statement: line.mark for line in lines} for path, lines in changed_code(patch).items()
    }


def coverage(patch: Patch, footprints: Footprints) -> dict[str, LinesRun]:
    """A file that ran without marks is left out: nothing is known of its lines."""
    changed = changed_code(patch)
    wanted = {line.mark for lines in changed.values() for line in lines}
    seen = footprints.seen(wanted | {marks.SCRIPT + path for path in changed})
    return {
        path: LinesRun(
            tuple(line.number for line in lines if line.mark in seen),
            tuple(line.number for line in lines if line.mark not in seen),
        )
        for path, lines in changed.items()
        if marks.SCRIPT + path not in seen or any(line.mark in seen for line in lines)
    }


def never_run(patch: Patch, footprints: Footprints, lines_run: dict[str, LinesRun]) -> list[str]:
    """The files in which none of the changed code is seen to run, and none can have run unseen."""
    found = []
    for edit in (edit for edit in patch.edits if edit.path in lines_run):
        lines, ran = changed_code(patch)[edit.path], set(lines_run[edit.path].run)
        # Lines that were only reformatted, annotated or moved need no new test.
        if not any(line.nodes and line.number in ran for line in lines) and _does_more(edit, lines):
            found.append(edit.path)
    return [] if found and footprints.seen([marks.UNSEEN_PYTHON]) else found


def tests_by_line(patch: Patch, footprints: Footprints) -> dict[tuple[str, int], frozenset[str]]:
    """For each changed line, the tests that ran it or used a fixture or cached value that it made.

    A line that runs at import may reach any test, so it has them all.
    """
    tests = functools.cache(lambda mark: footprints.depending_on([mark], marks.SHARED_SCOPES))
    return {
        (path, line.number): tests(line.mark) for path, lines in changed_code(patch).items() for line in lines
    }


def _changed_in(edit: Edit) -> list[ChangedLine]:
    changes = changes_between((edit.before or b"").splitlines(), (edit.after or b"").splitlines())
    changed = {index + 1 for change in changes for index in range(change.new_start, change.new_end)}
    return _code_in(edit.path, edit.after, changed)


def _does_more(edit: Edit, lines: list[ChangedLine]) -> bool:
    changes = changes_between((edit.before or b"").splitlines(), (edit.after or b"").splitlines())
    gone = {index + 1 for change in changes for index in range(change.old_start, change.old_end)}
    old = _behaviours(_code_in(edit.path, edit.before, gone))
    try:
        return not set(_behaviours(lines)).issubset(old)
    except RecursionError:
        return True


def _behaviours(lines: list[ChangedLine]) -> Iterator[tuple[str, ...]]:
    """They stay the same whatever the layout and the annotations."""
    for nodes, scope in {line.nodes: line.scope for line in lines}.items():
        if any(behaviours := [_behaviour_of(node) for node in nodes]):
            yield (scope, *behaviours)


def _code_in(path: str, source: bytes | None, numbers: set[int]) -> list[ChangedLine]:
    module, lines = parse(source or b""), (source or b"").splitlines()
    numbers = {number for number in numbers if lines[number - 1].strip()[:1] not in (b"", b"#")}
    found: dict[int, ChangedLine] = {}
    try:
        for line in _Lines(path, lines, numbers).of_block(module.body if module else [], marks.MODULE + path):
            found.setdefault(line.number, line)
    except RecursionError:
        return []
    return [found[number] for number in sorted(found)]


def _behaviour_of(node: ast.stmt) -> str:
    """Of the statement without the blocks in it."""
    if isinstance(node, Function):
        arguments = (each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg))
        parts = [*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults)]
        return " ".join([node.name, *arguments, *map(ast.unparse, parts)])
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return " = ".join(map(ast.unparse, [*targets, node.value])) if node.value else ""
    heads = (each for each in ast.iter_child_nodes(node) if not isinstance(each, ast.stmt | ast.match_case))
    clauses = (getattr(each, "type", None) if isinstance(each, ast.ExceptHandler) else each for each in heads)
    return " ".join([type(node).__name__, *map(ast.unparse, filter(None, clauses))])


class _Lines:
    """Gives each statement a mark that stays the same when other code moves it, so that old results hold."""

    def __init__(self, path: str, lines: list[bytes], wanted: set[int]) -> None:
        self.path = path
        self.lines = lines
        self.wanted = wanted
        self.counts: Counter[str] = Counter()
        self.marks: dict[int, str] = {}

    def of_block(
        self, body: list[ast.stmt], scope: str, text: str = "", prefix: str = "", at: ast.stmt | None = None
    ) -> Iterator[ChangedLine]:
        """`text` is a digest of the function around the block. `at` is the class whose mark it shares."""
        for node in filter(_runs, without_docstring(body)):
            if isinstance(node, Function):
                yield from self.of_function(node, scope, text, prefix)
                continue
            is_class, blocks = isinstance(node, ast.ClassDef), blocks_of(node)
            last = max(node.lineno, first_line(blocks[0][0]) - 1) if blocks else node.end_lineno or 0
            spans = [(first_line(node), last, node)]
            for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
                first = clause.body[0]
                spans.append((getattr(clause, "pattern", clause).lineno, first_line(first) - 1, first))
            for begins, ends, statement in spans:
                mark = self.mark_of(at or statement, text)
                if (numbers := self.wanted.intersection(range(begins, ends + 1))) and _is_markable(statement):
                    nodes, line = () if not text and _declares(node) else (node,), (at or statement).lineno
                    yield from (ChangedLine(number, mark, line, scope, nodes) for number in numbers)
            for block in blocks:
                inner = f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix
                yield from self.of_block(block, scope, text, inner, at or (node if is_class else None))

    def of_function(self, node: Function, scope: str, text: str, prefix: str) -> Iterator[ChangedLine]:
        """Its head counts as run once it has been called."""
        if not text:
            if self.wanted.isdisjoint(range(first_line(node), (node.end_lineno or 0) + 1)):
                return
            scope, text = f"{marks.FUNCTION}{self.path}:{prefix}{node.name}", self.digest(node)
        head = range(first_line(node), max(node.lineno + 1, first_line(node.body[0])))
        # A function with nothing in it is an overload, or a method that subclasses define.
        plain = (each for each in without_docstring(node.body) if _is_markable(each))
        if first := next(plain, None):
            mark = self.mark_of(first, text)
            for number in self.wanted.intersection(head):
                nodes = (node, first) if number == first.lineno else (node,)
                yield ChangedLine(number, mark, first.lineno, scope, nodes)
        yield from self.of_block(node.body, scope, text)

    def mark_of(self, node: ast.stmt, text: str) -> str:
        if node.lineno not in self.marks:
            name = f"{marks.LINE}{self.path}:{text or self.digest(node)}"
            self.counts[name] += 1
            self.marks[node.lineno] = f"{name}:{self.counts[name]}"
        return self.marks[node.lineno]

    def digest(self, node: ast.stmt) -> str:
        return hashlib.sha256(b"\n".join(self.lines[first_line(node) - 1 : node.end_lineno])).hexdigest()[:12]


def _runs(node: ast.stmt) -> bool:
    is_a_stub = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return not (
        is_a_stub
        or isinstance(node, ast.Global | ast.Nonlocal)
        or getattr(node, "module", "") == "__future__"
    )


def _declares(node: ast.stmt) -> bool:
    return isinstance(node, ast.ClassDef | ast.Import | ast.ImportFrom) or "__all__" in names_bound_by(node)


def _is_markable(node: ast.stmt) -> bool:
    return _runs(node) and not isinstance(node, Function)
