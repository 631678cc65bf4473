"""Several commands that make one run together, under one time limit."""

import os
import time
from collections.abc import Mapping, Sequence

from patchseal.execution.process import Ending
from patchseal.runners.runner import Invocation, Job

MAX_OUTPUT_BYTES = 256 << 20
_SHOWN_BYTES = 256 << 10


class OutOfTime(Exception):
    """The run's time was over before this command began."""


class Commands:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._began = time.monotonic()
        self._status: int | None = 0
        self._shown = b""
        self.last_status: int | None = 0

    @property
    def is_out_of_time(self) -> bool:
        return self._status is None

    @property
    def ending(self) -> Ending:
        """Its status is the first that was not 0."""
        return Ending(self._status, self._shown, time.monotonic() - self._began)

    def forget_status(self) -> None:
        """For commands that failed, and whose place another will take."""
        self._status = self._status and 0

    def show(self, text: str) -> None:
        """Adds to what a person will read."""
        self._shown = (self._shown + text.encode(errors="replace"))[-_SHOWN_BYTES:]

    def capture(
        self, command: Sequence[str], env: Mapping[str, str] | None = None, seconds: float | None = None
    ) -> bytes:
        """What it wrote to both streams, also if it was ended: at the run's time limit, or after `seconds`.

        Output past `MAX_OUTPUT_BYTES` is not read, so the results in it are missing.
        """
        left = self._job.request.timeout - (time.monotonic() - self._began)
        if self.is_out_of_time or left <= 0:
            self._status = None
            raise OutOfTime
        self._job.require(command[0])
        file = self._job.stage.scratch / os.urandom(8).hex()
        file.touch()
        call = Invocation(["sh", "-c", 'exec "$@" >>"$0" 2>&1', str(file), *command], dict(env or {}))
        self.last_status = self._job.start(call, timeout=min(seconds or left, left)).status
        if self.last_status is None and not (seconds and seconds < left):
            self._status = None
        elif self._status == 0:
            self._status = 1 if self.last_status is None else self.last_status
        with file.open("rb") as output:
            return output.read(MAX_OUTPUT_BYTES)
