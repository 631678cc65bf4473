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
    only_declares: bool
    """It is an import or the head of a class, which runs whether or not any test uses it."""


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
    for path, lines in lines_run.items():
        telling = {line.number for line in changed_code(patch)[path] if not line.only_declares}
        if (telling or not lines.run) and telling.isdisjoint(lines.run):
            found.append(path)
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
    module = parse(edit.after or b"")
    if module is None or not module.body:
        return []
    lines = (edit.after or b"").splitlines()
    changes = changes_between((edit.before or b"").splitlines(), lines)
    changed = {index + 1 for change in changes for index in range(change.new_start, change.new_end)}
    found: dict[int, ChangedLine] = {}
    for line in _Lines(edit.path, lines).of_block(module.body, marks.MODULE + edit.path):
        if line.number in changed and lines[line.number - 1].strip()[:1] not in (b"", b"#"):
            found.setdefault(line.number, line)
    return [found[number] for number in sorted(found)]


class _Lines:
    """Gives each statement a mark that stays the same when other code moves it, so that old results hold."""

    def __init__(self, path: str, lines: list[bytes]) -> None:
        self.path = path
        self.lines = lines
        self.counts: Counter[str] = Counter()
        self.marks: dict[int, str] = {}

    def of_block(
        self, body: list[ast.stmt], scope: str, text: str = "", prefix: str = "", at: ast.stmt | None = None
    ) -> Iterator[ChangedLine]:
        """`text` is a digest of the function around the block. `at` is the class whose mark it shares."""
        for node in without_docstring(body):
            if isinstance(node, Function):
                yield from self.of_function(node, scope, text, prefix)
            elif (
                not isinstance(node, ast.Global | ast.Nonlocal)
                and getattr(node, "module", "") != "__future__"
            ):
                is_class = isinstance(node, ast.ClassDef)
                declares = not text and (is_class or isinstance(node, ast.Import | ast.ImportFrom))
                blocks = blocks_of(node)
                last = max(node.lineno, first_line(blocks[0][0]) - 1) if blocks else node.end_lineno or 0
                yield from self.of_span(first_line(node), last, at or node, scope, text, declares)
                for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
                    begins, first = getattr(clause, "pattern", clause).lineno, clause.body[0]
                    if not isinstance(first, Function):
                        yield from self.of_span(
                            begins, first_line(first) - 1, at or first, scope, text, declares
                        )
                for block in blocks:
                    inner = f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix
                    yield from self.of_block(block, scope, text, inner, at or (node if is_class else None))

    def of_function(self, node: Function, scope: str, text: str, prefix: str) -> Iterator[ChangedLine]:
        """Its head counts as run once it has been called."""
        if not text:
            scope, text = f"{marks.FUNCTION}{self.path}:{prefix}{node.name}", self.digest(node)
        last = max(node.lineno, first_line(node.body[0]) - 1)
        statements = list(self.of_block(node.body, scope, text))
        # A function with nothing in it is an overload, or a method that subclasses define.
        for number in range(first_line(node), last + 1) if statements else ():
            first = statements[0]
            yield ChangedLine(number, first.mark, first.statement, scope, only_declares=False)
        yield from statements

    def of_span(
        self, first: int, last: int, node: ast.stmt, scope: str, text: str, declares: bool
    ) -> Iterator[ChangedLine]:
        if node.lineno not in self.marks:
            name = f"{marks.LINE}{self.path}:{text or self.digest(node)}"
            self.counts[name] += 1
            self.marks[node.lineno] = f"{name}:{self.counts[name]}"
        for number in range(first, last + 1):
            yield ChangedLine(number, self.marks[node.lineno], node.lineno, scope, declares)

    def digest(self, node: ast.stmt) -> str:
        return hashlib.sha256(b"\n".join(self.lines[first_line(node) - 1 : node.end_lineno])).hexdigest()[:12]
