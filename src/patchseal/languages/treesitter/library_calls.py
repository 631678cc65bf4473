"""Calls of a language's own library whose result is plain from what they are given."""

from patchseal.languages.treesitter.code import Code, make

# Calls that give back what they were given, as far as a comparison can tell.
_SAME_AS_OWNER = frozenset(
    {"unwrap", "clone", "to_string", "to_owned", "into", "as_str", "as_ref", "as_slice", "to_vec"}
    | {"iter", "into_iter", "copied", "cloned", "stream"}
)
_SAME_AS_ARGUMENT = frozenset({"String.from", "Object.freeze", "Box.new"})
_LISTS = frozenset({"List.of", "Arrays.asList", "Set.of", "Stream.of"})


def result_of(callee: Code, arguments: list[Code]) -> Code | None:
    """None for any other call."""
    if callee.kind != "member":
        return None
    owner = callee.parts[0]
    if callee.label in _SAME_AS_OWNER and not arguments:
        return owner
    if callee.label == "expect" and [each.kind for each in arguments] == ["literal"] and owner.kind == "call":
        return owner
    if callee.dotted in _SAME_AS_ARGUMENT and len(arguments) == 1:
        return arguments[0]
    if callee.dotted in _LISTS:
        return make("data").with_parts(arguments)
    if callee.label == "len" and not arguments:
        return make("member", "length", [owner])
    rows = owner.parts[0] if owner.kind == "held" else owner
    if (
        rows.kind == "data"
        and rows.parts
        and arguments
        and all(type(each.label) is int for each in arguments)
    ):
        bounds = [each.label for each in arguments]
        cut = {"slice": [*bounds, None][:2], "take": [0, bounds[0]], "skip": [bounds[0], None]}.get(
            callee.label
        )
        return rows.with_parts(rows.parts[slice(*cut)]) if cut else None
    return None
