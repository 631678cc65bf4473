"""The half of the walker that turns expressions into terms."""

import ast
import builtins
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from patchseal.languages.python.symbolic.folding import elements, negated, operate, truth
from patchseal.languages.python.symbolic.scopes import Closure, Modules, Scope
from patchseal.languages.python.symbolic.terms import NONE, Term, const, make, op

MAX_ROWS = 600


class Expressions:
    """Evaluates with unknowns. What needs statements is left to `Walker`."""

    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self.scope = Scope("")
        self.guards: list[Term] = []
        """What must be true for control to be here."""
        self.fuel = 0
        """Once it is spent, loops are no longer unrolled and calls no longer followed."""

    def call(self, function: Term, given: Sequence[Term], node: ast.AST) -> Term:
        raise NotImplementedError

    def assign(self, target: ast.expr, value: Term) -> None:
        raise NotImplementedError

    def close_over(self, node: ast.Lambda) -> Term:
        raise NotImplementedError

    def member(self, module: str, name: str) -> Term:
        raise NotImplementedError

    def on_value(self, value: Term, node: ast.expr) -> None:
        """Sees each call and comparison."""

    def on_choice(self, value: Term, node: ast.stmt | ast.expr) -> None:
        """Sees each value that is returned, raised, stored or chosen."""

    def on_yield(self, value: Term) -> None:
        """Sees each value that is yielded."""

    @contextmanager
    def assuming(self, *guards: Term) -> Iterator[None]:
        depth = len(self.guards)
        self.guards += guards
        yield
        del self.guards[depth:]

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        yield
        self.scope = outer

    def value(self, node: ast.expr | None) -> Term:
        if node is None:
            return NONE
        self.fuel -= 1
        method = getattr(self, f"_{type(node).__name__.lower()}", None)
        if method is None:
            inner = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
            return op(type(node).__name__, *map(self.value, inner))
        result: Term = method(node)
        return result

    def attribute(self, owner: Term, name: str) -> Term:
        if owner.kind == "outside":
            return make("outside", f"{owner.label}.{name}")
        if owner.kind == "project":
            return make("project", name)
        if owner.kind == "module":
            return self.member(owner.label, name)
        found = None
        if owner.kind == "instance":
            found = owner.label.attributes.get(name) or owner.label.kind.find(name)
        elif owner.kind == "class":
            found = owner.label.find(name)
        if found is not None and found.kind == "function":
            return self._bound(found, owner, name)
        return found or make("attr", name, [owner])

    def _bound(self, method: Term, owner: Term, name: str) -> Term:
        closure: Closure = method.label
        on_class = owner.kind == "instance" and name not in owner.label.attributes
        if closure.decorated("staticmethod") or not (on_class or closure.decorated("classmethod")):
            return method
        bound = make("function", Closure(closure.node, closure.scope, owner))
        return self.call(bound, [], closure.node) if closure.decorated("property") else bound

    def rows(self, source: Term) -> Sequence[Term] | None:
        """The values that a loop takes one by one, if they are known and few."""
        known = elements(unpassed(source))
        return known if known is not None and len(known) <= MAX_ROWS and self.fuel > 0 else None

    def spread(self, nodes: Sequence[ast.expr]) -> list[Term]:
        values: list[Term] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                whole = self.value(node.value)
                known = elements(whole)
                values += [op("star", whole)] if known is None else known
            else:
                values.append(self.value(node))
        return values

    def _constant(self, node: ast.Constant) -> Term:
        huge = isinstance(node.value, int) and node.value.bit_length() > 4096
        return make("unknown", hash(node.value)) if huge else const(node.value)

    def _name(self, node: ast.Name) -> Term:
        found = self.scope.find(node.id)
        return found or make("outside" if hasattr(builtins, node.id) else "project", node.id)

    def _attribute(self, node: ast.Attribute) -> Term:
        return self.attribute(self.value(node.value), node.attr)

    def _list(self, node: ast.List | ast.Tuple | ast.Set) -> Term:
        return make(type(node).__name__.lower(), None, self.spread(node.elts))

    _tuple = _set = _list

    def _dict(self, node: ast.Dict) -> Term:
        pairs: list[Term] = []
        for key, item in zip(node.keys, map(self.value, node.values), strict=True):
            if key is None and item.kind == "dict":
                pairs += item.parts
            else:
                pairs.append(make("pair", None, (self.value(key) if key else op("star"), item)))
        return make("dict", None, pairs)

    def _binop(self, node: ast.BinOp) -> Term:
        return operate(type(node.op).__name__, self.value(node.left), self.value(node.right))

    def _unaryop(self, node: ast.UnaryOp) -> Term:
        return operate(type(node.op).__name__, self.value(node.operand))

    def _boolop(self, node: ast.BoolOp) -> Term:
        values = [self.value(operand) for operand in node.values]
        if isinstance(node.op, ast.And) and values[-1].literal:
            with self.assuming(*values[:-1]):
                self.on_choice(values[-1], node)
        return operate(type(node.op).__name__, *values)

    def _compare(self, node: ast.Compare) -> Term:
        sides = [self.value(side) for side in (node.left, *node.comparators)]
        links = (operate(type(sign).__name__, *sides[at : at + 2]) for at, sign in enumerate(node.ops))
        result = operate("And", *links)
        self.on_value(result, node)
        return result

    def _subscript(self, node: ast.Subscript) -> Term:
        result = operate("getitem", self.value(node.value), self.value(node.slice))
        self.on_value(result, node)
        return result

    def _slice(self, node: ast.Slice) -> Term:
        return op("slice", *map(self.value, (node.lower, node.upper, node.step)))

    def _joinedstr(self, node: ast.JoinedStr) -> Term:
        pieces = [self.value(piece) for piece in node.values]
        if all(piece.kind == "const" for piece in pieces):
            return const("".join(str(piece.label) for piece in pieces)[:65536])
        return op("format", *pieces)

    def _formattedvalue(self, node: ast.FormattedValue) -> Term:
        value = self.value(node.value)
        plain = node.conversion == -1 and node.format_spec is None
        return value if plain else op("format", value, self.value(node.format_spec))

    def _ifexp(self, node: ast.IfExp) -> Term:
        test = self.value(node.test)
        if (known := truth(test)) is not None:
            return self.value(node.body if known else node.orelse)
        choices = []
        for guard, branch in ((test, node.body), (negated(test), node.orelse)):
            with self.assuming(guard):
                choices.append(self.value(branch))
                self.on_choice(choices[-1], node)
        return make("either", None, (test, *choices))

    def _namedexpr(self, node: ast.NamedExpr) -> Term:
        value = self.value(node.value)
        self.assign(node.target, value)
        return value

    def _await(self, node: ast.Await) -> Term:
        return self.value(node.value)

    def _yield(self, node: ast.Yield) -> Term:
        value = self.value(node.value)
        self.on_choice(value, node)
        self.on_yield(value)
        return make("unknown", "sent")

    def _lambda(self, node: ast.Lambda) -> Term:
        return self.close_over(node)

    def _listcomp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Term:
        with self.inside(Scope(self.scope.path, self.scope)):
            items = list(self._comprehended(node, node.generators, ()))
        if any(item.kind == "each" for item in items):
            return op("comprehension", *items)
        return make({ast.SetComp: "set", ast.DictComp: "dict"}.get(type(node), "list"), None, items)

    _setcomp = _generatorexp = _dictcomp = _listcomp

    def _comprehended(
        self,
        node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp,
        clauses: Sequence[ast.comprehension],
        unsure: tuple[Term, ...],
    ) -> Iterator[Term]:
        """The items; one that may be absent or repeated is an `each` of itself and its conditions."""
        if not clauses:
            if isinstance(node, ast.DictComp):
                item = make("pair", None, (self.value(node.key), self.value(node.value)))
            else:
                item = self.value(node.elt)
            yield make("each", None, (item, *unsure)) if unsure else item
            return
        source = self.value(clauses[0].iter)
        rows = self.rows(source)
        for row in [make("item", None, [source])] if rows is None else rows:
            if rows is not None and self.fuel < 0:
                yield make("each", None, [make("unknown", "unread")])
                return
            self.assign(clauses[0].target, row)
            tests = [self.value(test) for test in clauses[0].ifs]
            if not any(truth(test) is False for test in tests):
                doubts = [row] * (rows is None) + [test for test in tests if truth(test) is None]
                yield from self._comprehended(node, clauses[1:], (*unsure, *doubts))

    def _call(self, node: ast.Call) -> Term:
        function = self.value(node.func)
        given = self.spread(node.args)
        for item in node.keywords:
            value = self.value(item.value)
            if item.arg is None and value.kind == "dict":
                given += [make("keyword", pair.parts[0].label, pair.parts[1:]) for pair in value.parts]
            else:
                given.append(make("keyword", item.arg, [value]))
        if function.touches_project:
            given = [unpassed(term) for term in given]
        result = self.call(function, given, node)
        if result.kind == "call":
            self.on_value(result, node)
        if function.kind != "outside" or "." in function.label:
            self._hand_over([*node.args, *(item.value for item in node.keywords)], function)
        return result

    def _hand_over(self, nodes: Sequence[ast.expr], function: Term) -> None:
        """A local list or dict may come back changed from a call."""
        if function.kind == "attr" and function.label.startswith("assert"):
            return
        for node in nodes:
            held = self.scope.names.get(node.id) if isinstance(node, ast.Name) and self.scope.parent else None
            if isinstance(node, ast.Name) and held is not None and held.kind in ("list", "dict", "set"):
                self.scope.names[node.id] = make("passed", None, (held, function))


def unpassed(term: Term) -> Term:
    """A container as it was before some call had the chance to change it."""
    if term.kind == "keyword":
        return make("keyword", term.label, [unpassed(term.parts[0])])
    return term.parts[0] if term.kind == "passed" else term
