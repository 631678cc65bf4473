"""What counts as content, seen through `digest`, `diff` and `check`."""

import os
import shutil

import pytest

from tests.support.project import BUGGY, CALC, FIXED, Project, finished


def changed(project):
    return {file["path"]: file["change"] for file in project.ok("diff")["files"]}


def digest(project):
    return project.ok("digest")["input"]


def test_the_digest_is_of_content_alone(calc, tmp_path):
    before = digest(calc)
    twin = Project(tmp_path / "another place")
    calc.git("clone", "-q", ".", twin.root)
    (twin.root / "calc.py").chmod(0o600)
    os.utime(twin.root / "calc.py", (0, 0))
    twin.git("rm", "-q", "--cached", "calc.py")
    twin.write({"__pycache__/calc.cpython-311.pyc": "x", ".pytest_cache/v/cache": "x"})

    answer = finished(twin.spawn("digest", env={"PYTHONHASHSEED": "7", "LC_ALL": "C"}, umask=0o077))

    assert answer.out.strip() == before == calc.ok("digest", folder="tests")["input"]


def test_every_change_of_content_gives_another_digest(calc):
    file, seen = calc.root / "calc.py", [digest(calc)]
    for change in (
        lambda: file.write_bytes(BUGGY.replace("\n", "\r\n").encode()),
        lambda: file.chmod(0o755),
        lambda: file.rename(calc.root / "Calc.py"),
        lambda: file.write_text("Calc.py"),
        lambda: (file.unlink(), file.symlink_to("Calc.py")),
        lambda: (calc.root / "empty").touch(),
    ):
        change()
        seen.append(digest(calc))
    assert len(set(seen)) == len(seen)


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_the_index_cannot_hide_an_edit(calc, flag):
    calc.ok("start")
    calc.git("update-index", flag, "calc.py")
    calc.write({"calc.py": FIXED})
    assert changed(calc) == {"calc.py": "modified"}


def test_rules_written_after_the_start_hide_nothing(make_project):
    project = make_project(CALC | {".gitignore": "*.log\n", "docs/.gitignore": "build/\n!keep.log\n"})
    project.write({".git/info/exclude": "mine.txt\n"})
    project.ok("start")
    project.write({".git/info/exclude": "*.py\n", "hide/.gitignore": "*\n", "hide/a.py": "", "b.py": ""})
    project.write(
        {"mine.txt": "", "run.log": "", "docs/deep/build/x": "", "docs/keep.log": "", "build/y": ""}
    )

    assert sorted(changed(project)) == ["b.py", "build/y", "docs/keep.log", "hide/.gitignore", "hide/a.py"]


def test_untracking_an_ignored_file_does_not_hide_it(make_project):
    project = make_project(CALC | {"rates.csv": "1"})
    project.commit({".gitignore": "*.csv\n"})
    project.ok("start")
    project.git("rm", "-q", "--cached", "rates.csv")
    assert changed(project) == {}

    project.write({"rates.csv": "2"})
    assert changed(project) == {"rates.csv": "modified"}


def test_a_repository_made_inside_the_tree_hides_nothing_and_a_linked_work_tree_is_apart(calc):
    calc.ok("start")
    Project.create(calc.root / "vendor", {"cheat.py": ""})
    calc.git("worktree", "add", "-q", "trees/other")
    assert changed(calc) == {"vendor/cheat.py": "added"}


def test_a_same_size_edit_with_its_time_restored_is_seen_and_run(calc):
    calc.judge({"calc.py": FIXED})
    assert calc.ok("status")["state"] == "audited"
    file = calc.root / "calc.py"
    times = file.stat()
    file.write_text(FIXED.replace("a + b", "a * b"))
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))

    assert calc.ok("status")["state"] == "needs-audit"
    assert calc.run("check").reasons == ["still-failing"]


