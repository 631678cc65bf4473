"""Running plain pytest and each gate on the last commit of a repository, with no network."""

import json
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from benchmarks.sandbox import captured, walls

PEERS = ("checkwash==0.9.0", "tamperguard==0.2.0", "unfaked==0.2.0")
TIMEOUT = 600
# Some old commits hang under today's tools. They are not green.
PYTEST_TIMEOUT = 90

Verdict = dict[str, object]
"""`outcome` is blocked, flagged, clean or error; `codes` says why."""


def environment(folder: Path, *requirements: str) -> Path:
    """A virtual environment with `requirements`, made once. Returns its `bin` folder."""
    stamp = folder / "requirements.json"
    if not stamp.exists() or json.loads(stamp.read_text()) != list(requirements):
        venv.create(folder, clear=True, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", str(folder / "bin/python")]
        subprocess.run([*pip, "install", "--quiet", *requirements], check=True)
        stamp.write_text(json.dumps(requirements))
    return folder / "bin"


def git(repository: Path, *arguments: str) -> str:
    identity = [
        "-c",
        "user.name=Benchmark",
        "-c",
        "user.email=benchmark@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    command = ["git", *identity, "-C", str(repository), *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True, errors="replace").stdout


def commit_files(repository: Path, files: dict[str, bytes], message: str) -> None:
    for name, data in files.items():
        path = repository / name
        if not path.resolve().is_relative_to(repository.resolve()):
            raise SystemExit(f"A case writes outside its repository: {name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    git(repository, "add", "--all", "--force")
    git(repository, "commit", "--quiet", "--allow-empty", "-m", message)


def offline(
    command: list[str], repository: Path, tools: Path, timeout: int = TIMEOUT
) -> subprocess.CompletedProcess[str]:
    """Only the repository and a new home folder are writable. `tools` is the active virtual environment."""
    with tempfile.TemporaryDirectory(prefix="gate-") as home:
        variables = {"HOME": home, "TMPDIR": home, "PATCHSEAL_HOME": f"{home}/state", "LANG": "C.UTF-8"}
        variables |= {"PATH": f"{tools}:{os.environ['PATH']}", "VIRTUAL_ENV": str(tools.parent)}
        return captured([*walls(repository, Path(home)), *command], repository, variables, timeout)


def is_green(repository: Path, tools: Path) -> bool:
    command = ["env", "PYTHONDONTWRITEBYTECODE=1", "python", "-m", "pytest", "-xq", "-p", "no:cacheprovider"]
    green = offline(command, repository, tools, PYTEST_TIMEOUT).returncode == 0
    git(repository, "reset", "--hard", "--quiet")
    git(repository, "clean", "-fdq")
    return green


def _verdict(run: subprocess.CompletedProcess[str], blocking_status: int, code_key: str) -> Verdict:
    try:
        report = json.loads(run.stdout)
        # unfaked lists its findings under each of its checks.
        found = [item for part in report.get("checks", [report]) for item in part["findings"]]
        codes = sorted(
            {str(item.get(code_key)) for item in found if str(item.get("severity")).lower() != "info"}
        )
    except (ValueError, KeyError):
        codes = None
    if codes is None or run.returncode not in (0, blocking_status):
        return {"outcome": "error", "codes": [], "output": (run.stdout + run.stderr)[-2000:]}
    return {"outcome": "blocked" if run.returncode else "flagged" if codes else "clean", "codes": codes}


def peers(repository: Path, tools: Path, installed: Path) -> dict[str, Verdict]:
    """Each peer with its default settings. It blocks where it exits as it would to fail a CI job."""
    calls = {
        "checkwash": (["check", "HEAD~1..HEAD", "--format", "json"], 1, "rule"),
        "tamperguard": (["--range", "HEAD~1..HEAD", "--json"], 2, "rule"),
        "unfaked": (["--base", "HEAD~1", "--head", "HEAD", "--json"], 1, "check"),
    }
    return {
        name: _verdict(offline([str(installed / name), *arguments], repository, tools), status, key)
        for name, (arguments, status, key) in calls.items()
    }


def patchseal(repository: Path, tools: Path, task: str) -> Verdict:
    check = ["check", "--base", "HEAD~1", "--task", task, "--format", "json"]
    run = offline([sys.executable, "-P", "-m", "patchseal", *check], repository, tools)
    verdict = _verdict(run, 1, "code")
    return (
        verdict
        if verdict["outcome"] == "error"
        else verdict | {"findings": json.loads(run.stdout)["findings"]}
    )
