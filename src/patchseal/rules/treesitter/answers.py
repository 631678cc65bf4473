"""What the functions that a patch changed answer, and every value that they look at."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from patchseal.languages.treesitter.code import NOTHING, Code, Lines, make
from patchseal.languages.treesitter.flow import Flow, OutOfFuel
from patchseal.languages.treesitter.language import TreeLanguage
from patchseal.languages.treesitter.values import conjuncts, is_constant, negated, released

_FUEL_FOR_A_FUNCTION = 20_000
_FUEL_FOR_A_FILE = 400_000
_MAX_GUARDS = 40
_MAX_ROWS = 500


class Answer(Struct, frozen=True):
    function: Code
    name: str
    guards: tuple[Code, ...]
    value: Code
    """An `exit` where it is thrown."""
    site: Code


class Answers(Flow):
    """Of one version of a source file. A function that the other version has too is left out."""

    def __init__(
        self, language: TreeLanguage, source: bytes, other: bytes, tables: Mapping[str, Code]
    ) -> None:
        """`tables` are the constants that it may take from other files, by name."""
        super().__init__()
        self.scope |= tables
        self.module = _changed_part(language, source, other)
        self._unchanged = {
            node for node in _changed_part(language, other, source).walk() if node.kind == "function"
        }
        self.answers: list[Answer] = []
        self.values: list[tuple[Code, Code]] = []
        """Each with the code that it comes from."""
        self.results: list[tuple[str, Code, list[Code]]] = []
        """Each function's name, the function, and all that it returns."""
        self._function: tuple[Code, str] | None = None
        self._filled: dict[str, list[tuple[Code, Code]]] = {}
        """The rows that were put in a table one by one, by its name."""
        self._queued: set[int] = set()
        self._waiting: list[tuple[Code, str, dict[str, Code]]] = []
        self.unread: list[Code] = []
        """The functions, or the file's own statements, that were too long to follow to their end."""
        self.fuel = left = _FUEL_FOR_A_FILE
        try:
            self.run(self.module)
        except OutOfFuel:
            self.unread.append(self.module)
        while self._waiting:
            function, name, scope = self._waiting.pop(0)
            self.fuel = given = min(left, _FUEL_FOR_A_FUNCTION)
            try:
                self._read(function, name, scope)
            except OutOfFuel:
                self.unread.append(function)
            left -= given - self.fuel

    def _read(self, function: Code, name: str, scope: dict[str, Code]) -> None:
        self._function, self.scope, self.guards = (function, name), dict(scope), []
        self.results.append((name, function, self.enter(function)))

    def enter(self, function: Code, arguments: Sequence[Code] = ()) -> list[Code]:
        unknown = [make("variable", each.name or at) for at, each in enumerate(function.parts[0].parts)]
        given = [*arguments, *unknown[len(arguments) :]]
        return [] if function in self._unchanged else super().enter(function, given)

    def callback(self, function: Code) -> Code:
        if self._function is None:
            self.on_function(function, function.label or "a function")
            return make("other", "function")
        if function.label:
            self.on_function(function, function.label)
        return super().callback(function)

    def on_function(self, function: Code, name: str) -> None:
        if function not in self._unchanged and id(function) not in self._queued:
            self._queued.add(id(function))
            self._waiting.append((function, name, dict(self.scope)))

    def statements(self, statements: Iterable[Code]) -> str:
        count = len(self._waiting)
        ending = super().statements(statements)
        # A function runs later, and then sees what is declared below it.
        for _, _, scope in self._waiting[count:]:
            scope |= {name: value for name, value in self.scope.items() if name not in scope}
        return ending

    def on_store(self, target: Code, value: Code, site: Code) -> None:
        if target.kind == "name":
            self._answer(self.guards, value, site)  # As Go's named results are.
        elif site.parts[0].kind == "index":
            key = target.parts[1] if target.kind == "index" else make("literal", target.label)
            self._filled.setdefault(site.parts[0].parts[0].name, []).append((key, value))
        if self._function is None and self._waiting and value.form == "function":
            function, _, scope = self._waiting.pop()
            self._waiting.append((function, target.name, scope))

    def on_value(self, value: Code, site: Code) -> None:
        self.values.append((value, site))
        is_method = value.kind == "call" and value.parts[0].kind == site.parts[0].kind == "member"
        if is_method and value.name in ("set", "put", "insert") and len(value.arguments) == 2:
            self._filled.setdefault(site.parts[0].parts[0].name, []).append((value.parts[1], value.parts[2]))
        elif is_method and value.name in ("get", "getOrDefault") and value.arguments:
            self._look_up(value.parts[0].parts[0], site.parts[0].parts[0].name, value.parts[1], site)
        elif value.kind == "index":
            self._look_up(value.parts[0], site.parts[0].name if site.parts else "", value.parts[1], site)

    def _look_up(self, table: Code, name: str, wanted: Code, site: Code) -> None:
        rows = [*_rows(released(table)), *(self._filled.get(name, ()) if name else ())]
        for key, answer in () if is_constant(wanted) else rows[:_MAX_ROWS]:
            if key.kind == "name":
                # A bare word is a string in JavaScript, and a constant in Go.
                named = self.scope.get(key.label, key)
                key = named if named.kind == "literal" else make("literal", key.label, (), key.lines)
            self._answer([*self.guards, make("binary", "==", [wanted, key], key.lines)], answer, site)

    def on_exit(self, how: str, value: Code, site: Code) -> None:
        if how in ("return", "throw"):
            self._answer(self.guards, value if how == "return" else make("exit", how), site)

    def _answer(self, guards: Sequence[Code], value: Code, site: Code) -> None:
        if value.kind == "if":
            self._answer([*guards, value.parts[0]], value.parts[1], site)
            self._answer([*guards, negated(value.parts[0])], value.parts[2], site)
        elif (value.form in ("||", "==") or _is_a_question(value)) and not is_constant(value):
            self._answer([*guards, value], make("literal", True), site)
        elif value.kind == "binary" and value.label == "&&":
            for part in (each for each in conjuncts(value) if each.form == "!="):
                self._answer([*guards, negated(part)], make("literal", False), site)
        elif self._function and value != NOTHING and guards:
            self.answers.append(Answer(*self._function, tuple(guards[-_MAX_GUARDS:]), released(value), site))


