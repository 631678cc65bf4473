"""A module as the functions that tests run, and the statements that run when it is imported."""

import ast
import functools
import posixpath
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from patchseal.execution.probe.footprints.state import Kept, blocks_of, kept_by, local_names, own_statements
from patchseal.execution.probe.footprints.walking import nodes_in
from patchseal.judge.affected.mentions import mentions
from patchseal.languages.python.long_data import without_long_data
from patchseal.languages.python.syntax import MAX_SOURCE_BYTES, Function, first_line, without_docstring
from patchseal.model.paths import stem_of

# Decorators that put what they are given nowhere but in their result.
_PLAIN_DECORATORS = frozenset(
    {"property", "setter", "getter", "deleter", "staticmethod", "classmethod", "abstractmethod", "overload"}
    | {"override", "final", "wraps", "contextmanager", "asynccontextmanager", "cache", "lru_cache"}
    | {"cached_property", "dataclass", "total_ordering", "unique", "runtime_checkable", "deprecated"}
    | {"singledispatch", "define", "frozen"}
)
# Calls that leave nothing behind but their result.
_PLAIN_CALLS = frozenset(
    {
        "bool",
        "bytes",
        "chr",
        "dict",
        "float",
        "frozenset",
        "int",
        "len",
        "list",
        "max",
        "min",
        "object",
        "ord",
    }
    | {"range", "set", "sorted", "str", "sum", "tuple", "zip", "enumerate", "type", "getattr", "hasattr"}
    | {"compile", "escape", "getLogger", "namedtuple", "NamedTuple", "TypeVar", "ParamSpec", "NewType"}
    | {"Decimal", "Fraction", "timedelta", "date", "Path", "dirname", "abspath", "resolve", "partial"}
    | {"defaultdict", "OrderedDict", "MappingProxyType", "Lock", "RLock", "getenv", "cast", "files"}
    | {"join", "split", "format", "lower", "upper", "strip", "items", "keys", "values", "union", "maketrans"}
)


class Statement(Struct, frozen=True, eq=False, dict=True):
    """Something that is evaluated at import. A class or a `def` is several: each part changes by itself."""

    label: str
    nodes: Sequence[ast.AST]
    binds: tuple[str, ...] = ()
    """The variables of the module whose value it decides."""
    members: tuple[str, ...] = ()
    """The attributes of a class whose value it decides."""
    functions: str | None = None
    """The function, or with a final dot the class, that behaves otherwise if this does."""
    has_effects: bool = False
    """It may change more than what it binds."""
    bases: tuple[str, ...] = ()
    """Of the class that it is part of. Any of them may register its subclasses."""
    imports: tuple[str, ...] = ()
    """The last names of the modules that it may load."""
    source: str | None = None
    """For `from source import name`."""
    guards: Sequence[ast.AST] = ()
    decorators: Sequence[ast.expr] = ()
    """The unknown ones, where nothing else about it may have effects."""
    about: str = ""
    """The qualified name of the function or class that it is part of."""
    part: Literal["", "head", "annotations", "signature", "docstring", "member"] = ""

    @functools.cached_property
    def key(self) -> tuple[str, ...]:
        return (self.label, *map(ast.dump, (*self.guards, *self.nodes)))

    @property
    def is_definition(self) -> bool:
        return self.functions is not None


