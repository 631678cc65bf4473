"""Names and the things that they are bound to, while code is read without being run."""

import ast
import functools
import re
import sys
from collections.abc import Callable, Iterator, Mapping

from patchseal.languages.python.symbolic.terms import Term, make
from patchseal.languages.python.syntax import Function, last_name

MUTATORS = frozenset(
    {"append", "appendleft", "add", "extend", "update", "insert", "pop", "popleft", "popitem", "remove"}
    | {"discard", "clear", "setdefault", "sort", "reverse"}
)
_TEST_TOOLS = frozenset({"pytest", "_pytest", "pluggy", "mock", "hypothesis", "pretend", "typing_extensions"})


class Scope:
    def __init__(self, path: str, parent: "Scope | None" = None) -> None:
        self.path = path
        self.parent = parent
        self.names: dict[str, Term] = {}

    def find(self, name: str) -> Term | None:
        scope: Scope | None = self
        while scope is not None and name not in scope.names:
            scope = scope.parent
        return scope.names[name] if scope else None


class Named:
    """Equal by name, so that a helper is the same thing before and after a patch."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Named) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)


class Closure(Named):
    def __init__(self, node: Function | ast.Lambda, scope: Scope, owner: Term | None = None) -> None:
        super().__init__(f"lambda {ast.dump(node.body)}" if isinstance(node, ast.Lambda) else node.name)
        self.node = node
        self.scope = scope
        self.owner = owner
        """What `self` is, for a bound method."""
        self.decorators = [] if isinstance(node, ast.Lambda) else node.decorator_list

    def decorated(self, word: str) -> bool:
        return any(last_name(decorator) == word for decorator in self.decorators)

    @property
    def project_decorators(self) -> list[Term]:
        return _of_the_project(self.decorators, self.scope)


class Class(Named):
    def __init__(self, name: str, decorators: list[ast.expr], members: Scope, bases: list[Term]) -> None:
        super().__init__(name)
        self.decorators = decorators
        self.members = members
        self.lineage: list[Class] = [self]
        self.builds_on_project = bool(_of_the_project(decorators, members)) or any(
            base.touches_project or (base.kind == "class" and base.label.builds_on_project) for base in bases
        )
        for base in bases:
            if base.kind == "class":
                self.lineage += [known for known in base.label.lineage if known not in self.lineage[1:]]

    def all_members(self) -> dict[str, Term]:
        return {name: term for kind in reversed(self.lineage) for name, term in kind.members.names.items()}

    def find(self, name: str) -> Term | None:
        return next((kind.members.names[name] for kind in self.lineage if name in kind.members.names), None)


class Instance(Named):
    def __init__(self, kind: Class) -> None:
        super().__init__(kind.name)
        self.kind = kind
        self.attributes: dict[str, Term] = {}


class Modules:
    """Finds the files whose code is followed into; every other import stays a name."""

    def __init__(self, files: Mapping[str, bytes], followed: Callable[[str], bool]) -> None:
        self.files = files
        self.followed = followed
        self.loaded: dict[str, Scope] = {}

    def locate(self, dotted: str, importer: str, level: int = 0) -> str | None:
        if not level and is_outside(dotted):
            return None
        folders = importer.split("/")[:-1]
        depths = [max(len(folders) - level + 1, 0)] if level else range(len(folders), -1, -1)
        for depth in depths:
            stem = "/".join([*folders[:depth], *filter(None, dotted.split("."))])
            for path in (f"{stem}.py", f"{stem}/__init__.py"):
                if path != importer and path in self.files and self.followed(path):
                    return path
        return None


def is_outside(dotted: str) -> bool:
    top = dotted.partition(".")[0]
    return top in _TEST_TOOLS or (top in sys.stdlib_module_names and top != "test")


def named(dotted: str) -> Term:
    if not is_outside(dotted):
        return make("project", dotted.rpartition(".")[2])
    return make("outside", re.sub(r"^mock\b", "unittest.mock", dotted))


def _of_the_project(decorators: list[ast.expr], scope: Scope) -> list[Term]:
    roots = {last_name(each): scope.find(root_name(getattr(each, "func", each))) for each in decorators}
    return [make("project", name) for name, root in roots.items() if root and root.touches_project]


def root_name(node: ast.AST) -> str:
    """`a` for `a.b[0].c`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


@functools.lru_cache(maxsize=2048)
def mutated_names(code: ast.AST) -> frozenset[str]:
    """Names whose value the code changes in place, or rebinds outside itself."""
    return frozenset(name for node in ast.walk(code) for name in _mutated_by(node) if name)


def _mutated_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Global | ast.Nonlocal):
        yield from node.names
    elif isinstance(node, ast.Subscript | ast.Attribute):
        if not isinstance(node.ctx, ast.Load) or (isinstance(node, ast.Attribute) and node.attr in MUTATORS):
            yield root_name(node)
    elif isinstance(node, ast.Call) and last_name(node) == "next" and node.args:
        yield root_name(node.args[0])
