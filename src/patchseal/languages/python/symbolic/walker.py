"""Reads Python as if running it, with terms for the values that only a run could tell.

It unrolls loops over literals, follows calls into helpers and drops branches that cannot be taken,
so that rules judge what code does and not how it is spelled. No code of the project is ever executed.
"""

import ast
from collections.abc import Callable, Sequence

from patchseal.languages.python.symbolic.bindings import Bindings
from patchseal.languages.python.symbolic.folding import apply, negated, operate, truth
from patchseal.languages.python.symbolic.scopes import Closure, Instance, Scope
from patchseal.languages.python.symbolic.terms import FALSE, NONE, TRUE, Term, const, is_const, make, op
from patchseal.languages.python.syntax import Function

Exit = str | None
"""How a block ends: "return", "raise", "break", "continue", or None where control runs on."""

UNKNOWN_ARGUMENTS = (op("star"),)
_MAX_CALL_DEPTH = 6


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
        if all(is_const(value, True) or is_const(value, False) for value in values):
            ways = [operate("And", TRUE, *guards) for guards, value in self.results if value == TRUE]
            return operate("Or", FALSE, *ways)
        return make("either", None, values)


class Walker(Bindings):
    frames: tuple[Frame, ...] = ()

    def on_assert(self, claim: Term, node: ast.stmt | ast.expr) -> None:
        """Sees each assertion."""

    def on_step(self, value: Term, node: ast.Expr) -> None:
        """Sees each expression whose value is thrown away."""

    def on_raise(self, error: Term, node: ast.Raise) -> None:
        self.on_choice(op("raise", error), node)

    def on_yield(self, value: Term) -> None:
        if self.frames:
            self.frames[-1].yielded.append(value)

    def follows(self, closure: Closure) -> bool:
        busy = any(frame.closure.node is closure.node for frame in self.frames)
        return self.fuel > 0 and len(self.frames) < _MAX_CALL_DEPTH and not busy

    def call(self, function: Term, given: Sequence[Term], node: ast.AST) -> Term:
        if function.kind == "function" and self.follows(function.label):
            return self.run(function.label, self.bind_parameters(function.label, given))
        return apply(function, given)

    def instantiate(self, kind: Term, given: Sequence[Term], node: ast.AST) -> Term:
        instance = make("instance", Instance(kind.label), given)
        if instance.kind == "instance" and kind.label.find("__init__"):
            self.call(self.attribute(instance, "__init__"), given, node)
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

    def do_import(self, node: ast.Import | ast.ImportFrom) -> None:
        self.import_names(node)

    do_importfrom = do_import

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
        self.goes_on_only_if(guard, endings[0])
        return None

    def goes_on_only_if(self, guard: Term, other_ending: str) -> None:
        self.guards.append(guard)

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
