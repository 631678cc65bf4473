"""The use of a JavaScript or TypeScript file."""

import posixpath
import re

from patchseal.languages.definitions import language_of, tree_language_of
from patchseal.model.patch import Role
from patchseal.project.imports import javascript_importers, may_name, stem_of
from patchseal.project.inline_tests import IN_SOURCE
from patchseal.project.packages import entries_of, is_published
from patchseal.project.roles import JAVASCRIPT, RUNNER_SETTINGS
from patchseal.project.script_settings import harness_named_above
from patchseal.project.usage.base import Usage, is_subject_of, named_for_tests
from patchseal.project.usage.checking import checks_for, is_checked_by

_FRAMEWORKS = re.compile(r"node:test|vitest|@jest/globals|chai|@testing-library/.*")
_ASSERT = re.compile(r"(node:)?assert(/strict)?")
_NAMED_AS_A_TEST = re.compile(r"(^|[._-])(test|spec)s?[._-]")
_RUN_BY_NODE = re.compile(r"(test|test-.*|.*-test)\.[cm]?[jt]s")


class Scripts(Usage):
    def part_in_tests(self, path: str) -> Role | None:
        if IN_SOURCE in self.files[path] or is_published(path, self.files):
            return None
        if any(may_name(settings, name, path) for settings, name in harness_named_above(path, self.files)):
            return "harness"
        importers = self.test_side_among(javascript_importers(path, self.files))
        if importers is None:
            return None
        if self._is_a_test(path):
            return "test"
        if not importers or is_subject_of(importers, posixpath.basename(stem_of(path))):
            return None
        return "harness" if self._serves(importers, path) else None

    def is_misnamed(self, path: str) -> bool:
        folder = self.source_folder_around(path)
        if folder is None or RUNNER_SETTINGS.fullmatch(posixpath.basename(path)) or "/__" in path:
            return False
        if self.defines_tests(path) or self._uses_a_framework(path):
            return False
        return self.is_imported_from(folder, javascript_importers(path, self.files))

    def _serves(self, importers: list[str], path: str) -> bool:
        if self._uses_a_framework(path):
            return True
        if all(RUNNER_SETTINGS.fullmatch(posixpath.basename(each)) for each in importers):
            return True
        helpers = [each for each in importers if self.role_of(each) == "harness"]
        tests = [each for each in importers if each not in helpers]
        subjects = [self._other_source_of(test, path) for test in tests]
        if named_for_tests(self.within_project(path)):
            return bool(helpers) or any(subjects)
        sources = [self.files[test] for test in tests]
        if checks_for(path, self.files[path], sources):
            return any(subjects)
        if is_checked_by(path, self.files[path], sources):
            return False
        # A package that says what it offers, and tests that each try some of that.
        return bool(tests and entries_of(path, self.files)) and all(
            any(is_published(each, self.files) for each in own) for own in subjects
        )

    def _is_a_test(self, path: str) -> bool:
        source, name = self.files[path], posixpath.basename(path)
        is_named = bool(_NAMED_AS_A_TEST.search(name))
        if not is_named and not any(word in source for word in (b"test", b"it(", b"it.")):
            return False
        if language_of(path).tests(source):
            return is_named or self._uses_a_framework(path)
        # `node --test` runs a script of such a name as one test.
        imports = language_of(path).imports(source)
        return bool(_RUN_BY_NODE.fullmatch(name)) and any(_ASSERT.fullmatch(each.module) for each in imports)

    def _uses_a_framework(self, path: str) -> bool:
        language = tree_language_of(path)
        for source in {self.files[path], self.patched.get(path, b"")}:
            if language is None or not any(word in source for word in (b"test", b"chai", b"expect", b"jest")):
                continue
            if any(_FRAMEWORKS.fullmatch(each.module) for each in language.imports(source)):
                return True
            chains = (node.chain for node in language.code(source).walk() if node.kind == "call")
            if any(
                chain[:2] == ["jest", "mock"] or (chain[0] == "expect" and chain[-1].startswith("to"))
                for chain in chains
            ):
                return True
        return False

    def _other_source_of(self, test: str, besides: str) -> list[str]:
        modules = [each.module for each in language_of(test).imports(self.files[test])]
        scripts = (p for p in self.files if p.endswith(JAVASCRIPT) and self.by_name(p) == "source")
        return [p for p in scripts if p != besides and any(may_name(test, module, p) for module in modules)]


USAGE = Scripts
