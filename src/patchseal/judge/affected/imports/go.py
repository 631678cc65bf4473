"""The import graph of Go packages."""

import functools
import posixpath
from collections import defaultdict
from collections.abc import Iterable

from patchseal.judge.affected.imports.graph import Graph, Node
from patchseal.languages.treesitter.references import references_in
from patchseal.model.paths import prefix_of
from patchseal.runners.go.module import is_built, module_names

_RUN_OTHER_CODE = (
    "os/exec",
    "plugin",
    "golang.org/x/sys/execabs",
    "github.com/rogpeppe/go-internal/testscript",
)
_READ_CODE = ("go/parser", "go/build", "go/importer", "golang.org/x/tools/go/")
_TESTS = "_test/"
"""After a package's folder, it stands for all its test files, which share one program."""


class GoGraph(Graph):
    def is_code(self, path: str) -> bool:
        return path.endswith(".go") and is_built(path)

    def to_try(self) -> Iterable[str]:
        """A package without tests must still compile."""
        prefix, tested = prefix_of(self.folder), self._members.keys()
        return (
            path
            for path in filter(self.is_code, self.paths)
            if path.startswith(prefix) and (path.endswith("_test.go") or _home(path) + _TESTS not in tested)
        )

    def node(self, name: str) -> Node:
        if name not in self.files:
            return Node(frozenset(self._members.get(name, ())))
        found = references_in(name, self.files[name])
        imported = (
            "./" + prefix_of(posixpath.join(home, module[len(root) + 1 :]).rstrip("/"))
            for module in found.modules
            for home, root in self._modules.items()
            if f"{module}/".startswith(f"{root}/")
        )
        own = [_home(name), *([_home(name) + _TESTS] if name.endswith("_test.go") else ())]
        return Node(
            frozenset([*own, *imported]),
            found.strings - found.modules,
            reads_files=any(module.startswith(_READ_CODE) for module in found.modules)
            or any(text.endswith(".go") for text in found.strings - found.modules),
            is_opaque=not found.is_whole or not found.modules.isdisjoint(_RUN_OTHER_CODE),
        )

    @functools.cached_property
    def _members(self) -> dict[str, list[str]]:
        members = defaultdict(list)
        for path in filter(self.is_code, self.paths):
            members[_home(path) + _TESTS * path.endswith("_test.go")].append(path)
        return dict(members)

    @functools.cached_property
    def _modules(self) -> dict[str, str]:
        return module_names(self.files)


def _home(path: str) -> str:
    return "./" + prefix_of(posixpath.dirname(path))
