"""What the mocking libraries' calls replace."""

import re
from collections.abc import Iterator

from patchseal.languages.treesitter.code import NOTHING, Code

_STUBS = re.compile(r"mock(Return|Resolved)Value(Once)?|mockImplementation(Once)?|returns|resolves|callsFake")


def replaced_by(call: Code) -> Iterator[str]:
    """The functions for which a call of a mocking library sets the result."""
    start = call.parts[0].parts[0] if call.parts[0].kind == "member" else NOTHING
    if _STUBS.fullmatch(call.name):
        while start.kind == "call" and _STUBS.fullmatch(start.name):
            start = start.parts[0].parts[0]
        named = (
            start.arguments[-1] if start.name in ("spyOn", "stub", "mocked") and start.arguments else start
        )
        if named.kind != "call":
            yield str(named.label) if named.kind == "literal" else named.name
    elif call.chain[-2:] == ["mock", "method"] and len(call.arguments) > 2:
        yield str(call.arguments[1].label)
    elif call.name in ("thenReturn", "thenAnswer", "willReturn") and start.arguments:
        yield start.arguments[0].name
    elif call.dotted in ("vi.mock", "jest.mock", "vi.doMock", "jest.doMock", "mock.module", "t.mock.module"):
        module = next(iter(call.arguments[0].strings), "") if call.arguments else ""
        keys = [
            node.parts[0].label for each in call.arguments[1:] for node in each.walk() if node.kind == "pair"
        ]
        yield from (f"{module}\0{key}" for key in keys or ["*"])
