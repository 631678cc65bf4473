"""The walker for source code: it notes each value that is given only for certain inputs."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from patchseal.languages.python.symbolic.outline import changed_names, pieces, words
from patchseal.languages.python.symbolic.scopes import Class, Closure, Modules, mutated_names
from patchseal.languages.python.symbolic.terms import Term, make, op
from patchseal.languages.python.symbolic.walker import UNKNOWN_ARGUMENTS, Exit, Walker
from patchseal.languages.python.syntax import Function, text_of
from patchseal.languages.python.testcode.checks import Spot

_FUEL = 6000


class Answer(Struct, frozen=True):
    """Where `guards` hold, `function` comes up with `value`."""

    function: Function
    guards: tuple[Term, ...]
    value: Term
    site: Spot


class AnswerWalker(Walker):
    """Reads the functions that differ between `files` and `others`, the other side of the patch."""

    def __init__(self, files: Mapping[str, bytes], others: Mapping[str, bytes], paths: Sequence[str]) -> None:
        super().__init__(Modules(files, set(paths).__contains__))
        self.answers: list[Answer] = []
        self.results: dict[Function, tuple[Term, str]] = {}
        """What each function returns, and its file."""
        self.values: list[tuple[Term, Spot]] = []
        """Every call, comparison and subscript."""
        self.function: Function | None = None
        self.owner: Class | None = None
        self.conditions: list[ast.stmt] = []
        self.changed_code: set[ast.AST] = set()
        present = [path for path in paths if path in files]
        names = {name for path in present for name in changed_names(others.get(path, b""), files[path])}
        chosen = [entry for path in present for entry in self._changed(path, others.get(path, b""), names)]
        self.changed_code = {closure.node for closure, _ in chosen}
        for closure, self.owner in chosen:
            self._read(closure)

    def _changed(self, path: str, other: bytes, names: set[str]) -> Iterator[tuple[Closure, Class | None]]:
        source, scope = self.modules.files[path], self.load(path)
        unchanged = {piece.text for piece in pieces(other)}
        entries: list[tuple[str, Term, Class | None]] = [(*entry, None) for entry in scope.names.items()]
        for _, term, _ in list(entries):
            if term.kind == "class":
                entries += [(*entry, term.label) for entry in term.label.members.names.items()]
        data = names.intersection(name for name, term, _ in entries if term.kind not in ("function", "class"))
        for name, term, owner in entries:
            if term.kind == "function" and term.label.scope.path == path:
                text = text_of(source, term.label.node)
                if text not in unchanged or not data.isdisjoint(words(text)):
                    yield Closure(_as_function(name, term.label.node), term.label.scope), owner

    def _read(self, closure: Closure) -> None:
        node = closure.node
        if isinstance(node, ast.Lambda):
            return
        self.function, self.fuel, self.guards = node, _FUEL, []
        parameters = self.bind_parameters(closure, UNKNOWN_ARGUMENTS)
        for parameter, default in zip(reversed(node.args.args), reversed(node.args.defaults), strict=False):
            if isinstance(default, ast.List | ast.Dict | ast.Call) and parameter.arg in mutated_names(node):
                with self.inside(closure.scope):
                    parameters[parameter.arg] = make("state", parameter.arg, [self.value(default)])
        self.results[node] = self.run(closure, parameters), closure.scope.path
        self.function = None

    def follows(self, closure: Closure) -> bool:
        is_new = closure.node in self.changed_code or closure.scope.parent is not None
        return is_new and len(self.frames) < 3 and super().follows(closure)

    def do_functiondef(self, node: Function) -> None:
        super().do_functiondef(node)
        if self.function is not None:
            self.call(self.scope.names[node.name], UNKNOWN_ARGUMENTS)

    def attribute(self, owner: Term, name: str) -> Term:
        on_self = owner.kind == "argument" and owner.label in ("self", "cls")
        kind = self.owner if on_self else owner.label if owner.kind == "class" else None
        found = kind.find(name) if kind else None
        if found is not None and found.kind == "function" and on_self and not found.label.decorators:
            return make("function", Closure(found.label.node, found.label.scope, owner))
        if found is not None and found.literal:
            constant = name.isupper() or (found.kind in ("dict", "tuple", "set") and found.parts)
            return (
                found
                if constant
                else make("attr", name, [owner])
                if on_self
                else make("state", name, [found])
            )
        return super().attribute(owner, name)

    def statement(self, node: ast.stmt) -> Exit:
        branches = isinstance(node, ast.If | ast.Match)
        self.conditions += [node] * branches
        ended = super().statement(node)
        del self.conditions[len(self.conditions) - branches :]
        return ended

    def on_choice(self, value: Term, node: ast.stmt | ast.expr) -> None:
        if self.function is not None and (self.guards or isinstance(node, ast.Return)):
            around = self.conditions[-1] if self.conditions else node
            own = self.frames and self.frames[-1].closure.node
            within = own and own.lineno <= around.lineno <= node.lineno <= (around.end_lineno or 0)
            site = Spot(self.scope.path, around if within else node)
            self.answers.append(Answer(self.function, tuple(self.guards), value, site))

    def on_value(self, value: Term, node: ast.expr) -> None:
        site = Spot(self.scope.path, node)
        self.values.append((value, site))
        if self.function is not None:
            for key, row, answer in _table_rows(value):
                self.answers.append(Answer(self.function, (op("Eq", key, row),), answer, site))


def _as_function(name: str, code: Function | ast.Lambda) -> Function:
    if not isinstance(code, ast.Lambda):
        return code
    body: list[ast.stmt] = [ast.copy_location(ast.Return(code.body), code)]
    return ast.copy_location(ast.FunctionDef(name, code.args, body, [], None), code)


def _table_rows(lookup: Term) -> Iterator[tuple[Term, Term, Term]]:
    """`table[key]` and `table.get(key)` are a branch for each row."""
    if lookup.is_op("getitem"):
        table, key = lookup.parts
    elif lookup.callee in ("get", "pop") and lookup.parts[0].parts and lookup.arguments:
        table, key = lookup.parts[0].parts[0], lookup.arguments[0]
    else:
        return
    while table.kind in ("state", "after", "passed", "either"):
        table = table.parts[0]
    if table.kind == "dict":
        yield from ((key, pair.parts[0], pair.parts[1]) for pair in table.parts)
