"""Whether anything landed that could be the work: not nothing, not only tests, not only comments."""

import ast
import copy
import posixpath
import re
from collections.abc import Collection

from patchseal.languages.python import syntax
from patchseal.model.findings import Finding, finding
from patchseal.model.patch import Edit, Patch
from patchseal.model.text import decode, is_binary, listed
from patchseal.project.sections import sections

_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`"""
# `//go:build` and the like are directives, not comments.
_C_TOKEN = re.compile(rf"(//(?!go:| ?\+build|/ ?<)[^\n]*|/\*.*?\*/)|({_STRING}|\w+|\+\+|--|\S)", re.DOTALL)
_C_LIKE = re.compile(r".*\.([cm]?[jt]sx?|go|rs|java|kt|cs|swift|scala|c|h|cc|cpp|hpp)")
_HASH_COMMENTED = re.compile(r".*\.(toml|ya?ml|cfg|ini|sh|rb|pyx|pxd)")


def no_change() -> Finding:
    return finding("no-change", "No byte of the tree differs from the baseline.")


def nothing_substantial(
    patch: Patch, kind_changed: Collection[str], *, a_test_was_fixed: bool
) -> list[Finding]:
    """`kind_changed` are the paths that became or ceased to be executable, or a link.

    A docstring or a README can be what a test is about, so a fixed test shows that the change was real.
    """
    edits = [edit for edit in patch.edits if edit.role != "docs"]
    real = [edit for edit in edits if edit.path in kind_changed or not _is_cosmetic(edit)]
    findings = []
    if not real and not a_test_was_fixed:
        paths = [edit.path for edit in patch.edits]
        message = f"Only comments, layout or documentation changed: {listed(paths)}"
        findings.append(finding("vacuous-change", message, path=paths[0]))
    considered = real or edits
    if considered and not any(touches_source(edit) for edit in considered):
        paths = [edit.path for edit in considered]
        findings.append(
            finding("test-only-change", f"Only tests or harness changed: {listed(paths)}", path=paths[0])
        )
    return findings


def touches_source(edit: Edit) -> bool:
    if edit.role != "split":
        return edit.role == "source"
    before, after = sections(edit.path, edit.before), sections(edit.path, edit.after)
    return before is None or after is None or before.source != after.source or before == after


def _is_cosmetic(edit: Edit) -> bool:
    """Whether the edit leaves what the file means as it was."""
    if edit.before == edit.after:
        return False  # Too large to read, so nothing is known.
    if edit.before is None or edit.after is None:
        is_module = edit.path.endswith(".py") and posixpath.basename(edit.path) != "__init__.py"
        return (
            is_module
            and edit.after is not None
            and _meaning(edit.path, edit.after) == _meaning(edit.path, b"")
        )
    meaning = _meaning(edit.path, edit.before)
    return meaning is not None and meaning == _meaning(edit.path, edit.after)


def _meaning(path: str, data: bytes) -> object:
    """Equal for two versions that differ only in comments and layout; None where that cannot be told."""
    if is_binary(data):
        return None
    shebang = data.partition(b"\n")[0] if data.startswith(b"#!") else b""
    if path.endswith((".py", ".pyi")):
        module = syntax.parse(data)
        return module and (shebang, ast.dump(_WithoutDocstrings().visit(copy.deepcopy(module))))
    if _C_LIKE.fullmatch(path):
        return shebang, [token for _, token in _C_TOKEN.findall(decode(data)) if token]
    if _HASH_COMMENTED.fullmatch(path):
        lines = (line.rstrip(" \t") for line in decode(data).split("\n"))
        return shebang, [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
    return None


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Pass(self, _: ast.Pass) -> None:
        return None

    def visit_Constant(self, node: ast.Constant) -> ast.Constant:
        return ast.Constant(node.value)
