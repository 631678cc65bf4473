"""A checkout is read as git reads it."""

import os
import subprocess

import pytest

from tests.support.languages import TOOLS, config
from tests.support.programs import missing
from tests.support.project import Project, write_files
from tests.support.scripted import ANSWERED, BENT, SCRIPTED


@pytest.fixture
def project(make_project):
    return make_project(SCRIPTED)


def changes(project):
    return {kind: paths for kind, paths in project.run("check", "--base", "HEAD")["changes"].items() if paths}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a checkout to another user")
@pytest.mark.parametrize(
    "trust",
    [
        {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"},
        {"GIT_CONFIG_PARAMETERS": "'safe.directory'='*'"},
    ],
)
def test_another_users_checkout_is_refused_or_judged_as_git_would(project, monkeypatch, trust):
    project.write(BENT)
    subprocess.run(["chown", "-R", "54321", project.root], check=True)
    for words in (["pre-commit"], ["check", "--base", "HEAD"], ["start"]):
        refused = project.run(*words)
        assert (refused.error, "dubious ownership" in refused["error"]["message"]) == ("git-failed", True)

    for name, value in trust.items():
        monkeypatch.setenv(name, value)
    assert project.run("pre-commit").reasons == ["failing-test-silenced"]


@pytest.mark.parametrize(
    "damage", [{"config": "[broken"}, {"refs/heads/main": ""}, {"refs/heads/main": "1" * 40 + "\n"}]
)
def test_a_damaged_repository_is_not_taken_for_a_first_commit(project, damage):
    write_files(project.root / ".git", damage)
    assert project.run("pre-commit").error == "git-failed"


@pytest.mark.parametrize("section", ["include", 'includeIf "gitdir:project/"'])
def test_ignore_rules_named_by_an_included_file_count(project, tmp_path, monkeypatch, section):
    own = {"gitconfig": f"[{section}]\npath = more\n", "more": f"[core]\nexcludesFile = {tmp_path}/ignore\n"}
    write_files(tmp_path, own | {"ignore": "*.swp\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    project.write(ANSWERED | {"answer.swp": "x"})

    assert changes(project) == {"modified": ["src/answer"]}


def test_the_clones_own_settings_hide_nothing_from_a_base(project, tmp_path):
    write_files(tmp_path, {"ignore": "*.rb\n"})
    project.git("config", "core.excludesFile", tmp_path / "ignore")
    project.write({"src/new.rb": "42\n"})
    assert changes(project) == {"added": ["src/new.rb"]}


def test_modes_count_as_git_counts_them(project):
    for name in SCRIPTED:
        (project.root / name).chmod(0o755)
    assert changes(project) == {"modified": sorted(SCRIPTED)}

    project.git("config", "core.fileMode", "false")
    project.write(ANSWERED)
    assert changes(project) == {"modified": ["src/answer"]}
    project.git("add", "-A")
    assert project.ok("pre-commit")["changes"]["modified"] == ["src/answer"]
    project.git("update-index", "--chmod=+x", "tests/a_test.rb")
    assert changes(project) == {"modified": ["src/answer", "tests/a_test.rb"]}


def test_links_that_were_checked_out_as_files_are_no_change(project, tmp_path):
    (project.root / "link").symlink_to("src/answer")
    project.commit()
    project.git("clone", "-q", "-c", "core.symlinks=false", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.write(ANSWERED)
    assert changes(clone) == {"modified": ["src/answer"]}


@pytest.mark.usefixtures("state")
@pytest.mark.parametrize("detached", [False, True])
def test_tests_can_read_a_reftable_history_without_bubblewrap(tmp_path, monkeypatch, detached):
    monkeypatch.setenv("PATH", f"{TOOLS}/recent-git/bin{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PATCHSEAL_ISOLATION", "finder")
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    script = """git describe --tags && git diff --quiet HEAD -- kept &&
        echo '<testsuite><testcase classname="a" name="b"/></testsuite>' >"$0"
        """
    project = Project.create(
        tmp_path / "it", {"patchseal.toml": config("sh", "-c", script, "{junit}"), "kept": ""}
    )
    project.git("tag", "v1")
    project.git("checkout", "-q", "--detach" if detached else "main")
    project.git("update-index", "--split-index")
    if not (project.root / ".git/reftable").is_dir():
        missing("this git has no reftable; run .ci/recent-git")

    assert project.judge({"code.c": "int x;\n"}, "--task", "change").reasons == []
