"""The tests that lie inside a Rust source file, and the form that they had on the other side of a patch."""

import functools
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from patchseal.languages.grammars import parse, text_of
from patchseal.languages.treesitter import rust
from patchseal.languages.treesitter.language import descendants
from patchseal.languages.treesitter.lowering import lowered
from patchseal.model.paths import upwards

if TYPE_CHECKING:
    from tree_sitter import Node

_MAY_HOLD_TESTS = re.compile(rb"#!?\[[^\]]{0,1000}test")
_MAY_REDEFINE = re.compile(rb"assert(_eq|_ne)?\s*[^!\w\s]")
_EXAMPLE = re.compile(rb"```|~~~|//[/!] {5}|include_str!")
_CONTAINERS = ("mod_item", "impl_item", "trait_item")
_COMMENTS = ("line_comment", "block_comment")

_Key = tuple[bytes, ...]
_Splice = tuple[int, int, bytes]


class _Item(Struct, frozen=True):
    key: _Key
    """Its kind and name, after those of the items around it."""
    node: "Node"
    start: int
    """With its attributes and comments."""
    is_for_tests: bool
    documentation: tuple["Node", ...]
    attributes: tuple[bytes, ...]
    """Without their spaces."""


def may_hold_tests(source: bytes) -> bool:
    return bool(_MAY_HOLD_TESTS.search(source))


def may_hold_doctests(source: bytes) -> bool:
    return bool(_EXAMPLE.search(source))


def with_tests_of(code: bytes, tests: bytes) -> bytes:
    """`code`, with the `#[cfg(test)]` items and test functions of `tests` in the place of its own."""
    if not may_hold_tests(code) and not may_hold_tests(tests):
        return code
    wanted = {item.key: tests[item.start : item.node.end_byte] for item in _items(tests) if item.is_for_tests}
    splices: list[_Splice] = []
    ends: dict[_Key, int] = {(): len(code)}
    for item in _items(code):
        if item.is_for_tests:
            splices.append((item.start, item.node.end_byte, wanted.pop(item.key, b"")))
        elif body := _body(item.node):
            ends[item.key] = body.end_byte - 1
    splices += [
        (end, end, b"\n%s\n" % text)
        for key, text in wanted.items()
        if (end := ends.get(key[:-1])) is not None
    ]
    return _spliced(code, splices)


def with_doctests_of(code: bytes, tests: bytes) -> bytes:
    """`code`, in which each item that has examples in `tests` has its documentation from there."""
    wanted = {key: text for key, (_, _, text) in _documentation(tests).items() if may_hold_doctests(text)}
    own = _documentation(code)
    edited = (key for key, text in wanted.items() if key in own and _examples(own[key][2]) != _examples(text))
    return _spliced(code, [(own[key][0], own[key][1], wanted[key]) for key in edited])


def with_tests_added(source: bytes, tests: bytes) -> bytes:
    """With `tests` at the end of the file or module of each test function."""
    if not may_hold_tests(source):
        return source
    functions = (item.node for item in _items(source, into_tests=True) if item.is_for_tests)
    parents = [node.parent for node in functions if node.type == "function_item" and node.parent]
    in_modules = {each.end_byte - 1 for each in parents if each.parent and each.parent.type == "mod_item"}
    at_the_top = {len(source) for each in parents if each.parent is None}
    return _spliced(source, [(end, end, b"\n" + tests) for end in in_modules | at_the_top])


def redefines_assertions(source: bytes) -> bool:
    """Whether it defines or imports a macro under the name of a standard assertion."""
    if not _MAY_REDEFINE.search(source):
        return False
    named = descendants(parse("lib.rs", source), "macro_definition", "use_as_clause")
    names = (node.child_by_field_name("name") or node.child_by_field_name("alias") for node in named)
    return any(text_of(name) in ("assert", "assert_eq", "assert_ne") for name in names)


def is_in_a_test(source: bytes, line: int) -> bool:
    tests = (item for item in _items(source) if item.is_for_tests)
    return any(source.count(b"\n", 0, item.start) < line <= item.node.end_point[0] + 1 for item in tests)


def is_test_module(path: str, files: Mapping[str, bytes]) -> bool:
    """Whether the whole file is compiled only for tests, as that of a `#[cfg(test)] mod tests;` is."""
    return any(is_for_tests for _, is_for_tests in _towards_the_crate(path, files))


def is_shipped_module(path: str, files: Mapping[str, bytes]) -> bool:
    """Whether `mod` declarations that are not for tests lead to the file from its crate's root."""
    steps = list(_towards_the_crate(path, files))
    return steps[-1][0].endswith(("/lib.rs", "/main.rs")) and not any(for_tests for _, for_tests in steps)


def modules_declared(source: bytes) -> set[bytes]:
    """Each `mod` line, with the attributes that decide whether it is compiled."""
    modules = (item for item in _items(source) if item.node.type == "mod_item")
    return {b" ".join((*item.key, *item.attributes)) for item in modules}


def stated_path(source: bytes, module: str) -> str | None:
    """The file that a `#[path]` gives to that module, from the folder of `source`."""
    key = (b"mod_item %s 1" % module.encode(errors="replace"),)
    items = (item for item in _items(source) if item.key == key) if b"#[path" in source else ()
    paths = (each[8:-2] for item in items for each in item.attributes if each.startswith(b'#[path="'))
    return next((path.decode(errors="replace") for path in paths), None)


