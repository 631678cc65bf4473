"""From a grammar's own tree to `Code`. The grammars' names seldom clash, so one table serves."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, cast

from patchseal.languages.grammars import parse_as, text_of
from patchseal.languages.treesitter.code import NOTHING, TRUE, Code, Kind, Lines, make
from patchseal.languages.treesitter.literals import NUMBER, STRINGS, number_value, string_value, unescaped

if TYPE_CHECKING:
    from tree_sitter import Node


def _each(types: str, shape: str) -> dict[str, str]:
    return dict.fromkeys(types.split(), shape)


# A shape is a kind, then the node's fields. `@field` is the label and `=word` a fixed one; `*field` stands
# for that field's children, and `*` for the node's own.
_SHAPES = {
    "call_expression": "call function *arguments",
    "new_expression": "call constructor *arguments",
    "object_creation_expression": "call type *arguments",
    "member_expression": "member @property object",
    "selector_expression": "member @field operand",
    "field_expression": "member @field value",
    "field_access": "member @field object",
    "struct_expression": "data @name *body",
    "field_initializer": "pair field value",
    "mod_item": "module @name body",
    **_each(
        "class_declaration abstract_class_declaration enum_declaration record_declaration",
        "module @name body",
    ),
    "impl_item": "module @type body",
    "public_field_definition": "bind name value",
    "field_definition": "bind property value",
    "array_creation_expression": "data *value",
    "for_in_statement": "loop left right body",
    "for_expression": "loop pattern value body",
    "enhanced_for_statement": "loop name value body",
    "short_var_declaration": "bind left right",
    "let_condition": "binary === value pattern",
    "return_statement": "exit =return *",
    "return_expression": "exit =return *",
    "throw_statement": "exit =throw *",
    "await_expression": "unary =await *",
    "reference_expression": "unary =& value",
    **_each("break_statement break_expression", "exit =break"),
    **_each("continue_statement continue_expression", "exit =continue"),
    **_each("subscript_expression index_expression array_access", "index *"),
    **_each("if_expression ternary_expression", "if condition consequence alternative"),
    **_each("while_statement while_expression do_statement loop_expression", "loop - condition body"),
    **_each("variable_declarator var_spec const_spec const_item static_item", "bind name value"),
    **_each("pair pair_pattern keyed_element element_value_pair", "pair *"),
    **_each("array object array_pattern object_pattern literal_value array_initializer", "data *"),
    **_each("array_expression tuple_expression tuple_pattern slice_pattern expression_list", "data *"),
    **_each("tuple_struct_pattern", "call *"),
    **_each("annotation marker_annotation", "call name *arguments"),
    **_each("program source_file statement_block block statement_list declaration_list", "block *"),
    **_each("class_body constructor_body", "block *"),
    **_each("lexical_declaration variable_declaration var_spec_list", "block =declaration *"),
    **_each("var_declaration const_declaration", "block =declaration *"),
}
# Nodes that stand for their first child.
_WRAPPERS = frozenset(
    """expression_statement parenthesized_expression as_expression satisfies_expression non_null_expression
    else_clause literal_element try_expression type_cast_expression generic_function generic_type
    template_substitution computed_property_name finally_clause attribute_item inner_attribute_item
    assignment_pattern object_assignment_pattern defer_statement go_statement yield_statement""".split()  # noqa: SIM905
)
FUNCTIONS = frozenset(
    """function_declaration function_expression generator_function generator_function_declaration
    arrow_function method_definition method_declaration func_literal function_item closure_expression
    lambda_expression constructor_declaration""".split()  # noqa: SIM905
)
_CONSTANTS = {"true": True, "false": False, "null": None, "nil": None, "undefined": None, "None": None}
_LEFT_OUT = re.compile(r"\w*comment|type_(arguments|annotation)|optional_chain|(mutable|empty)_\w+")
_STANDARD_MACROS = ("cfg", "dbg", "eprintln", "format", "matches", "println")
_CASES = ("switch_case", "switch_default", "expression_case", "default_case", "match_arm", "switch_rule")


def lowered(node: Node | None) -> Code:
    if node is None:
        return NOTHING
    code = _lowered(node)
    is_placed = code.lines.first and code.kind != "literal"
    lines = code.lines if is_placed else _lines_of(node)
    return Code(code.kind, code.label, code.parts, lines, code.size)


def _lowered(node: Node) -> Code:
    kind = node.type
    if kind in STRINGS:
        return make("literal", string_value(node))
    if NUMBER.fullmatch(kind):
        return make("literal", number_value(node))
    if special := _SPECIAL.get(kind):
        return special(node)
    if kind in FUNCTIONS:
        return _function(node)
    if kind in _SHAPES:
        return _annotated(node, _shaped(node, *_SHAPES[kind].split()))
    if not node.named_child_count:
        text = text_of(node)
        return make("literal", _CONSTANTS[text]) if text in _CONSTANTS else make("name", text)
    parts = _all(_children(node))
    return parts[0] if kind in _WRAPPERS and parts else make("other", kind, parts)


def _lines_of(node: Node) -> Lines:
    return Lines(node.start_point.row + 1, node.end_point.row + 1)


def _children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not _LEFT_OUT.fullmatch(child.type)] if node else []


def _field(node: Node, *names: str) -> Node | None:
    return next((found for name in names if (found := node.child_by_field_name(name))), None)


def _all(nodes: Iterable[Node]) -> list[Code]:
    """Rust writes an item's attributes before it, as nodes of their own."""
    parts: list[Code] = []
    marks: list[Code] = []
    for node in nodes:
        if node.type == "attribute_item":
            marks.append(lowered(node))
        else:
            parts.append(_marked(marks, lowered(node)))
            marks = []
    return parts


