"""Work on many files, spread over the cores."""

import os
import signal
import threading
from collections.abc import Callable, Sequence
from typing import NoReturn, TypeVar

import msgspec

T = TypeVar("T")
R = TypeVar("R")

_MOST_PROCESSES = 8


def spread(
    work: Callable[[Sequence[T]], list[R]], items: Sequence[T], kind: type[list[R]], least: int
) -> list[R]:
    """`work(items)`, in several processes if each would get `least` items. `kind` is the result's type."""
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, len(items) // least)
    # Forking is unsafe beside other threads, and threads alone gain little on small files.
    if processes < 2 or threading.active_count() > 1:
        return work(items)
    shares = [items[number::processes] for number in range(processes)]
    children: list[tuple[int, int]] = []
    try:
        for share in shares[1:]:
            reading, writing = os.pipe()
            if (pid := os.fork()) == 0:
                _serve(writing, work, share)
            children.append((pid, reading))
            os.close(writing)
        answers = [work(shares[0])]
        for share, (_, reading) in zip(shares[1:], children, strict=True):
            with open(reading, "rb", closefd=False) as pipe:
                answer = pipe.read()
            try:
                answers.append(msgspec.msgpack.decode(answer, type=kind))
            except msgspec.DecodeError:
                # The child met an error; meeting it here gives the right message.
                answers.append(work(share))
    finally:
        for pid, reading in children:
            os.close(reading)
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
    return [answers[index % processes][index // processes] for index in range(len(items))]


def _serve(pipe: int, work: Callable[[Sequence[T]], list[R]], share: Sequence[T]) -> NoReturn:
    try:
        with open(pipe, "wb") as file:
            file.write(msgspec.msgpack.encode(work(share)))
    finally:
        os._exit(0)
