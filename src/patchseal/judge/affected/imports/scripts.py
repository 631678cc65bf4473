"""The import graph of JavaScript and TypeScript. Where an import may mean several files, it leads to all."""

import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from patchseal.judge.affected.imports.graph import Graph, Node
from patchseal.languages.treesitter.references import references_in
from patchseal.project.imports import COMPONENTS, stem_of
from patchseal.project.packages import package_from
from patchseal.project.roles import JAVASCRIPT
from patchseal.project.script_settings import SETTINGS, as_import, values_in

_RUN_OTHER_CODE = re.compile(
    r"child_process|worker_threads|cluster|module|vm|execa|cross-spawn|tinyexec|nano-spawn|shelljs|zx|jiti|tsx"
    r"|esbuild|vite|rollup|rolldown|webpack|eslint|typescript|ts-morph|playwright(-core)?|puppeteer|proxyquire"
    r"|rewire|esmock|import-fresh|require-(all|dir|directory)|piscina|tinypool|@fastify/autoload"
)
_READ_FILES = re.compile(r"fs|fs-extra|graceful-fs|glob|globby|fast-glob|tinyglobby")
_COMES_WITH_THE_RUNNER = re.compile(
    r"assert|async_hooks|buffer|console|crypto|dgram|dns|events|https?|http2|net|os|path|perf_hooks|process"
    r"|querystring|readline|stream|string_decoder|timers|tls|tty|url|util|v8|zlib|vitest|@jest/globals"
)
_TOOL_SETTINGS = re.compile(
    r"(?!\.?(eslint|prettier|commitlint|stylelint|lint-?staged|release|build|rollup|webpack|tsup|playwright)\b)"
    r"(.*\.(config|setup|workspace)\.\w+|\.\w+rc\.\w+|setupTests\.\w+)"
)
_NOT_LOADED = ("include", "includeSource", "exclude", "coverage", "collectCoverageFrom", "build")
_OF_TYPES = re.compile(r"::\[(.* )?types\] > ")
_NEEDS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_ALIAS = re.compile(r"^([@~#$][\w-]*/|[@~#$/])")


class ScriptGraph(Graph):
    def is_code(self, path: str) -> bool:
        """A file of declarations governs every file that the compiler checks."""
        return path.endswith(JAVASCRIPT) and not path.endswith((".d.ts", ".d.mts", ".d.cts"))

    def to_try(self) -> Iterable[str]:
        """Only the runner knows which files are its tests."""
        return filter(self.is_code, self.difference.changes.paths)

    def shared(self, reachable: Iterable[str]) -> Iterable[str]:
        """Settings with what they name, automatic mocks, and whatever ran without any test's importing it."""
        found = {path for path in self.paths if "/__mocks__/" in f"/{path}" and self.is_code(path)}
        found |= {path for path in self.run.imported if path in self.difference.before} - set(reachable)
        for path in filter(self._is_near, self.paths):
            name = posixpath.basename(path)
            found |= {path} if self.is_code(path) and _TOOL_SETTINGS.fullmatch(name) else set()
            values = list(values_in(name, self.files.get(path, b""))) if SETTINGS.fullmatch(name) else []
            for value in {v for _, v in values} - {v for key, v in values if key in _NOT_LOADED}:
                found |= self._at(posixpath.join(posixpath.dirname(path), as_import(value)), or_index=False)
        return sorted(found)

    def reached_by_any_code(self) -> Iterable[str]:
        """vitest checks the types of the whole project along with its tests of types."""
        return (case.path or "" for test, case in self.run.cases.items() if _OF_TYPES.search(test))

    def node(self, name: str) -> Node:
        if name.endswith("/"):
            inside = (path for path in self.paths if f"./{path}".startswith(name) and self.is_code(path))
            return Node(frozenset(path for path in inside if self.difference.role_of(path) != "test"))
        if name not in self.files or not name.endswith(JAVASCRIPT):
            return Node(is_opaque=name.endswith(COMPONENTS))
        found, needs, is_opaque, reads_files = references_in(name, self.files[name]), set[str](), False, False
        for module in found.modules:
            meant, package = self._meant_by(name, module.partition("?")[0]), _package_in(module)
            needs |= meant
            reads_files |= bool(_READ_FILES.fullmatch(package))
            is_library = module.startswith("node:") or package in self._dependencies
            is_library |= bool(_COMES_WITH_THE_RUNNER.fullmatch(package) or _READ_FILES.fullmatch(package))
            is_opaque |= bool(_RUN_OTHER_CODE.fullmatch(package)) or not (meant or is_library)
        # The strings of settings are mostly patterns for tests and coverage. `shared` reads the rest.
        is_settings = _TOOL_SETTINGS.fullmatch(posixpath.basename(name))
        others = frozenset[str]() if is_settings else found.strings - found.modules
        for text in (text for text in others if text.startswith(("./", "../")) or self.is_code(text)):
            needs |= self._meant_by(name, text)
        return Node(frozenset(needs), others, reads_files, is_opaque or not found.is_whole)

    def _meant_by(self, importer: str, module: str) -> set[str]:
        if module.startswith("."):
            place = posixpath.normpath(posixpath.join(posixpath.dirname(importer), module))
            return self._at(place) | self._package_at(place)
        found = set(self._packages.get(_package_in(module), ()))
        # The runner's settings may make any folder the start of such a name.
        tail = "/" + stem_of(_ALIAS.sub("", module))
        namesakes = self._by_name.get(posixpath.basename(tail), ())
        return found | {path for path in namesakes if f"/{stem_of(path)}".endswith(tail)}

    def _package_at(self, folder: str) -> set[str]:
        """Its `main` file, or all of it where that is built."""
        manifest = posixpath.normpath(f"{folder}/package.json")
        if manifest not in self._manifests:
            return set()
        main = self._at(f"{folder}/{package_from(self.files[manifest]).get('main', 'index')}")
        return main or {"./" + manifest.removesuffix("package.json")}

    def _at(self, place: str, *, or_index: bool = True) -> set[str]:
        place = posixpath.normpath(place)
        stems = ("index",) if place == "." else (stem_of(place), f"{place}.json")
        namesakes = (path for stem in stems for path in self._by_name.get(posixpath.basename(stem), ()))
        found = {path for path in namesakes if stem_of(path) in stems}
        return {path for path in found if or_index or (place != "." and not path.startswith(f"{place}/"))}

    @functools.cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.paths:
            found[posixpath.basename(stem_of(path))].append(path)
        return dict(found)

    @functools.cached_property
    def _manifests(self) -> list[str]:
        return [path for path in self._by_name.get("package.json", ()) if path in self.files]

    @functools.cached_property
    def _packages(self) -> dict[str, list[str]]:
        """The tree's own, by name."""
        found = defaultdict(list)
        for path in self._manifests:
            found[str(package_from(self.files[path]).get("name"))].append("./" + path[: -len("package.json")])
        return dict(found)

    @functools.cached_property
    def _dependencies(self) -> set[str]:
        """One that is linked to a folder under another name may be the tree's own."""
        tables = (package_from(self.files[path]).get(key) for path in self._manifests for key in _NEEDS)
        needed = (each for table in tables if isinstance(table, dict) for each in table.items())
        return {name for name, version in needed if not str(version).startswith(("file:", "link:", "work"))}


def _package_in(module: str) -> str:
    return "/".join(module.removeprefix("node:").split("/")[: 1 + module.startswith("@")])
