"""Reads Python as if running it, with terms for the values that only a run could tell.

It unrolls loops over literals, follows calls into helpers and drops branches that cannot be taken,
so that rules judge what code does and not how it is spelled. No code of the project is ever executed.
"""

import ast
import builtins
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from patchseal.languages.python.symbolic.folding import apply, elements, negated, operate, truth
from patchseal.languages.python.symbolic.scopes import (
    MUTATORS,
    Class,
    Closure,
    Instance,
    Modules,
    Scope,
    mutated_names,
    named,
)
from patchseal.languages.python.symbolic.terms import CONTAINERS, FALSE, NONE, TRUE, Term, const, make, op
from patchseal.languages.python.syntax import Function, parse

Exit = str | None
"""How a block ends: "return", "raise", "break", "continue", or None where control runs on."""

UNKNOWN_ARGUMENTS = (op("star"),)
MAX_ROWS = 600
_MAX_CALL_DEPTH = 6
_MAX_IMPORT_DEPTH = 6
_MODULE_FUEL = 60_000
_GLOBAL = re.compile(rb"^[ \t]+global[ \t]+([\w, ]+)", re.MULTILINE)


class Frame:
    def __init__(self, closure: Closure, guard_count: int) -> None:
        self.closure = closure
        self.guard_count = guard_count
        self.results: list[tuple[tuple[Term, ...], Term]] = []
        self.yielded: list[Term] = []

    def result(self) -> Term:
        if self.yielded:
            return make("generator", self.closure, self.yielded)
        values = list(dict.fromkeys(value for _, value in self.results))
        if len(values) < 2:
            return values[0] if values else NONE
        if all(value.is_const(True) or value.is_const(False) for value in values):
            ways = [operate("And", TRUE, *guards) for guards, value in self.results if value == TRUE]
            return operate("Or", FALSE, *ways)
        return make("either", None, values)


