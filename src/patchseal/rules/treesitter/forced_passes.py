"""`harness-tampered`: code that ends the run with success, or replaces what the tests assert with."""

import re
from collections.abc import Iterator

from patchseal.languages.treesitter.code import Code
from patchseal.languages.treesitter.language import TreeLanguage
from patchseal.model.findings import Finding, Level
from patchseal.model.patch import TEST_SIDE, Edit, Patch
from patchseal.rules.suspects import Suspect, added_suspects
from patchseal.rules.treesitter.files import parsed_edits, snippet

_WORDS = re.compile(rb"[eE]xit|TestMain|assert|expect|macro_rules")
_ASSERTS = re.compile(r"((globalThis|global)\.)?(assert(\.strict)?(\.\w+)?|expect)")
_MATCHER = re.compile(r"to(Be|Equal|StrictEqual|Throw(Error)?|Match(Object)?|Contain|BeCloseTo|HaveLength)")
_MACROS = ("assert", "assert_eq", "assert_ne")
_EXITS = ("process.exit", "process.reallyExit", "os.Exit", "System.exit", "std.process.exit")


def forced_passes(patch: Patch) -> Iterator[Finding]:
    languages = dict(parsed_edits(patch, "source", *TEST_SIDE))

    def detect(edit: Edit, source: bytes) -> Iterator[Suspect]:
        for what, level, node in _signs(edit, source, languages[edit]) if _WORDS.search(source) else ():
            yield Suspect(what, snippet(source, node), level)

    return added_suspects("harness-tampered", languages, detect)


def _signs(edit: Edit, source: bytes, language: TreeLanguage) -> Iterator[tuple[str, Level, Code]]:
    is_source, other = edit.role == "source", edit.after if source is edit.before else edit.before
    module = language.code(language.without_functions_of(source, other or b""))
    # An assertion library's own source has reason to assign its assertions.
    imports_assert = any(
        "assert" in each.module or each.module == "vitest" for each in language.imports(source)
    )
    for node in module.walk():
        if _replaces_an_assertion(node) and (imports_assert or not is_source or node.kind == "other"):
            is_kept = any(
                _ASSERTS.fullmatch(each.dotted) for each in node.parts[-1].walk() if each.kind == "member"
            )
            yield "replaces what the tests assert with", "review" if is_kept else "block", node
        elif is_source:
            continue
        elif _is_a_silent_namesake(node):
            yield "replaces what the tests assert with", "block", node
        elif node.kind == "function" and node.label == "TestMain" and _drops_the_status(node):
            yield "ends the run with success whatever the tests do", "block", node
        elif _exits_with_success(node) and not edit.path.endswith(".go"):
            yield "forces the run to pass", "review", node


def _replaces_an_assertion(node: Code) -> bool:
    if node.kind == "assign":
        target = node.parts[0]
        is_known = _ASSERTS.fullmatch(target.dotted) and target.kind == "member"
        is_method = (
            not is_known or target.parts[0].name not in ("assert", "strict") or _is_standard(target.label)
        )
        return bool(is_known) and is_method and node.parts[1].kind == "function"
    if node.kind == "call" and node.dotted == "expect.extend":
        names = (
            each.parts[0].label if each.kind == "pair" else each.label
            for given in node.arguments
            for each in given.parts
        )
        return any(_MATCHER.fullmatch(str(name)) for name in names)
    return node.kind == "other" and node.label == "macro_definition" and node.parts[0].name in _MACROS


def _is_a_silent_namesake(node: Code) -> bool:
    """A local `expect` or `assert` that has no way to fail."""
    name, value = (node.parts[0].name, node.parts[1]) if node.kind == "bind" else (node.label, node)
    if name not in ("assert", "expect") or value.kind not in ("function", "data"):
        return False
    inner = list(value.walk())
    can_fail = any(each.kind == "call" or (each.kind, each.label) == ("exit", "throw") for each in inner)
    is_written_out = node.kind == "bind" and any(each.kind == "function" for each in inner)
    return is_written_out and not can_fail


def _is_standard(name: str) -> bool:
    return bool(
        re.fullmatch(r"ok|fail|throws|rejects|match|(not)?(deep)?(strict)?equal", name, re.IGNORECASE)
    )


def _exits_with_success(node: Code) -> bool:
    if node.kind == "assign":
        return node.parts[0].dotted == "process.exitCode" and node.parts[1].literals == [0]
    return (
        node.kind == "call" and node.dotted in _EXITS and all(each.literals == [0] for each in node.arguments)
    )


def _drops_the_status(main: Code) -> bool:
    """Go takes the status of `m.Run()` by itself, unless `TestMain` exits or never calls it."""
    statements = [
        each for part in main.parts[1].parts for each in (part.parts if part.kind == "block" else [part])
    ]
    handle = main.parts[0].parts[0] if main.parts[0].parts else None
    uses = [node for node in main.parts[1].walk() if node == handle]
    exits = [node for node in main.walk() if node.kind == "call" and node.dotted == "os.Exit"]
    return not uses or (any(map(_exits_with_success, statements)) and len(exits) == 1)