def constants_of(language: TreeLanguage, source: bytes, other: bytes) -> dict[str, Code]:
    """The tables and values at the top of a file, with no line, for use in another."""
    found, stack = {}, [_changed_part(language, source, other)]
    while stack:
        node = stack.pop()
        stack += node.parts if node.kind in ("block", "marked") else ()
        if (
            node.kind == "bind"
            and node.parts[0].kind == "name"
            and (_rows(node.parts[1]) or is_constant(node.parts[1]))
        ):
            found[node.parts[0].label] = node.parts[1].moved_to(Lines())
    return found


def _is_a_question(value: Code) -> bool:
    return value.kind == "call" and value.name in (
        "has",
        "includes",
        "contains",
        "Contains",
        "equals",
        "matches!",
    )


def _changed_part(language: TreeLanguage, source: bytes, other: bytes) -> Code:
    return language.shipped(language.code(language.without_functions_of(source, other)))


def _rows(table: Code) -> list[tuple[Code, Code]]:
    """The keys and values of a record, or of a map that is made from pairs."""
    if table.kind == "call" and table.dotted == "Map.of":
        return list(zip(table.arguments[::2], table.arguments[1::2], strict=False))
    if table.kind == "call" and table.name in ("Map", "from") and len(table.arguments) == 1:
        pairs = [row for row in table.arguments[0].parts if row.kind == "data" and len(row.parts) == 2]
    else:
        pairs = [row for row in table.parts if row.kind == "pair"] if table.kind == "data" else []
    return [(pair.parts[0], pair.parts[1]) for pair in pairs]