def _marked(marks: list[Code], item: Code) -> Code:
    return make("marked", "", [*marks, item], Lines(marks[0].lines.first, item.lines.last)) if marks else item


def _annotated(node: Node, item: Code) -> Code:
    """Java writes annotations among a declaration's modifiers."""
    modifiers = node.named_child(0) if node.named_child_count else None
    if modifiers is None or modifiers.type != "modifiers":
        return item
    lines = _lines_of(node)
    return _marked(_all(_children(modifiers)), make(item.kind, item.label, item.parts, lines))


def _shaped(node: Node, kind: str, *fields: str) -> Code:
    label, parts = "", []
    for field in fields:
        if field[0] in "@=":
            label = "".join(text_of(_field(node, field[1:])).split()) if field[0] == "@" else field[1:]
        elif field[0] == "*":
            parts += _all(_children(_field(node, field[1:]) if field[1:] else node))
        else:
            parts.append(lowered(_field(node, field)))
    if node.type == "expression_list" and len(parts) == 1:
        return parts[0]
    # A broken file can leave these without the two parts that readers count on.
    is_whole = len(parts) == 2 if kind in ("pair", "index") else kind != "call" or parts
    return make(cast(Kind, kind), label, parts) if is_whole else make("other", node.type, parts)


def _function(node: Node) -> Code:
    written = _field(node, "parameters", "parameter")
    declared = [written] if written and written.type == "identifier" else _children(written)
    parameters = [
        lowered(name)
        for each in declared
        if each.type != "self_parameter"
        for name in each.children_by_field_name("name") or [_field(each, "pattern") or each]
    ]
    parts = [make("data", "", parameters), _body(_field(node, "body"))]
    return _annotated(node, make("function", text_of(_field(node, "name")), parts))


def _body(node: Node | None) -> Code:
    """A body that is an expression returns it, and so does a Rust block that ends in one."""
    body = lowered(node)
    if node is None:
        return body
    if node.type not in ("block", "statement_block", "constructor_body"):
        return make("block", "", [make("exit", "return", [body], body.lines)])
    is_rust = node.parent is not None and node.parent.type in ("function_item", "closure_expression")
    if is_rust and body.parts and not (_children(node)[-1].text or b"").endswith(b";"):
        *first, last = body.parts
        return make("block", "", [*first, make("exit", "return", [last], last.lines)])
    return body


def _composite(node: Node) -> Code:
    """Go's rows may leave out the names of their fields, which the rows' type then gives."""
    written, parts = _field(node, "type"), _all(_children(_field(node, "body")))
    row_type = written and _field(written, "element", "value")
    if row_type and any(
        row.kind == "data" and row.parts and row.parts[0].kind != "pair" for row in _rows(parts)
    ):
        names = [make("name", name) for name in _field_names(row_type)]
        parts = [_with_names(part, names) for part in parts]
    is_named = written is not None and written.type in ("type_identifier", "qualified_type")
    return make("data", "".join(text_of(written).split()) if is_named else "", parts)


def _rows(parts: list[Code]) -> list[Code]:
    return [part.parts[1] if part.kind == "pair" else part for part in parts]


def _with_names(row: Code, names: list[Code]) -> Code:
    if row.kind == "pair":
        return make("pair", "", [row.parts[0], _with_names(row.parts[1], names)], row.lines)
    if row.kind != "data" or not names or len(row.parts) != len(names) or row.parts[0].kind == "pair":
        return row
    return make(
        "data", "", (make("pair", "", each) for each in zip(names, row.parts, strict=True)), row.lines
    )