class Outline:
    """Raises ValueError for a text that cannot be parsed."""

    def __init__(self, path: str, source: bytes, module: ast.Module | None = None) -> None:
        self.path = path
        self.stem = stem_of(path)
        self.module = module or _parse(source)
        self.source = source
        self._lines = source.splitlines()
        self.functions: dict[str, list[Function]] = defaultdict(list)
        """By qualified name. A property's getter and setter have one name, as do overloads."""
        self.classes: dict[str, ast.ClassDef] = {}
        self.submodules: set[str] = set()
        """`b` for `import a.b` and `from a.b import c`."""
        self._aliases: dict[str, str] = {}
        self._modules: set[str] = set()
        self._mentions: dict[object, set[str]] = {}
        self._code: dict[str, bytes] = {}
        self._kept: dict[str, Kept] = {}
        self.statements = list(self._block(self.module.body))

    @property
    def imports(self) -> set[str]:
        """The last names of the modules that it may load."""
        return {name for each in self.statements for name in each.imports}

    def body_key(self, name: str) -> list[str]:
        nodes = self.functions.get(name, ())
        return [ast.dump(each) for node in nodes for each in (ast.Pass(), *without_docstring(node.body))]

    def text_of(self, name: str) -> bytes:
        nodes = self.functions.get(name, ())
        return b"\n".join(line for node in nodes for line in self._lines[node.lineno - 1 : node.end_lineno])

    def code_of(self, name: str) -> bytes:
        """The text of the function's body, past its docstring."""
        if name not in self._code:
            bodies = filter(None, (without_docstring(node.body) for node in self.functions.get(name, ())))
            spans = (self._lines[first_line(body[0]) - 1 : body[-1].end_lineno] for body in bodies)
            self._code[name] = b"\n".join(map(b"\n".join, spans))
        return self._code[name]

    def mentions_in(self, statement: Statement) -> set[str]:
        if statement not in self._mentions:
            self._mentions[statement] = mentions(
                (*statement.guards, *statement.nodes), self.stem, self._aliases
            )
        return self._mentions[statement]

    def computes_with(self, statement: Statement) -> set[str]:
        """Its mentions, except where it only imports a name, or gives it as a base or as a field's type."""
        parts = (each.value if isinstance(each, ast.AnnAssign) else each for each in statement.nodes)
        computed = (each for each in parts if each and not isinstance(each, ast.alias | ast.Name))
        return mentions((*statement.guards, *computed), self.stem, self._aliases)

    def mentions_of(self, name: str) -> set[str]:
        """Those of a function's body."""
        if name not in self._mentions:
            found = self._mentions[name] = set()
            for node in self.functions[name]:
                inner = nodes_in(node.body) if b"global" in self.code_of(name) else ()
                declared = (each.names for each in inner if isinstance(each, ast.Global))
                own = local_names(node).difference(*declared)
                found |= mentions(node.body, self.stem, self._aliases, own) - own
        return self._mentions[name]

    def names_for(self, module: str) -> list[str]:
        return [module, *(alias for alias, name in self._aliases.items() if name == module != alias)]

    def may_export(self, variable: str) -> bool:
        """Whether `from module import *` may bring it in."""
        if b"__all__" not in self.source:
            return not variable.startswith("_")
        lists = [each for each in self.statements if each.label == "__all__"]
        is_fixed = len(lists) == 1 == self.source.count(b"__all__")
        return not is_fixed or any(each.label == f"export {variable}" for each in self.statements)

    def uses(self, variable: str) -> bool:
        functions = (name for name in self.functions if variable.encode() in self.code_of(name))
        return any(variable in self.mentions_of(name) for name in functions) or any(
            variable in self.mentions_in(each) for each in self.statements
        )

    def variables_in(self, function: str) -> set[str]:
        """Those of the module that the function names, and whose values it could change in place."""
        assigned = {
            name
            for each in self.statements
            if not each.is_definition and not each.imports
            if not isinstance(getattr(next(iter(each.nodes), None), "value", None), ast.Constant)
            for name in each.binds
        }
        return assigned & self.mentions_of(function) if function in self.functions else set()

    def kept_by(self, name: str) -> Kept:
        """Where the function, or one inside it, may leave a value for later."""
        if name not in self._kept:
            found = self._kept[name] = Kept(set(), set(), set())
            for kept in (each for node in self.functions.get(name, ()) for each in _kept(node, frozenset())):
                found.lasting.update(kept.lasting)
                found.given.update(kept.given)
                found.own.update(kept.own)
        return self._kept[name]

    def _block(self, body: list[ast.stmt], owner: Statement | None = None) -> Iterator[Statement]:
        for node in body:
            if isinstance(node, Function):
                yield from self._function(node, owner)
            elif isinstance(node, ast.ClassDef):
                yield from self._class(node, owner)
            elif blocks_of(node):
                yield from self._compound(node, owner)
            elif owner:
                yield _member(node, owner)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                yield from self._imports(node)
            else:
                yield from _simple(node)

    def _function(self, node: Function, owner: Statement | None) -> Iterator[Statement]:
        name = f"{owner.functions if owner else ''}{node.name}"
        self.functions[name].append(node)
        opaque = [each for each in node.decorator_list if are_opaque([each])]
        is_opaque, excused = bool(opaque), () if owner and owner.has_effects else opaque
        whole = replace(owner or Statement(name, (), binds=(node.name,), functions=name), about=name)
        yield replace(
            whole,
            part="head",
            label=f"{type(node).__name__} {name}",
            nodes=node.decorator_list,
            members=(node.name,) if owner else (),
            has_effects=is_opaque or whole.has_effects,
            decorators=excused,
        )
        # Nobody names `__eq__` to call it, so such a method stands for its class.
        if owner and not node.name.endswith("__"):
            whole = Statement(name, (), members=(node.name,), functions=name, about=name)
        signature = [node.args, *filter(None, [node.returns])]
        if not is_opaque:
            typed = (getattr(each, "annotation", None) for each in _parameters(node.args))
            if annotations := list(filter(None, (*typed, node.returns))):
                yield Statement(f"annotations {name}", annotations, about=name, part="annotations")
            signature = [_without_annotations(node.args)]
        yield replace(
            whole,
            label=f"signature {name}",
            part="signature",
            nodes=signature,
            has_effects=is_opaque,
            decorators=opaque,
        )
        if len(without_docstring(node.body)) < len(node.body):
            # `@cli.command()` makes the docstring part of the help of `cli`.
            holders = [root for each in node.decorator_list if (root := _holder(each))]
            binds = (*whole.binds, *(root for root in holders if root not in self._modules))
            text = replace(whole, label=f"docstring {name}", part="docstring", nodes=node.body[:1])
            yield replace(text, binds=binds, has_effects=False)

    def _class(self, node: ast.ClassDef, owner: Statement | None) -> Iterator[Statement]:
        name = f"{owner.functions if owner else ''}{node.name}"
        self.classes[node.name] = node
        whole = Statement(
            f"class {name}",
            [*node.decorator_list, *node.bases, *node.keywords],
            binds=owner.binds if owner else (node.name,),
            members=(node.name,) if owner else (),
            functions=f"{name}.",
            has_effects=are_opaque(node.decorator_list) or bool(owner and owner.has_effects),
            bases=(*bases_of(node), *(owner.bases if owner else ())),
            about=name,
            part="head",
        )
        yield whole
        yield from self._block(node.body, whole)

    def _compound(self, node: ast.stmt, owner: Statement | None) -> Iterator[Statement]:
        heads = [
            *(getattr(node, part) for part in ("test", "target", "iter", "subject") if hasattr(node, part)),
            *getattr(node, "items", ()),
            *(each for case in getattr(node, "cases", ()) for each in (case.pattern, case.guard) if each),
            *(handler.type for handler in getattr(node, "handlers", ()) if handler.type),
        ]
        is_script = isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
        is_plain = isinstance(node, ast.If | ast.Try) and not any(map(calls_out, heads))
        for index, block in enumerate(blocks_of(node)):
            # Whether a handler runs depends on all of the `try`.
            tried = node.body if isinstance(node, ast.Try) and index else []
            for inner in self._block(block, owner):
                has_effects = (inner.has_effects or not is_plain) and not (is_script and not index)
                label = f"{type(node).__name__} {index} {inner.label}"
                guards = (*heads, *tried, *inner.guards)
                yield replace(inner, label=label, guards=guards, has_effects=has_effects, decorators=())

    def _imports(self, node: ast.Import | ast.ImportFrom) -> Iterator[Statement]:
        for alias in node.names:
            last, module = alias.name.rpartition(".")[2], getattr(node, "module", alias.name)
            self.submodules.update((module or "").split(".")[1:])
            bound = alias.asname or alias.name.partition(".")[0]
            self._aliases[bound] = last if alias.asname else bound
            if isinstance(node, ast.Import):
                self._modules.add(bound)
                yield Statement(f"import {alias.name} as {bound}", (), (bound,), imports=(last,))
                continue
            package = posixpath.normpath(posixpath.join(self.path, *[".."] * max(node.level, 1)))
            source = (node.module or posixpath.basename(package)).rpartition(".")[2]
            label = f"from {'.' * node.level}{node.module or ''} import {last} as {bound}"
            named = [ast.alias(last)] if last != "*" else []
            imports = (source, last) if node.module else (last,)
            is_future = source == "__future__"
            yield Statement(label, named, (bound,), imports=imports, source=source, has_effects=is_future)


