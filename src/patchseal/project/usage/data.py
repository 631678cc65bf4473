"""The use of a file that is not code."""

import posixpath
import re

from patchseal.model.patch import TEST_SIDE, Role
from patchseal.project.inline_tests import with_inline_tests_of
from patchseal.project.usage.base import Usage, is_subject_of

# Data may be what the tests are about, so its name must say that it is theirs.
_NAMED_FOR_TESTS = re.compile(
    r"(?i)(^|[/._-])(expected|golden|fixtures?|snapshots?|(test-?_?)?cases|test|mocks?)([/._-]|$)"
)
_DATA = (".json", ".jsonl", ".yaml", ".yml", ".toml", ".xml", ".csv", ".tsv", ".txt", ".golden", ".out")


class Data(Usage):
    def part_in_tests(self, path: str) -> Role | None:
        if not path.endswith(_DATA) or not _NAMED_FOR_TESTS.search(self.within_project(path)):
            return None
        name = posixpath.basename(path)
        stem = posixpath.splitext(name)[0]
        # Django finds a fixture by its bare name.
        spellings = [name, *([f'"{stem}"', f"'{stem}'"] if "/fixtures/" in f"/{path}" else ())]
        mention = re.compile(b"|".join(re.escape(each.encode(errors="replace")) for each in spellings))
        others = (other for other in self.files if other != path and self.by_name(other) != "docs")
        readers = [other for other in others if mention.search(self.files[other])]
        for reader in (each for each in readers if self.by_name(each) not in TEST_SIDE):
            if mention.search(with_inline_tests_of(reader, self.files[reader], None)):
                return None
        return "harness" if readers and not is_subject_of(readers, stem) else None


USAGE = Data
