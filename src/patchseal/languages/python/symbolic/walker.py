"""Reads Python as if running it, with terms for the values that only a run could tell.

It unrolls loops over literals, follows calls into helpers and drops branches that cannot be taken,
so that rules judge what code does and not how it is spelled. No code of the project is ever executed.
"""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from patchseal.languages.python.symbolic import binding
from patchseal.languages.python.symbolic.effects import after_step, share, unpassed
from patchseal.languages.python.symbolic.expressions import evaluate
from patchseal.languages.python.symbolic.folding import apply, elements, negated, operate, truth
from patchseal.languages.python.symbolic.scopes import Class, Closure, Instance, Modules, Scope
from patchseal.languages.python.symbolic.terms import FALSE, NONE, TRUE, Term, const, make, op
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
            share(self.scope, closure.node)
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
            fits = binding.fits(subject, case.pattern, self.scope, self.value)
            test = operate("And", fits, self.value(case.guard) if case.guard else TRUE)
            return self.branch(test, lambda: self.block(case.body), lambda: from_case(at + 1))

        return from_case(0)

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
        return evaluate(node, self)

    def attribute(self, owner: Term, name: str) -> Term:
        if owner.kind == "outside":
            return make("outside", f"{owner.label}.{name}")
        if owner.kind == "project":
            return make("project", name)
        if owner.kind == "module":
            return binding.member(self.load(owner.label), name, self.modules)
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

    def hand_out(self, value: Term, node: ast.Yield) -> Term:
        self.on_choice(value, node)
        if self.frames:
            self.frames[-1].yielded.append(value)
        return make("unknown", "sent")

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
        if owner.kind == "instance" and isinstance(target, ast.Attribute):
            owner.label.attributes[target.attr] = value
        else:
            self.changed(target.value, owner, make("pair", None, (key, value)))

    def changed(self, holder: ast.expr, owner: Term, step: Term) -> None:
        """Notes that `step` may have changed the object that `holder` names."""
        if (value := after_step(owner, step, self.guards)) is None:
            return
        if isinstance(holder, ast.Name):
            self.scope.names[holder.id] = value
        elif isinstance(holder, ast.Attribute) and (outer := self.value(holder.value)).kind == "instance":
            outer.label.attributes[holder.attr] = value

    def close_over(self, node: Function | ast.Lambda) -> Term:
        if self.scope.parent is not None:
            share(self.scope, node)
        return make("function", Closure(node, self.scope))

    def define_class(self, node: ast.ClassDef) -> Term:
        outer = self.scope
        if outer.parent is not None:
            share(self.scope, node)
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
        with self.inside(closure.scope):
            return binding.parameters(closure, given, self.value)

    def do_import(self, node: ast.Import | ast.ImportFrom) -> None:
        self.scope.names.update(binding.imported(node, self.scope.path, self.modules, self.load))

    do_importfrom = do_import
