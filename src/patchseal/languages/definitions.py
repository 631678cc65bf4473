"""The language of a file, the parts of a test's id, and where that test is written."""

import re
from collections.abc import Mapping

from patchseal.languages.by_pattern import CLike, HashCommented
from patchseal.languages.language import Definition, Language
from patchseal.languages.python.language import Python

_LANGUAGES = {
    r"pyi?": Python(),
    r"[cm]?[jt]sx?|go|rs|java|kt|cs|swift|scala|c|h|cc|cpp|hpp": CLike(),
    r"toml|ya?ml|cfg|ini|sh|rb|pyx|pxd": HashCommented(),
}


def language_of(path: str) -> Language:
    known = (language for suffix, language in _LANGUAGES.items() if re.search(rf"\.({suffix})$", path))
    return next(known, Language())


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
