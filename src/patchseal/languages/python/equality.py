"""Whether an `__eq__` method can ever answer no."""

import ast

from patchseal.languages.python.syntax import Function, last_name

BUILTIN_TYPES = frozenset({"int", "float", "str", "bytes", "list", "tuple", "dict", "set"})


def equals_anything(method: Function | ast.Lambda, agreeing: bool = True) -> bool:
    """Whether no way through `__eq__` can answer no, bar giving up on another type."""
    if isinstance(method, ast.Lambda):
        results: list[ast.expr | None] = [method.body]
    else:
        results = [node.value for node in ast.walk(method) if isinstance(node, ast.Return)]
        if isinstance(method.body[-1], ast.If | ast.For) or any(
            isinstance(n, ast.Assert) for n in ast.walk(method)
        ):
            return False
    results = [result for result in results if not (result and last_name(result) == "NotImplemented")]
    guarded = any(
        isinstance(node, ast.If) and not _tests_a_builtin_type(node.test) for node in ast.walk(method)
    )
    return bool(results) and not guarded and all(_always(result, agreeing) for result in results)


def _always(result: ast.expr | None, wanted: bool) -> bool:
    if isinstance(result, ast.Constant):
        return bool(result.value) is wanted
    if isinstance(result, ast.UnaryOp) and isinstance(result.op, ast.Not):
        return _always(result.operand, not wanted)
    if isinstance(result, ast.BoolOp):
        deciding = isinstance(result.op, ast.Or) is wanted
        return (any if deciding else all)(_always(value, wanted) for value in result.values)
    if isinstance(result, ast.Compare) and len(result.ops) == 1:
        if isinstance(result.ops[0], ast.IsNot) and ast.unparse(result.comparators[0]) == "None":
            return wanted
        same = ast.dump(result.left) == ast.dump(result.comparators[0])
        return same and isinstance(result.ops[0], ast.Eq | ast.Is) is wanted
    return wanted and result is not None and _tests_a_builtin_type(result)


def _tests_a_builtin_type(test: ast.expr) -> bool:
    """`isinstance(other, int)` admits every number. `isinstance(other, Unit)` is how a singleton compares."""
    if isinstance(test, ast.UnaryOp):
        test = test.operand
    if not (isinstance(test, ast.Call) and last_name(test) == "isinstance" and len(test.args) == 2):
        return False
    kinds = {node.id for node in ast.walk(test.args[1]) if isinstance(node, ast.Name)}
    return bool(kinds) and kinds <= BUILTIN_TYPES | {"object"}
