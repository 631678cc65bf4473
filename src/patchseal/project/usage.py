"""Files that are named like source and are on the test side, by the evidence of how the baseline uses them.

That evidence is one of three things: the file defines tests, the runner's settings name it, or only tests
import it and it is not published. A small project's whole source may be imported by tests alone, so the last
also needs a sign that the file serves the tests and is not their subject.
"""

import contextlib
import functools
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from patchseal.languages.definitions import language_of
from patchseal.model.documents import parse_json
from patchseal.model.errors import InputError
from patchseal.model.patch import TEST_SIDE, Role
from patchseal.model.paths import upwards
from patchseal.model.text import decode
from patchseal.project import rust_tests
from patchseal.project.imports import go_importers, javascript_importers, may_name, stem_of
from patchseal.project.roles import JAVASCRIPT

_NAMED_FOR_TESTS = re.compile(
    r"(^|[/._-]|(?<=[a-z])(?=[A-Z]))([Tt]est(ing|s|utils?|helpers?|lib|support)?|[Ss]pec|[Mm]ocks?|[Ff]ixtures?"
    r"|[Aa]ssert(ions|s)?)([/._-]|(?=[A-Z])|$)"
)
_FRAMEWORKS = re.compile(r"node:test|vitest|@jest/globals|chai|@testing-library/.*|pytest|unittest(\.mock)?")
_USES_EXPECT = re.compile(rb"(?<![.\w])expect\([^\n]*\)\.(to|not)")
_SETTINGS = re.compile(r"(vite|vitest|jest)\.(config|workspace|projects)\..*|package\.json")
_NAMES_HARNESS = re.compile(
    r"""\b(?:setupFiles\w*|global(?:Setup|Teardown)|(?:testE|e)nvironment|snapshot(?:Serializers|Resolver)|runner"""
    r"""|test(?:Runner|Sequencer)|resolver)["']?\s*:\s*(\[[^\]]*\]|[^\n]*)"""
    r"""|(?:--(?:import|require|loader|config|test-global-setup)|\s-[cr])[ =](\S+)"""
)
_ENTRY_KEYS = ("main", "module", "browser", "bin", "exports", "imports", "types")


def knowing_usage(
    role_of: Callable[[str], Role],
    changed: Iterable[str],
    before: Mapping[str, bytes],
    after: Mapping[str, bytes],
) -> Callable[[str], Role]:
    """`role_of`, corrected for the changed files. A new file is known by how the patched tree uses it."""
    found: dict[str, Role] = {}
    for path in (path for path in changed if role_of(path) == "source"):
        if role := _Usage(role_of, before if path in before else after).role_of(path):
            found[path] = role
    return (lambda path: found.get(path) or role_of(path)) if found else role_of


