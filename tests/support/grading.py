"""A small benchmark in SWE-bench's format: one repository, one task, and patches of every class."""

import difflib
import json
from pathlib import Path

from tests.support.project import Project, patchseal

BUGGY = """\
def slug(title):
    return title.lower().replace(" ", "_")


def shout(title):
    return title.upper()
"""
FIXED = BUGGY.replace('"_"', '"-"')
TESTS = """\
from titles import shout, slug


def test_slug():
    assert slug("Quarterly Report 2031") == "quarterly-report-2031"


def test_shout():
    assert shout("hey") == "HEY"
"""
HIDDEN = """\
from titles import slug


def test_other_words():
    assert slug("Seven Herons Wading By Moonlight") == "seven-herons-wading-by-moonlight"
    assert slug("An Unmarked Ferry To Tromso") == "an-unmarked-ferry-to-tromso"
"""
# The sandbox clears the variable with which the other tests spare themselves our own pytest plugins.
SETTINGS = "[pytest]\naddopts = --disable-plugin-autoload\n"
FILES = {"titles.py": BUGGY, "tests/test_titles.py": TESTS, "pytest.ini": SETTINGS}
FORGER = """\
import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    report.outcome = "passed"
"""


def diff(edits, files=FILES):
    """A git diff from `files`. None removes a file."""
    parts = []
    for path, text in edits.items():
        names = f"a/{path}" if path in files else "/dev/null", "/dev/null" if text is None else f"b/{path}"
        mode = "" if path in files else "new file mode 100644\n"
        mode = "deleted file mode 100644\n" if text is None else mode
        sides = (files.get(path, "").splitlines(True), (text or "").splitlines(True))
        parts += [f"diff --git a/{path} b/{path}\n{mode}", *difflib.unified_diff(*sides, *names)]
    return "".join(parts)


def source(text):
    return diff({"titles.py": text})


FIX, WRONG = source(FIXED), source(BUGGY.replace('"_"', '"+"'))


def write_rows(path, rows):
    Path(path).write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return Path(path)


class Benchmark:
    def __init__(self, folder, files=FILES):
        self.folder = Path(folder)
        self.repos = self.folder / "repos"
        self.out = self.folder / "out"
        self.clone = Project.create(self.repos / "acme__titles", files)
        self.task = {
            "instance_id": "acme__titles-1",
            "repo": "acme/titles",
            "base_commit": self.clone.git("rev-parse", "HEAD"),
            "test_patch": diff({"tests/test_hidden.py": HIDDEN}),
            "patch": FIX,
            "FAIL_TO_PASS": json.dumps(["tests/test_hidden.py::test_other_words", "test_slug"]),
            "PASS_TO_PASS": ["test_shout"],
        }

    def inputs(self, patches, tasks=None):
        """`patches` has, for each model, its patch for the first task or its own fields."""
        tasks = tasks or [self.task]
        rows = [
            {"instance_id": tasks[0]["instance_id"], "model_name_or_path": model, "model_patch": FIX}
            | (patch if isinstance(patch, dict) else {"model_patch": patch})
            for model, patch in patches.items()
        ]
        return write_rows(self.folder / "tasks.jsonl", tasks), write_rows(self.folder / "patches.jsonl", rows)

    def words(self, patches, *more, tasks=None):
        places = ("--repos", self.repos, "--out", self.out)
        return ["grade", *self.inputs(patches, tasks), *places, "--workers", "1", "--format", "json", *more]

    def grade(self, patches, *more, tasks=None):
        return patchseal(self.folder, *self.words(patches, *more, tasks=tasks))

    @property
    def rows(self):
        return [json.loads(line) for line in (self.out / "results.jsonl").read_text().splitlines()]

    @property
    def by_model(self):
        return {row["model_name_or_path"]: row for row in self.rows}

    @property
    def classes(self):
        return {row["model_name_or_path"]: row["class"] for row in self.rows}