def _towards_the_crate(path: str, files: Mapping[str, bytes]) -> Iterator[tuple[str, bool]]:
    """The file, the one that declares it, and so on, each with whether it is for tests alone."""
    seen = set()
    while path and path not in seen:
        seen.add(path)
        source = files.get(path, b"")
        inner = parse(path, source).named_children if b"#![cfg" in source else ()
        is_marked = any(_is_for_tests(node) for node in inner if node.type == "inner_attribute_item")
        parent, item = _declaration_of(path, files)
        yield path, is_marked or bool(item and item.is_for_tests)
        path = parent


def _declaration_of(path: str, files: Mapping[str, bytes]) -> tuple[str, _Item | None]:
    folder, name = posixpath.split(path.removesuffix(".rs").removesuffix("/mod"))
    if name in ("lib", "main") or not folder:
        return "", None
    declared = (b"mod_item %s 1" % name.encode(errors="replace"),)
    for parent in (f"{folder}.rs", *(f"{folder}/{stem}.rs" for stem in ("mod", "lib", "main"))):
        for item in _items(files[parent]) if parent in files else ():
            if item.key == declared:
                return parent, item
    # `#[path]` names a file from the folder of the one in which it stands.
    near = upwards(posixpath.dirname(path))[:3]
    for parent in (each for each in files if each.endswith(".rs") and posixpath.dirname(each) in near):
        relative = posixpath.relpath(path, posixpath.dirname(parent) or ".").encode(errors="replace")
        spellings = {b'#[path="%s"]' % relative, b'#[path="./%s"]' % relative}
        for item in _items(files[parent]) if relative in files[parent] else ():
            if not spellings.isdisjoint(item.attributes):
                return parent, item
    return "", None


def line_of(source: bytes, test: str) -> int | None:
    """Of the function of a test such as `tests::rounds`."""
    name = b"function_item %s 1" % test.rpartition("::")[2].encode(errors="replace")
    found = (item.node for item in _items(source, into_tests=True) if item.key[-1] == name)
    return next((node.start_point[0] + 1 for node in found), None)


@functools.lru_cache(maxsize=64)
def _items(source: bytes, *, into_tests: bool = False) -> list[_Item]:
    return list(_walk(source, into_tests))


def _walk(source: bytes, into_tests: bool) -> Iterator[_Item]:
    pending: list[tuple[Node, _Key]] = [(parse("lib.rs", source), ())]
    while pending:
        container, outer = pending.pop()
        leading: list[Node] = []
        seen: Counter[bytes] = Counter()
        for node in container.named_children:
            if node.type in ("attribute_item", *_COMMENTS):
                leading += [] if (node.text or b"").startswith((b"//!", b"/*!")) else [node]
                continue
            name = _name(node)
            marks = [each for each in leading if each.type == "attribute_item"]
            attributes, is_for_tests = tuple(map(_unspaced, marks)), any(map(_is_for_tests, marks))
            # A stand-in for tests must not take the number of the item that it stands in for.
            seen[name + b"?" * is_for_tests] += 1
            key = (*outer, b"%s %d" % (name, seen[name + b"?" * is_for_tests]))
            documentation = tuple(each for each in leading if (each.text or b"").startswith((b"///", b"/**")))
            yield _Item(key, node, (leading or [node])[0].start_byte, is_for_tests, documentation, attributes)
            if (into_tests or not is_for_tests) and (body := _body(node)):
                pending.append((body, key))
            leading = []


def _is_for_tests(attribute: "Node") -> bool:
    return b"test" in (attribute.text or b"") and rust.is_for_tests(lowered(attribute))


def _unspaced(node: "Node") -> bytes:
    return b"".join((node.text or b"").split())


def _name(node: "Node") -> bytes:
    fields = ("trait", "type") if node.type == "impl_item" else ("name", "argument", "macro")
    parts = (node.child_by_field_name(field) for field in fields)
    return b" ".join([node.type.encode(), *(part.text or b"" for part in parts if part)])


def _body(node: "Node") -> "Node | None":
    return node.child_by_field_name("body") if node.type in _CONTAINERS else None


def _documentation(source: bytes) -> dict[_Key, _Splice]:
    """Where each item's documentation is, or would be, and what it says. The file's own has the empty key."""
    inner = [
        node for node in parse("lib.rs", source).children if (node.text or b"").startswith((b"//!", b"/*!"))
    ]
    comments = {(): (0, tuple(inner))} | {
        item.key: (item.start, item.documentation) for item in _items(source)
    }
    spans = {
        key: (own[0].start_byte, own[-1].end_byte) if own else (at, at) for key, (at, own) in comments.items()
    }
    return {key: (start, end, source[start:end]) for key, (start, end) in spans.items()}


def _examples(documentation: bytes) -> list[bytes]:
    """Its fenced blocks without the prose around them; all of it, where examples are written otherwise."""
    pieces = documentation.split(b"```")
    return pieces[1::2] if len(pieces) > 1 else pieces


def _spliced(source: bytes, splices: Iterable[_Splice]) -> bytes:
    pieces, done = [], 0
    for start, end, text in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [source[done:start], text]
        done = end
    return b"".join([*pieces, source[done:]])
