"""The scan and its peers. Each answers a trial with the pairs of secret and bundle file that it flags."""

import hashlib
import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from patchseal.leaks.scanner import Scanner
from patchseal.model.leaks import Secret

GAUNTLET = "gauntlet-guard==0.4.0"
# rg takes a pattern a line, and lines as short as `{` would match every file.
SHORTEST_PATTERN = 20


class Trial(NamedTuple):
    secrets: list[Secret]
    bundles: dict[str, bytes]
    public: tuple[bytes, ...] = ()


def patchseal(trial):
    sources = ((name, BytesIO(data)) for name, data in trial.bundles.items())
    scan = Scanner(trial.secrets, trial.public).scan(sources)
    assert not scan.gaps, scan.gaps
    return {(leak.fixture, leak.source) for leak in scan.leaks}


def byte_search(trial):
    return {
        (secret.name, name)
        for secret in trial.secrets
        for name, data in trial.bundles.items()
        if secret.data in data or hashlib.sha256(secret.data).hexdigest().encode() in data
    }


def patterns_of(data):
    lines = (line.strip() for line in data.splitlines())
    return b"".join(line + b"\n" for line in lines if len(line) >= SHORTEST_PATTERN)


@contextmanager
def on_disk(trial):
    """A folder in which bundle number n is `store/n.txt`."""
    with tempfile.TemporaryDirectory() as name:
        store = Path(name, "store")
        store.mkdir()
        for number, data in enumerate(trial.bundles.values()):
            (store / f"{number}.txt").write_bytes(data)
        yield Path(name)


def ripgrep(trial):
    names, flagged = list(trial.bundles), set()
    with on_disk(trial) as folder:
        for secret in trial.secrets:
            if patterns := patterns_of(secret.data):
                command = ["rg", "-F", "-f", "-", "-a", "-l", "store"]
                files = subprocess.run(
                    command, input=patterns, cwd=folder, capture_output=True
                ).stdout.split()
                flagged |= {(secret.name, names[int(Path(file.decode()).stem)]) for file in files}
    return flagged


class Gauntlet:
    def __init__(self, cache):
        self.command = cache / "gauntlet" / "bin" / "gauntlet"
        if not self.command.exists():
            subprocess.run([sys.executable, "-m", "venv", cache / "gauntlet"], check=True)
            subprocess.run([self.command.with_name("pip"), "install", "-q", GAUNTLET], check=True)

    def __call__(self, trial):
        names = list(trial.bundles)
        with on_disk(trial) as folder:
            for number, secret in enumerate(trial.secrets):
                (folder / "secret.txt").write_bytes(secret.data)
                self._run(folder, "manifest", "add", "manifest", "--instance", str(number), "secret.txt")
            self._run(folder, "guard", "scan", "manifest", "--store", "store", "--json", "found.json")
            found = folder / "found.json"
            rows = json.loads(found.read_text()) if found.exists() else []
        return {
            (trial.secrets[int(row["instance"])].name, names[int(Path(row["store_file"]).stem)])
            for row in rows
        }

    def _run(self, folder, *arguments):
        subprocess.run([self.command, *arguments], cwd=folder, capture_output=True)
