"""The test side of a source file: `#[cfg(test)]` items, `import.meta.vitest` blocks, and `TEST_RUNNER`."""

from patchseal.languages.grammars import parse
from patchseal.model.patch import Edit
from patchseal.project import rust_tests
from patchseal.project.django_settings import with_test_runner_of
from patchseal.project.roles import JAVASCRIPT

IN_SOURCE = b"import.meta.vitest"


def with_inline_tests_of(path: str, code: bytes, tests: bytes | None) -> bytes:
    """One version of a file, with the inline tests of another in the place of its own."""
    if path.endswith(".rs"):
        return rust_tests.with_tests_of(code, tests or b"")
    if path.endswith(".py"):
        return with_test_runner_of(code, tests or b"")
    if not path.endswith(JAVASCRIPT):
        return code
    own, wanted = _vitest_blocks(path, code), _vitest_blocks(path, tests or b"")
    if own == wanted:
        return code
    for block in own:
        code = code.replace(block, b"", 1)
    return b"\n".join([code, *wanted])


def holds_inline_tests(edit: Edit) -> bool:
    return with_inline_tests_of(edit.path, edit.after or b"", None) != (edit.after or b"")


def edits_inline_tests(edit: Edit) -> bool:
    return with_inline_tests_of(edit.path, edit.after or b"", edit.before) != (edit.after or b"")


def edits_only_inline_tests(edit: Edit) -> bool:
    if edit.before is None or edit.after is None or not edits_inline_tests(edit):
        return False
    before, after = (with_inline_tests_of(edit.path, side, None) for side in (edit.before, edit.after))
    return before.split() == after.split()


def _vitest_blocks(path: str, source: bytes) -> list[bytes]:
    """A block with an `else` chooses what the code does, and so is source."""
    statements = parse(path, source).children if IN_SOURCE in source else []
    return [
        node.text or b""
        for node in statements
        if node.type == "if_statement" and node.child_by_field_name("alternative") is None
        if (condition := node.child_by_field_name("condition"))
        and (condition.text or b"").strip(b"( )") == IN_SOURCE
    ]