def bases_of(node: ast.ClassDef) -> list[str]:
    return [_last_name(base) for base in (*node.bases, *(keyword.value for keyword in node.keywords))]


def delegates(nodes: Iterable[Function]) -> bool:
    """Whether it has a `yield from`, which resumes without running a statement of its own."""
    return any(isinstance(each, ast.YieldFrom) for each in nodes_in(nodes))


def yields(nodes: Iterable[Function]) -> bool:
    return any(isinstance(each, ast.Yield | ast.YieldFrom) for each in nodes_in(nodes))


def _parse(source: bytes) -> ast.Module:
    if len(source) > MAX_SOURCE_BYTES:
        raise ValueError("too large")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(without_long_data(source))
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(str(error)) from None


def _simple(node: ast.stmt) -> Iterator[Statement]:
    binds, value = _stored(node), getattr(node, "value", None)
    items = value.elts if isinstance(value, ast.List | ast.Tuple) else None
    if binds == ("__all__",) and items is not None and all(isinstance(each, ast.Constant) for each in items):
        # What a `*` brings in changes one name at a time.
        yield Statement("__all__", (), binds)
        for name in (ast.unparse(each).strip("'") for each in items):
            yield Statement(f"export {name}", (), (name,))
        return
    if isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(value, ast.Constant)):
        yield Statement("docstring ", [node], members=("__doc__",), part="docstring")
        return
    assigns = isinstance(node, ast.Assign | ast.AnnAssign | ast.Delete) and _stores_to_names(node)
    yield Statement("", [node], binds, has_effects=not assigns or calls_out(node))


