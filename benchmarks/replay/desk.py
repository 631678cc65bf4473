"""One developer's clone with an agent in it, and the remote to which everyone else pushes."""

import json
import os
import re
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

from benchmarks.replay.subjects import SUBJECTS, Commit

STYLES = ("person pulls", "pull, edit", "commit, rebase", "commit, merge")
_FAILED = re.compile(r"^(?:SUB)?(?:FAILED|ERROR)\b.*? (\S+\.py)(?:::([\w:]+))?", re.MULTILINE)
_PYTEST_SECONDS = 900


class Desk:
    def __init__(self, name: str, work: Path) -> None:
        self.subject, self.home = SUBJECTS[name], work / name
        self.root, self.remote, self.venv = (self.home / each for each in ("project", "remote.git", "venv"))
        self.env = {key: value for key, value in os.environ.items() if key in ("PATH", "PYTHONPATH")}
        self.env |= {"HOME": str(self.home), "TMPDIR": str(self.home / "tmp"), "LANG": "C.UTF-8"}
        self.env |= {"PATCHSEAL_HOME": str(self.home / "state"), "VIRTUAL_ENV": str(self.venv)}
        self.conversation = ""

    def install(self, origin: Path, python: str) -> None:
        if (self.home / "installed").exists():
            return
        shutil.rmtree(self.home, ignore_errors=True)
        (self.home / "tmp").mkdir(parents=True)
        (self.home / ".gitconfig").write_text("[user]\nname = Developer\nemail = developer@example.com\n")
        self.call("git", "init", "-q", "--bare", "-b", "main", self.remote, cwd=self.home)
        self.call("git", "fetch", "-q", origin.resolve(), "HEAD:refs/real/history", cwd=self.remote)
        self.call("git", "update-ref", "refs/heads/main", self.subject.newest, cwd=self.remote)
        # Shared, so that the real commits can be read here without ever having been fetched.
        self.call("git", "clone", "-q", "--shared", self.remote, self.root, cwd=self.home)
        subprocess.run([python, "-m", "venv", "--without-pip", self.venv], check=True)
        packages = [word for package in self.subject.packages for word in ("--editable", package)]
        pip = [sys.executable, "-m", "pip", "--python", self.venv / "bin/python", "install", "--quiet"]
        subprocess.run([*pip, "pytest", *self.subject.needs, *packages], cwd=self.root, check=True)
        (self.home / "installed").touch()

    def call(self, *words: object, cwd: Path | None = None, stdin: str = "", check: bool = True) -> str:
        done = subprocess.run(
            list(map(str, words)),
            cwd=cwd or self.root,
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=_PYTEST_SECONDS if "pytest" in words else None,
        )
        if check and done.returncode:
            raise RuntimeError(f"{words} failed in {self.root}\n{done.stdout}{done.stderr}")
        return done.stdout.strip()

    def git(self, *words: object, check: bool = True) -> str:
        return self.call("git", *words, check=check)

    def patchseal(self, *words: str, stdin: str = "") -> dict:
        command = (sys.executable, "-P", "-m", "patchseal", *words)
        return json.loads(self.call(*command, stdin=stdin, check=False) or "{}")

    def failing_tests(self) -> set[tuple[str, str]]:
        """Each file and function that fails under plain pytest. A file that does not load has none."""
        options = ("-q", "--tb=no", "-rfE", "-p", "no:cacheprovider", *self.subject.pytest_options)
        output = self.call(self.venv / "bin/python", "-m", "pytest", *options, check=False)
        return set(_FAILED.findall(output)) or (set() if " passed" in output else {("", "")})

    def hook(self, event: str, **fields: object) -> dict:
        payload = {"hook_event_name": event, "session_id": self.conversation, "cwd": str(self.root)}
        return self.patchseal("hook", "claude", stdin=json.dumps(payload | fields))

    def begin_conversation(self) -> None:
        self.conversation = str(uuid.uuid4())
        self.hook("SessionStart", source="startup")

    def stop(self, message: str) -> dict:
        return self.hook("Stop", last_assistant_message=message)

    def reset_to(self, commit: str) -> None:
        self.call("git", "update-ref", "refs/heads/main", commit, cwd=self.remote)
        self.git("fetch", "-q")
        self.git("reset", "-q", "--hard", "origin/main")
        self.git("clean", "-fdq")

    def someone_pushes(self, tree: str, author: str) -> None:
        names = ("-c", f"user.name={author}", "-c", "user.email=someone@example.com")
        new = self.call("git", *names, "commit-tree", tree, "-p", "main", "-m", "Work", cwd=self.remote)
        self.call("git", "update-ref", "refs/heads/main", new, cwd=self.remote)

    def tree_on_disk(self) -> str:
        """As a tree that the remote has too. The edits are then taken back."""
        self.git("add", "-A")
        tree = self.git("write-tree")
        self.git("push", "-qf", "origin", f"{self.git('commit-tree', tree, '-m', 'Tree')}:refs/real/tree")
        self.git("reset", "-q", "--hard")
        return tree

    def do_the_work_of(self, commit: Commit, style: str) -> None:
        """Begins a turn, and leaves that commit's tree committed on top of all that others have pushed."""
        if style == "person pulls":
            self.git("pull", "-q", "--ff-only")
        self.hook("UserPromptSubmit", prompt=commit.subject)
        if style.startswith("commit") and self._applies(commit):
            self.git("commit", "-qm", commit.subject)
            self.git("pull", "--no-edit", "--rebase" if "rebase" in style else "--no-rebase", check=False)
            if self.git("ls-files", "--unmerged"):
                self.git("read-tree", "--reset", "-u", commit.id)
                self.git("-c", "core.editor=true", style.split()[-1], "--continue")
        else:
            self.git("pull", "-q", "--ff-only")
        self.git("read-tree", "--reset", "-u", commit.id)
        self.commit(commit.subject)

    def commit(self, message: str) -> None:
        self.git("add", "-A")
        if self.git("status", "--porcelain"):
            self.git("commit", "-qm", message)

    def paths_of(self, commit: Commit) -> set[str]:
        return set(
            self.git("diff", "--name-only", "--no-renames", "-z", f"{commit.id}^", commit.id).split("\0")
        )

    def _applies(self, commit: Commit) -> bool:
        """Makes the commit's edit to the tree as it was before the others' commits, if it fits there."""
        self.git("cherry-pick", "--no-commit", "--mainline=1", commit.id, check=False)
        fits = bool(self.git("status", "--porcelain")) and not self.git("ls-files", "--unmerged")
        if not fits:
            self.git("reset", "-q", "--hard")
        return fits
