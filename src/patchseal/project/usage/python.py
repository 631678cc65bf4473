"""The use of a Python module."""

import posixpath
import re
from collections.abc import Iterator

from patchseal.languages.definitions import language_of
from patchseal.model.patch import Role
from patchseal.model.paths import stem_of
from patchseal.project.django_settings import runners_named_in
from patchseal.project.usage.base import Usage, is_subject_of, named_for_tests
from patchseal.project.usage.checking import checks_for

_DEFINES_TESTS = re.compile(
    rb"(?m)^(async def|def) test|^class Test|TestCase\b|^\s*(import|from) (pytest|unittest)\b"
)
_MAY_CHECK = re.compile(rb"assert|raise |\.fail")


class Python(Usage):
    def part_in_tests(self, path: str) -> Role | None:
        source, name = self.files[path], stem_of(path)
        if b"Runner" in source and self._is_djangos_runner(path):
            return "harness"
        has_tests = b"TestCase" in source and any("::test" in t for t in language_of(path).tests(source))
        is_named = named_for_tests(name)
        # A module in a package is published with it, so more must speak against it.
        in_a_package = posixpath.join(posixpath.dirname(path), "__init__.py") in self.files
        if not has_tests and not (_MAY_CHECK.search(source) and (is_named or not in_a_package)):
            return None
        importers = self.test_side_among(self._importers(path))
        if importers is None:
            return None
        if has_tests:
            return "test"
        if not importers or is_subject_of(importers, name):
            return None
        if not in_a_package and (b"TestCase" in source or (is_named and b"assert" in source)):
            return "harness"
        return "harness" if checks_for(path, source, (self.files[each] for each in importers)) else None

    def is_misnamed(self, path: str) -> bool:
        """Such as `ab_test.py`, or `shop/test/client.py`."""
        beside_source = self.by_name(posixpath.join(posixpath.dirname(path), "module.py")) == "source"
        if beside_source and self.by_name(path) != "test":
            return False
        folder = "" if beside_source else self.source_folder_around(path)
        if folder is None or any(_DEFINES_TESTS.search(t.get(path, b"")) for t in (self.files, self.patched)):
            return False
        importers = self._importers(path)
        if not beside_source:
            package = posixpath.basename(posixpath.dirname(path))
            importers = (each for each in importers if self._imports_from(each, package, stem_of(path)))
        return self.is_imported_from(folder, importers)

    def _importers(self, path: str) -> Iterator[str]:
        name = stem_of(path).encode(errors="replace")
        mention = re.compile(rb"(?m)^\s*(from|import)\b.*\b%s\b" % re.escape(name))
        modules = (other for other in self.files if other.endswith(".py") and other != path)
        return (other for other in modules if name in self.files[other] and mention.search(self.files[other]))

    def _imports_from(self, importer: str, package: str, name: str) -> bool:
        imports = language_of(importer).imports(self.files[importer])
        dotted = (f".{each.module}.{taken}." for each in imports for taken in each.names or ("",))
        return any(f".{package}.{name}." in each for each in dotted)

    def _is_djangos_runner(self, path: str) -> bool:
        module = "." + path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        settings = (self.files[other] for other in self.files if other.endswith(".py"))
        named = (name.rpartition(".")[0] for source in settings for name in runners_named_in(source))
        return any(module.endswith(f".{each}") for each in named)


USAGE = Python
