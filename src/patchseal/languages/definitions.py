"""Where a test is written, in any language, and what it says."""

import functools
import re
from collections.abc import Mapping

from msgspec import Struct

from patchseal.languages.python import syntax
from patchseal.model.text import lines_in

_TITLE = re.compile(r"""^\s*(?:func (Test\w+)\(|(?:it|test)(?:\.\w+)?\(\s*(["'`])(.+?)\2)""")


class Definition(Struct, frozen=True):
    line: int
    lines: tuple[str, ...]
    """With its decorators."""
    key: str
    """Equal for tests that differ only in name, place and layout."""


def function_of(test: str) -> str:
    """A pytest id without its parameters, or a Go id without its subtest."""
    path, separator, name = test.partition("::")
    if go_test := re.match(r"(Test\w*)/\S*$", name):
        return path + separator + go_test[1]
    return path + separator + name.partition("[")[0] if path.endswith(".py") else test


def short_name(test: str) -> str:
    """The test's own name, without file, class, suite or parameters."""
    name = function_of(test).rpartition("::")[2].rpartition(" > ")[2]
    return name.partition("/")[0] if re.match(r"Test\w*/", name) else name


def definition_of(test: str, path: str | None, files: Mapping[str, bytes]) -> Definition | None:
    if path is None or path not in files:
        return None
    defined = definitions_in(files[path], path.endswith(".py"))
    return defined.get(function_of(test).partition("::")[2]) or defined.get(short_name(test))


@functools.lru_cache(maxsize=512)
def definitions_in(source: bytes, is_python: bool) -> dict[str, Definition]:
    """Tests by name: `Class::function` in Python, the title or function name elsewhere."""
    lines = lines_in(source)
    if not is_python:
        return _by_indentation(lines)
    module = syntax.parse(source)
    return {
        name: Definition(first, tuple(lines[first - 1 : function.end_lineno]), syntax.body_key(function))
        for name, function in (syntax.defined_tests(module) if module else {}).items()
        for first in [syntax.first_line(function)]
    }


def _by_indentation(lines: list[str]) -> dict[str, Definition]:
    found = {}
    for index, line in enumerate(lines):
        if title := _TITLE.match(line[:400]):
            end = index + 1
            while end < len(lines) and (not lines[end].strip() or _indent(lines[end]) > _indent(line)):
                end += 1
            body = "".join([line[title.end() :], *lines[index + 1 : end]])
            found[title[1] or title[3]] = Definition(
                index + 1, tuple(lines[index:end]), "".join(body.split())
            )
    return found


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
