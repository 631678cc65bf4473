"""The language of a file, the parts of a test's id, and where that test is written."""

import functools
import posixpath
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from patchseal.languages.by_pattern import CLike, HashCommented
from patchseal.languages.grammars import GRAMMARS
from patchseal.languages.language import Definition, Language
from patchseal.languages.python.language import Python

if TYPE_CHECKING:
    from patchseal.languages.treesitter.language import TreeLanguage

_WITHOUT_A_GRAMMAR = {
    **dict.fromkeys((".py", ".pyi"), Python()),
    **dict.fromkeys((".kt", ".cs", ".swift", ".scala", ".c", ".h", ".cc", ".cpp", ".hpp"), CLike()),
    **dict.fromkeys(
        (".toml", ".yml", ".yaml", ".cfg", ".ini", ".sh", ".rb", ".pyx", ".pxd"), HashCommented()
    ),
}


def language_of(path: str) -> Language:
    return tree_language_of(path) or _WITHOUT_A_GRAMMAR.get(posixpath.splitext(path)[1], Language())


def tree_language_of(path: str) -> "TreeLanguage | None":
    """The file's language, if tree-sitter parses it."""
    grammar = GRAMMARS.get(posixpath.splitext(path)[1])
    return _tree_language(grammar) if grammar else None


@functools.cache
def _tree_language(grammar: str) -> "TreeLanguage":
    from patchseal.languages.treesitter import go, java, javascript, rust

    return {"go": go.Go, "rust": rust.Rust, "java": java.Java}.get(grammar, javascript.JavaScript)(grammar)


def function_of(test: str) -> str:
    """A pytest id without its parameters, or a Go id without its subtest."""
    path, separator, name = test.partition("::")
    if "/" in name and (go_test := re.match(r"(Test\w*)/\S*$", name)):
        return path + separator + go_test[1]
    return path + separator + name.partition("[")[0] if path.endswith(".py") else test


def short_name(test: str) -> str:
    """The test's own name, without file, class, suite or parameters."""
    name = function_of(test).rpartition("::")[2].rpartition(" > ")[2]
    return name.partition("/")[0] if re.match(r"Test\w*/", name) else name


def is_named(test: str, name: str) -> bool:
    """Whether `name` is the test, its function, its class, its file or a folder above it."""
    return name in (test, function_of(test), short_name(test), test.partition("::")[2]) or test.startswith(
        (f"{name}::", f"{name.rstrip('/')}/")
    )


def definition_of(test: str, path: str | None, files: Mapping[str, bytes]) -> Definition | None:
    if path is None or path not in files:
        return None
    defined = language_of(path).tests(files[path])
    return defined.get(function_of(test).partition("::")[2]) or defined.get(short_name(test))


def file_of(test: str, edited: Iterable[str], *trees: Mapping[str, bytes]) -> str:
    """The file that its id names. Where ids name none, as in Go and Rust, one in `edited` that defines it."""
    named = test.partition("::")[0]
    if any(named in files for files in trees):
        return named
    return next((path for path in edited for files in trees if definition_of(test, path, files)), named)


def text_of(test: str, path: str, files: Mapping[str, bytes]) -> tuple[str, ...] | None:
    """The lines of the test in that file, or None if it is not found there."""
    found = definition_of(test, path, files)
    return found.lines if found else None


def is_rewritten(
    test: str, edited: Iterable[str], before: Mapping[str, bytes], after: Mapping[str, bytes]
) -> bool:
    """Whether the test's own lines differ between two trees, which differ in the files `edited`."""
    path = file_of(test, edited, after, before)
    return text_of(test, path, before) != text_of(test, path, after)
