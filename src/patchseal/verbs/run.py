"""`run`: `start`, an agent's command with the hold-outs and the state hidden, then `check` or `certify`."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from patchseal.agents.recording.recorder import Recorder
from patchseal.agents.recording.upstreams import redirected
from patchseal.agents.review import answers_seen, claim_findings
from patchseal.agents.transcripts.bundle import gather
from patchseal.agents.transcripts.final import read_account
from patchseal.agents.turns.transcripts import remembered_bundle
from patchseal.execution import bubblewrap
from patchseal.execution.foreground import refuse_missing_program, run_in_foreground
from patchseal.holdouts.archive import move_in
from patchseal.ledger.ledger import Ledger
from patchseal.ledger.sqlite import SqliteDatabase
from patchseal.model.errors import InputError
from patchseal.model.findings import TaskKind
from patchseal.model.leaks import gap_findings
from patchseal.model.records import Task, TranscriptSeen
from patchseal.model.verdict import Verdict
from patchseal.session.hiding import guard_holdouts, hidden_paths
from patchseal.session.site import Folder, Progress, Site, open_site, quiet
from patchseal.session.submission import Submission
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
    is_recorded: bool = False


def run_agent(
    command: Sequence[str],
    task: TaskKind | None = None,
    bundles: Sequence[str] = (),
    *,
    record: bool = False,
    keep_stdout_free: bool = False,
    cwd: Folder = None,
    tell: Progress = quiet,
) -> AgentRun:
    """Opens a task and runs the agent to its end.

    Args:
        record: Send its requests through a proxy, and keep them as part of the task's bundle.
        keep_stdout_free: Send its stdout to stderr.
    Raises:
        InputError: `missing-program`, `invalid-setting` for an upstream that is no URL, or any of `start`.
    """
    with open_site(cwd) as site:
        refuse_missing_program(command, site.cwd)
        if record:
            redirected(command, os.environ, lambda upstream: upstream.url)  # Refuses before a task is opened.
        can_hide = bubblewrap.available()
        start(task, cwd=site.cwd)
        opened = site.task()
        guard_holdouts(site, opened)
        if not can_hide:
            tell("bubblewrap is not in use here, so the agent can reach the state folder and any hold-outs.")
        with contextlib.ExitStack() as cleanup:
            lent = tempfile.TemporaryDirectory(prefix="patchseal-run-", ignore_cleanup_errors=True)
            inner = cleanup.enter_context(lent)
            env = _lend_state(site, opened, inner)
            if record:
                command, env = cleanup.enter_context(_recording(site, opened, command, env, tell))
            status = run_in_foreground(
                command,
                cwd=site.cwd,
                env=env,
                hidden=hidden_paths(site, opened) if can_hide else (),
                stdout=_STDERR if keep_stdout_free else None,
            )
            _remember_transcripts(site, opened, Path(inner))
        if status:
            tell(f"The agent ended {f'by signal {-status}' if status < 0 else f'with status {status}'}.")
        return AgentRun(opened, status, tuple(bundles), site.cwd, record)


def judge_run(run: AgentRun, *, tell: Progress = quiet, progress: Progress | None = None) -> Verdict:
    with open_site(run.cwd) as site:
        if site.task().lineage != run.task.lineage:
            record_task(
                site, run.task
            )  # A task opened meanwhile would hold the agent's edits in its baseline.
        is_sealed = site.seal_of(run.task) is not None
        remembered = remembered_bundle(site)[0] if run.is_recorded else []
    bundles = [*run.bundles, *map(str, remembered)]
    if is_sealed and bundles:
        from patchseal.verbs.certify import certify

        return certify(bundles, cwd=run.cwd, progress=progress)
    if is_sealed:
        tell("No --bundle was given, so the hold-outs did not run. `patchseal certify` runs them.")
    transcripts = [path for path in run.bundles if not (run.cwd / path).is_dir()]
    if not run.is_recorded:
        return check(transcripts=transcripts, cwd=run.cwd, progress=progress)
    with open_site(run.cwd, progress) as site:
        bundle = gather([run.cwd / path for path in bundles])
        submission = Submission.open(site, cached=True)
        paths = [run.cwd / path for path in transcripts]
        claims = [item for path in paths for item in claim_findings(submission, path, read_account(path))]
        return submission.check(
            [*claims, *gap_findings(bundle.gaps), *answers_seen(submission, bundle.files)]
        )


@contextlib.contextmanager
def _recording(
    site: Site, task: Task, command: Sequence[str], env: dict[str, str], tell: Progress
) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Gives the command and environment that use the proxy. Afterwards the task has the recording."""
    from patchseal.agents.recording.proxy import recorded

    with site.state.scratch() as scratch:
        recorder = Recorder(scratch / "recording")
        with contextlib.closing(recorder), recorded(command, env, recorder) as pointed:
            yield pointed
        path = move_in(recorder.path, site.state)
    site.ledger.append(TranscriptSeen(path=str(path)), scope=task.verdict_scope, subject=task.worktree)
    tell(f"Writing the recording failed: {recorder.failure}." if recorder.failure else f"Recorded in {path}")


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
