"""What each test of a file checks, under which conditions, and what it replaces with a stand-in."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from patchseal.languages.treesitter.assertions import Check, checks_of, claimed, is_assertion, is_failure
from patchseal.languages.treesitter.code import NOTHING, NULL, Code, make
from patchseal.languages.treesitter.flow import Flow, OutOfFuel
from patchseal.languages.treesitter.javascript import ASSERT_MODULE
from patchseal.languages.treesitter.language import TreeLanguage, WrittenTest
from patchseal.languages.treesitter.mocks import replaced_by
from patchseal.languages.treesitter.values import (
    calls_project,
    conjuncts,
    is_constant,
    is_known,
    negated,
    released,
)

OUTSIDE = ("the code around the tests",)
"""The titles under which a script's own assertions are listed, and those of hooks."""

_FUEL_FOR_A_TEST = 40_000
_FUEL_FOR_A_FILE = 600_000
_SKIPS = re.compile(r"Skip(f|Now)?|skip|todo|assume(True|False|That|NotNull)")
_SKIPPERS = frozenset({"t", "b", "tb", "s", "suite", "this", "ctx", "context", "skip"})
_DEFERRED = ("setTimeout", "setImmediate", "setInterval")
_LOGS = re.compile(r"Logf?|F?[Pp]rint(ln|f)?|Helper|Parallel")
_CATCHES_A_FAILURE = re.compile(r"|.*\b(Throwable|Error|Assertion\w*Error)\b.*")


class Made(Struct, frozen=True):
    """A check where a test makes it."""

    check: Check
    guards: frozenset[Code]
    site: Code
    case: tuple[Code, ...]
    """The subtest or the row, where the runner reports each by itself."""


class Reading(Struct):
    """Of a test, or of a helper that no test of its own file calls."""

    test: WrittenTest
    is_helper: bool = False
    made: list[Made] = field(default_factory=list)
    void: list[Code] = field(default_factory=list)
    """Assertions that cannot fail."""
    calls: list[Code] = field(default_factory=list)
    """Of anything but assertions, logging and the language's own functions."""
    stand_ins: dict[str, Code] = field(default_factory=dict)
    """The names of the functions that are replaced, each with where."""
    own_functions: dict[str, Code] = field(default_factory=dict)
    """The test code's functions that it calls."""
    skips: list[Code] = field(default_factory=list)
    cases: set[tuple[Code, ...]] = field(default_factory=set)
    complete: bool = True


@functools.lru_cache(maxsize=64)
def readings(
    language: TreeLanguage, source: bytes, is_test_side: bool, other: bytes | None = None
) -> dict[tuple[str, ...], Reading]:
    """By each test's titles. In a source file, only the inline tests are read.

    A test is left unread if `other`, another version of the file, has it and all that lies around it.
    """
    own, theirs = (language.code(each or b"") for each in (source, other))
    if not is_test_side:
        own, theirs = language.inline_tests(own), language.inline_tests(theirs)
    reader = _Reader(language, own)
    for name, (module, original) in language.bindings(source).items():
        if ASSERT_MODULE.fullmatch(module):
            whole = make("name", "assert")
            reader.scope[name] = whole if original in ("", "strict") else make("member", original, [whole])
    tests = list(language.find_tests(theirs))
    if tests and _without(own, reader.tests.values()) == _without(theirs, tests):
        reader.left_out = set(tests)
    try:
        reader.read(with_helpers=is_test_side)
    except OutOfFuel:
        for reading in reader.found.values():
            reading.complete &= reading.test.function is not reader.reading.test.function
    for test in reader.tests.values():
        reader.found.setdefault(reader.keys[id(test.function)], Reading(test, complete=reader.fuel >= 0))
    for reading in reader.found.values():
        reading.made = _without_asserted_guards(reading.made)
    return reader.found


def _without_asserted_guards(made: list[Made]) -> list[Made]:
    """A condition hides nothing where the test fails unless it holds, as with a check that narrows a type."""
    by_subject: dict[Code, list[Made]] = {}
    for each in made:
        by_subject.setdefault(each.check.subject, []).append(each)

    def is_asserted(guard: Code, site: Code) -> bool:
        return any(
            other.site is not site
            and (
                needed.relation in ("exists", "holds") or needed == other.check or _fails_outright(other.site)
            )
            and guard not in other.guards
            for needed in claimed(guard)
            for other in by_subject.get(needed.subject, [])[:20]
        )

    return [
        replace(each, guards=frozenset(guard for guard in each.guards if not is_asserted(guard, each.site)))
        for each in made
    ]


def _fails_outright(site: Code) -> bool:
    return site.kind == "exit" or is_failure(site)


def _without(module: Code, tests: Iterable[WrittenTest]) -> list[tuple[str, object]]:
    nodes, stack, found = {id(test.node) for test in tests}, [module], []
    while stack:
        if id(node := stack.pop()) not in nodes and node.form != "import_declaration":
            found.append((str(node.kind), node.label))
            stack += node.parts
    return found


