"""`go test`, through gotestsum or go-junit-report. A report names the package, and never the file."""

import functools
import posixpath
import re
from collections import defaultdict

from msgspec.structs import replace

from patchseal.model.outcomes import CaseResult
from patchseal.runners.dialects.tree import Tree, at
from patchseal.runners.go.module import module_names
from patchseal.runners.junit import Case

_NOT_BUILT = re.compile(r"\bFAIL\s+(\S+) \[(?:build|setup) failed\]")
_ERROR = re.compile(r"^(?:\./|vet: )?(\S+\.go):\d+:\d+: .*", re.MULTILINE)
_WHOLE_PACKAGE = ("TestMain", "[build failed]", "[setup failed]", "Failure")


class _Packages:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.test_files: dict[str, list[str]] = defaultdict(list)
        modules = module_names(tree.files)
        for path in tree.paths("_test.go"):
            home = max((m for m in modules if not m or path.startswith(f"{m}/")), key=len, default=None)
            if home is not None and "/testdata/" not in f"/{path}":
                inner = posixpath.dirname(path[len(home) :].lstrip("/"))
                self.test_files[posixpath.join(modules[home], inner).rstrip("/")].append(path)
        self._defined = functools.cache(lambda path: {title.text for title in tree.titles(path)})

    def file_of(self, package: str, test: str) -> str | None:
        """A subtest is in its parent's file, unless it is a suite's method."""
        for name in reversed(test.split("/")[:2]):
            found = [path for path in self.test_files[package] if name in self._defined(path)]
            if len(found) == 1:
                return found[0]
        return None

    def not_built(self, package: str, detail: str = "") -> list[Case]:
        paths = self.test_files[package]
        errors = list(_ERROR.finditer(self._tree.failure_output))
        folder = posixpath.relpath(posixpath.dirname(paths[0]) or ".", self._tree.folder or ".")
        own = [error for error in errors if (posixpath.dirname(error[1]) or ".") == folder]
        detail = next((error[0][:300] for error in own + errors), detail or "the build failed")
        return [
            Case(package, (), path, CaseResult("fail", path, None, detail), unloadable=True) for path in paths
        ]


def translated(cases: list[Case], tree: Tree) -> list[Case]:
    if not tree.paths("_test.go"):
        return cases
    packages, result = _Packages(tree), []
    for case in cases:
        package = next((name for name in (*case.suites, case.classname) if name in packages.test_files), None)
        if package is None or case.result.path:
            result.append(case)
        elif case.name not in _WHOLE_PACKAGE or case.result.outcome != "fail":
            result.append(at(replace(case, classname=package), packages.file_of(package, case.name)))
        else:
            result += packages.not_built(package, case.result.detail)
    # Before Go 1.24 a package that does not compile is in no report, and a bad import empties the report.
    named = set(_NOT_BUILT.findall(tree.failure_output))
    none_built = not cases and not named and _ERROR.search(tree.failure_output)
    for package in packages.test_files:
        if none_built or package in named:
            result += packages.not_built(package)
    return result
