"""Jobs in worker processes on this machine. Run as a module, this is such a worker.

`ProcessPoolExecutor` would fail every waiting job when one worker dies, and import the caller's script again.
"""

import contextlib
import itertools
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from patchseal.execution.process import how_it_ended
from patchseal.grading.engine import Engine, Shared
from patchseal.model.digests import sha256

T = TypeVar("T")
_ATTEMPTS = 2
_SECONDS_TO_CLEAN_UP = 30


class _SharedFile(Struct, frozen=True):
    digest: str
    path: Path

    def load(self) -> bytes:
        return self.path.read_bytes()


class _Worker:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False
        self._starting = threading.Lock()

    def call(self, job: bytes) -> Any:
        for _ in range(_ATTEMPTS):
            process = self._running()
            assert process.stdin
            assert process.stdout
            try:
                process.stdin.write(job)
                process.stdin.flush()
                return pickle.load(process.stdout)
            except (EOFError, ValueError, OSError, pickle.UnpicklingError):
                process.kill()
                status = process.wait()
        raise ChildProcessError(f"its worker {how_it_ended(status)}")

    def _running(self) -> "subprocess.Popen[bytes]":
        with self._starting:
            if self._is_closed:
                raise ChildProcessError("the run is over")
            if self._process is None or self._process.poll() is not None:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | {"PATCHSEAL_HOME": str(self._home)},
                    start_new_session=True,
                )
            return self._process

    def close(self) -> None:
        with self._starting:
            self._is_closed = True
        if self._process and self._process.stdin:
            with contextlib.suppress(OSError):
                self._process.stdin.close()

    def wait(self) -> None:
        if self._process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_TO_CLEAN_UP)
            self._process.kill()


class _LocalEngine:
    def __init__(self, workers: list[_Worker], threads: ThreadPoolExecutor, folder: Path) -> None:
        self._count = len(workers)
        self._threads = threads
        self._files = (folder / f"shared-{number}" for number in itertools.count())
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        for worker in workers:
            self._idle.put(worker)

    def capacity(self) -> int:
        return 2 * self._count

    def share(self, data: bytes) -> Shared:
        path = next(self._files)
        path.write_bytes(data)
        return _SharedFile(sha256(data), path)

    def release(self, shared: Shared) -> None:
        assert isinstance(shared, _SharedFile)
        shared.path.unlink()

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        return self._threads.submit(self._call, pickle.dumps((function, arguments)))

    def _call(self, job: bytes) -> Any:
        worker = self._idle.get()
        try:
            return worker.call(job)
        finally:
            self._idle.put(worker)


@contextlib.contextmanager
def local_engine(count: int, scratch: Path) -> Iterator[Engine]:
    """`count` workers, each started when it is first needed. They keep all their files in `scratch`."""
    workers = [_Worker(scratch / "workers") for _ in range(count)]
    threads = ThreadPoolExecutor(count)
    try:
        yield _LocalEngine(workers, threads, scratch)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.close()
        for worker in workers:
            worker.wait()


def _serve() -> None:
    """Ends when its input does, even in mid-job, so that no worker outlives a driver that was killed."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def read_jobs() -> None:
        try:
            with contextlib.suppress(EOFError, pickle.UnpicklingError), open(0, "rb") as stream:
                while True:
                    jobs.put(pickle.load(stream))
        finally:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        threading.Thread(target=read_jobs, daemon=True).start()
        while True:
            function, arguments = jobs.get()
            pickle.dump(function(*arguments), answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
