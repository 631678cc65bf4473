"""What a JavaScript or Go file refers to. A query reads it, which is quick enough for a whole project."""

import functools

import tree_sitter
from msgspec import Struct

from patchseal.languages.definitions import tree_language_of
from patchseal.languages.grammars import grammar_named, text_of
from patchseal.languages.treesitter.literals import string_value

_SCRIPT = """
(import_statement source: (string) @module)
(export_statement source: (string) @module)
(call_expression function: (import) arguments: (arguments . (_) @module))
(call_expression function: (identifier) @name arguments: (arguments . (_) @module) (#eq? @name "require"))
(call_expression
  function: (member_expression property: (property_identifier) @name) arguments: (arguments . (_) @module)
  (#match? @name "^((require|import)(Actual|Mock)|(do|unstable_)?[mM]ock(Module)?)$"))
(member_expression object: [(meta_property) (identifier)] @owner property: (property_identifier) @name
  (#match? @owner "^(import.meta|require)$") (#match? @name "^(glob|globEager|context)$")) @module
(string_fragment) @string
(ERROR ["import" (import)] @unread)
"""
_TYPESCRIPT = _SCRIPT + "(import_require_clause source: (string) @module)"
_GO = """
(ERROR "import" @unread)
(import_spec path: (_) @module)
[(interpreted_string_literal_content) (raw_string_literal_content)] @string
((comment) @embed (#match? @embed "^//go:embed"))
"""
_QUERIES = {"javascript": _SCRIPT, "typescript": _TYPESCRIPT, "tsx": _TYPESCRIPT, "go": _GO}
# A query's time grows with the square of the tokens in one stretch that could not be read.
_MOST_TOKENS_IN_AN_ERROR = 2000
_LITERALS = ("string", "interpreted_string_literal", "raw_string_literal")


class References(Struct, frozen=True):
    modules: frozenset[str] = frozenset()
    strings: frozenset[str] = frozenset()
    """Any of them may name a file."""
    is_whole: bool = False
    """False if it computes the name of a module, or if an import may lie in a part that could not be read."""


def references_in(path: str, source: bytes) -> References:
    language = tree_language_of(path)
    root = language.root(source) if language and language.grammar in _QUERIES else None
    if language is None or root is None or _has_long_error(root):
        return References()
    found = tree_sitter.QueryCursor(_query(language.grammar)).captures(root)
    # `vi.mock(import("./a.js"))` names its module in the inner call.
    modules = [node for node in found.get("module", ()) if not text_of(node).startswith("import(")]
    embedded = (word for node in found.get("embed", ()) for word in text_of(node).split()[1:])
    return References(
        frozenset(string_value(node) for node in modules if node.type in _LITERALS),
        frozenset([*map(text_of, found.get("string", ())), *(w.removeprefix("all:") for w in embedded)]),
        is_whole="unread" not in found and all(node.type in _LITERALS for node in modules),
    )


def _has_long_error(root: tree_sitter.Node) -> bool:
    broken = [root] if root.has_error else []
    for node in broken:
        if node.is_error and node.child_count > _MOST_TOKENS_IN_AN_ERROR:
            return True
        broken += [child for child in node.children if child.has_error]
    return False


@functools.cache
def _query(grammar: str) -> tree_sitter.Query:
    return tree_sitter.Query(grammar_named(grammar), _QUERIES[grammar])
