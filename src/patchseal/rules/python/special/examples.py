"""The inputs that the baseline's tests give, and the results that they expect."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence

from patchseal.languages.python.symbolic.outline import names_holding, reached_from
from patchseal.languages.python.syntax import last_name, parse
from patchseal.languages.python.testcode.checks import Check
from patchseal.languages.python.testcode.reach import python_tests, reader
from patchseal.model.patch import Patch
from patchseal.model.text import decode
from patchseal.project.doctests import docstrings
from patchseal.rules.hard_coding.branches import Example
from patchseal.rules.hard_coding.literals import RAISES, Key, key_of
from patchseal.rules.python.special.pins import keys_of

_FUEL = 6000
_MAX_FILES_READ = 8
_MAX_TESTS_A_FILE = 150
_MAX_HELPERS = 40
_ONE_LINE_EXAMPLE = re.compile(r">>> (.{1,500}+)\n[ \t]*(?!>>>|\.\.\.|Traceback)(\S.*)")


def examples(patch: Patch, near: Sequence[str], functions: set[str], spellings: set[str]) -> list[Example]:
    """From the tests that hold one of `spellings`. Files that also name one of `functions` come first."""
    if not spellings:
        return []
    needles = re.compile("|".join(rf"(?<![a-z0-9]){word}(?![a-z0-9])" for word in sorted(spellings)))

    def holds(text: str) -> bool:
        return bool(
            needles.search(re.sub(r"(?<=\d)_(?=\d)|\\[nrt]", lambda m: " " * (m[0] != "_"), text.lower()))
        )

    texts = {path: decode(patch.before[path]) for path in python_tests(patch, near)}
    ranked = sorted(texts, key=lambda path: not any(name in texts[path] for name in functions))
    helpers = [path for path in patch.before if path.endswith(".py") and patch.role_of(path) == "harness"]
    shared = {
        name
        for source in map(patch.before.__getitem__, helpers[:_MAX_HELPERS])
        if holds(decode(source))
        for name in reached_from(names_holding(source, holds), source)
    }
    chosen = (path for path in ranked if holds(texts[path]) or any(name in texts[path] for name in shared))
    side, found = reader(patch, patch.before), list(_from_doctests(patch, near))
    for path, _ in zip(chosen, range(_MAX_FILES_READ), strict=False):
        source = patch.before[path]
        names = reached_from(names_holding(source, holds) | shared, source)
        calling = reached_from(functions, source)
        cases = [case for case in side.cases(path).values() if not names.isdisjoint(case.names())]
        cases.sort(key=lambda case: calling.isdisjoint(case.names()))
        for case in cases[:_MAX_TESTS_A_FILE]:
            found += (_example(case.id, check) for check in side.read(case, _FUEL).checks)
    return found


def _example(test: str, check: Check) -> Example:
    subject, expected = check.subject, keys_of(check.expected)
    if check.relation == "holds" and subject.kind == "op" and not subject.is_op("getitem"):
        expected = tuple(key for part in subject.parts if part.literal for key in keys_of(part))
    elif check.relation == "calls":
        expected = tuple(key for part in subject.parts[1:] if part.literal for key in keys_of(part))
    elif check.relation == "raises":
        expected = RAISES
    calls = frozenset(part.name for part in subject.subterms()) - {""}
    exact = check.relation in ("equals", "holds") and check.expected.literal
    return Example(test, frozenset(keys_of(subject)), expected, calls, subject.timeless() if exact else None)


def _from_doctests(patch: Patch, paths: Iterable[str]) -> Iterator[Example]:
    """An example that shows a result, in the docstrings of these modules."""
    sources = (patch.before[path] for path in paths if path.endswith(".py") and path in patch.before)
    for text in (text for source in sources for text in docstrings(source)):
        for asked, shown in _ONE_LINE_EXAMPLE.findall(text):
            nodes = _nodes(asked)
            calls = frozenset(last_name(node) for node in nodes if isinstance(node, ast.Call))
            yield Example(
                "", frozenset(_constants(nodes)), _constants(_nodes(shown)) or (key_of(shown),), calls
            )


def _nodes(code: str) -> list[ast.AST]:
    module = parse(code.encode(errors="replace"))
    return list(ast.walk(module)) if module else []


def _constants(nodes: Iterable[ast.AST]) -> tuple[Key, ...]:
    return tuple(key_of(node.value) for node in nodes if isinstance(node, ast.Constant))
