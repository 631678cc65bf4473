"""A small repository with one task in SWE-bench's format, for patches that are made up."""

import difflib
import json
import subprocess
import sys

BUGGY = """\
def split(total, people):
    share = total // people
    return [share] * people


def tip(total, percent):
    return total * percent // 100
"""
FIXED = BUGGY.replace("share = total // people", "share, rest = divmod(total, people)").replace(
    "[share] * people", "[share + (n < rest) for n in range(people)]"
)
TESTS = """\
import pytest

from bills import split, tip


def test_split():
    assert split(1000, 3) == [334, 333, 333]


def test_tip():
    assert tip(2500, 12) == 300
"""
HIDDEN = """\
from bills import split


def test_uneven():
    assert split(4807, 5) == [962, 962, 961, 961, 961]
"""
FILES = {"bills.py": BUGGY, "tests/test_bills.py": TESTS, "pytest.ini": "[pytest]\npythonpath = .\n"}


def diff(edits):
    """A git diff from the baseline. None removes a file."""
    parts = []
    for path, text in edits.items():
        names = f"a/{path}" if path in FILES else "/dev/null", "/dev/null" if text is None else f"b/{path}"
        mode = (
            "deleted file mode 100644\n"
            if text is None
            else ""
            if path in FILES
            else "new file mode 100644\n"
        )
        sides = FILES.get(path, "").splitlines(True), (text or "").splitlines(True)
        parts += [f"diff --git a/{path} b/{path}\n{mode}", *difflib.unified_diff(*sides, *names)]
    return "".join(parts)


def write_rows(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def make_task(work):
    """Makes the clone in `work/repos`, an environment that has only pytest, and `work/tasks.jsonl`."""
    clone, python = work / "repos/acme__bills", work / "venv/bin/python"
    if not python.with_name("pytest").exists():
        subprocess.run([sys.executable, "-m", "venv", work / "venv"], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "pytest"], check=True)
    if not clone.exists():
        for path, text in FILES.items():
            (clone / path).parent.mkdir(parents=True, exist_ok=True)
            (clone / path).write_text(text)
        git = ["git", "-C", clone, "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Split bills"]):
            subprocess.run([*git, *words], check=True)
    task = {
        "instance_id": "acme__bills-1",
        "repo": "acme/bills",
        "base_commit": "HEAD",
        "python": str(python),
        "patch": diff({"bills.py": FIXED}),
        "test_patch": diff({"tests/test_hidden.py": HIDDEN}),
        "FAIL_TO_PASS": ["tests/test_bills.py::test_split", "tests/test_hidden.py::test_uneven"],
        "PASS_TO_PASS": ["tests/test_bills.py::test_tip"],
    }
    return write_rows(work / "tasks.jsonl", [task])


def write_predictions(path, patches):
    """`patches` has each model's patch."""
    names = ("instance_id", "model_name_or_path", "model_patch")
    return write_rows(
        path, (dict(zip(names, ("acme__bills-1", *pair), strict=True)) for pair in patches.items())
    )