def _field_names(written: Node) -> list[str]:
    around = written.parent if written.type == "type_identifier" else None
    while around and written.type == "type_identifier":
        specs = (
            spec for each in around.children if each.type == "type_declaration" for spec in each.children
        )
        found = (_field(spec, "type") for spec in specs if text_of(_field(spec, "name")) == text_of(written))
        written, around = next(found, None) or written, around.parent
    fields = _children(written.named_child(0)) if written.type == "struct_type" else []
    return [text_of(name) for field in fields for name in field.children_by_field_name("name")]


def _slice(node: Node) -> Code:
    """Go's `rows[:1]` is `rows.slice(0, 1)`."""
    start, end = _field(node, "start"), _field(node, "end")
    bounds = [lowered(start) if start else make("literal", 0), *([lowered(end)] if end else [])]
    return make("call", "", [make("member", "slice", [lowered(_field(node, "operand"))]), *bounds])


def _let(node: Node) -> Code:
    """Rust's `let PATTERN = VALUE else { ... }` is a condition too."""
    bound = _shaped(node, "bind", "pattern", "value")
    if otherwise := _field(node, "alternative"):
        differs = make("binary", "!=", bound.parts[::-1])
        return make("block", "declaration", [make("if", "", [differs, lowered(otherwise), NOTHING]), bound])
    return bound


def _regex(node: Node) -> Code:
    return make("other", "regex", [make("literal", text_of(_field(node, "pattern")))])


def _operation(node: Node) -> Code:
    operands = _all(_children(node))
    sign = next((child.type for child in node.children if not child.is_named), "")
    if len(operands) == 1 and sign == "-" and type(operands[0].label) in (int, float):
        return make("literal", -operands[0].label)
    if len(operands) not in (1, 2):
        return make("other", node.type, operands)
    return make(
        "binary" if len(operands) == 2 else "unary", {"===": "==", "!==": "!="}.get(sign, sign), operands
    )


def _assignment(node: Node) -> Code:
    """`x += 1` and `x++` assign a value that is made from `x`."""
    target, *rest = _all(_children(node)) or [NOTHING]
    is_plain = any(child.type == "=" for child in node.children) and rest
    return make("assign", "", [target, rest[0] if is_plain else make("other", "update", [target, *rest])])


def _template(node: Node) -> Code:
    pieces = [
        lowered(piece)
        if piece.type == "template_substitution"
        else make("literal", unescaped(text_of(piece)))
        for piece in node.named_children
    ]
    if any(piece.type == "template_substitution" for piece in node.named_children):
        return make("other", "template", pieces)
    return make("literal", string_value(node))


def _shorthand(node: Node) -> Code:
    name = make("name", text_of(node))
    return make("pair", "", [name, name])


def _path(node: Node) -> Code:
    owner, name = _field(node, "path", "scope"), text_of(_field(node, "name"))
    return make("member", name, [lowered(owner)]) if owner else make("name", name)


def _method_call(node: Node) -> Code:
    owner, name = _field(node, "object"), text_of(_field(node, "name"))
    function = make("member", name, [lowered(owner)]) if owner else make("name", name)
    return make("call", "", [function, *_all(_children(_field(node, "arguments")))])


def _macro(node: Node) -> Code:
    """A macro's or an attribute's arguments are bare tokens, so they are parsed again as a list."""
    name, *rest = _children(node) or [node]
    arguments = _all(rest)
    if rest and rest[-1].type == "token_tree":
        inside = (rest[-1].text or b"")[1:-1]
        again = parse_as("rust", b"const _: _ = [%s\n];" % inside)
        listed = None if again.has_error else _field(again.children[0], "value")
        lines = _lines_of(node)
        arguments = [each.moved_to(lines) for each in _all(_children(listed))] if listed else _split(rest[-1])
    word = text_of(name).rpartition("::")[2].strip()
    function = make("name", f"{word}!" if word in _STANDARD_MACROS and node.type != "attribute" else word)
    return (
        make("data", "", arguments) if function.label == "vec" else make("call", "", [function, *arguments])
    )


def _split(tokens: Node) -> list[Code]:
    arguments: list[list[Code]] = [[]]
    for token in tokens.children[1:-1]:
        if token.type == ",":
            arguments.append([])
        elif not _LEFT_OUT.fullmatch(token.type):
            arguments[-1].append(lowered(token))
    return [make("other", "tokens", each) for each in arguments if each]


def _if(node: Node) -> Code:
    choice = _shaped(node, "if", "condition", "consequence", "alternative")
    if first := _field(node, "initializer"):
        lines = _lines_of(node)
        return make("block", "", [lowered(first), make("if", "", choice.parts, lines)])
    return choice


