"""JavaScript and TypeScript, with the tests of vitest, jest, mocha, ava and `node --test`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from patchseal.languages.grammars import text_of
from patchseal.languages.language import GAP, Import, Title
from patchseal.languages.treesitter.code import FALSE, NOTHING, Code, make
from patchseal.languages.treesitter.language import Mode, TreeLanguage, WrittenTest, descendants
from patchseal.languages.treesitter.literals import string_value
from patchseal.languages.treesitter.lowering import lowered

if TYPE_CHECKING:
    from tree_sitter import Node

TESTS = frozenset({"it", "test", "specify", "xit", "xtest", "fit"})
SUITES = frozenset({"describe", "suite", "context", "xdescribe", "fdescribe"})

ASSERT_MODULE = re.compile(r"(node:)?assert(/strict)?")

_MODES: dict[str, Mode] = {
    **dict.fromkeys(("skip", "todo", "xit", "xtest", "xdescribe"), "skipped"),
    **dict.fromkeys(("skipIf", "runIf"), "may-skip"),
    **dict.fromkeys(("fails", "failing"), "expected-to-fail"),
    **dict.fromkeys(("only", "fit", "fdescribe"), "only"),
}
_MODIFIERS = frozenset({*_MODES, "each", "for", "concurrent", "sequential", "serial", "shuffle"})
_LOADERS = frozenset({"require", "import", "require.resolve"})
_RUNNER_LOADERS = frozenset({"mock", "doMock", "importActual", "requireActual", "unstable_mockModule"})


class JavaScript(TreeLanguage):
    separator = " > "

    def find_tests(self, module: Code) -> Iterator[WrittenTest]:
        return _tests(module, (), "runs")

    def is_inline_test(self, item: Code) -> bool:
        is_block = item.kind == "if" and item.parts[2] == NOTHING
        return is_block and item.parts[0].dotted == "import.meta.vitest"

    def find_titles(self, root: Node) -> Iterator[Title]:
        for node in descendants(root, "call_expression"):
            function, given = (node.child_by_field_name(field) for field in ("function", "arguments"))
            words = text_of(function)[:40].replace("(", ".").split(".")[:2]
            if given is None or (TESTS | SUITES).isdisjoint(word.strip() for word in words):
                continue
            arguments = [each for each in given.named_children if not each.is_extra]
            # The body is not needed, and is most of the work.
            call = make(
                "call",
                "",
                [lowered(function), *map(lowered, arguments[:1]), *[NOTHING] * len(arguments[1:2])],
            )
            is_subtest = call.chain[1:] == ["test"] and call.chain[0] != "Deno" and len(arguments) > 1
            call = call.with_parts([make("name", "test"), *call.arguments]) if is_subtest else call
            is_outermost = node.parent is not None and node.parent.parent == root
            for kinds in (TESTS, SUITES):
                if (text := title_of(call, kinds)) is not None:
                    yield Title(
                        text, node.start_point.row + 1, kinds is SUITES, tuple(call.chain[1:]), is_outermost
                    )

    def find_imports(self, root: Node) -> Iterator[Import]:
        for node in descendants(root, "import_statement", "export_statement", "call_expression"):
            line = node.start_point.row + 1
            if node.type == "call_expression":
                if module := _loaded_by(node):
                    yield Import(module, line, _destructured(node))
            elif source := _source_of(node):
                names = (each.child_by_field_name("name") for each in descendants(node, "import_specifier"))
                yield Import(string_value(source), line, tuple(map(text_of, names)))

    def bindings(self, source: bytes) -> dict[str, tuple[str, str]]:
        root, found = self.root(source), {}
        for node in root.named_children if root else ():
            if node.type == "import_statement" and (module := _source_of(node)):
                for name in descendants(node, "identifier"):
                    parent = name.parent
                    is_named = parent is not None and parent.type == "import_specifier"
                    if not is_named or not name.next_named_sibling:
                        original = text_of(parent.child_by_field_name("name")) if parent and is_named else ""
                        found[text_of(name)] = string_value(module), original
        for code in self.code(source).walk() if b"require" in source or b"import(" in source else ():
            if code.kind == "bind" and (required := required_module(code.parts[1])) is not None:
                target = code.parts[0]
                pairs = [pair.parts for pair in target.parts if pair.kind == "pair"]
                found |= {local.name: (required, key.name) for key, local in pairs} or {
                    target.name: (required, "")
                }
        return found


def required_module(value: Code) -> str | None:
    """The module, if the value is `require("module")` or `await import("module")`."""
    call = value.parts[0] if value.label in ("await", "strict") and value.parts else value
    is_loaded = call.kind == "call" and call.parts[0].kind == "name" and call.name in ("require", "import")
    return next(iter(call.strings), "") if is_loaded else None


def title_of(call: Code, words: frozenset[str]) -> str | None:
    """The title, if this is a call such as `it.skip("adds", ...)` that begins with one of the words."""
    if not call.arguments:
        return None
    root, *rest = call.chain
    if root == "Deno" or (root == "test" and rest[:1] == ["describe"]):
        root, *rest = rest or [""]
    takes_title_next = call.parts[0].kind == "member" and call.name in ("each", "for", "skipIf", "runIf")
    if root not in words or not _MODIFIERS.issuperset(rest) or takes_title_next:
        return None
    written = call.arguments[0]
    is_literal = written.kind == "literal"
    return _title(written).strip() if is_literal or len(call.arguments) > 1 else None


def _title(written: Code) -> str:
    if written.kind == "literal":
        return str(written.label)
    return "".join(map(_title, written.parts)) if written.form in ("template", "+") else GAP


def _tests(node: Code, titles: tuple[str, ...], outer: Mode) -> Iterator[WrittenTest]:
    if (title := title_of(node, TESTS)) is not None:
        # `node --test` counts a test with no function as a pass.
        is_bare = len(node.arguments) == 1 and node.parts[0].kind == "name"
        empty = make("function", "", [make("data"), NOTHING]) if is_bare else None
        wrapped = (part for given in node.arguments[1:] for part in (given, *given.arguments))
        if function := next((part for part in wrapped if part.kind == "function"), empty):
            table = (
                node.parts[0].arguments[0]
                if node.name in ("each", "for") and node.parts[0].arguments
                else NOTHING
            )
            yield WrittenTest((*titles, title), node, function, _mode(node, outer), table)
        return
    if (title := title_of(node, SUITES)) is not None:
        titles, outer = (*titles, title), _mode(node, outer)
    for part in node.parts:
        yield from _tests(part, titles, outer)


def _mode(call: Code, outer: Mode) -> Mode:
    modes = [_MODES[word] for word in call.chain if word in _MODES]
    for option in (pair for given in call.arguments[1:] if given.kind == "data" for pair in given.parts):
        if option.kind == "pair" and option.parts[0].label in _MODES and option.parts[1] != FALSE:
            modes.append(_MODES[option.parts[0].label] if option.parts[1].kind == "literal" else "may-skip")
    return outer if outer == "skipped" or not modes else modes[0]


def _source_of(statement: Node) -> Node | None:
    clauses = (child for child in statement.named_children if child.type == "import_require_clause")
    return next(clauses, statement).child_by_field_name("source")


def _loaded_by(call: Node) -> str | None:
    function = "".join(text_of(call.child_by_field_name("function"))[:60].split())
    owner, _, name = function.partition(".")
    if function not in _LOADERS and not (owner in ("vi", "jest") and name in _RUNNER_LOADERS):
        return None
    given = lowered(call).arguments[:1]
    return str(given[0].label) if given and given[0].kind == "literal" else None


def _destructured(call: Node) -> tuple[str, ...]:
    parent = call.parent.parent if call.parent and call.parent.type == "await_expression" else call.parent
    target = lowered(parent.child_by_field_name("name") if parent else None)
    return tuple(str(pair.parts[0].label) for pair in target.parts if pair.kind == "pair")
