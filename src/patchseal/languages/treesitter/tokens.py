"""What a file says, without its comments and without what a formatter may change."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from patchseal.languages.grammars import text_of
from patchseal.languages.treesitter.literals import STRINGS, number_value, string_value

if TYPE_CHECKING:
    from tree_sitter import Node

# Comments that a compiler or a test runner obeys.
_DIRECTIVE = re.compile(
    r"//(go:|export | ?\+build|/ ?<)|@(ts-(ignore|nocheck|expect-error)|jsx\w*|(vitest|jest)-environment)\b"
)
_GO_OUTPUT = re.compile(r"//\s*(unordered )?output:", re.IGNORECASE)
_ONLY_BRACKETS = ("parenthesized_expression", "parenthesized_type", "formal_parameters", "required_parameter")
_UNORDERED = ("import_spec_list", "use_list")
_CLOSING = (")", "]", "}", ">")


def tokens_of(node: Node, grammar: str) -> list[str]:
    """Each node is bracketed and named, so that equal lists mean equal trees."""
    if node.type in STRINGS:
        value, parent = string_value(node), node.parent
        is_key = parent and parent.type == "pair" and parent.child(0) == node
        # Only in JavaScript is the kind of quote a matter of style.
        prefix = '"' if node.type == "string" else text_of(node)[:1]
        return [value if is_key else prefix + value]
    if node.type == "number":
        return [f"{number_value(node)}{'n' * text_of(node).endswith('n')}"]
    if node.type == "jsx_text":
        return text_of(node).split()
    if not node.child_count or node.type.endswith("comment"):
        return [text_of(node).rstrip() if node.type.endswith("comment") else text_of(node)]
    children = list(_meaningful(node, grammar))
    if node.type in _ONLY_BRACKETS or _is_braced_expression(node, grammar):
        return [
            token for child in children if child.type not in "(){}" for token in tokens_of(child, grammar)
        ]
    if node.type == "expression_statement" and len(children) == 1:
        return tokens_of(children[0], grammar)
    if node.type in ("union_type", "intersection_type") and children and not children[0].is_named:
        return tokens_of(children[-1], grammar)  # A leading `|` is a matter of style.
    # rustfmt sorts each run of `use` lines.
    runs = itertools.groupby(children, lambda child: child.type == "use_declaration")
    inner: list[list[str]] = []
    for is_use, run in runs:
        found = [tokens_of(child, grammar) for child in run]
        inner += sorted(found) if is_use else found
    return [
        f"<{node.type}",
        *(t for each in (sorted(inner) if node.type in _UNORDERED else inner) for t in each),
        ">",
    ]


def _meaningful(node: Node, grammar: str) -> Iterator[Node]:
    children, in_output = [], False
    for child in node.children:
        if child.type.endswith("comment"):
            in_output = grammar == "go" and (in_output or bool(_GO_OUTPUT.match(text_of(child))))
            if not (in_output or _DIRECTIVE.search(text_of(child)) or _is_cgo_preamble(child)):
                continue
        children.append(child)
    for at, child in enumerate(children):
        is_last = at + 1 == len(children) or children[at + 1].type in _CLOSING
        is_spare_comma = child.type == "," and (is_last or node.type in ("object_type", "interface_body"))
        ends_statement = (
            child.type in (";", "\n", "") and grammar != "rust" and not node.type.startswith("for_")
        )
        is_idle = child.type == "empty_statement" and node.type in ("program", "statement_block")
        if not (is_spare_comma or ends_statement or is_idle):
            yield child


def _is_cgo_preamble(comment: Node) -> bool:
    following: Node | None = comment
    for _ in range(200):
        if following is None or following.type != "comment":
            break
        following = following.next_sibling
    return following is not None and following.type == "import_declaration" and '"C"' in text_of(following)


def _is_braced_expression(node: Node, grammar: str) -> bool:
    """rustfmt adds or drops the braces around the one expression of a closure or a match arm."""
    is_arm = node.parent is not None and node.parent.type in ("closure_expression", "match_arm")
    return grammar == "rust" and node.type == "block" and is_arm and node.named_child_count == 1
