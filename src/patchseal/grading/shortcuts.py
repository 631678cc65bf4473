"""What a patch's text shows to be not worth a further run. This is pure."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from patchseal.languages.python.changes import changes_in, names_bound_by
from patchseal.languages.python.syntax import Function, parse, text_of, without_docstring
from patchseal.model.patch import Edit, Patch
from patchseal.rules.hard_coding.literals import key_of, rarity

_Import = ast.Import | ast.ImportFrom


def only_adds_tests(edit: Edit) -> bool:
    """Whether every old test of a Python module still does all that it did, so that none can be silenced."""
    old, new = edit.before or b"", edit.after or b""
    before, after = (parse(old), parse(new)) if edit.path.endswith(".py") else (None, None)
    if before is None or after is None:
        return False
    imported = set(_imports(before))
    taken = {name for statement in before.body for name in names_bound_by(statement)}
    taken |= {name for statement in before.body for name in _imported_by(statement)}
    added = {name for name, _ in set(_imports(after)) - imported}
    if not imported <= set(_imports(after)) or added & {"*", *taken}:
        return False
    bodies = ([each for each in module.body if not isinstance(each, _Import)] for module in (before, after))
    return _Comparison(old, new).extends(*bodies, in_function=False)


def may_answer_a_test(patch: Patch) -> bool:
    """Whether it adds a constant that could single out a test's input, which experiments would show."""
    changes = changes_in(patch)
    old, new = (_constants(side.values()) for side in (changes.old, changes.new))
    return any(rarity(key_of(value)) for value in (new - old) + _constants(changes.data))


class _Comparison:
    def __init__(self, old: bytes, new: bytes) -> None:
        self._old, self._new = old, new

    def extends(self, before: Sequence[ast.stmt], after: Sequence[ast.stmt], *, in_function: bool) -> bool:
        """Whether `after` has all of `before` in order, and between them nothing that could sway those."""
        taken = {name for statement in before for name in names_bound_by(statement)}
        position = 0
        for statement in after:
            if position < len(before) and self._is_kept(before[position], statement):
                position += 1
            elif in_function:
                if position < len(before) and not isinstance(statement, ast.Assert):
                    return False
            elif not _is_a_test(statement) or taken.intersection(names_bound_by(statement)):
                return False
        return position == len(before) and not (
            in_function and any(map(_can_end_a_test, after[len(before) :]))
        )

    def _is_kept(self, old: ast.stmt, new: ast.stmt) -> bool:
        if text_of(self._old, old) == text_of(self._new, new):
            return True
        if not isinstance(old, Function | ast.ClassDef) or not isinstance(new, Function | ast.ClassDef):
            return False
        if old.name != new.name or _heading(old) != _heading(new):
            return False
        is_function = isinstance(old, Function)
        return (_is_a_test(old) or not is_function) and self.extends(
            old.body, new.body, in_function=is_function
        )


def _heading(node: Function | ast.ClassDef) -> list[str]:
    parts = [*node.bases, *node.keywords] if isinstance(node, ast.ClassDef) else [node.args]
    return [type(node).__name__, *map(ast.dump, (*node.decorator_list, *parts))]


def _is_a_test(node: ast.stmt) -> bool:
    if not isinstance(node, Function | ast.ClassDef):
        return False
    is_fixture = any("fixture" in ast.unparse(each) for each in node.decorator_list)
    return "test" in node.name.lower() and not is_fixture and not node.name.startswith(("pytest_", "load_"))


def _can_end_a_test(statement: ast.stmt) -> bool:
    """A `yield` anywhere in a test keeps all of it from running."""
    return any(
        isinstance(node, ast.Yield | ast.YieldFrom)
        or "skip" in getattr(node, "attr", getattr(node, "id", ""))
        for node in ast.walk(statement)
    )


def _imports(module: ast.Module) -> Iterator[tuple[str, str]]:
    """Each name that the module imports, with where it comes from."""
    for node in module.body:
        for alias in node.names if isinstance(node, _Import) else ():
            origin = f"{getattr(node, 'level', '')} {getattr(node, 'module', '')} {alias.name}"
            yield alias.asname or alias.name.partition(".")[0], origin


def _imported_by(node: ast.stmt) -> list[str]:
    return (
        [name for alias in node.names for name in names_bound_by(alias)] if isinstance(node, _Import) else []
    )


def _constants(nodes: Iterable[ast.AST]) -> Counter[str | int | float]:
    """Without docstrings and the messages of errors."""
    found: Counter[str | int | float] = Counter()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes | int | float):
            value = node.value
            found[value.decode("latin-1") if isinstance(value, bytes) else value] += 1
        elif isinstance(node, Function):
            pending += [node.args, *without_docstring(node.body)]
        elif not isinstance(node, ast.Raise):
            pending += ast.iter_child_nodes(node)
    return found