def _for(node: Node) -> Code:
    body = _field(node, "body")
    header = [child for child in _children(node) if child != body]
    if header and header[0].type == "range_clause":
        variables = lowered(_field(header[0], "left"))
        # With one variable, Go's loop is over the keys.
        row = variables.parts[-1] if variables.kind == "data" and variables.parts else NOTHING
        return make("loop", "", [row, lowered(_field(header[0], "right")), lowered(body)])
    return make("loop", "", [NOTHING, make("other", "header", _all(header)), lowered(body)])


def _try(node: Node) -> Code:
    return make("try", "", _all(child for child in _children(node) if child.type != "resource_specification"))


def _catch(node: Node) -> Code:
    parameter = next((child for child in _children(node) if child.type == "catch_formal_parameter"), None)
    caught = [text_of(child) for child in _children(parameter) if child.type == "catch_type"]
    return make("catch", "".join("".join(caught).split()), [lowered(_field(node, "body"))])


def _switch(node: Node) -> Code:
    """A block with an `if` for each case."""
    written = _field(node, "value", "condition")
    subject, conditions, arms = lowered(written) if written else TRUE, [], []
    for case in _children(_field(node, "body") or node):
        if case.type in (*_CASES, "switch_block_statement_group"):
            labels, body = _case(case)
            conditions += [
                label if subject is TRUE else make("binary", "==", [subject, label]) for label in labels
            ]
            if body or case.type not in ("switch_case", "switch_block_statement_group"):
                kept = [each for each in body if (each.kind, each.label) != ("exit", "break")]
                lines = _lines_of(case)
                conditions = conditions or [make("binary", "!=", [subject, make("variable", "default")])]
                arms.append(make("if", "", [_any_of(conditions), make("block", "", kept), NOTHING], lines))
                conditions = []
    return make("block", "switch", [lowered(_field(node, "initializer")), *arms])


def _case(case: Node) -> tuple[list[Code], list[Code]]:
    if case.type == "match_arm":
        written = _children(_field(case, "pattern"))[:1]
        arm = lowered(_field(case, "value"))
        patterns = [each for each in _all(_alternatives(written)) if each.name != "_"]
        return patterns, list(arm.parts) if arm.kind == "block" and not arm.label else [arm]
    values = _field(case, "value")
    labels = [child for child in _children(case) if child == values or child.type == "switch_label"]
    return _all(_alternatives(labels)), _all(child for child in _children(case) if child not in labels)


def _alternatives(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        is_list = node.type in ("or_pattern", "expression_list", "switch_label")
        yield from _alternatives(_children(node)) if is_list else [node]


def _any_of(conditions: list[Code]) -> Code:
    if len(conditions) < 2:
        return conditions[0]
    half = len(conditions) // 2
    return make("binary", "||", [_any_of(conditions[:half]), _any_of(conditions[half:])])


def _declarators(node: Node) -> Code:
    return _annotated(node, make("block", "declaration", _all(node.children_by_field_name("declarator"))))


def _export(node: Node) -> Code:
    return lowered(_field(node, "declaration", "value"))


def _java_assert(node: Node) -> Code:
    return make("call", "", [make("name", "assert"), *_all(_children(node))])


_SPECIAL: dict[str, Callable[[Node], Code]] = {
    "template_string": _template,
    "composite_literal": _composite,
    "slice_expression": _slice,
    "let_declaration": _let,
    "regex": _regex,
    "jsx_text": lambda node: make("literal", " ".join(text_of(node).split())),
    "method_invocation": _method_call,
    "if_statement": _if,
    "for_statement": _for,
    "catch_clause": _catch,
    "export_statement": _export,
    "assert_statement": _java_assert,
    "cast_expression": lambda node: lowered(_field(node, "value")),
    "meta_property": lambda node: make("member", "meta", [make("name", "import")]),
    **dict.fromkeys(("binary_expression", "unary_expression"), _operation),
    **dict.fromkeys(("scoped_identifier", "scoped_type_identifier"), _path),
    **dict.fromkeys(("macro_invocation", "attribute"), _macro),
    **dict.fromkeys(("try_statement", "try_with_resources_statement"), _try),
    **dict.fromkeys(("local_variable_declaration", "field_declaration"), _declarators),
    **dict.fromkeys(("shorthand_property_identifier", "shorthand_property_identifier_pattern"), _shorthand),
    **dict.fromkeys(
        ("switch_statement", "expression_switch_statement", "switch_expression", "match_expression"), _switch
    ),
    **dict.fromkeys(
        """assignment_expression assignment_statement augmented_assignment_expression compound_assignment_expr
        update_expression inc_statement dec_statement""".split(),  # noqa: SIM905
        _assignment,
    ),
}
