"""Follows code without running it: what each name holds, and under which conditions each line is reached.

Loops over lists that are written out are unrolled, and the file's own functions are entered. So a value comes
out the same whether it is written in place, kept in a constant or taken from a table.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence

from patchseal.languages.treesitter.assignments import assigned_by_functions_in, assigned_in
from patchseal.languages.treesitter.code import NOTHING, NULL, Code, make
from patchseal.languages.treesitter.javascript import ASSERT_MODULE, required_module
from patchseal.languages.treesitter.library_calls import result_of
from patchseal.languages.treesitter.values import (
    computed,
    field_of,
    is_constant,
    is_known,
    negated,
    released,
    truth,
)

_MAX_DEPTH = 6
_MAX_ROWS = 500
_MAX_CHOICES = 50
_LOOPS = frozenset({"forEach", "for_each"})


class OutOfFuel(Exception):
    """The code is too much to follow."""


class Flow:
    """A subclass listens through the methods that begin with `on_`."""

    def __init__(self) -> None:
        self.scope: dict[str, Code] = {}
        self.guards: list[Code] = []
        """What must hold for the current line to be reached."""
        self.fuel = 0
        self.callbacks = 0
        """How many functions that were handed to other code lie around the current line."""
        self.entered: set[int] = set()
        """The `id` of each function that was called."""
        self._active: list[Code] = []
        self._shadowed: list[dict[str, Code | None]] = [{}]
        self._unsteady: frozenset[str] = frozenset()
        self._results: list[list[Code]] = [[]]

    def on_call(self, call: Code, site: Code) -> None:
        """A call that is not followed into. `call` has the values, and `site` is as it is written."""

    def on_value(self, value: Code, site: Code) -> None:
        """A member, an index, a call or an operation."""

    def on_statement(self, value: Code, site: Code) -> None:
        """An expression whose value is not used."""

    def on_exit(self, how: str, value: Code, site: Code) -> None:
        """A `return` or a `throw`."""

    def on_store(self, target: Code, value: Code, site: Code) -> None:
        """An assignment to anything but a local name."""

    def on_function(self, function: Code, name: str) -> None:
        """A function is declared."""

    def run(self, node: Code) -> str:
        """Follows a statement. The result is how it surely ends: by which kind of exit, or not at all."""
        self._spend()
        match node.kind:
            case "block":
                return self._block(node)
            case "marked" | "module":
                return self.run(node.parts[-1])
            case "function":
                self.on_function(node, node.label)
            case "bind":
                self._declare(node)
            case "assign":
                self.store(node.parts[0], self.value(node.parts[1]), node)
            case "if":
                return self._if(node)
            case "loop":
                return self._loop(node.parts[0], self.value(node.parts[1]), node.parts[2])
            case "try":
                return self.attempt(node)
            case "exit":
                return self._exit(node)
            case "other" if node.label.endswith(("statement", "block", "item", "case", "body")):
                for part in node.parts:
                    with self.guarded(make("variable", node.label)):
                        self.run(part)
            case _:
                self.on_statement(self.value(node), node)
        return ""

    def value(self, node: Code) -> Code:
        self._spend()
        match node.kind:
            case "literal" | "variable":
                return node
            case "name":
                found = self.scope.get(node.label, node)
                return node if found.kind == "function" else found
            case "function":
                return self.callback(node)
            case "pair" if node.parts[0].kind == "name":
                if node.parts[1].kind == "function":
                    self.on_function(node.parts[1], node.parts[0].label)
                return node.with_parts([node.parts[0], self.value(node.parts[1])])
            case "binary" if node.label in ("&&", "||"):
                return self._short_circuit(node)
            case "unary":
                return self._unary(node)
            case "call":
                return self._call(node)
            case "if" if NOTHING not in node.parts:
                return self._choice(node)
            case "block" if node.parts and not node.label:
                with self._frame():
                    self.statements(node.parts[:-1])
                    return self.value(node.parts[-1])
            case "block" | "if" | "loop" | "try" | "bind" | "assign" | "exit" | "marked" | "module":
                self.run(node)
                return node if node == NOTHING else make("variable", hash(node))
        return self._made_of(node, [self.value(part) for part in node.parts])

    def enter(self, function: Code, arguments: Sequence[Code] = ()) -> list[Code]:
        """Follows a function's body, and gives each value that it may return."""
        self.entered.add(id(function))
        self._active.append(function)
        self._results.append([])
        try:
            with self._frame(), self.guarded():
                for at, parameter in enumerate(function.parts[0].parts):
                    self.bind(parameter, arguments[at] if at < len(arguments) else None)
                self.run(function.parts[1])
            return self._results[-1]
        finally:
            self._active.pop()
            self._results.pop()

    def callback(self, function: Code) -> Code:
        """A function that is handed to other code, as the calls in it."""
        if any(function is each for each in self._active):
            return make("function")
        self.callbacks += 1
        try:
            results = self.enter(function)
        finally:
            self.callbacks -= 1
        return make("other", "function").with_parts(results or [make("variable", hash(function))])

    def bind(self, target: Code, value: Code | None) -> None:
        """With no value, the names are left to stand for themselves."""
        if target.kind == "name":
            self._shadowed[-1].setdefault(target.label, self.scope.get(target.label))
            if value is None:
                value = make("variable", target.label) if is_known(target) else target
            elif value.kind != "function" and target.label in self._unsteady:
                value = _unsteady(target.label)
            elif value == NOTHING:
                value = make("variable", target.label)
            elif value.kind == "data" and not value.parts:
                value = make("held", "", [value])
            self.scope[target.label] = value
        for inner, part in self._destructured(target, value):
            self.bind(inner, part)

    def store(self, target: Code, value: Code, site: Code) -> None:
        if target.kind == "data":
            for inner, part in self._destructured(target, value):
                self.store(inner, part or NOTHING, site)
        elif target.kind == "name" and target.label in self.scope:
            self._set(target.label, value)
        elif target.parts:
            self._hold(_root_of(target))
            self.on_store(target.with_parts(map(self.value, target.parts)), value, site)
        else:
            self.on_store(target, value, site)

    def statements(self, statements: Iterable[Code]) -> str:
        return next(filter(None, map(self.run, statements)), "")

    def attempt(self, node: Code) -> str:
        body, *handlers = node.parts or [NOTHING]
        with self.guarded():
            ending = self.run(body)
        for handler in handlers:
            if handler.kind == "catch":
                self._forget(assigned_in(node))
                with self.guarded(make("variable", "caught")):
                    self.run(handler.parts[0])
            else:
                self.run(handler)
        return "" if any(handler.kind == "catch" for handler in handlers) else ending

    def arm(self, condition: Code, body: Code) -> tuple[str, list[Code]]:
        """Follows one arm of an `if`: how it ends, and what must hold for it not to end early."""
        with self.guarded(condition):
            count = len(self.guards)
            return self.run(body), self.guards[count:]

    @contextlib.contextmanager
    def guarded(self, *conditions: Code) -> Iterator[None]:
        count = len(self.guards)
        self.guards += conditions
        try:
            yield
        finally:
            del self.guards[count:]

    @contextlib.contextmanager
    def _frame(self) -> Iterator[None]:
        self._shadowed.append({})
        unsteady = self._unsteady
        try:
            yield
        finally:
            self._unsteady = unsteady
            for name, value in self._shadowed.pop().items():
                if value is None:
                    self.scope.pop(name, None)
                else:
                    self.scope[name] = value

    def _spend(self) -> None:
        self.fuel -= 1
        if self.fuel < 0:
            raise OutOfFuel

    def _block(self, node: Code) -> str:
        if node.label == "declaration":
            return self.statements(node.parts)
        with self._frame():
            self._unsteady = assigned_by_functions_in(node)
            items = [part.parts[-1] if part.kind == "marked" else part for part in node.parts]
            for item in items:
                if item.kind == "function" and item.label:
                    self.bind(make("name", item.label), item)
            # Outside JavaScript, a function may use a constant that is declared below it.
            pairs = zip(node.parts, items, strict=True)
            ordered = sorted(pairs, key=lambda pair: pair[1].kind in ("function", "module"))
            return self.statements(part for part, _ in ordered)

    def _declare(self, node: Code) -> None:
        target, written = node.parts
        if written.kind == "function" and target.kind == "name":
            self.bind(target, written)
            self.on_function(written, target.label)
        elif (module := required_module(written)) is not None:
            self.bind(target, make("name", "assert") if ASSERT_MODULE.fullmatch(module) else None)
        else:
            self.bind(target, self.value(written))

    def _destructured(self, target: Code, value: Code | None) -> Iterator[tuple[Code, Code | None]]:
        if target.kind == "data":
            for at, part in enumerate(target.parts):
                key, inner = part.parts if part.kind == "pair" else (make("literal", at), part)
                step = make("member", key.label, [NOTHING]) if part.kind == "pair" else make("index")
                parts = [value] if part.kind == "pair" else [value, key]
                yield inner, value and self._made_of(step, [each for each in parts if each])
        elif target.kind in ("call", "other", "unary"):
            # A pattern such as `Some(x)` or `&x`.
            yield from ((part, value) for part in target.parts[target.kind == "call" :])

    def _made_of(self, node: Code, parts: list[Code]) -> Code:
        if node.kind in ("member", "index") and parts:
            key = make("literal", node.label) if node.kind == "member" else parts[1]
            if (found := field_of(parts[0], key)) is not None:
                return found
            if parts[0].kind == "if" and field_of(parts[0].parts[1], key) is not None:
                condition, *arms = parts[0].parts
                return parts[0].with_parts(
                    [condition, *(self._made_of(node, [arm, *parts[1:]]) for arm in arms)]
                )
            if node.kind == "index" and key.kind == "literal" and isinstance(key.label, str):
                node, parts = make("member", key.label, (), node.lines), parts[:1]
        made = computed(node.label, *parts) if node.kind == "binary" else node.with_parts(parts)
        if node.kind == "other" and node.label == "template" and all(p.kind == "literal" for p in parts):
            return make("literal", "".join(str(part.label) for part in parts)[:4096])
        if made.kind in ("member", "index", "binary"):
            made = make(made.kind, made.label, made.parts, node.lines)
            self.on_value(made, node)
        return made

    def _unary(self, node: Code) -> Code:
        inner = self.value(node.parts[0]) if node.parts else NOTHING
        if node.label == "&" and node.parts:
            self._hold(node.parts[0])
        if node.label in ("await", "&", "*"):
            return inner
        made = negated(inner) if node.label == "!" else node.with_parts([inner])
        self.on_value(made, node)
        return made

    def _short_circuit(self, node: Code) -> Code:
        left = self.value(node.parts[0])
        goes_on = left if node.label == "&&" else negated(left)
        if truth(goes_on) is False:
            return left
        with self.guarded(goes_on):
            return self._made_of(node, [left, self.value(node.parts[1])])

    def _choice(self, node: Code) -> Code:
        condition = self.value(node.parts[0])
        if (decided := truth(condition)) is not None:
            return self.value(node.parts[1 if decided else 2])
        with self.guarded(condition):
            first = self.value(node.parts[1])
        with self.guarded(negated(condition)):
            return node.with_parts([condition, first, self.value(node.parts[2])])

    def _call(self, node: Code) -> Code:
        written, *given = node.parts
        if written.kind == "member":
            callee = written.with_parts([self.value(written.parts[0])])
            if node.name in _LOOPS and len(given) == 1 and given[0].kind == "function":
                self._for_each(callee.parts[0], given[0])
                return NOTHING
            if (
                node.name == "find"
                and callee.parts[0].kind == "data"
                and [each.kind for each in given] == ["function"]
            ):
                return self._found(callee.parts[0], given[0])
        else:
            callee = written if written.kind == "function" else self.value(written)
        arguments = [self._argument(each) for each in given]
        if (same := result_of(callee, arguments)) is not None:
            return same
        own = self.scope.get(written.label, callee) if written.kind == "name" else callee
        has_room = len(self._active) < _MAX_DEPTH + self.callbacks
        if own.kind == "function" and has_room and not any(own is each for each in self._active):
            results = self.enter(own, arguments)
            callee = callee if written.kind == "name" else make("variable", hash(written))
            return results[0] if len(results) == 1 else node.with_parts([callee, *arguments])
        call = node.with_parts([callee, *arguments])
        if call.kind == "call":
            self.on_value(call, node)
            self.on_call(call, node)
        for each in (*given, *written.parts[:1]) if self.may_change(call) else ():
            if each.kind == "name" and self.scope.get(each.label, NULL).kind in ("data", "call"):
                self._hold(each)
        return call

    def may_change(self, call: Code) -> bool:
        """Whether the call may alter its arguments or its owner."""
        return True

    def _argument(self, node: Code) -> Code:
        found = self.scope.get(node.label) if node.kind == "name" else None
        if found is not None and found.kind == "function":
            self.callback(found)
        return self.value(node)

    def _hold(self, name: Code) -> None:
        value = self.scope.get(name.label) if name.kind == "name" else None
        if (
            value is not None
            and value.kind in ("literal", "data", "call")
            and (value.kind != "call" or is_known(value))
        ):
            self.scope[name.label] = make("held", "", [value])

    def _set(self, name: str, value: Code) -> None:
        if name in self.scope and self.scope[name] != _unsteady(name):
            self.scope[name] = value

    def _forget(self, names: Iterable[str]) -> None:
        for name in names:
            self._set(name, make("variable", name))

    def _if(self, node: Code) -> str:
        condition = self.value(node.parts[0])
        if (decided := truth(condition)) is not None:
            return self.run(node.parts[1 if decided else 2])
        before = dict(self.scope)
        if node.parts[0].kind == "binary" and node.parts[0].parts[1].kind == "call":
            self._bind_pattern(node.parts[0].parts[1], condition)
        first, first_needs = self.arm(condition, node.parts[1])
        after_first, self.scope = self.scope, before
        second, second_needs = self.arm(negated(condition), node.parts[2])
        for ending, needs, other in (
            (first, first_needs, negated(condition)),
            (second, second_needs, condition),
        ):
            if ending not in ("", "failure"):
                self.guards.append(other)
            elif not ending:
                self.guards += [make("binary", "||").with_parts([other, each]) for each in needs]
        for name, value in after_first.items() if not first else ():
            if name in self.scope and value is not self.scope[name]:
                merged = node.with_parts([condition, value, self.scope[name]])
                is_one = second or released(value) == released(self.scope[name])
                self.scope[name] = value if is_one else merged
        return first if second else ""

    def _bind_pattern(self, pattern: Code, condition: Code) -> None:
        """Rust's `if let Some(x) = value`."""
        is_pattern = pattern.name in ("Some", "Ok", "Err") and all(
            p.kind == "name" for p in pattern.arguments
        )
        if (
            is_pattern
            and condition.kind == "binary"
            and not any(p.label in self.scope for p in pattern.arguments)
        ):
            self.bind(pattern, condition.parts[0])

    def _exit(self, node: Code) -> str:
        written = node.parts[0] if node.parts else NOTHING
        if node.label == "return" and written.kind == "exit":
            return self._exit(written)
        if node.label == "return" and written.kind in ("if", "block") and written.parts:
            return self.run(_returning(written))
        value = self.value(written)
        if node.label == "return":
            self._results[-1].append(value)
        self.on_exit(node.label, value, node)
        return str(node.label)

    def _rows(self, source: Code) -> list[Code]:
        rows = released(source) if source.kind == "held" and source.parts[0].parts else source
        is_spread = any(row.kind == "other" and row.label == "spread_element" for row in rows.parts)
        if rows.kind != "data" or len(rows.parts) > _MAX_ROWS or is_spread:
            return [make("item").with_parts([source])]
        return [row.parts[1] if row.kind == "pair" else row for row in rows.parts]

    def _for_each(self, source: Code, function: Code) -> None:
        self._forget(assigned_in(function))
        for row in self._rows(source):
            self.enter(function, [row])

    def _found(self, rows: Code, is_wanted: Code) -> Code:
        found = NULL
        for row in reversed(self._rows(rows)[:_MAX_CHOICES]):
            condition = [*self.enter(is_wanted, [row]), NOTHING][0]
            found = make("if").with_parts([condition, row, found])
        return found

    def _loop(self, target: Code, source: Code, body: Code) -> str:
        header = (
            [each for part in source.parts for each in (part, *part.parts)] if source.kind == "other" else []
        )
        conditions = [source, *(each for each in header if each.kind == "binary" and is_constant(each))]
        if target == NOTHING and any(truth(each) is False for each in conditions):
            return ""
        self._forget(assigned_in(body))
        for row in [NOTHING] if target == NOTHING else self._rows(source):
            with self._frame(), self.guarded():
                self.bind(target, row)
                ending = self.run(body)
            if ending not in ("", "continue"):
                break
        self._forget(assigned_in(body))
        return ""


def _unsteady(name: str) -> Code:
    return make("variable", name, [NOTHING])


def _root_of(target: Code) -> Code:
    while target.kind in ("member", "index", "unary") and target.parts:
        target = target.parts[0]
    return target


def _returning(node: Code) -> Code:
    """The statement that returns an expression's value from each of its arms."""
    if node.kind == "if":
        return make("if", "", [node.parts[0], *map(_returning, node.parts[1:])], node.lines)
    if node.kind == "block" and node.label == "switch":
        return make("block", "switch", map(_returning, node.parts), node.lines)
    if node.kind == "block":
        return make("block", node.label, [*node.parts[:-1], *map(_returning, node.parts[-1:])], node.lines)
    return node if node.kind in ("exit", "bind") else make("exit", "return", [node], node.lines)
