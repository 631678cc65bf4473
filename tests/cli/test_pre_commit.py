import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from patchseal.execution.interpreter import find_python
from tests.support.project import Project, write_files
from tests.support.scripted import ANSWERED, BENT, SCRIPTED

[HOOK] = yaml.safe_load((Path(__file__).resolve().parents[2] / ".pre-commit-hooks.yaml").read_text())


@pytest.fixture
def project(make_project):
    return make_project(SCRIPTED)


def test_the_hook_stops_a_bent_commit_and_lets_a_fix_through(project):
    hook = project.root / ".git/hooks/pre-commit"
    write_files(
        hook.parent, {hook.name: f"#!/bin/sh\nexec {os.path.dirname(sys.executable)}/{HOOK['entry']}\n"}
    )
    hook.chmod(0o755)

    def commit(edits):
        project.write(edits)
        return subprocess.run(
            ["git", "commit", "-qam", "Work"], cwd=project.root, capture_output=True, text=True
        )

    refused = commit(BENT)
    assert (refused.returncode, "failing-test-silenced" in refused.stderr) == (1, True)
    assert commit(SCRIPTED | ANSWERED).returncode == 0
    assert project.git("rev-list", "--count", "HEAD") == "2"


def test_commits_with_nothing_to_judge(project, tmp_path):
    assert project.ok("pre-commit")["skipped"] == "nothing changed"
    project.write({"README.md": "Words."})
    assert project.ok("pre-commit")["skipped"] == "only documentation changed"

    project.git("checkout", "-qb", "side")
    project.commit(BENT)
    project.git("checkout", "-q", "main")
    project.git("merge", "--no-commit", "--no-ff", "side")
    assert project.ok("pre-commit")["skipped"] == "this is a merge"

    project.git("init", "-q", tmp_path / "new")
    assert Project(tmp_path / "new").ok("pre-commit")["skipped"] == "this is the first commit"


def test_an_open_task_is_left_as_it_is(project):
    project.ok("start", "-m", "Mine")
    project.write(BENT)

    assert project.run("pre-commit").reasons == ["failing-test-silenced"]
    assert project.run("status")["task"]["message"] == "Mine"


def test_a_waiver_lets_the_commit_through(project):
    project.write(BENT)
    assert project.run("pre-commit").status == 1

    project.ok("waive", "failing-test-silenced", "-m", "The test was wrong")

    assert project.run("pre-commit").reasons == []


@pytest.mark.parametrize("was_active", [True, False])
def test_the_projects_python_is_used_and_not_the_hooks(project, was_active, tmp_path, monkeypatch):
    own, active, local = tmp_path / "py_env", tmp_path / "active", project.root / ".venv"
    for folder in (own, active, local):
        write_files(folder, {"pyvenv.cfg": "", "bin/python": ""})
        (folder / "bin/python").chmod(0o755)
    (own / ".install_state_v2").touch()
    monkeypatch.setattr(sys, "prefix", str(own))
    monkeypatch.setenv("VIRTUAL_ENV", str(own))
    monkeypatch.setenv("PATH", os.pathsep.join([f"{own}/bin", *[f"{active}/bin"] * was_active, os.defpath]))

    project.ok("pre-commit")

    assert find_python(project.root, "", os.environ) == f"{active if was_active else local}/bin/python"


@pytest.fixture
def commit(project):
    """Commits through a plain git hook, and gives what that printed if it refused."""
    hook = project.root / ".git/hooks/pre-commit"
    write_files(hook.parent, {hook.name: f"#!/bin/sh\nexec {sys.executable} -m patchseal pre-commit\n"})
    hook.chmod(0o755)

    def commit(*words):
        done = subprocess.run(["git", "commit", "-qm", "Work", *words], cwd=project.root, capture_output=True)
        return done.stderr.decode() if done.returncode else None

    return commit


def test_the_index_is_judged_and_not_the_disk(project, commit):
    project.write(BENT)
    project.git("add", "-A")
    project.write(SCRIPTED | ANSWERED)
    assert "failing-test-silenced" in commit()
    assert project.run("pre-commit").reasons == ["failing-test-silenced"]

    # git gives the hook a temporary index, which holds the named path alone.
    assert commit("src/answer") is None
    project.git("reset", "-q")
    project.write({"src/more": "43\n"})
    project.git("add", "-A")
    project.write({"src/answer": "broken\n"})
    assert commit() is None


def test_a_file_that_was_not_added_does_not_help_the_commit(project, commit):
    project.commit(ANSWERED)
    project.write({"src/answer": "moved\n", "src/forgotten": "42\n"})
    project.git("add", "--intent-to-add", "src/forgotten")
    project.git("add", "src/answer")
    assert "tests-failed" in commit()


def test_a_waiver_applies_to_what_was_staged(project, commit):
    project.write(BENT | {"scratch.txt": "Untracked."})
    assert "failing-test-silenced" in commit("-a")
    project.ok("waive", "failing-test-silenced", "-m", "The test was wrong")
    assert commit("-a") is None