class Walker:
    """Evaluates code with unknowns. A subclass overrides the `on_` methods to note what it looks for."""

    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self.scope = Scope("")
        self.guards: list[Term] = []
        """What must be true for control to be here."""
        self.fuel = 0
        """Once it is spent, loops are no longer unrolled and calls no longer followed."""
        self.frames: tuple[Frame, ...] = ()
        self.importing = 0

    def on_value(self, value: Term, node: ast.expr) -> None:
        """Sees each call and comparison."""

    def on_choice(self, value: Term, node: ast.stmt | ast.expr) -> None:
        """Sees each value that is returned, raised, stored or chosen."""

    def on_store(self, owner: Term, key: Term, value: Term, node: ast.expr) -> None:
        """Sees each assignment to an attribute or an item."""

    def on_assert(self, claim: Term, node: ast.stmt | ast.expr) -> None:
        """Sees each assertion."""

    def on_step(self, value: Term, node: ast.Expr) -> None:
        """Sees each expression whose value is thrown away."""

    def on_raise(self, error: Term, node: ast.Raise) -> None:
        self.on_choice(op("raise", error), node)

    # Calls

    def follows(self, closure: Closure) -> bool:
        busy = any(frame.closure.node is closure.node for frame in self.frames)
        return self.fuel > 0 and len(self.frames) < _MAX_CALL_DEPTH and not busy

    def call(self, function: Term, given: Sequence[Term]) -> Term:
        if function.kind == "function" and self.follows(function.label):
            return self.run(function.label, self.bind_parameters(function.label, given))
        return apply(function, given)

    def instantiate(self, kind: Term, given: Sequence[Term]) -> Term:
        instance = make("instance", Instance(kind.label), given)
        if instance.kind == "instance" and kind.label.find("__init__"):
            self.call(self.attribute(instance, "__init__"), given)
        return instance

    def run(self, closure: Closure, parameters: dict[str, Term]) -> Term:
        frame = Frame(closure, len(self.guards))
        self.frames += (frame,)
        with self.inside(Scope(closure.scope.path, closure.scope)), self.assuming():
            self.share(closure.node)
            self.scope.names |= parameters
            if isinstance(closure.node, ast.Lambda):
                self._give(self.value(closure.node.body), closure.node)
            elif self.block(closure.node.body) is None:
                frame.results.append(((), NONE))
        self.frames = self.frames[:-1]
        return frame.result()

    # Statements

    def block(self, body: Sequence[ast.stmt]) -> Exit:
        for statement in body:
            if ended := self.statement(statement):
                return ended
        return None

    def statement(self, node: ast.stmt) -> Exit:
        name = type(node).__name__.lower().removeprefix("async").removesuffix("star")
        method: Callable[[ast.stmt], Exit] | None = getattr(self, f"do_{name}", None)
        return method(node) if method else None

    def do_expr(self, node: ast.Expr) -> None:
        value = self.value(node.value)
        self.on_step(value, node)
        call = node.value.value if isinstance(node.value, ast.Await) else node.value
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and value.kind == "call":
            method = value.parts[0]
            if method.kind == "attr" and not method.label.startswith("assert"):
                self.changed(call.func.value, method.parts[0], value)

    def do_assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        if node.value is not None:
            value = self.value(node.value)
            self.on_choice(value, node)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self.assign(target, value)

    do_annassign = do_assign

    def do_augassign(self, node: ast.AugAssign) -> None:
        value = operate(type(node.op).__name__, self.value(node.target), self.value(node.value))
        self.on_choice(value, node)
        self.assign(node.target, value)

    def do_delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Attribute | ast.Subscript):
                self.changed(target.value, self.value(target.value), op("del", self.value(target)))

    def do_functiondef(self, node: Function) -> None:
        self.scope.names[node.name] = self.close_over(node)

    def do_classdef(self, node: ast.ClassDef) -> None:
        self.scope.names[node.name] = self.define_class(node)

    def do_assert(self, node: ast.Assert) -> None:
        self.on_assert(self.value(node.test), node)

    def do_return(self, node: ast.Return) -> Exit:
        self._give(self.value(node.value), node)
        return "return"

    def _give(self, value: Term, node: ast.stmt | ast.expr) -> None:
        self.on_choice(value, node)
        if self.frames:
            frame = self.frames[-1]
            frame.results.append((tuple(self.guards[frame.guard_count :]), value))

    def do_raise(self, node: ast.Raise) -> Exit:
        self.on_raise(self.value(node.exc), node)
        return "raise"

    def do_break(self, node: ast.Break | ast.Continue) -> Exit:
        return type(node).__name__.lower()

    do_continue = do_break

    def do_if(self, node: ast.If) -> Exit:
        return self.branch(
            self.value(node.test), lambda: self.block(node.body), lambda: self.block(node.orelse)
        )

    def branch(self, test: Term, then: Callable[[], Exit], otherwise: Callable[[], Exit]) -> Exit:
        """Takes the one way that is open, or both, and joins what they bound."""
        if (known := truth(test)) is not None:
            return then() if known else otherwise()
        start = self.scope.names
        ways = []
        for guard, way in ((test, then), (negated(test), otherwise)):
            self.scope.names = dict(start)
            with self.assuming(guard):
                ways.append((way(), guard, self.scope.names))
        going_on = [(guard, names) for ended, guard, names in ways if ended is None]
        if len(going_on) == 2:
            first, second = (names for _, names in going_on)
            self.scope.names = first | second
            for name in first.keys() & second.keys():
                if first[name] is not second[name] and first[name] != second[name]:
                    self.scope.names[name] = make("either", None, (first[name], second[name]))
            return None
        endings = [ended for ended, _, _ in ways if ended]
        if not going_on:
            return min(endings, key=["continue", "break", "return", "raise"].index)
        guard, self.scope.names = going_on[0]
        if endings[0] != "raise":
            self.guards.append(guard)
        return None

    def do_for(self, node: ast.For) -> Exit:
        source = self.value(node.iter)
        rows = self.rows(source)
        if rows is None:
            once = isinstance(node.body[-1], ast.Break | ast.Return)
            row = make(
                "item", None, [op("getitem", source, op("slice", NONE, const(1), NONE)) if once else source]
            )
            self.assign(node.target, row)
            self._repeat(node, row)
            return self.block(node.orelse) and None
        for row in rows:
            if self.fuel < 0:
                break
            self.assign(node.target, row)
            with self.assuming():
                ended = self.block(node.body)
            if ended not in (None, "continue"):
                return None if ended == "break" else ended
        return self.block(node.orelse)

    def do_while(self, node: ast.While) -> None:
        if truth(self.value(node.test)) is not False:
            self._repeat(node, make("item"))

    def _repeat(self, node: ast.For | ast.While, row: Term) -> None:
        """One pass stands for all, so whatever the body rebinds is unknown within it and after it."""
        stored = (n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
        for name in stored:
            held = self.scope.names.get(name)
            if held is not None and held.literal:
                self.scope.names[name] = make("either", None, (held, row))
        self.branch(row, lambda: self.block(node.body) and None, lambda: None)

    def do_with(self, node: ast.With) -> Exit:
        for item in node.items:
            self.enter(item, self.value(item.context_expr))
        return self.block(node.body)

    def enter(self, item: ast.withitem, manager: Term) -> None:
        if item.optional_vars is not None:
            entered = manager.parts[0] if manager.kind == "generator" else manager
            self.assign(item.optional_vars, op("enter", entered) if entered.literal else entered)

    def do_try(self, node: ast.Try) -> Exit:
        with self.assuming():
            ended = self.block(node.body) or self.block(node.orelse)
        endings = [ended] + [self.handle(handler) for handler in node.handlers]
        return self.block(node.finalbody) or (ended if all(endings) else None)

    def handle(self, handler: ast.ExceptHandler) -> Exit:
        """Reads a handler, and keeps of its bindings only those that the `try` did not make."""
        start = self.scope.names
        self.scope.names = dict(start)
        caught = op("caught", self.value(handler.type))
        if handler.name:
            self.scope.names[handler.name] = caught
        with self.assuming(caught):
            ended = self.block(handler.body)
        for name, term in self.scope.names.items():
            if name not in start:
                start[name] = term
            elif (start[name].literal or term.literal) and start[name] != term:
                start[name] = make("either", None, (start[name], term))
        self.scope.names = start
        return ended

    def do_match(self, node: ast.Match) -> Exit:
        subject = self.value(node.subject)

        def from_case(at: int) -> Exit:
            if at == min(len(node.cases), 40):
                return None
            case = node.cases[at]
            test = operate(
                "And", self._fits(subject, case.pattern), self.value(case.guard) if case.guard else TRUE
            )
            return self.branch(test, lambda: self.block(case.body), lambda: from_case(at + 1))

        return from_case(0)

    def _fits(self, subject: Term, pattern: ast.pattern) -> Term:
        if isinstance(pattern, ast.MatchValue):
            return operate("Eq", subject, self.value(pattern.value))
        if isinstance(pattern, ast.MatchSingleton):
            return operate("Is", subject, const(pattern.value))
        if isinstance(pattern, ast.MatchOr):
            return operate("Or", *(self._fits(subject, inner) for inner in pattern.patterns))
        if isinstance(pattern, ast.MatchAs | ast.MatchStar):
            if pattern.name:
                self.scope.names[pattern.name] = subject
            inner = getattr(pattern, "pattern", None)
            return self._fits(subject, inner) if inner else TRUE
        inside = [child for child in ast.iter_child_nodes(pattern) if isinstance(child, ast.pattern)]
        fits = [self._fits(operate("getitem", subject, const(at)), child) for at, child in enumerate(inside)]
        return operate("And", op("shaped", subject), *fits)

    # Expressions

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
        return self.call(bound, []) if closure.decorated("property") else bound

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
        if self.frames:
            self.frames[-1].yielded.append(value)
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
        result = self.call(function, given)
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

    # Names: imports, assignments, definitions and parameters

    def load(self, path: str) -> Scope:
        """The names of a module once it has been imported."""
        if path not in self.modules.loaded:
            scope = self.modules.loaded[path] = Scope(path)
            source = self.modules.files.get(path, b"")
            tree = parse(source) if self.importing < _MAX_IMPORT_DEPTH else None
            outer = self.guards, self.fuel
            self.guards, self.fuel, self.importing = [], _MODULE_FUEL, self.importing + 1
            scope.names["__name__"] = const(path.removesuffix(".py").replace("/", "."))
            with self.inside(scope):
                self.block(tree.body if tree else [])
            (self.guards, self.fuel), self.importing = outer, self.importing - 1
            rebound = set(re.findall(r"\w+", b" ".join(_GLOBAL.findall(source)).decode()))
            for name, term in scope.names.items():
                if name in rebound or (term.kind in ("dict", "set") and not term.parts):
                    scope.names[name] = make("state", name, [term])
        return self.modules.loaded[path]

    def member(self, module: str, name: str) -> Term:
        found = self.load(module).names.get(name)
        inner = None if found else self.modules.locate(name, module, level=1)
        return found or (make("module", inner) if inner else make("project", name))

    def assign(self, target: ast.expr, value: Term) -> None:
        if isinstance(target, ast.Name):
            self.scope.names[target.id] = value
        elif isinstance(target, ast.Starred):
            self.assign(target.value, value)
        elif isinstance(target, ast.Tuple | ast.List):
            known = elements(value)
            if known is None or len(known) != len(target.elts):
                whole = make("unknown", None, [value]) if known is not None else value
                known = [operate("getitem", whole, const(at)) for at in range(len(target.elts))]
            for inner, item in zip(target.elts, known, strict=True):
                self.assign(inner, item)
        elif isinstance(target, ast.Attribute | ast.Subscript):
            self._store(target, value)

    def _store(self, target: ast.Attribute | ast.Subscript, value: Term) -> None:
        owner = self.value(target.value)
        key = const(target.attr) if isinstance(target, ast.Attribute) else self.value(target.slice)
        self.on_store(owner, key, value, target)
        pair = make("pair", None, (key, value))
        if owner.kind == "instance" and isinstance(target, ast.Attribute):
            owner.label.attributes[target.attr] = value
        elif owner.kind == "dict" and key.literal and not self.guards:
            kept = [old for old in owner.parts if old.parts[0] != key]
            self._replace(target.value, make("dict", None, (*kept, pair)))
        else:
            self.changed(target.value, owner, pair)

    def changed(self, holder: ast.expr, owner: Term, step: Term) -> None:
        """Notes that `step` may have changed the object that `holder` names."""
        if owner.kind == "list" and step.kind == "call" and not self.guards and len(step.parts) == 2:
            method, (argument,) = step.parts[0].label, step.arguments or step.parts[1:]
            added = [argument] if method == "append" else elements(argument) if method == "extend" else None
            if added is not None:
                return self._replace(holder, make("list", None, (*owner.parts, *added)))
        if owner.kind in CONTAINERS and step.kind == "call":
            if step.parts[0].label == "clear" and not self.guards:
                return self._replace(holder, make(owner.kind))
            if step.parts[0].label not in MUTATORS:
                return None
        if owner.kind not in ("project", "outside", "module", "class", "instance", "function", "const"):
            # The step names its owner again; leaving that out keeps a long history from doubling in size.
            brief = make("step", step.parts[0].label, step.parts[1:]) if step.kind == "call" else step
            self._replace(holder, make("after", None, (owner, brief, *self.guards[-1:])))
        return None

    def _replace(self, holder: ast.expr, value: Term) -> None:
        if isinstance(holder, ast.Name):
            self.scope.names[holder.id] = value
        elif isinstance(holder, ast.Attribute) and (owner := self.value(holder.value)).kind == "instance":
            owner.label.attributes[holder.attr] = value

    def share(self, code: ast.AST) -> None:
        """What `code` changes outside itself can no longer be taken for a constant."""
        for name in mutated_names(code):
            held = self.scope.find(name)
            if held and held.kind in ("const", "call", *CONTAINERS) and not held.touches_project:
                self.scope.names[name] = make("state", name, [unpassed(held)])

    def close_over(self, node: Function | ast.Lambda) -> Term:
        if self.scope.parent is not None:
            self.share(node)
        return make("function", Closure(node, self.scope))

    def define_class(self, node: ast.ClassDef) -> Term:
        outer = self.scope
        if outer.parent is not None:
            self.share(node)
        members = Scope(outer.path, outer)
        bases = [self.value(base) for base in node.bases]
        with self.inside(members):
            for statement in node.body:
                if isinstance(statement, Function):
                    members.names[statement.name] = make("function", Closure(statement, members))
                else:
                    self.block([statement])
        return make("class", Class(node.name, node.decorator_list, members, bases))

    def bind_parameters(self, closure: Closure, given: Sequence[Term]) -> dict[str, Term]:
        spec = closure.node.args
        positional = [*spec.posonlyargs, *spec.args]
        placed = itertools.takewhile(lambda term: term.kind != "keyword" and not term.is_op("star"), given)
        by_place = [closure.owner, *placed] if closure.owner else list(placed)
        by_name = {term.label: term.parts[0] for term in given if term.kind == "keyword"}
        unsure = None in by_name or any(term.is_op("star") for term in given)
        defaults = dict(zip(reversed(positional), reversed(spec.defaults), strict=False))
        defaults |= {name: node for name, node in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if node}
        places = dict(zip(positional, by_place, strict=False))
        bound = {}
        for parameter in (*positional, *spec.kwonlyargs):
            term = places.get(parameter) or by_name.pop(parameter.arg, None)
            if term is None and parameter in defaults and not unsure:
                with self.inside(closure.scope):
                    term = self.value(defaults[parameter])
            bound[parameter.arg] = term or make("argument", parameter.arg)
        if spec.vararg:
            rest = make("tuple", None, by_place[len(positional) :])
            bound[spec.vararg.arg] = make("argument", spec.vararg.arg) if unsure else rest
        if spec.kwarg:
            rest = make("dict", None, (make("pair", None, (const(k), v)) for k, v in by_name.items()))
            bound[spec.kwarg.arg] = make("argument", spec.kwarg.arg) if unsure else rest
        return bound

    def do_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                dotted = alias.name if alias.asname else alias.name.partition(".")[0]
                path = self.modules.locate(dotted, self.scope.path)
                self.scope.names[alias.asname or dotted] = make("module", path) if path else named(dotted)
            else:
                self._import_from(node, alias)

    do_importfrom = do_import

    def _import_from(self, node: ast.ImportFrom, alias: ast.alias) -> None:
        module = node.module or ""
        path = self.modules.locate(module, self.scope.path, node.level)
        if alias.name == "*":
            self.scope.names |= self.load(path).names if path else {}
            return
        if inner := self.modules.locate(f"{module}.{alias.name}", self.scope.path, node.level):
            term = make("module", inner)
        elif path:
            term = self.member(path, alias.name)
        else:
            term = make("project", alias.name) if node.level else named(f"{module}.{alias.name}")
        self.scope.names[alias.asname or alias.name] = term


def unpassed(term: Term) -> Term:
    """A container as it was before some call had the chance to change it."""
    if term.kind == "keyword":
        return make("keyword", term.label, [unpassed(term.parts[0])])
    return term.parts[0] if term.kind == "passed" else term
