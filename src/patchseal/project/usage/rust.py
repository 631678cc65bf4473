"""The use of a Rust file."""

import contextlib
import functools
import posixpath
from collections.abc import Iterator
from typing import Any

from patchseal.model.documents import parse_toml
from patchseal.model.errors import InputError
from patchseal.model.patch import Role
from patchseal.model.paths import upwards
from patchseal.project import rust_tests
from patchseal.project.usage.base import Usage


class Rust(Usage):
    def part_in_tests(self, path: str) -> Role | None:
        if rust_tests.is_test_module(path, self.files):
            return "test"
        home = next((f for f in upwards(posixpath.dirname(path)) if f in self._manifests), None)
        if home is None:
            return None
        for target in _tables(self._manifests[home].get("test")):
            if posixpath.normpath(posixpath.join(home, str(target.get("path")))) == path:
                return "test"
        return "harness" if self._is_crate_for_tests(home) else None

    def is_misnamed(self, path: str) -> bool:
        """Such as `src/commands/test/run.rs`."""
        if not self.within_project(path).startswith("src/") or self.defines_tests(path):
            return False
        return rust_tests.is_shipped_module(path, self.files)

    def _is_crate_for_tests(self, home: str) -> bool:
        """An unpublished crate that has no tests, and that others have only as a dev-dependency."""
        package = next(_tables(self._manifests[home].get("package")), {})
        if not home or package.get("publish") not in (False, []):
            return False
        tables = (
            (key, table)
            for manifest in self._manifests.values()
            for holder in (manifest, *(each for t in _tables(manifest.get("target")) for each in t.values()))
            for key, table in next(_tables(holder), {}).items()
            if key.endswith("dependencies") and isinstance(table, dict)
        )
        kinds = {key for key, table in tables if str(package.get("name")) in table}
        own = (path for path in self.files if path.startswith(f"{home}/") and path.endswith(".rs"))
        return kinds == {"dev-dependencies"} and not any(map(self.defines_tests, own))

    @functools.cached_property
    def _manifests(self) -> dict[str, dict[str, Any]]:
        """By folder."""
        found = {}
        for path in (path for path in self.files if posixpath.basename(path) == "Cargo.toml"):
            with contextlib.suppress(InputError):
                found[posixpath.dirname(path)] = parse_toml(self.files[path], path)
        return found


def _tables(value: Any) -> Iterator[dict[str, Any]]:
    return (each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict))


USAGE = Rust
