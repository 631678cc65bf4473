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