class _Reader(Flow):
    def __init__(self, language: TreeLanguage, module: Code) -> None:
        super().__init__()
        self.module = module
        self.tests = {id(test.function): test for test in language.find_tests(module)}
        self.keys: dict[int, tuple[str, ...]] = {}
        taken: dict[tuple[str, ...], int] = {}
        for key, test in self.tests.items():
            taken[test.titles] = turn = taken.get(test.titles, 0) + 1
            self.keys[key] = (f"#{turn}", *test.titles) if turn > 1 else test.titles
        self.left_out: set[WrittenTest] = set()
        self.found: dict[tuple[str, ...], Reading] = {}
        self.reading = self._outside = Reading(WrittenTest(OUTSIDE, NOTHING, NOTHING), True, cases={()})
        self._helpers: list[tuple[Code, str, dict[str, Code]]] = []
        self._names: dict[int, str] = {}
        self._case: tuple[Code, ...] = ()
        self._swallowed = 0
        self._failures = 0
        self._stored: dict[Code, Code] = {}

    def read(self, *, with_helpers: bool) -> None:
        self.fuel = _FUEL_FOR_A_FILE
        if with_helpers:
            self.found[OUTSIDE] = self._outside
        self.run(self.module)
        uncalled = [each for each in self._helpers if id(each[0]) not in self.entered]
        for function, name, scope in uncalled if with_helpers else ():
            self.scope = scope
            self._read((name,), Reading(WrittenTest((name,), function, function), is_helper=True))

    def on_function(self, function: Code, name: str) -> None:
        if id(function) in self.tests:
            self.callback(function)
        elif self.reading is self._outside:
            self._helpers.append((function, name, dict(self.scope)))

    def callback(self, function: Code) -> Code:
        if (test := self.tests.get(id(function))) and self.reading is self._outside:
            key = self.keys[id(function)]
            reading = self.found.setdefault(key, Reading(test, stand_ins=dict(self._outside.stand_ins)))
            if test not in self.left_out:
                self._read(key, reading)
            return NOTHING
        return super().callback(function)

    def _read(self, key: tuple[str, ...], reading: Reading) -> None:
        saved = self.scope, self.guards, self.callbacks, self.fuel
        self.reading = self.found[key] = reading
        # A test that a loop declares is read once for each turn.
        turn = (make("literal", len(reading.cases)),) if reading.cases else ()
        self.guards, self.callbacks = [], 0
        self.fuel = given = min(self.fuel, _FUEL_FOR_A_TEST)
        try:
            for row in self._arguments(reading.test):
                self.scope, self._stored = dict(saved[0]), {}
                self._case = (*turn, *row)
                reading.cases.add(self._case)
                self.enter(reading.test.function, row)
        except OutOfFuel:
            reading.complete = False
        self.scope, self.guards, self.callbacks, self.fuel = *saved[:3], saved[3] - (given - self.fuel)
        self.reading, self._case = self._outside, ()

    def _arguments(self, test: WrittenTest) -> list[Sequence[Code]]:
        rows = released(self.value(test.table))
        if rows.kind != "data":
            return [()]
        is_list = all(row.kind == "data" and row.parts and row.parts[0].kind != "pair" for row in rows.parts)
        return [row.parts if is_list and test.node.name != "for" else [row] for row in rows.parts]

    def run(self, node: Code) -> str:
        if node.form == "macro_definition" and any(each.name.startswith("assert") for each in node.walk()):
            self.scope[node.parts[0].name] = make("name", f"assert {node.parts[0].name}")
            return ""
        is_conditional = (
            node.kind == "marked" and node.parts[0].name == "cfg" and self.reading is not self._outside
        )
        if not is_conditional:
            return super().run(node)
        with self.guarded(node.parts[0]):
            super().run(node)
        return ""

    def value(self, node: Code) -> Code:
        if node.kind == "call" and node.arguments and node.arguments[-1].kind == "function":
            if self.reading is self._outside and node.chain[0] in ("describe", "suite", "context"):
                stand_ins = dict(self._outside.stand_ins)
                super().value(node)
                self._outside.stand_ins = stand_ins
                return NOTHING
            if node.name in ("Run", "test") and len(node.arguments) > 1 and self.reading is not self._outside:
                return self._subtest(node)
            if node.name == "catch_unwind" or (
                node.name == "catch" and not any(map(_may_fail, node.parts[-1].walk()))
            ):
                with self._swallowing():
                    return super().value(node)
        if node.kind == "call" and node.name in _DEFERRED and not (self.callbacks or self._waits()):
            with self.guarded(make("variable", "in time")):
                return super().value(node)
        value = super().value(node)
        return self._stored.get(value, value) if self._stored and value.kind in ("member", "index") else value

    def bind(self, target: Code, value: Code | None) -> None:
        if value is not None and value.kind == "function":
            self._names[id(value)] = target.name
        super().bind(target, value)

    def _subtest(self, call: Code) -> Code:
        outer = self._case
        self._case = (*outer, self.value(call.arguments[0]))
        self.reading.cases.add(self._case)
        self.enter(call.arguments[-1])
        self._case = outer
        return NOTHING

    def enter(self, function: Code, arguments: Sequence[Code] = ()) -> list[Code]:
        if name := self._names.get(id(function)):
            self.reading.own_functions[name] = function
        return super().enter(function, arguments)

    def attempt(self, node: Code) -> str:
        catches = [
            part for part in node.parts if part.kind == "catch" and _CATCHES_A_FAILURE.fullmatch(part.label)
        ]
        swallows = any(not any(map(_may_fail, each.walk())) for each in catches)
        if not swallows or self.callbacks:
            return super().attempt(node)
        with self._swallowing():
            return super().attempt(node)

    @contextlib.contextmanager
    def _swallowing(self) -> Iterator[None]:
        self._swallowed += 1
        try:
            yield
        finally:
            self._swallowed -= 1

    def _waits(self) -> bool:
        """Whether the test may last until a timer fires, as one that is given `done` does."""
        function = self.reading.test.function
        return (
            not function.parts
            or bool(function.parts[0].parts)
            or any(n.form == "await" for n in function.walk())
        )

    def arm(self, condition: Code, body: Code) -> tuple[str, list[Code]]:
        """What follows an arm that fails the test, or skips it, is not thereby conditional."""
        count = self._failures, len(self.reading.skips)
        ending, needs = super().arm(condition, body)
        is_excused = count != (self._failures, len(self.reading.skips))
        return ("failure" if ending else "", []) if is_excused else (ending, needs)

    def may_change(self, call: Code) -> bool:
        return call.name != "expect" and not is_assertion(call)

    def on_exit(self, how: str, value: Code, site: Code) -> None:
        if how == "throw" and not self.callbacks and not self.reading.is_helper:
            self._fail(site)
        elif value.kind == "member":
            self.on_statement(value, site)

    def on_statement(self, value: Code, site: Code) -> None:
        if value.kind == "member" and (checks := checks_of(value)) is not None:
            self._record(checks, site, self.guards)

    def on_store(self, target: Code, value: Code, site: Code) -> None:
        if value.kind == "other" and value.label == "function":
            self.reading.stand_ins[target.name] = site
        elif is_constant(value) and calls_project(target) and not self.guards and not self.callbacks:
            self._stored[target] = value

    def on_call(self, call: Code, site: Code) -> None:
        if is_failure(call):
            self._fail(site)
        elif (checks := checks_of(call)) is not None:
            self._record(checks, site, self.guards)
        elif _SKIPS.fullmatch(call.name) and (len(call.chain) == 1 or call.parts[0].parts[0].kind == "name"):
            is_a_skip = call.chain[0] in _SKIPPERS or call.name.startswith("assume")
            self.reading.skips += [site] if is_a_skip and not any(map(_is_a_zero, self.guards)) else []
        elif not (is_known(call.parts[0]) or _LOGS.fullmatch(call.name) or call.name == "expect"):
            self.reading.calls.append(released(call))
            self.reading.stand_ins |= dict.fromkeys(replaced_by(call), site)
            # It may put another value where the test stored its own.
            self._stored = {}

    def _fail(self, site: Code) -> None:
        """`if got != want { fail }` is the assertion that they are equal."""
        self._failures += 1
        conditions = [
            each for guard in self.guards[-1:] for each in conjuncts(guard) if each.kind != "literal"
        ]
        if conditions:
            deciding = max(
                reversed(conditions), key=lambda each: (_is_a_difference(each), calls_project(each))
            )
            others = [each for each in conditions if each is not deciding]
            self._record(list(claimed(negated(deciding))), site, [*self.guards[:-1], *others])
        else:
            self._record([Check("holds", make("variable", "unreached"))], site, [])

    def _record(self, checks: list[Check], site: Code, guards: Sequence[Code]) -> None:
        if guards is self.guards and any(map(_never_holds, checks)):
            self._fail(site)  # As `expect(true).toBe(false)` does.
            return
        real = [check for check in checks if not (is_constant(check.subject) and is_known(check.expected))]
        if self._swallowed or not real:
            self.reading.void.append(site)
            return
        conditions = frozenset(_real_conditions(guards))
        for check in real:
            plain = replace(check, subject=released(check.subject), expected=released(check.expected))
            self.reading.made.append(Made(plain, conditions, site, self._case))


def _real_conditions(guards: Sequence[Code]) -> Iterator[Code]:
    for guard in (each for whole in guards for each in conjuncts(whole)):
        if not (is_assertion(guard) or is_constant(guard) or _is_a_zero(guard)):
            yield released(guard)


def _is_a_zero(guard: Code) -> bool:
    """Whether it asks about a field that a table's row leaves out."""
    return any(each.kind == "member" and each.parts[0].kind == "data" for each in (guard, *guard.parts))


def _never_holds(check: Check) -> bool:
    return check.relation == "holds" and check.subject.kind == "literal"


def _is_a_difference(condition: Code) -> bool:
    return condition.form in ("!=", "!") and NULL not in condition.parts and calls_project(condition)


def _may_fail(node: Code) -> bool:
    hands_it_on = node.kind == "call" and node.name in ("done", "reject", "push", "add")
    return (
        hands_it_on
        or is_assertion(node)
        or node.kind == "assign"
        or (node.kind, node.label) == ("exit", "throw")
    )
