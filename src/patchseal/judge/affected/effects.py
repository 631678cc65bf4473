"""Whether code that runs at import may change more than the names that it binds."""

import ast
import builtins
from collections.abc import Collection, Iterable

from patchseal.execution.probe.footprints.state import local_names, own_statements
from patchseal.execution.probe.footprints.walking import nodes_in
from patchseal.judge.affected.outline import Outline, Statement, are_opaque, bases_of, calls_out
from patchseal.judge.affected.sources import Sources
from patchseal.languages.python.symbolic.scopes import root_name
from patchseal.languages.python.syntax import Function, last_name, without_docstring

_PLAIN_BASES = frozenset(
    {*dir(builtins), "Enum", "IntEnum", "StrEnum", "Flag", "IntFlag", "NamedTuple", "TypedDict", "Protocol"}
    | {"Generic", "ABC", "ABCMeta", "TestCase", "Iterable", "Iterator", "Sequence", "MutableSequence", "Set"}
    | {"Mapping", "MutableMapping", "MutableSet", "Hashable", "Sized", "OrderedDict", "UserDict", "UserList"}
) - {"type"}
"""Classes that keep no register of their subclasses."""


def has_effects_on_import(sources: Sources, stems: Iterable[str], loaded: Collection[str] = ()) -> bool:
    """Whether to load the project's modules of these names may do more than define. `loaded` ones cannot."""
    pending, seen = list(stems), set(loaded)
    while pending:
        stem = pending.pop()
        for path in () if stem in seen else sources.by_stem.get(stem, ()):
            statements = (outline := sources.outline(path)).statements
            if any(
                has_effects(sources, outline, each) and each.source != "__future__" for each in statements
            ):
                return True
            pending += outline.imports
        seen.add(stem)
    return False


def has_effects(sources: Sources, outline: Outline, statement: Statement) -> bool:
    wrappers = (_is_a_wrapper(sources, outline, each) for each in statement.decorators)
    if statement.has_effects and not (statement.decorators and all(wrappers)):
        return True
    return any(_may_register(sources, base, ()) for base in statement.bases)


def affects_other_files(sources: Sources, outline: Outline, statement: Statement) -> bool:
    """For a statement of a test module. Its values and a library's decorators concern that module alone."""
    if any(_may_register(sources, base, (), in_a_library=False) for base in statement.bases):
        return True
    if not statement.has_effects:
        return False
    nodes = nodes_in(statement.nodes)
    called = {last_name(each) for each in nodes if isinstance(each, ast.Call)}
    if not (statement.binds or statement.members):
        return called != {"importorskip"}
    imported = {each.binds[0]: each.imports[0] for each in outline.statements if each.imports}
    parts = (each for each in nodes if isinstance(each, ast.Attribute | ast.Subscript))
    if any(root_name(each) in imported for each in parts if not isinstance(each.ctx, ast.Load)):
        return True
    heads = [getattr(each, "func", each) for each in statement.nodes if statement.part == "head"]
    # As in `@app.route`.
    holders = (imported.get(root_name(each)) for each in heads if isinstance(each, ast.Attribute))
    return any(each in sources.by_stem for each in holders) or any(
        _keeps_a_register(sources, name) for name in {*called, *map(last_name, heads)} & imported.keys()
    )


def _keeps_a_register(sources: Sources, function: str) -> bool:
    homes = (sources.outline(path) for path in sources.holding([f"def {function}"]) if path.endswith(".py"))
    return any(home.kept_by(function).lasting - {function} for home in homes)


def _is_a_wrapper(sources: Sources, outline: Outline, decorator: ast.expr) -> bool:
    """For one that the module defines, or imports from the project's module that does."""
    named = decorator.func if isinstance(decorator, ast.Call) else decorator
    if not isinstance(named, ast.Name):
        return False
    homes = [outline]
    if imports := [each for each in outline.statements if each.imports and named.id in each.binds]:
        paths = sources.by_stem.get(imports[0].source or "", ()) if len(imports) == 1 else ()
        homes = [sources.outline(path) for path in paths if imports[0].imports[-1] == named.id]
    found = [home.functions.get(named.id, ()) for home in homes]
    is_called = named is not decorator
    return bool(found) and all(len(each) == 1 and _only_wraps(each[0], is_called=is_called) for each in found)


def _may_register(sources: Sources, name: str, below: tuple[str, ...], *, in_a_library: bool = True) -> bool:
    """Whether a class of this name may keep track of its subclasses. For a library's it is `in_a_library`."""
    if name in below:
        return False
    defining = [path for path in sources.holding([f"class {name}"]) if path.endswith(".py")]
    found = [node for path in defining if (node := sources.outline(path).classes.get(name))]
    if not found:
        return name not in _PLAIN_BASES and (in_a_library or (name == "type" and bool(below)))
    return any(
        any(isinstance(each, Function) and each.name == "__init_subclass__" for each in node.body)
        or any(
            _may_register(sources, base, (*below, name), in_a_library=in_a_library) for base in bases_of(node)
        )
        for node in found
    )


def _only_wraps(decorator: Function, *, is_called: bool) -> bool:
    """Whether it does no more than define a function and return it. If `is_called`, so must that function."""
    statements = list(own_statements(without_docstring(decorator.body)))
    inner = [each for each in statements if isinstance(each, Function)]

    def is_plain(node: ast.stmt) -> bool:
        if isinstance(node, Function):
            return not are_opaque(node.decorator_list) and not calls_out(node.args)
        if isinstance(node, ast.Assign):
            holders = (each.value if isinstance(each, ast.Attribute) else each for each in node.targets)
            is_own = all(isinstance(each, ast.Name) and each.id in local_names(decorator) for each in holders)
            return is_own and not calls_out(node)
        return isinstance(node, ast.Return) and not calls_out(node)

    is_factory = bool(inner) and all(_only_wraps(each, is_called=False) for each in inner if is_called)
    return is_factory and not decorator.decorator_list and all(map(is_plain, statements))
