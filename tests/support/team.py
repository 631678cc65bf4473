"""A project with a remote, and a teammate who pushes to it."""

import subprocess

from tests.support.project import Project

OBSOLETE = {"tests/test_old.py": "def test_old():\n    assert 1 == 2\n"}


def teammate_of(project):
    """Gives the project a remote, and returns another person's clone of that."""
    remote = project.root.with_name("remote.git")
    project.git("clone", "-q", "--bare", ".", remote)
    project.git("remote", "add", "origin", remote)
    project.git("fetch", "-q")
    project.git("branch", "-qu", "origin/main")
    names = ("-c", "user.name=Teammate", "-c", "user.email=teammate@example.com")
    project.git("clone", "-q", *names, remote, project.root.with_name("teammate"))
    return Project(project.root.with_name("teammate"))


def push(project, files):
    project.git("pull", "-q", "--rebase")
    project.commit(files)
    project.git("push", "-q")


def conflict(project, *words):
    assert subprocess.run(["git", *words], cwd=project.root, capture_output=True).returncode == 1


def worktree_of(project, path, *options):
    project.git("worktree", "add", "-q", *options, path)
    return Project((project.root / path).resolve())


def edits(project):
    """The changed lines of the open task's patch, by file."""
    return {
        file["path"]: [line for line in file["hunks"].splitlines() if line[0] in "+-"]
        for file in project.ok("diff")["files"]
    }
