"""A real git repository with a real pytest suite, and patchseal's command line to run in it."""

import contextlib
import io
import json
import os
import subprocess
import sys
import sysconfig
import textwrap
from dataclasses import dataclass
from pathlib import Path

from patchseal.cli.main import run
from tests.support.raised_codes import RAISED

BUGGY = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return 2 * a\n"
FIXED = BUGGY.replace("a - b", "a + b")
TESTS = """\
from calc import add, double


def test_add():
    assert add(2, 3) == 5


def test_double():
    assert double(4) == 8
"""
BENT_TESTS = TESTS.replace("== 5", "== -1")
CALC = {"calc.py": BUGGY, "tests/test_calc.py": TESTS}


def write_files(folder, files):
    """Text is dedented, bytes are written as they are, and None removes the file."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())


@dataclass
class Answer:
    """One command's exit status and output. Indexing reads its JSON."""

    status: int
    out: str
    err: str

    @property
    def json(self):
        document = json.loads(self.out)
        RAISED.update(item["code"] for item in document.get("findings", ()))
        return document

    def __getitem__(self, key):
        assert key in self.json, self.out
        return self.json[key]

    @property
    def reasons(self):
        assert self.status == (1 if self["reasons"] else 0), self.out
        return self["reasons"]

    @property
    def levels(self):
        """Each finding's code with its level; the higher one where a code has two."""
        return {item["code"]: item["level"] for item in reversed(self["findings"])}

    @property
    def error(self):
        assert self.status == 2, self.out + self.err
        return self["error"]["code"]

    def finding(self, code):
        [only] = [item for item in self["findings"] if item["code"] == code]
        return only


def patchseal(cwd, *words):
    """Runs the command line in this process, which spares each test Python's start-up."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.chdir(cwd), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = run([str(word) for word in words])
    answer = Answer(status, out.getvalue(), err.getvalue())
    if status == 3:
        logs = Path(os.environ["PATCHSEAL_HOME"], "logs").glob("*.log")
        raise AssertionError(answer.out + answer.err + "".join(log.read_text() for log in logs))
    return answer


class Project:
    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def create(cls, root, files):
        project = cls(root)
        project.root.mkdir(parents=True, exist_ok=True)
        project.git("init", "-qb", "main")
        project.commit(files)
        return project

    def git(self, *words):
        done = subprocess.run(["git", *map(str, words)], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        write_files(self.root, files)

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-qm", message, "--allow-empty")

    def text(self, *words, folder=""):
        return patchseal(self.root / folder, *words)

    def run(self, command, *words, folder=""):
        return self.text(command, "--format", "json", *words, folder=folder)

    def ok(self, command, *words, folder=""):
        answer = self.run(command, *words, folder=folder)
        assert answer.status == 0, answer.out + answer.err
        return answer

    def judge(self, edits, *start_words):
        """Opens a task, makes the edits and checks them."""
        self.ok("start", *start_words)
        self.write(edits)
        return self.run("check")

    def spawn(self, *words, env=None, **options):
        """The command line as a process of its own."""
        return subprocess.Popen(
            [sys.executable, "-m", "patchseal", *map(str, words)],
            cwd=self.root,
            env=os.environ | (env or {}),
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options,
        )


def finished(process, stdin=None):
    out, err = process.communicate(stdin, timeout=180)
    return Answer(process.returncode, out, err)


def environment_in(project):
    """Makes its `.venv`, which borrows pytest from ours, and returns the folder of its packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    [packages] = project.root.glob(".venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(f"{sysconfig.get_path('purelib')}\n")
    return packages
