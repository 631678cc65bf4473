"""Which names a piece of code assigns to."""

import functools
from collections.abc import Iterator

from patchseal.languages.treesitter.code import Code


@functools.lru_cache(maxsize=4096)
def assigned_in(node: Code) -> frozenset[str]:
    targets = (each.parts[0] for each in node.walk() if each.kind == "assign")
    return frozenset(name.label for target in targets for name in _assigned_names(target))


def _assigned_names(target: Code) -> Iterator[Code]:
    if target.kind == "data":
        yield from (node for node in target.walk() if node.kind == "name")
    elif target.kind == "name":
        yield target


@functools.lru_cache(maxsize=4096)
def assigned_by_functions_in(node: Code) -> frozenset[str]:
    """Nothing tells when an inner function runs, and so what these names hold."""
    if node.kind == "function":
        return assigned_in(node)
    return frozenset().union(*(assigned_by_functions_in(part) for part in node.parts if part.size > 4))
