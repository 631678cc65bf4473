import subprocess

import pytest

from tests.support.project import BENT_TESTS, BUGGY, CALC, FIXED


def test_tests_come_first_and_git_can_apply_the_text(calc):
    calc.ok("start")
    calc.write({"calc.py": FIXED.rstrip(), "tests/test_calc.py": BENT_TESTS, "README.md": "Hello\n"})
    patch, after = calc.text("diff").out, calc.ok("digest")["input"]
    assert [file["path"] for file in calc.ok("diff")["files"]] == [
        "tests/test_calc.py",
        "calc.py",
        "README.md",
    ]

    calc.write(CALC | {"README.md": None})
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=calc.root, check=True)
    assert calc.ok("digest")["input"] == after


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (BUGGY.replace("\n", "\r\n").encode(), "only line endings differ"),
        (BUGGY.encode("utf-16"), "its encoding changed"),
        (b"\0\xff\0", f"binary: {len(BUGGY)} bytes before, 3 after"),
    ],
)
def test_what_hunks_cannot_show_is_said(calc, content, note):
    calc.ok("start")
    calc.write({"calc.py": content})
    assert calc.ok("diff")["files"][0]["notes"] == [note]


def test_unseen_characters_are_shown_and_steer_no_terminal(calc):
    calc.ok("start")
    calc.write({"calc.py": BUGGY + "# \x1b[2K\rsafe \u202e\u200b\0" + " " * 100})
    assert "+# <U+001B>[2K<U+000D>safe <U+202E><U+200B><U+0000>" in calc.text("diff").out