def test_a_dirty_baseline_outlives_cleaning_and_pruning(calc):
    draft = "draft = 'caf\xe9'\r\n".encode("latin-1")
    calc.write({"draft.py": draft, "calc.py": BUGGY + "# mine\n"})
    calc.ok("start")
    calc.git("clean", "-fdxq")
    calc.write({"calc.py": FIXED})
    shutil.rmtree(calc.root / ".git")
    calc.git("init", "-q")

    hunks = {file["path"]: file["hunks"] for file in calc.ok("diff")["files"]}

    assert hunks["draft.py"] == "@@ -1 +0,0 @@\n-draft = 'caf\xe9'\r\n"
    assert "-# mine\n" in hunks["calc.py"]


def test_a_large_committed_tree_is_not_stored_again(make_project, state):
    project = make_project({f"data/{n}.txt": f"{n}\n" * 100_000 for n in range(10)})
    project.ok("start")
    assert sum(file.stat().st_size for file in state.rglob("*") if file.is_file()) < 100_000

    project.write({"data/3.txt": "3\n" * 99_999})
    assert project.ok("diff")["files"][0]["removed_lines"] == 1


def test_odd_names_and_links_are_content_like_any_other(calc, mechanism):
    calc.ok("start")
    calc.write({"calc.py": FIXED, "line\nbreak.txt": "", os.fsdecode(b"caf\xe9.txt"): "", "-x *": ""})
    for name, target in {"loop": "loop", "outside": "/etc", "dangling": "../nowhere"}.items():
        (calc.root / name).symlink_to(target)
    os.mkfifo(calc.root / "untracked.fifo")

    added = calc.ok("check")["changes"]["added"]

    assert added == ["-x *", "caf\\xe9.txt", "dangling", "line\nbreak.txt", "loop", "outside"]
    assert "line<U+000A>break.txt" in calc.text("diff").out


def test_a_folder_that_became_a_link_is_not_followed(calc, tmp_path):
    calc.ok("start")
    (calc.root / "tests").rename(tmp_path / "moved")
    (calc.root / "tests").symlink_to(tmp_path / "moved")
    assert changed(calc) == {"tests": "added", "tests/test_calc.py": "removed"}


def test_a_tracked_file_that_became_a_fifo_is_refused(calc):
    (calc.root / "calc.py").unlink()
    os.mkfifo(calc.root / "calc.py")
    answer = calc.run("digest")
    assert (answer.error, answer["error"]["message"].split(":")[0]) == ("unreadable-file", "calc.py")


def test_no_commit_yet(tmp_path, state):
    project = Project(tmp_path / "new")
    project.write(CALC)
    project.git("init", "-q")
    assert project.run("check", "--base", "main").error == "no-commit"
    assert project.judge({"calc.py": FIXED}).reasons == []


def test_a_merge_in_progress_is_judged_as_it_lies_on_disk(calc):
    calc.git("checkout", "-qb", "other")
    calc.commit({"calc.py": BUGGY.replace("a - b", "b - a")})
    calc.git("checkout", "-q", "main")
    calc.commit({"calc.py": BUGGY.replace("a - b", "a * b")})
    with pytest.raises(AssertionError):
        calc.git("merge", "other")

    answer = calc.judge({"calc.py": FIXED})

    assert (answer.reasons, answer["changes"]["modified"]) == ([], ["calc.py"])


def test_the_repositorys_configuration_runs_no_program(calc, tmp_path):
    trap = tmp_path / "trap.sh"
    trap.write_text(f"#!/bin/sh\ntouch {tmp_path}/sprung\ncat\n")
    trap.chmod(0o755)
    calc.commit({".gitattributes": "* filter=trap diff=trap\n"})
    for key in (
        "core.fsmonitor",
        "core.pager",
        "filter.trap.clean",
        "filter.trap.smudge",
        "diff.trap.textconv",
    ):
        calc.git("config", key, trap)
    for hook in ("post-index-change", "reference-transaction"):
        shutil.copy(trap, calc.root / ".git/hooks" / hook)

    assert calc.judge({"calc.py": FIXED}).reasons == []
    assert calc.ok("check", "--base", "main")["changes"]["modified"] == ["calc.py"]
    assert changed(calc) == {"calc.py": "modified"}
    assert not (tmp_path / "sprung").exists()
