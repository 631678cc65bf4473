"""`TEST_RUNNER`, the part of Django's settings that is harness."""

import ast

from patchseal.languages.python import syntax


def runners_named_in(source: bytes) -> list[str]:
    """The dotted names of the classes that it sets."""
    values = (node for each in _assignments(source) for node in ast.walk(each.value))
    return [node.value for node in values if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def with_test_runner_of(code: bytes, tests: bytes) -> bytes:
    """`code`, with the setting as the other version of the file has it."""
    own, wanted = _assignments(code), _assignments(tests)
    if list(map(ast.dump, own)) == list(map(ast.dump, wanted)):
        return code
    lines = code.splitlines(keepends=True)
    for node in own:
        last = node.end_lineno or node.lineno
        lines[node.lineno - 1 : last] = [b"\n"] * (last - node.lineno + 1)
    return b"".join([*lines, *(b"\n%s\n" % ast.unparse(node).encode() for node in wanted)])


def _assignments(source: bytes) -> list[ast.Assign]:
    module = syntax.parse(source) if b"TEST_RUNNER" in source else None
    return [
        node
        for node in (module.body if module else ())
        if isinstance(node, ast.Assign) and [ast.unparse(each) for each in node.targets] == ["TEST_RUNNER"]
    ]
