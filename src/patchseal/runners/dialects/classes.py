"""Runners that name a test's class with dots: Surefire, Gradle, and pytest or unittest writing JUnit XML."""

import functools
from collections import defaultdict

from msgspec.structs import replace

from patchseal.runners.dialects.tree import Tree, at
from patchseal.runners.junit import Case

_ENDINGS = (".py", ".java", ".kt", ".scala", ".groovy")


def translated(cases: list[Case], tree: Tree) -> list[Case]:
    by_stem = defaultdict(list)
    for path in tree.paths(*_ENDINGS):
        by_stem[path.rpartition(".")[0].rpartition("/")[2]].append(path)

    @functools.cache
    def locate(dotted: str) -> tuple[str | None, list[str]]:
        """The one file that a leading part of the name spells, and the rest of the name."""
        parts = dotted.partition("$")[0].split(".")
        for length in range(len(parts), 0, -1):
            tail = "/" + "/".join(parts[:length])
            found = [
                p for p in by_stem.get(parts[length - 1], ()) if f"/{p.rpartition('.')[0]}".endswith(tail)
            ]
            exact = [p for p in found if p.rpartition(".")[0] == f"{tree.folder}{tail}".lstrip("/")]
            if len(exact or found) == 1:
                return (exact or found)[0], parts[length:]
        return None, []

    def placed(case: Case) -> Case:
        path, classes = locate(case.name if case.unloadable else case.classname)
        # A crate or a `describe` may share its name with some Python script.
        is_python = path is not None and path.endswith(".py")
        if (
            path is None
            or case.result.path not in (None, path)
            or (is_python and not _is_python_test(case, path))
        ):
            return case
        case = at(case, path, case.result.line)
        return replace(case, classname="::".join([path, *classes])) if is_python else case

    return [placed(case) for case in cases]


def _is_python_test(case: Case, path: str) -> bool:
    return "pytest" in case.suites or "test" in path.rpartition("/")[2].lower()
