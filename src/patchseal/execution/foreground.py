"""Running a command as a shell runs a job: it has the terminal, and gets each signal once."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from patchseal.execution import bubblewrap
from patchseal.model.errors import InputError

_PASSED_ON = (
    *(signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGWINCH),
)
# bubblewrap passes no signal on and would die of one, so it runs with them blocked. This undoes that, and
# what Python itself sets up, for the command.
_UNBLOCK = """\
import os, signal, sys
for number in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(number, signal.SIG_DFL)
if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
signal.pthread_sigmask(signal.SIG_SETMASK, ())
try:
    os.execvp(sys.argv[1], sys.argv[1:])
except OSError as error:
    sys.exit(f"patchseal: {sys.argv[1]}: {error.strerror}")
"""
_WHOLE_MACHINE = ("--dev-bind", "/", "/", "--die-with-parent")


def refuse_missing_program(command: Sequence[str], cwd: Path) -> None:
    if not shutil.which(str(cwd / command[0]) if "/" in command[0] else command[0]):
        problem = f"`{command[0]}` is not a program that can be run. Check its name and PATH."
        raise InputError("missing-program", problem)


def run_in_foreground(
    command: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    hidden: Sequence[Path],
    stdout: int | None,
    mounts: Sequence[str] = (),
) -> int:
    """The exit status, or minus the signal that ended it.

    With any `hidden` it runs under bubblewrap, which then gets `mounts` as further options.
    """
    words = [sys.executable, "-I", "-S", "-c", _UNBLOCK, *command]
    if hidden:
        words = [*_hiding(hidden), *mounts, "--chdir", str(cwd), "--", *words]
    with _terminal() as terminal:
        ours = os.getpgrp()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, (*_PASSED_ON, signal.SIGTTOU))
        try:
            process = subprocess.Popen(
                words,
                cwd=cwd,
                env=env,
                stdout=stdout,
                process_group=0,
                preexec_fn=lambda: _hand_over(terminal, ours, os.getpid()),
            )
            with _passing_signals_to(process.pid):
                signal.pthread_sigmask(signal.SIG_SETMASK, {*mask, signal.SIGTTOU})
                process.returncode = _wait(process.pid, terminal)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return process.returncode


def _hiding(hidden: Sequence[Path]) -> list[str]:
    """An agent may need to see the person's processes. Only root could look past the mounts through them."""
    if os.geteuid() == 0:
        return bubblewrap.relocating(hidden)
    return [shutil.which("bwrap") or "bwrap", *_WHOLE_MACHINE, *bubblewrap.hiding(hidden)]


def _wait(job: int, terminal: int | None) -> int:
    while True:
        _, status = os.waitpid(job, os.WUNTRACED if terminal is not None else 0)
        _hand_over(terminal, job, os.getpgrp())
        if not os.WIFSTOPPED(status):
            return os.waitstatus_to_exitcode(status)
        # Ctrl-Z. Stop too, so that the shell gets its prompt back, and go on together at `fg`.
        os.killpg(os.getpgrp(), signal.SIGTSTP)
        _hand_over(terminal, os.getpgrp(), job)
        os.killpg(job, signal.SIGCONT)


@contextlib.contextmanager
def _passing_signals_to(job: int) -> Iterator[None]:
    def pass_on(number: int, _frame: object) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(job, number)

    # One that is ignored, as under nohup, stays so.
    wanted = [number for number in _PASSED_ON if signal.getsignal(number) != signal.SIG_IGN]
    is_main = threading.current_thread() is threading.main_thread()  # Only that one may handle signals.
    earlier = {number: signal.signal(number, pass_on) for number in wanted if is_main}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def _terminal() -> Iterator[int | None]:
    try:
        descriptor = os.open("/dev/tty", os.O_RDWR)
    except OSError:
        yield None
        return
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _hand_over(terminal: int | None, holder: int, taker: int) -> None:
    """Gives away a terminal that `holder` has, or that was left to a group which is gone."""
    if terminal is None:
        return
    with contextlib.suppress(OSError):
        with contextlib.suppress(ProcessLookupError):
            if (group := os.tcgetpgrp(terminal)) != holder:
                os.killpg(group, 0)
                return
        os.tcsetpgrp(terminal, taker)
