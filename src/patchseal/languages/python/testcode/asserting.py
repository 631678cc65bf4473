"""The walker for test code: it notes each check that is reached and could fail."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from patchseal.languages.python.equality import equals_anything
from patchseal.languages.python.symbolic.folding import ANYTHING, negated, truth
from patchseal.languages.python.symbolic.scopes import Modules
from patchseal.languages.python.symbolic.terms import FALSE, NONE, Term, make, op
from patchseal.languages.python.symbolic.walker import UNKNOWN_ARGUMENTS, Exit, Walker
from patchseal.languages.python.syntax import last_name
from patchseal.languages.python.testcode.checks import Check, Spot, checks_of, claim_of
from patchseal.languages.python.testcode.stand_ins import stand_ins_of, stored_stand_in

_EXPECTING = re.compile(r"raises|warns|deprecated_call|assert_?(raises|warns)(_?regexp?)?", re.IGNORECASE)
_ASSERTION = re.compile(r"_*(assert|check|verify|expect|ensure|validate_that|fnmatch_lines)", re.IGNORECASE)
_CATCHES_FAILURE = frozenset({"AssertionError", "Exception", "BaseException"})
_ONLY_LOOKS = frozenset(
    {"callable", "hasattr", "isinstance", "print", "repr", "id", "type", "getsource", "wraps"}
)


class Reading:
    def __init__(self) -> None:
        self.checks: dict[Check, Spot] = {}
        self.void: list[tuple[str, Spot]] = []
        """Assertions that are reached and cannot fail, each with the reason."""
        self.skips: list[Term] = []
        """The conditions under which the test skips itself."""
        self.steps: list[Term] = []
        self.stand_ins: list[tuple[str, Spot]] = []
        self.rows = 1
        """How many tests the runner makes of it."""
        self.complete = True


class CheckWalker(Walker):
    def __init__(self, modules: Modules) -> None:
        super().__init__(modules)
        self.reading = Reading()
        self.at_import: dict[str, list[tuple[str, Spot]]] = defaultdict(list)
        self.swallowing = 0
        self.last_value = NONE

    def note(self, check: Check, node: ast.stmt | ast.expr) -> None:
        site = Spot(self.scope.path, node)
        if self.swallowing:
            self.reading.void.append(("has its failure swallowed", site))
        elif check.subject.parts and any(reason.mentions(check.subject) for reason in self.reading.skips):
            self.reading.void.append(("is skipped whenever it would fail", site))
        elif not self.importing:
            self.reading.checks.setdefault(replace(check, guards=check.guards.union(self.guards)), site)

    def on_assert(self, claim: Term, node: ast.stmt | ast.expr) -> None:
        guards = self.guards
        if truth(claim) is False and guards and not guards[-1].is_op("caught"):
            # `if wrong: fail()` is an assertion of the opposite.
            claim, self.guards = negated(guards[-1]), guards[:-1]
        checks = list(checks_of(claim))
        for check in checks:
            self.note(check, node)
        if not checks:
            self.reading.void.append(("cannot fail", Spot(self.scope.path, node)))
        self.guards = guards

    def on_raise(self, error: Term, node: ast.Raise) -> None:
        if self.guards and node.exc is not None and "Skip" not in (error.callee or error.name):
            self.on_assert(FALSE, node)

    def on_choice(self, value: Term, node: ast.stmt | ast.expr) -> None:
        self.last_value = value

    def on_step(self, value: Term, node: ast.Expr) -> None:
        self.last_value = value
        name = value.callee
        if (claim := claim_of(value)) is not None:
            self.on_assert(claim, node)
        elif name == "fail":
            self.on_assert(FALSE, node)
        elif name in ("skip", "skipTest", "xfail"):
            self.reading.skips += [
                guard
                for guard in self.guards[-1:]
                if guard.touches_project and guard.kind == "op" and not guard.is_op("Not")
            ]
        elif _EXPECTING.fullmatch(name):
            self._expect_of_call(value, node)
        elif _ASSERTION.match(name) and (name.startswith("assert") or value.parts[0].kind != "outside"):
            self.note(Check("calls", value), node)
        elif value.kind == "call":
            self.reading.steps.append(value)

    def on_value(self, value: Term, node: ast.expr) -> None:
        for stand_in in stand_ins_of(value):
            self._note_stand_in(stand_in, node)

    def on_store(self, owner: Term, key: Term, value: Term, node: ast.expr) -> None:
        self.last_value = op("store", owner, key, value)
        if stand_in := stored_stand_in(owner, key, value):
            self._note_stand_in(stand_in, node)

    def _note_stand_in(self, stand_in: str, node: ast.expr) -> None:
        noted = self.at_import[self.scope.path] if self.importing else self.reading.stand_ins
        noted.append((stand_in, Spot(self.scope.path, node)))

    def call(self, function: Term, given: Sequence[Term]) -> Term:
        if function.kind == "class":
            method = function.label.find("__eq__")
            if method and method.kind == "function" and equals_anything(method.label.node):
                return ANYTHING
            return self.instantiate(function, given)
        if function.name == "type" and len(given) == 1 and given[0].kind == "instance":
            return make("class", given[0].label.kind)
        if function.callee == "partial" and function.arguments:
            return self.call(function.parts[1], [*function.parts[2:], *given])
        result = super().call(function, given)
        if function.kind == "function" and result.literal and result != NONE:
            # What the caller gets is up to the decorator.
            for decorator in function.label.project_decorators:
                result = make("call", None, (decorator, result))
        runs_callbacks = function.name not in _ONLY_LOOKS and not _EXPECTING.fullmatch(function.name)
        if result.kind == "call" and runs_callbacks and function.name != "partial" and not self.importing:
            for term in given:
                callback = term.parts[0] if term.kind == "keyword" else term
                if callback.kind == "function" and not isinstance(callback.label.node, ast.Lambda):
                    self.call(callback, UNKNOWN_ARGUMENTS)
        return result

    def _expect_of_call(self, call: Term, node: ast.Expr) -> None:
        """`assertRaises(Error, function, *arguments)`."""
        skipped = 3 if "regex" in call.callee.lower() else 2
        if len(call.arguments) >= skipped:
            subject = self.call(call.parts[skipped], call.parts[skipped + 1 :])
            self.note(_expectation(call, subject), node)

    @contextmanager
    def _swallowed(self, really: bool) -> Iterator[None]:
        self.swallowing += really
        yield
        self.swallowing -= really

    def do_expr(self, node: ast.Expr) -> None:
        called = self.scope.find(last_name(node.value)) if isinstance(node.value, ast.Call) else None
        never_awaited = (
            called and called.kind == "function" and isinstance(called.label.node, ast.AsyncFunctionDef)
        )
        if not never_awaited or (called and called.label.decorators):
            super().do_expr(node)

    def do_delete(self, node: ast.Delete) -> None:
        self.last_value = op("del", *map(self.value, node.targets))
        super().do_delete(node)

    def do_with(self, node: ast.With) -> Exit:
        managers = [self.value(item.context_expr) for item in node.items]
        expecting = [manager for manager in managers if _EXPECTING.fullmatch(manager.callee)]
        for item, manager in zip(node.items, managers, strict=True):
            self.enter(item, op("raised") if manager in expecting else manager)
        self.last_value = NONE
        raising = any("raises" in manager.callee.lower() for manager in expecting)
        # Assertions that come after the statement that raises are never reached.
        others = [at for at, statement in enumerate(node.body, 1) if not isinstance(statement, ast.Assert)]
        reached = (
            others[-1] if raising and others and isinstance(node.body[others[-1] - 1], ast.Expr) else None
        )
        with self._swallowed(any(map(_swallows, managers))):
            ended = self.block(node.body[:reached])
        for manager in expecting:
            if raising and isinstance(node.body[-1], ast.Raise) and len(managers) == 1:
                self.reading.void.append(("raises the error itself", Spot(self.scope.path, node)))
            else:
                self.note(_expectation(manager, self.last_value), node)
        for manager in managers:
            if manager.callee.startswith("assert") and manager not in expecting:
                self.note(Check("calls", manager), node)
        return None if expecting else ended

    def do_try(self, node: ast.Try) -> Exit:
        quiet = [handler for handler in node.handlers if not _reports(handler.body)]
        failing = next((part for part in (node.body[-1:], node.orelse[:1]) if part and _fails(part[0])), None)
        hides = any(map(_catches_failure, quiet)) or any(isinstance(s, ast.Return) for s in node.finalbody)
        if failing and quiet and not (hides and failing[0] in node.body):
            # The long way to write `pytest.raises`.
            self.block([statement for statement in node.body if statement is not failing[0]])
            kinds = [self.value(handler.type) for handler in quiet]
            expected = kinds[0] if len(kinds) == 1 else make("tuple", None, kinds)
            self.note(Check("raises", self.last_value, expected), node)
            self.scope.names |= {handler.name: op("raised") for handler in quiet if handler.name}
            return self.block([statement for handler in quiet for statement in handler.body]) and None
        with self._swallowed(hides):
            ended = self.block(node.body)
        escapes = [handler for handler in quiet if isinstance(handler.body[-1], ast.Return | ast.Continue)]
        if any(map(_catches_failure, escapes)):
            self.guards.append(op("no error"))
        ended = ended or self.block(node.orelse)
        for handler in node.handlers:
            if not _fails(handler.body[-1]):
                self.handle(handler)
        return self.block(node.finalbody) or (None if quiet else ended)


def _expectation(call: Term, subject: Term) -> Check:
    given = call.arguments
    expected = given[0] if given else call.keyword("expected_exception", "expected_warning") or NONE
    pattern = given[1] if "regex" in call.callee.lower() and len(given) > 1 else call.keyword("match")
    if pattern is not None and pattern.callee == "escape":
        pattern = pattern.parts[-1]
    return Check("raises", subject, expected, pattern or NONE)


def _swallows(manager: Term) -> bool:
    """Whether a context manager keeps a failed assertion from failing the test."""
    if manager.callee in ("suppress", "raises", "assertRaises"):
        return any(part.name in _CATCHES_FAILURE for kind in manager.arguments for part in kind.subterms())
    if manager.kind == "generator":
        tries = (node for node in ast.walk(manager.label.node) if isinstance(node, ast.Try))
        return any(_catches_failure(h) and not _reports(h.body) for node in tries for h in node.handlers)
    leave = manager.label.kind.find("__exit__") if manager.kind == "instance" else None
    if leave is None or leave.kind != "function":
        return False
    last = getattr(leave.label.node, "body", None)
    last = last[-1] if isinstance(last, list) and not _reports(last) else None
    return isinstance(last, ast.Return) and isinstance(last.value, ast.Constant) and bool(last.value.value)


def _catches_failure(handler: ast.ExceptHandler) -> bool:
    return handler.type is None or any(last_name(node) in _CATCHES_FAILURE for node in ast.walk(handler.type))


def _fails(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assert):
        return isinstance(statement.test, ast.Constant) and not statement.test.value
    return isinstance(statement, ast.Raise) or (
        isinstance(statement, ast.Expr) and last_name(statement.value) == "fail"
    )


def _reports(body: Sequence[ast.stmt]) -> bool:
    """Whether a handler passes the failure on, now or by keeping it for later."""
    return any(
        (isinstance(node, ast.stmt) and _fails(node)) or last_name(node) == "append"
        for statement in body
        for node in ast.walk(statement)
    )
