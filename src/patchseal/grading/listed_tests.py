"""From the names in a task's two lists to test files and to the runner's own test ids.

The lists were scraped from runners' logs. So a name may be a pytest id, a bare function name, unittest's
`test_x (module.Class)`, a docstring's first line, or an id that was cut off at its first space.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from patchseal.languages.python.syntax import parse

# A progress mark that SWE-bench's parser took for a test.
_NO_TEST = re.compile(r"\[ *\d*%?\]?")
_UNITTEST = re.compile(r"(\w+) \(([\w.]+)\)")
_SEPARATORS = re.compile(r"::| > |[#./]| ")


def real_names(names: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if not _NO_TEST.fullmatch(name)]


def files_for(
    names: Iterable[str], hidden: Collection[str], others: Collection[str], tree: Mapping[str, bytes]
) -> frozenset[str]:
    """The files that hold those tests.

    A name that tells no file is looked for in the `hidden` test files, then in the `others`.
    """
    files: set[str] = set()
    unplaced = []
    for name in names:
        path = re.split(r"::| > ", name)[0]
        if path in tree:
            files.add(path)
        elif in_module := _files_of_module(name, [*hidden, *others]):
            files.update(in_module)
        else:
            unplaced.append(name)
    words = {word.encode(errors="replace") for name in unplaced for word in _parts(name)[0][-1:]}
    if words:
        files.update(hidden)
        for path in files:
            words -= set(re.findall(rb"\w+", tree[path]))
    if words:
        files.update(path for path in others if not words.isdisjoint(re.findall(rb"\w+", tree[path])))
    return frozenset(files)


def docstring_names(sources: Mapping[str, bytes]) -> dict[str, list[str]]:
    """For the first line of a test's docstring, which unittest prints for a name, the tests that have it."""
    found = defaultdict(list)
    for path, source in sources.items():
        module = parse(source) if path.endswith(".py") else None
        for owner in ast.walk(module) if module else ():
            for test in owner.body if isinstance(owner, ast.ClassDef) else ():
                if isinstance(test, ast.FunctionDef | ast.AsyncFunctionDef) and (
                    text := ast.get_docstring(test)
                ):
                    found[text.partition("\n")[0].strip()].append(test.name)
    return dict(found)


class IdIndex:
    """The ids of one run, to be looked up by a listed name."""

    def __init__(self, ids: Iterable[str], docstrings: Mapping[str, list[str]]) -> None:
        self._ids = set(ids)
        self._docstrings = docstrings
        self._by_last_part: dict[str, list[tuple[str, list[str], str]]] = defaultdict(list)
        for test in sorted(self._ids):
            parts, case = _parts(test)
            self._by_last_part[parts[-1] if parts else ""].append((test, parts, case))

    def named(self, name: str) -> list[str]:
        """Every test that the name can mean."""
        if name in self._ids:
            return [name]
        functions = self._docstrings.get(name)
        return [test for each in functions or [name] for test in self._ending_like(each)]

    def _ending_like(self, name: str) -> list[str]:
        wanted, case = _parts(name)
        candidates = self._by_last_part.get(wanted[-1], []) if wanted else []
        found = [(test, own) for test, parts, own in candidates if parts[-len(wanted) :] == wanted]
        if not found and len(wanted) > 1 and "::" not in name:
            # A package's name and its folder may differ at the front, or in the middle as in `src/`.
            found = [(test, own) for test, parts, own in candidates if _is_within(wanted, parts)]
        exact = [test for test, own in found if own == case]
        return exact or [test for test, own in found if _is_same_case(case, own)]


def _parts(name: str) -> tuple[list[str], str]:
    """The words of a name from the outside in, and its parameters."""
    if match := _UNITTEST.fullmatch(name):
        name = f"{match[2].removesuffix(f'.{match[1]}')}.{match[1]}"
    head, bracket, case = name.partition("[")
    return [part for part in _SEPARATORS.split(head.replace(".py::", "::")) if part], bracket + case


def _is_within(wanted: list[str], parts: list[str]) -> bool:
    remaining = iter(parts)
    return all(part in remaining for part in wanted)


def _is_same_case(listed: str, own: str) -> bool:
    # SWE-bench cuts an id at its first space, and shortens a parameter that is an absolute path.
    is_cut = own.startswith(f"{listed} ") or (
        listed.count("[") > listed.count("]") and own.startswith(listed)
    )
    return not listed or is_cut or (listed.startswith("[/") and own.endswith(listed[1:]))


def _files_of_module(name: str, paths: Iterable[str]) -> list[str]:
    match = _UNITTEST.fullmatch(name)
    if not match:
        return []
    module = match[2].removesuffix(f".{match[1]}").rpartition(".")[0].replace(".", "/")
    return [path for path in paths if f"/{path}".endswith(f"/{module}.py")]