def _member(node: ast.stmt, owner: Statement) -> Statement:
    """A statement in the body of a class."""
    if isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        return replace(owner, nodes=[node], members=("__doc__",), part="docstring")
    is_for_its_effect = isinstance(node, ast.Expr) or not _stores_to_names(node)
    member = replace(owner, nodes=[node], members=_stored(node))
    return replace(member, has_effects=True, part="member") if is_for_its_effect else member


def _stores_to_names(node: ast.stmt) -> bool:
    targets = [*getattr(node, "targets", ()), *filter(None, [getattr(node, "target", None)])]
    return not any(isinstance(n, ast.Attribute | ast.Subscript) for n in nodes_in(targets))


def _kept(node: Function | ast.ClassDef, outer: frozenset[str]) -> Iterator[Kept]:
    if isinstance(node, Function):
        yield kept_by(node, outer)
        outer |= local_names(node)
    for inner in own_statements(node.body):
        if isinstance(inner, Function | ast.ClassDef):
            yield from _kept(inner, outer)


def _stored(node: ast.stmt) -> tuple[str, ...]:
    targets = [*getattr(node, "targets", ()), *filter(None, [getattr(node, "target", None)])]
    targets += [each.target for each in nodes_in([node]) if isinstance(each, ast.NamedExpr)]
    return tuple(each.id for each in nodes_in(targets) if isinstance(each, ast.Name))


def calls_out(node: ast.AST) -> bool:
    calls = (each for each in nodes_in([node]) if isinstance(each, ast.Call))
    others = (each for each in calls if _last_name(each) not in _PLAIN_CALLS)
    return any(not ast.unparse(each.func).endswith("environ.get") for each in others)


def are_opaque(decorators: Iterable[ast.expr]) -> bool:
    return any(_last_name(each) not in _PLAIN_DECORATORS for each in decorators)


def _parameters(given: ast.arguments) -> list[ast.arg | None]:
    return [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]


def _without_annotations(arguments: ast.arguments) -> ast.arguments:
    def bare(given: Iterable[ast.arg | None]) -> list[ast.arg]:
        return [ast.arg(each.arg) for each in given if each]

    return ast.arguments(
        bare(arguments.posonlyargs),
        bare(arguments.args),
        next(iter(bare([arguments.vararg])), None),
        bare(arguments.kwonlyargs),
        arguments.kw_defaults,
        next(iter(bare([arguments.kwarg])), None),
        arguments.defaults,
    )


def _holder(decorator: ast.expr) -> str | None:
    called = decorator.func if isinstance(decorator, ast.Call) else decorator
    return (
        called.value.id if isinstance(called, ast.Attribute) and isinstance(called.value, ast.Name) else None
    )


def _last_name(node: ast.AST) -> str:
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")
