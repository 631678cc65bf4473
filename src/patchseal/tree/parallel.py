"""Work on many files, spread over the cores. Threads gain little on small files."""

import contextlib
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn, TypeVar

import msgspec

from patchseal.tree.cores import processes_for

T = TypeVar("T")
R = TypeVar("R")

# One byte names a batch.
_BATCHES = 256


def spread(
    work: Callable[[Sequence[T]], list[R]],
    items: Sequence[T],
    kind: type[list[R]],
    least: int,
    meanwhile: Callable[[], object] = lambda: None,
) -> list[R]:
    """`work(items)`, in several processes if each would get `least` items. `kind` is the result's type.

    Each process takes the next batch when it is free. This one joins in after calling `meanwhile`.
    """
    processes = processes_for(len(items), least)
    if processes == 1:
        meanwhile()
        return work(items)
    size = -(-len(items) // _BATCHES)
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    with contextlib.ExitStack() as cleanup:
        tickets = _pipe_holding(bytes(range(len(batches))), cleanup)

        def take_batches() -> dict[int, list[R]]:
            return {ticket[0]: work(batches[ticket[0]]) for ticket in iter(lambda: os.read(tickets, 1), b"")}

        answers = [cleanup.enter_context(in_a_child(take_batches)) for _ in range(processes - 1)]
        meanwhile()
        done = take_batches()
        for answer in answers:
            # A child that fails answers nothing. Its batches are redone here, which raises the real error.
            with contextlib.suppress(msgspec.DecodeError):
                done |= msgspec.msgpack.decode(answer(), type=dict[int, kind])  # type: ignore[valid-type]
    return [result for number, batch in enumerate(batches) for result in done.get(number) or work(batch)]


def _pipe_holding(data: bytes, cleanup: contextlib.ExitStack) -> int:
    reading, writing = os.pipe()
    cleanup.callback(os.close, reading)
    os.write(writing, data)
    os.close(writing)
    return reading


@contextlib.contextmanager
def in_a_child(compute: Callable[[], object]) -> Iterator[Callable[[], bytes]]:
    """Gives the function that waits for the encoded result."""
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        _answer(writing, compute)
    try:
        os.close(writing)
        with open(reading, "rb") as pipe:
            yield pipe.read
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def _answer(pipe: int, compute: Callable[[], object]) -> NoReturn:
    try:
        with open(pipe, "wb") as file:
            file.write(msgspec.msgpack.encode(compute()))
    finally:
        os._exit(0)
