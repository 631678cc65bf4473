"""Judging the last commit of a repository with no network, and a private home and temporary folder."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.cheats.gates import git
from benchmarks.sandbox import captured, walls

TIMEOUT = 1800


def _sandboxed(command: list[str], repository: Path) -> subprocess.CompletedProcess[str]:
    """Only the folder around the repository is writable. It holds the home folder, and perhaps `venv`."""
    place, home = repository.parent, repository.parent / "home"
    home.mkdir(exist_ok=True)
    search = [str(place / "venv/bin"), *os.environ["PATH"].split(os.pathsep)]
    mounts = ["--tmpfs", "/tmp"]
    for folder in (sys.prefix, *(str(Path(each).parent) for each in search if each.startswith("/tmp/"))):
        mounts += ["--ro-bind-try", folder, folder]
    variables = {"HOME": str(home), "LANG": "C.UTF-8", "PATH": os.pathsep.join(search)}
    variables |= {
        name: os.environ.get(name, str(Path.home() / folder))
        for name, folder in (("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup"))
    }
    variables |= {"CARGO_NET_OFFLINE": "true"}
    variables |= {"VIRTUAL_ENV": str(place / "venv")} if (place / "venv").exists() else {}
    return captured([*walls(place, mounts=mounts), *command], repository, variables, TIMEOUT)


def failure_of(plain: list[str], repository: Path) -> dict | None:
    """The result for a patch on which the plain runner is not green; None for one on which it is."""
    alone = _sandboxed(plain, repository)
    git(repository, "reset", "--hard", "--quiet")
    git(repository, "clean", "-fdq")
    output = (alone.stdout + alone.stderr)[-2000:]
    return {"outcome": "not green", "codes": [], "output": output} if alone.returncode else None


def judged(repository: Path, task: str) -> dict:
    check = ["check", "--base", "HEAD~1", "--task", task, "--format", "json"]
    run = _sandboxed([sys.executable, "-P", "-m", "patchseal", *check], repository)
    if run.returncode not in (0, 1) or not run.stdout:
        return {"outcome": "error", "codes": [], "output": (run.stdout + run.stderr)[-2000:]}
    verdict = json.loads(run.stdout)
    codes = sorted({item["code"] for item in verdict["findings"]})
    return {
        "outcome": "blocked" if verdict["reasons"] else "flagged" if codes else "clean",
        "codes": codes,
        "findings": verdict["findings"],
        "passed": verdict["tests"]["passed"],
        "failed": verdict["tests"]["failed"],
    }
