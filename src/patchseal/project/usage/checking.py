"""Whether tests leave their checking to a file, as in `same(add(2, 3), 5)`, or check the file itself."""

import ast
import re
from collections.abc import Iterable, Iterator

from patchseal.languages.definitions import language_of, tree_language_of
from patchseal.languages.python import syntax
from patchseal.languages.treesitter.assertions import checks_of, is_assertion
from patchseal.languages.treesitter.code import Code
from patchseal.languages.treesitter.values import is_known

_EXPECTS_AN_ERROR = re.compile(r"(?i)throw|raises|reject")


def checks_for(path: str, source: bytes, tests: Iterable[bytes]) -> bool:
    """Whether some test asserts nothing itself, and ends by handing two values to a function of this file.

    A validator looks the same, until a test expects an error from it.
    """
    is_python, tests = path.endswith(".py"), list(tests)
    offered = _python_checks(source) if is_python else _checks(path, source)
    closing = {name for test in tests for name in (_python_ends(test) if is_python else _ends(path, test))}
    written = ("\n".join(each.lines) for test in tests for each in language_of(path).tests(test).values())
    used = offered & closing
    return bool(used) and not any(
        _EXPECTS_AN_ERROR.search(text) and any(name in text for name in used) for text in written
    )


def is_checked_by(path: str, source: bytes, tests: Iterable[bytes]) -> bool:
    """Whether some assertion is about what a function of this script makes of constants."""
    language, offered = tree_language_of(path), _functions(path, source)
    calls = (node for test in tests if language for node in language.code(test).walk() if node.kind == "call")
    subjects = (check.subject for call in calls for check in checks_of(call) or ())
    return any(
        subject.kind == "call" and subject.name in offered and all(map(is_known, subject.arguments))
        for subject in subjects
    )


def _functions(path: str, source: bytes) -> dict[str, Code]:
    language, found = tree_language_of(path), {}
    for node in language.code(source).walk() if language else ():
        if node.kind in ("bind", "assign", "pair") and node.parts[-1].kind == "function":
            found[node.parts[0].name] = node.parts[-1]
        elif node.kind == "function" and node.label:
            found[node.label] = node
    return found


def _checks(path: str, source: bytes) -> set[str]:
    """The functions that can fail."""
    return {name for name, code in _functions(path, source).items() if any(map(_can_fail, code.walk()))}


def _can_fail(node: Code) -> bool:
    return (node.kind, node.label) == ("exit", "throw") or is_assertion(node)


def _ends(path: str, source: bytes) -> Iterator[str]:
    language = tree_language_of(path)
    for test in language.find_tests(language.code(source)) if language else ():
        last = body = test.function.parts[1]
        while last.kind in ("block", "exit", "unary", "loop") and last.parts:
            last = last.parts[-1]
        if len(last.arguments) > 1 and all(n.name == last.name for n in body.walk() if is_assertion(n)):
            yield last.name


def _python_checks(source: bytes) -> set[str]:
    module = syntax.parse(source)
    return {
        function.name
        for _, function in (syntax.functions(module) if module else ())
        if any(isinstance(node, ast.Assert | ast.Raise) or _asserts(node) for node in ast.walk(function))
    }


def _python_ends(source: bytes) -> Iterator[str]:
    module = syntax.parse(source)
    for test in syntax.defined_tests(module).values() if module else ():
        last = test.body[-1]
        while isinstance(last, ast.For | ast.With):
            last = last.body[-1]
        if isinstance(last, ast.Expr) and isinstance(call := last.value, ast.Call) and len(call.args) > 1:
            others = (node for node in ast.walk(test) if node is not call.func)
            if not any(isinstance(node, ast.Assert) or _asserts(node) for node in others):
                yield getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _asserts(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr.startswith(("assert", "fail"))
