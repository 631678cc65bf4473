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


def numbered(count, changed=()):
    return "".join(f"{'new' if number in changed else 'line'} {number}\n" for number in range(count))


def test_long_files_show_only_what_changed(make_project):
    project = make_project({"long": numbered(20_001), "striped": numbered(19_000)})
    project.ok("start")
    project.write({"long": numbered(20_001, {5, 19_990}), "striped": numbered(19_000, range(0, 19_000, 2))})

    long, striped = project.ok("diff")["files"]

    assert (long["hunks"].count("@@ -"), long["added_lines"], long["removed_lines"]) == (2, 2, 2)
    assert (striped["added_lines"], striped["removed_lines"]) == (9500, 9500)


def test_a_rename_is_shown_as_one_and_git_can_apply_it(make_project):
    before = {"a": numbered(200), "same": "x\n", "gone": "1\n2\n3\n", "z": "1\n"}
    after = {"b": numbered(200, {70}), "moved": "x\n", "fresh": "1\n5\n6\n", "z": "2\n"}
    project = make_project(before)
    project.ok("start")
    project.write(dict.fromkeys(before) | after)

    files = {
        file["path"]: (file["renamed_from"], file["added_lines"]) for file in project.ok("diff")["files"]
    }
    assert (files["b"], files["moved"], files["fresh"]) == (("a", 1), ("same", 0), (None, 3))
    patch, digest = project.text("diff").out, project.ok("digest")["input"]
    project.write(dict.fromkeys(after) | before)
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=project.root, check=True)
    assert project.ok("digest")["input"] == digest
