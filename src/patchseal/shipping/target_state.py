"""Asking a target for its state, in a copy of the committed baseline where none of the patch's code is."""

import hashlib
import os
import re
from pathlib import Path

from msgspec import Struct

from patchseal.execution.injection import install_probe
from patchseal.execution.process import how_it_ended, run_to_end
from patchseal.model.config import Command
from patchseal.model.errors import InputError
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import decode
from patchseal.project.layout import layout_of

TIMEOUT_SECONDS = 120
_NOTHING_THERE = re.compile(rb"no such file|does not exist|not ?found", re.IGNORECASE)


class TargetState(Struct, frozen=True):
    key: str
    """What the target digest covers."""
    shown: str
    tip: str | None = None
    """Of a git target's branch, if that exists."""


NO_STATE_COMMAND = TargetState("unprobed", "(the target has no probe)")
ABSENT = TargetState("absent", "(absent)")


def with_branch(reported: TargetState, branch: str, tip: str | None) -> TargetState:
    """A git target's state: its branch, and what its probe says if it has one."""
    shown = f"{branch} is at {tip}" if tip else f"{branch} does not exist"
    shown = shown if reported == NO_STATE_COMMAND else f"{shown}; {reported.shown}"
    return TargetState(f"branch {tip or 'absent'} {reported.key}", shown, tip)


class StateReader(Struct, frozen=True):
    original: Path
    copy: Path
    baseline: Snapshot
    folder: str
    scratch: Path

    def state(self, target: str, command: Command) -> TargetState:
        output = self.scratch / "output"
        try:
            with output.open("wb") as file:
                ending = run_to_end(
                    [self._relocated(word, index == 0) for index, word in enumerate(command)],
                    cwd=self.copy / self.folder,
                    env=self._environment(),
                    timeout=TIMEOUT_SECONDS,
                    stdout=file,
                )
        except (FileNotFoundError, PermissionError) as error:
            problem = f"cannot start `{command[0]}` in the committed baseline: {error.strerror}"
            raise _failed(target, problem) from None
        with output.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            file.seek(0)
            start = file.read(400)
        if ending.status == 0:
            return TargetState(f"output {digest}", decode(start).strip())
        # As `cat` ends where nothing was ever deployed. Any other failure leaves the state unknown.
        if ending.status == 1 and not start and _NOTHING_THERE.search(ending.output):
            return ABSENT
        how = how_it_ended(ending.status) if ending.status else f"took over {TIMEOUT_SECONDS} s"
        raise _failed(target, " ".join([how, *decode(ending.output[-300:]).split()]))

    def _relocated(self, word: str, is_program: bool) -> str:
        """A path to one of the work tree's files means that file of the baseline."""
        path = word.removeprefix(f"{self.original}/")
        is_script = is_program and not re.search(r"(^|/)(\.?venv|node_modules)/", path)
        return (
            str(self.copy / path) if path != word and (is_script or path in self.baseline.entries) else word
        )

    def _environment(self) -> dict[str, str]:
        # An editable install would otherwise import the patched tree.
        plugin_folder = self.scratch / "probe"
        layout = layout_of(self.baseline.entries, (), self.folder)
        install_probe(plugin_folder, self.original, self.copy, layout, ())
        path = os.pathsep.join(filter(None, [str(plugin_folder), os.environ.get("PYTHONPATH")]))
        return {**os.environ, "PYTHONPATH": path, "PWD": str(self.copy / self.folder), "LC_MESSAGES": "C"}


def _failed(target: str, problem: str) -> InputError:
    return InputError(
        "probe-failed",
        f"`targets.{target}.probe` {problem}. Make it print the target's state and exit 0.",
    )
