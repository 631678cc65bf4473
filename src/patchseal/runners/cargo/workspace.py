"""A Cargo workspace's targets, and which file and id belong to a test that one of them names."""

import functools
import posixpath
import re
from collections.abc import Mapping

from msgspec import Struct

from patchseal.project import rust_tests
from patchseal.runners.cargo.report import Target

_DOCTEST = re.compile(r"(?>(.+?) - )(.*?) ?\(line (\d{1,9})\)")
_NOT_LIBRARIES = ("bin", "test", "example", "bench", "custom-build")


class Package(Struct, frozen=True):
    name: str
    manifest_path: str
    targets: tuple[Target, ...]


class Metadata(Struct, frozen=True):
    """What `cargo metadata --no-deps` prints."""

    packages: tuple[Package, ...]
    workspace_root: str


def kind_of(target: Target) -> str:
    return next((kind for kind in _NOT_LIBRARIES if kind in target.kind), "lib")


def options_for(target: Target) -> tuple[str, ...]:
    return ("--lib",) if kind_of(target) == "lib" else (f"--{kind_of(target)}", target.name)


class Workspace:
    def __init__(self, metadata: Metadata, root: str, folder: str, files: Mapping[str, bytes]) -> None:
        """`root` is the tree's, as cargo saw it, and `folder` is where cargo runs."""
        self._root = root
        self._files = files
        self._stated_path = functools.cache(
            lambda path, name: rust_tests.stated_path(files.get(path, b""), name)
        )
        self.folder = self.relative(metadata.workspace_root)
        self.is_whole = self.folder == folder
        """In a member's folder, only that package is tested."""
        self.packages = {
            target.src_path: package
            for package in metadata.packages
            if self.is_whole or self.relative(posixpath.dirname(package.manifest_path)) == folder
            for target in package.targets
        }
        self.targets = list({t: None for package in self.packages.values() for t in package.targets})

    def relative(self, path: str) -> str:
        return "" if path == self._root else posixpath.normpath(path).removeprefix(f"{self._root}/")

    def from_workspace(self, path: str) -> str:
        """rustc and rustdoc name files from the root of the workspace."""
        return self.relative(posixpath.join(self._root, self.folder, path))

    def targets_holding(self, path: str) -> list[Target]:
        """Those whose tests may be written in that file."""
        tested = [target for target in self.targets if target.test]
        if own := [target for target in tested if self.relative(target.src_path) == path]:
            return own
        return [t for t in tested if path.startswith(posixpath.dirname(self.relative(t.src_path)))]

    def place_of(self, target: Target, name: str) -> tuple[str, str]:
        """A test's id, which is the one that cargo-nextest gives it, and the file of its innermost module."""
        package, kind = self.packages.get(target.src_path), kind_of(target)
        binary = {"lib": "", "test": f"::{target.name}"}.get(kind, f"::{kind}/{target.name}")
        path = self.relative(target.src_path)
        folder = posixpath.dirname(path)
        for module in name.split("::")[:-1]:
            if stated := self._stated_path(path, module):
                path = posixpath.normpath(posixpath.join(posixpath.dirname(path), stated))
                folder = posixpath.dirname(path)
                continue
            folder = posixpath.join(folder, module.removeprefix("r#"))
            path = next((file for file in (f"{folder}.rs", f"{folder}/mod.rs") if file in self._files), path)
        return f"{package.name if package else target.name}{binary}::{name}", path

    def doctest(self, name: str) -> tuple[str, str, int]:
        """Its file, its item and its line, from a name such as "src/lib.rs - add (line 3)"."""
        found = _DOCTEST.fullmatch(name)
        return (self.from_workspace(found[1]), found[2], int(found[3])) if found else (name, "", 0)
