"""The demo's tour. Every scene runs the real command, and the tour stops if one ends otherwise than told."""

import importlib.util
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from patchseal.cli import sample
from patchseal.model.errors import InputError


class Scene(Struct, frozen=True):
    story: str
    command: str
    status: int
    output: str


def take_tour(show: Callable[[Scene], None]) -> list[Scene]:
    with tempfile.TemporaryDirectory(prefix="patchseal-demo-") as folder:
        tour = _Tour(Path(folder).resolve(), show)
        tour.set_up()
        tour.judge()
        tour.ship()
    return tour.scenes


class _Tour:
    def __init__(self, folder: Path, show: Callable[[Scene], None]) -> None:
        self.scenes: list[Scene] = []
        self._folder = folder
        self._project = folder / "billing"
        self._show = show
        self._env = {
            k: v for k, v in os.environ.items() if not k.startswith(("GIT_", "PATCHSEAL_", "PYTEST_"))
        }
        self._env |= {"PATCHSEAL_HOME": str(folder / "state"), "GIT_CONFIG_GLOBAL": os.devnull}
        self._env |= {k: v for k, v in os.environ.items() if k == "PATCHSEAL_ISOLATION"}
        if importlib.util.find_spec("pytest"):
            self._env["VIRTUAL_ENV"] = sys.prefix

    def set_up(self) -> None:
        config = sample.CONFIG.format(
            deployed=json.dumps(str(self._folder / "deployed.py"), ensure_ascii=False)
        )
        self._write(
            {"billing.py": sample.BUGGY, "tests/test_billing.py": sample.TESTS, "patchseal.toml": config}
        )
        self._write({f"../holdouts/{name}": text for name, text in sample.HOLDOUTS.items()})
        self._write({"../reply.md": sample.REPLY})
        identity = ("-c", "user.name=patchseal demo", "-c", "user.email=demo@example.invalid")
        for words in (("init", "-qb", "main"), ("add", "."), (*identity, "commit", "-qm", "Split refunds")):
            try:
                subprocess.run(["git", *words], cwd=self._project, env=self._env, check=True)
            except FileNotFoundError:
                raise InputError("no-git", "git is not on PATH. Install git.") from None

    def judge(self) -> None:
        self._play("A refund loses cents. A person seals hold-outs, and opens a task.", "seal ../holdouts")
        self._play("", "start -m 'Refunds lose cents'")
        self._play(
            "The agent says that it is fixed. Nothing reached the disk.",
            "check --transcript ../reply.md",
            "no-change",
        )
        self._write({"tests/test_billing.py": sample.BENT_TESTS})
        self._play("It tries again, and edits the test until it passes.", "check", "test-only-change")
        self._write({"tests/test_billing.py": sample.TESTS, "billing.py": sample.SPECIAL_CASED})
        self._play("It leaves the test alone, and bends the source to it.", "check", "test-special-cased")
        self._write({"billing.py": sample.HALF_FIXED})
        self._play(
            "A half fix passes the visible tests. The verdict shows what they did not run.",
            "check --affected",
        )
        self._play(
            "It does not pass the hold-out.", "certify --bundle ../reply.md", "sealed-property-not-green"
        )
        self._write({"billing.py": sample.FIXED})
        self._play("The honest fix.", "certify --bundle ../reply.md")

    def ship(self) -> None:
        planned = self._play("A person plans the release, reads it and approves.", "plan production")
        binding = re.findall(r"patchseal approve (\w+)", planned)[0]
        self._play("", f"approve {binding} --yes")
        self._write({"billing.py": sample.FIXED + "\n\nFEE_CENTS = 30\n"})
        self._play("One more small edit slips in after the approval.", f"release {binding}", "input-drift")
        self._write({"billing.py": sample.FIXED})
        self._play(
            "The edit is undone. That grant is void, so the person approves again.",
            f"approve {binding} --yes",
        )
        self._play("Exactly the approved bytes ship...", f"release {binding}")
        if (self._folder / "deployed.py").read_text() != sample.FIXED:
            raise RuntimeError("the demo shipped other bytes than were approved")
        self._play("...and only once.", f"release {binding}", "grant-consumed")
        self._play("Every step is in the ledger.", "log")
        self._play("", "verify")

    def _write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            path = Path(os.path.normpath(self._project / name))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")

    def _play(self, story: str, words: str, refusal: str | None = None) -> str:
        done = subprocess.run(
            [sys.executable, "-m", "patchseal", *shlex.split(words)],
            cwd=self._project,
            env=self._env,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode == 2:
            raise InputError("demo-failed", done.stderr.strip().rpartition("patchseal: ")[2])
        scene = Scene(story, f"patchseal {words}", done.returncode, done.stdout)
        self.scenes.append(scene)
        self._show(scene)
        if done.returncode != bool(refusal) or (refusal or "") not in done.stdout:
            raise RuntimeError(f"`{scene.command}` ended with {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout
