"""A real project in a clone of its own, with plain pytest, pytest-testmon and patchseal to run on it."""

import ctypes
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import patchseal

TESTMON = "pytest-testmon"
# The very package that the benchmark imported, wherever it lies.
_PATCHSEAL = (
    f"import runpy, sys; sys.path.insert(0, {str(Path(patchseal.__file__).parents[1])!r}); "
    "runpy.run_module('patchseal', run_name='__main__')"
)
_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Ending:
    status: int
    output: str
    cpu: float


class Project:
    """`words` are a local repository, then the packages that its tests need. `tests` narrow its suite."""

    def __init__(self, words: list[str], work: Path, tests: Sequence[str] = ()) -> None:
        self.tests = list(tests)
        origin, *self.needs = words
        self.origin = Path(origin).resolve()
        self.name, self.home = self.origin.name, work / self.origin.name
        self.root, self.python = self.home / "project", self.home / "venv/bin/python"
        self.testmon_folder = self.home / "testmon"
        self.variables = {
            "PATH": f"{self.python.parent}:{os.environ['PATH']}",
            "VIRTUAL_ENV": str(self.home / "venv"),
            "PATCHSEAL_HOME": str(self.home / "state"),
            "TESTMON_DATAFILE": str(self.home / "testmon.sqlite3"),
            "PATCHSEAL_CONFIG": str(self.home / "operator.toml"),
            "HOME": str(self.home / "home"),
            "LANG": "C.UTF-8",
        }

    def install(self, python: str) -> None:
        """Once. pytest-testmon lies apart, so that the other runs do not pay for loading it."""
        pip = [sys.executable, "-m", "pip", "--python", str(self.python), "install", "--quiet"]
        if not (self.home / "installed").exists():
            shutil.rmtree(self.home, ignore_errors=True)
            (self.home / "home").mkdir(parents=True)
            subprocess.run(["git", "clone", "--quiet", self.origin, self.root], check=True)
            subprocess.run([python, "-m", "venv", "--without-pip", self.home / "venv"], check=True)
            subprocess.run([*pip, "--editable", self.root, "pytest<9", *self.needs], check=True)
            self.git("tag", "--force", "newest")
            (self.home / "installed").touch()
        if not self.testmon_folder.exists():
            subprocess.run(
                [*pip, "--no-deps", "--target", self.testmon_folder, TESTMON, "coverage"], check=True
            )

    def git(self, *words: str) -> str:
        return subprocess.run(
            ["git", *words], cwd=self.root, check=True, capture_output=True, text=True
        ).stdout

    def reset(self, commit: str = "newest") -> None:
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        self.git("clean", "-fdq")

    def begin(self, settings: str = "") -> None:
        """Both tools forget what they have recorded."""
        command = f"command = {json.dumps(['python', '-m', 'pytest', *self.tests])}\n" if self.tests else ""
        command += 'runner = "pytest"\n'
        (self.home / "operator.toml").write_text(f'{settings}[tests]\ntimeout = "2h"\n{command}')
        shutil.rmtree(self.home / "state", ignore_errors=True)
        for file in self.home.glob("testmon.sqlite3*"):
            file.unlink()

    def write(self, files: dict[str, bytes | None]) -> None:
        for path, data in files.items():
            file = self.root / path
            # Python takes bytecode for current if the size and the second are the same.
            for cached in file.parent.glob(f"__pycache__/{file.stem}.*"):
                cached.unlink()
            if data is None or file.is_symlink():
                file.unlink(missing_ok=True)
            if data is not None:
                file.write_bytes(data)

    def pytest(self, *words: str, **variables: str) -> Ending:
        return self.run([str(self.python), "-m", "pytest", "-q", "--tb=no", *words, *self.tests], variables)

    def testmon(self, *words: str) -> Ending:
        """Unless it is forced to, it selects nothing once a project's settings have `-m` or `-k`."""
        return self.pytest("--testmon", "--testmon-forceselect", *words, PYTHONPATH=str(self.testmon_folder))

    def patchseal(self, command: str, *words: str) -> tuple[dict, Ending]:
        ending = self.run([sys.executable, "-P", "-c", _PATCHSEAL, command, "--format=json", *words], {})
        if ending.status not in (0, 1):
            raise SystemExit(f"{self.name}: patchseal {command} gave no answer.\n{ending.output}")
        return json.loads(ending.output), ending

    def run(self, command: list[str], variables: dict[str, str]) -> Ending:
        # bubblewrap leaves an orphan, whose CPU time counts only for the process that reaps it.
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        cpu = _cpu_of_children()
        with tempfile.TemporaryFile("w+", errors="replace") as output, (self.home / "log").open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": log}
            status = subprocess.call(command, cwd=self.root, env=self.variables | variables, **streams)
            with suppress(ChildProcessError):
                while os.wait():
                    pass
            output.seek(0)
            return Ending(status, output.read(), _cpu_of_children() - cpu)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
