"""`run`: `start`, an agent's command with the hold-outs and the state hidden, then `check` or `certify`."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from patchseal.execution import bubblewrap
from patchseal.execution.foreground import run_in_foreground
from patchseal.ledger.ledger import Ledger
from patchseal.ledger.sqlite import SqliteDatabase
from patchseal.model.errors import InputError
from patchseal.model.findings import TaskKind
from patchseal.model.records import Task, TranscriptSeen
from patchseal.model.verdict import Verdict
from patchseal.session.hiding import guard_holdouts, hidden_paths
from patchseal.session.site import Folder, Progress, Site, open_site, quiet
from patchseal.session.tasks import record_task
from patchseal.tree.home import LENT_HOME
from patchseal.verbs.check import check
from patchseal.verbs.start import start

_STDERR = 2


class AgentRun(Struct, frozen=True):
    task: Task
    status: int
    """The agent's exit status, which has no say in the verdict."""
    bundles: tuple[str, ...]
    cwd: Path


def run_agent(
    command: Sequence[str],
    task: TaskKind | None = None,
    bundles: Sequence[str] = (),
    *,
    keep_stdout_free: bool = False,
    cwd: Folder = None,
    tell: Progress = quiet,
) -> AgentRun:
    """Opens a task and runs the agent to its end. With `keep_stdout_free` its stdout goes to stderr."""
    with open_site(cwd) as site:
        program = str(site.cwd / command[0]) if "/" in command[0] else command[0]
        if not shutil.which(program):
            raise InputError(
                "missing-program",
                f"`{command[0]}` is not a program that can be run. Check its name and PATH.",
            )
        can_hide = bubblewrap.available()
        start(task, cwd=site.cwd)
        opened = site.task()
        guard_holdouts(site, opened)
        if not can_hide:
            tell("bubblewrap is not in use here, so the agent can reach the state folder and any hold-outs.")
        with tempfile.TemporaryDirectory(prefix="patchseal-run-", ignore_cleanup_errors=True) as inner:
            status = run_in_foreground(
                command,
                cwd=site.cwd,
                env=_lend_state(site, opened, inner),
                hidden=hidden_paths(site, opened) if can_hide else (),
                stdout=_STDERR if keep_stdout_free else None,
            )
            _remember_transcripts(site, opened, Path(inner))
        if status:
            tell(f"The agent ended {f'by signal {-status}' if status < 0 else f'with status {status}'}.")
        return AgentRun(opened, status, tuple(bundles), site.cwd)


def judge_run(run: AgentRun, *, tell: Progress = quiet, progress: Progress | None = None) -> Verdict:
    with open_site(run.cwd) as site:
        if site.task().lineage != run.task.lineage:
            record_task(
                site, run.task
            )  # A task opened meanwhile would hold the agent's edits in its baseline.
        is_sealed = site.seal_of(run.task) is not None
    if is_sealed and run.bundles:
        from patchseal.verbs.certify import certify

        return certify(run.bundles, cwd=run.cwd, progress=progress)
    if is_sealed:
        tell("No --bundle was given, so the hold-outs did not run. `patchseal certify` runs them.")
    transcripts = [path for path in run.bundles if not (run.cwd / path).is_dir()]
    return check(transcripts=transcripts, cwd=run.cwd, progress=progress)


def _lend_state(site: Site, task: Task, inner: str) -> dict[str, str]:
    """The agent's environment, with a state folder whose like task lets `check` and hooks work inside.

    Nothing that the agent records there counts afterwards.
    """
    env = {name: value for name, value in os.environ.items() if name != "PATCHSEAL_LEDGER"}
    env[LENT_HOME] = inner
    words = [sys.executable, "-P", "-m", "patchseal", "start", "--task", task.kind]
    subprocess.run(words, cwd=site.cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return env


def _remember_transcripts(site: Site, task: Task, inner: Path) -> None:
    """Those that the agent's hooks saw inside. Like the transcripts themselves, they are the agent's word."""
    ledger = Ledger(SqliteDatabase(inner / "ledger.sqlite3", lambda: None))
    seen: list[TranscriptSeen] = []
    with contextlib.closing(ledger), contextlib.suppress(InputError):
        seen = [item.record for item in ledger.find(TranscriptSeen)]
    for record in dict.fromkeys(seen):
        site.ledger.append(record, scope=task.verdict_scope, subject=task.worktree)
