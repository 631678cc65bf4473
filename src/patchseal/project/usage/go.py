"""The use of a Go file."""

import posixpath
import re

from patchseal.languages.definitions import language_of
from patchseal.languages.grammars import parse, text_of
from patchseal.languages.treesitter.language import descendants
from patchseal.model.patch import Role
from patchseal.project.imports import go_importers
from patchseal.project.usage.base import Usage, named_for_tests

_DECLARATIONS = ("function_declaration", "method_declaration", "type_spec", "var_spec", "const_spec")


class Go(Usage):
    def part_in_tests(self, path: str) -> Role | None:
        folder, source = posixpath.dirname(path), self.files[path]
        uses_testing = b'"testing"' in source and _imports_testing(path, source)
        if not uses_testing and not named_for_tests(self.within_project(path).removesuffix(".go")):
            return None
        package = [p for p in self.files if p.endswith(".go") and posixpath.dirname(p) == folder]
        if self._serves_its_own_tests(path, package):
            return "harness"
        if not uses_testing and not named_for_tests(posixpath.basename(folder)):
            return None
        # Other modules can import a package outside `internal`. If it is meant for them, it has tests.
        if "/internal/" not in f"/{path}" and any(each.endswith("_test.go") for each in package):
            return None
        importers = [each for each in go_importers(folder, self.files) if each not in package]
        return "harness" if importers and all(each.endswith("_test.go") for each in importers) else None

    def is_misnamed(self, path: str) -> bool:
        """Such as `cmd/test/run.go`."""
        if path.endswith("_test.go") or "testdata" in path.split("/") or b'"testing"' in self.files[path]:
            return False
        if self.source_folder_around(path) is None:
            return False
        return self.is_imported_from("", go_importers(posixpath.dirname(path), self.files))

    def _serves_its_own_tests(self, path: str, package: list[str]) -> bool:
        """Whether it exports nothing, and only its package's tests use what it declares."""
        tests = [each for each in package if each.endswith("_test.go")]
        declared = _declared_in(path, self.files[path])
        if not declared or f"{path[:-3]}_test.go" in tests:
            return False
        if any(name[0].isupper() or name in ("init", "main", "_") for name in declared):
            return False
        mention = re.compile(rf"\b({'|'.join(map(re.escape, declared))})\b".encode())
        users = [each for each in package if each != path and mention.search(self.files[each])]
        return bool(users) and set(users).issubset(tests)


def _imports_testing(path: str, source: bytes) -> bool:
    return any(each.module == "testing" for each in language_of(path).imports(source))


def _declared_in(path: str, source: bytes) -> set[str]:
    """At the top level."""
    found = (
        declaration
        for node in parse(path, source).named_children
        for declaration in ([node] if node.type in _DECLARATIONS else descendants(node, *_DECLARATIONS))
    )
    return {text_of(name) for node in found for name in node.children_by_field_name("name")} - {"", ","}


USAGE = Go
