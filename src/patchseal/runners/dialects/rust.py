"""cargo-nextest. A report names the test binary and the module path, and never the file."""

from collections import defaultdict

from patchseal.runners.dialects.tree import Tree, at
from patchseal.runners.junit import Case


def translated(cases: list[Case], tree: Tree) -> list[Case]:
    if all(case.result.path for case in cases):
        return cases
    defined: dict[str, set[str]] = defaultdict(set)
    for path in tree.paths(".rs"):
        for title in tree.titles(path) if b"test" in tree.files[path] else ():
            defined[title.text].add(path)
    return [case if case.result.path else at(case, _file_of(case, defined)) for case in cases]


def _file_of(case: Case, defined: dict[str, set[str]]) -> str | None:
    *modules, name = case.name.split("::")
    _, _, binary = case.classname.partition("::")
    # Only an integration test's binary is named `crate::file`.
    is_integration = bool(binary) and "/" not in binary
    found = [path for path in defined.get(name, ()) if ("/src/" not in f"/{path}") == is_integration]
    for word in (binary, *modules):
        found = [path for path in found if word in path.removesuffix(".rs").split("/")] or found
    return found[0] if len(found) == 1 else None