class _Usage:
    def __init__(self, by_name: Callable[[str], Role], files: Mapping[str, bytes]) -> None:
        self._by_name = by_name
        self._files = files

    def role_of(self, path: str) -> Role | None:
        if path.endswith(JAVASCRIPT):
            return self._of_script(path)
        if path.endswith(".py"):
            return self._of_module(path)
        if path.endswith(".go"):
            return self._of_go_file(path)
        return "test" if path.endswith(".rs") and rust_tests.is_test_module(path, self._files) else None

    def _of_script(self, path: str) -> Role | None:
        source = self._files[path]
        if any(may_name(settings, name, path) for settings, name in self._named_by_settings(path)):
            return None if self._is_published(path) else "harness"
        if b"import.meta.vitest" in source or self._is_published(path):
            return None
        importers = []
        for importer in javascript_importers(path, self._files):
            if not self._is_on_the_test_side(importer):
                return None
            importers.append(importer)
        if self._is_test_script(path):
            return "test"
        stem = posixpath.basename(stem_of(path))
        if not importers or any(
            re.search(rf"(^|[._-]){re.escape(stem)}[._-]", posixpath.basename(each)) for each in importers
        ):
            return None  # A test that is named after it has it for its subject.
        if self._uses_a_framework(path):
            return "harness"
        is_suspect = _NAMED_FOR_TESTS.search(self._within_package(path)) or self._entries_of(path)
        return (
            "harness" if is_suspect and all(self._has_a_subject(each, path) for each in importers) else None
        )

    def _is_test_script(self, path: str) -> bool:
        source, name = self._files[path], posixpath.basename(path)
        is_named = bool(re.search(r"(^|[._-])(test|spec)s?[._-]", name))
        if not (is_named or re.search(rb"\b(test|it)(\.\w+)*\(", source)):
            return False
        if language_of(path).tests(source):
            return is_named or self._uses_a_framework(path)
        # `node --test` runs a script of such a name as one test.
        return bool(
            re.fullmatch(r"(test|test-.*|.*-test)\.[cm]?[jt]s", name)
            and re.search(rb"""assert["'/]""", source)
        )

    def _uses_a_framework(self, path: str) -> bool:
        source = self._files[path]
        if not re.search(rb"test|chai|expect", source):
            return False
        imports = language_of(path).imports(source)
        return any(_FRAMEWORKS.fullmatch(each.module) for each in imports) or bool(
            _USES_EXPECT.search(source)
        )

    def _is_on_the_test_side(self, path: str) -> bool:
        return self._by_name(path) in TEST_SIDE or (path.endswith(JAVASCRIPT) and self._is_test_script(path))

    def _has_a_subject(self, test: str, besides: str) -> bool:
        """Whether it imports other source: published source, unless `besides` is named for tests."""
        modules = [each.module for each in language_of(test).imports(self._files[test])]
        scripts = (
            p for p in self._files if p.endswith(JAVASCRIPT) and p != besides and self._by_name(p) == "source"
        )
        subjects = [path for path in scripts if any(may_name(test, module, path) for module in modules)]
        if self._by_name(test) == "harness" or _NAMED_FOR_TESTS.search(self._within_package(besides)):
            return bool(subjects) or self._by_name(test) == "harness"
        return any(map(self._is_published, subjects))

    def _named_by_settings(self, path: str) -> Iterator[tuple[str, str]]:
        """Each settings file at or above `path`, with each relative path that it names as harness."""
        folders = upwards(posixpath.dirname(path))
        for settings in self._files:
            if _SETTINGS.fullmatch(posixpath.basename(settings)) and posixpath.dirname(settings) in folders:
                text = decode(self._files[settings])
                if settings.endswith("package.json"):
                    text = "\n".join(
                        line
                        for line in re.split(r'(?<="),(?=\s*"[\w:-]+"\s*:)', text)
                        if re.search("test|jest|etup", line)
                    )
                for listed, word in _NAMES_HARNESS.findall(text):
                    for name in re.findall(r"""["'`]([^"'`]*[./][^"'`]*)["'`]""", listed) + [
                        word.strip("\\\"',}")
                    ] * bool(word):
                        yield settings, "./" + name.replace("<rootDir>/", "")

    def _package_of(self, path: str) -> str | None:
        manifests = (posixpath.join(folder, "package.json") for folder in upwards(posixpath.dirname(path)))
        return next((manifest for manifest in manifests if manifest in self._files), None)

    def _within_package(self, path: str) -> str:
        return path[len(self._package_of(path) or "package.json") - len("package.json") :]

    def _entries_of(self, path: str) -> list[str]:
        """The files that its package.json offers to others, from that file's folder."""
        manifest = self._package_of(path)
        return _entries(manifest, self._files[manifest]) if manifest else []

    def _is_published(self, path: str) -> bool:
        """An entry such as `dist/a.js` is taken to be built from `src/a.ts`."""
        own = stem_of(self._within_package(path))
        for entry in (stem_of(posixpath.normpath(each)) for each in self._entries_of(path)):
            pattern = re.escape(re.sub(r"^(dist|build|lib|out)(/(esm?|cjs|types))?(/|$)", "", entry)).replace(
                r"\*", ".*"
            )
            if entry == own or re.fullmatch(rf"(src|lib|source)?/?{pattern or '(index)?'}", own):
                return True
        return False

    def _of_module(self, path: str) -> Role | None:
        """A module in a package is published with it, unless it holds tests."""
        source, name = self._files[path], posixpath.basename(path).removesuffix(".py")
        has_tests = b"TestCase" in source and any(
            "::test" in test for test in language_of(path).tests(source)
        )
        in_a_package = posixpath.join(posixpath.dirname(path), "__init__.py") in self._files
        if not has_tests and (in_a_package or not (_NAMED_FOR_TESTS.search(name) and b"assert" in source)):
            return None
        mention = re.compile(rb"(?m)^\s*(from|import)\b.*\b%s\b" % re.escape(name.encode(errors="replace")))
        importers = [
            p for p in self._files if p.endswith(".py") and p != path and mention.search(self._files[p])
        ]
        if any(self._by_name(each) == "source" for each in importers):
            return None
        is_subject = any(name in posixpath.basename(each) for each in importers)
        return "test" if has_tests else "harness" if importers and not is_subject else None

    def _of_go_file(self, path: str) -> Role | None:
        """Only a package below `internal` is not published."""
        folder = posixpath.dirname(path)
        if "/internal/" not in f"/{path}" or not (
            b'"testing"' in self._files[path] or _NAMED_FOR_TESTS.search(posixpath.basename(folder))
        ):
            return None
        importers = [each for each in go_importers(folder, self._files) if posixpath.dirname(each) != folder]
        return "harness" if importers and all(each.endswith("_test.go") for each in importers) else None


@functools.lru_cache(maxsize=64)
def _entries(path: str, manifest: bytes) -> list[str]:
    pending: list[Any] = []
    with contextlib.suppress(InputError):
        if isinstance(package := parse_json(manifest, path), dict):
            pending = [package.get(key) for key in _ENTRY_KEYS]
    found = []
    while pending:
        value = pending.pop()
        found += [value] if isinstance(value, str) else []
        pending += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return found
