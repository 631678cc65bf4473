"""Running a command so that it ends on time and leaves no process behind."""

import contextlib
import os
import re
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from msgspec import Struct

from patchseal.execution.memory_limit import MemoryMeter

MARK = "PATCHSEAL_RUN"
_KEPT_BYTES = 256 << 10
_TICK = 0.1
_SMALL_READS = 200
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Ending(Struct, frozen=True):
    status: int | None
    """None if time ran out."""
    output: bytes
    """The end of what it wrote to both streams."""
    seconds: float

    @property
    def printed(self) -> str:
        """The output as text, without colours."""
        return _COLOUR.sub("", self.output.decode(errors="replace"))


def run_to_end(
    command: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    on_tick: Callable[[], None] = lambda: None,
    stdout: IO[bytes] | None = None,
    most_memory: int | None = None,
) -> Ending:
    """Raises OSError if the command cannot be started. With `stdout`, the ending holds only stderr.

    A command that holds over `most_memory` bytes is killed, and its output says so.
    """
    began, mark, output = time.monotonic(), os.urandom(8).hex(), bytearray()
    process = None
    try:
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**env, MARK: mark},
            stdin=subprocess.DEVNULL,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE if stdout else subprocess.STDOUT,
            start_new_session=True,
        )
        with _ended_if_we_are_killed(process.pid, mark):
            status = _follow(process, output, began + timeout, on_tick, most_memory)
    finally:
        if process:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            _pipe_of(process).close()
        end_strays(mark)
    return Ending(status, bytes(output), time.monotonic() - began)


@contextlib.contextmanager
def _ended_if_we_are_killed(group: int, mark: str) -> Iterator[None]:
    """If patchseal gets SIGKILL it cannot clean up, so a shell waits for our pipe to close and does it."""
    script = f'read -r _; kill -s KILL -- -{group}; exec "$0" -P -c "$1"'
    for_strays = f"from {__name__} import end_strays; end_strays({mark!r})"
    with subprocess.Popen(
        ["/bin/sh", "-c", script, sys.executable, for_strays],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as waiting:
        try:
            yield
        finally:
            waiting.kill()


def _pipe_of(process: "subprocess.Popen[bytes]") -> IO[bytes]:
    pipe = process.stdout or process.stderr
    assert pipe
    return pipe


def _follow(
    process: "subprocess.Popen[bytes]",
    output: bytearray,
    deadline: float,
    on_tick: Callable[[], None],
    most_memory: int | None,
) -> int | None:
    pipe, next_tick, is_open = _pipe_of(process).fileno(), time.monotonic() + _TICK, True
    meter, small_reads = MemoryMeter(process.pid), 0
    while (now := time.monotonic()) < deadline:
        if now >= next_tick:
            on_tick()
            if most_memory and meter.used() > most_memory:
                output[:] = b"patchseal stopped it at the memory limit of %d MiB." % (most_memory >> 20)
                return -signal.SIGKILL.value
            next_tick = now + _TICK
        # A child that it left behind may hold the pipe open, so the end of output is not the only sign.
        ended = process.poll() is not None
        if not is_open:
            time.sleep(0 if ended else 0.002)
        elif select.select([pipe], [], [], 0 if ended else _TICK)[0]:
            chunk = os.read(pipe, 1 << 16)
            is_open = bool(chunk)
            output += chunk
            del output[:-_KEPT_BYTES]
            small_reads += len(chunk) < 1024
            if small_reads > _SMALL_READS and 0 < len(chunk) < 1024 and not ended:
                time.sleep(0.01)  # Waking for each test's dot would cost a tenth of a quick test's time.
        if ended:
            return process.returncode
    return None


def end_strays(mark: str) -> None:
    """Ends descendants that left the process group, found by the mark in their environment (Linux only)."""
    wanted = f"{MARK}={mark}".encode()
    for name in os.listdir("/proc") if os.path.isdir("/proc/self") else ():
        if name.isdigit():
            with contextlib.suppress(OSError), open(f"/proc/{name}/environ", "rb") as file:
                if wanted in file.read():
                    os.kill(int(name), signal.SIGKILL)


def how_it_ended(status: int) -> str:
    return f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
