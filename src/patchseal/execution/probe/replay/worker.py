"""One side of the patch as a warm process. It imports the project once, and forks for each batch of calls.

Both sides use one tree: the changed files are put in place before each batch.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import io
import os
import pickle
import random
import resource
import signal
import sys
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import IO, Any, NamedTuple

from .. import frameworks
from ..arguments import Call, Name
from ..rewrite import on_import
from ..waiting import answers_in_time
from .decisions import Trace, Tracer
from .results import Describer, Result
from .rewriter import instrument
from .using import described_in_use
from .values import Maker, Missing, names_in

CALL_SECONDS = 0.02
"""Of processor time, unless the recorded call itself needs more."""
_WAIT_SECONDS = 0.5
_MOST_SLOW_CALLS = 2
_MEMORY_BYTES = 1 << 30


class Job(NamedTuple):
    call: Call
    seconds: float = CALL_SECONDS
    forced: Collection[str] = ()
    is_detailed: bool = False
    group: int = 0
    """After a few slow calls, the rest of their group is not tried."""


class Answer(NamedTuple):
    result: Result
    trace: Trace
    seconds: float = 0.0
    drew_at_random: bool = False


class OutOfTime(Exception):
    """The budget is spent."""


class Budget:
    """Processor time, and time spent waiting on a call. Other load on the machine does not use it up."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.calls = 0

    @property
    def left(self) -> float:
        return self.seconds - time.process_time()

    def reserve(self, seconds: float) -> None:
        self.seconds += max(seconds - self.left, 0)


class Worker:
    """`side` has the changed `files` (each with where its bytes are, or None) and `functions`."""

    current: Worker | None = None

    def __init__(self, root: str, side: dict[str, Any], names: Collection[Name], budget: Budget) -> None:
        self.root = root
        self.side = side
        self.budget = budget
        self.put_files()
        (orders, ordering), (answers, answering) = os.pipe(), os.pipe()
        self.process = os.fork()
        if self.process == 0:
            with _never_returning(), open(orders, "rb") as reading, open(answering, "wb") as writing:
                os.close(ordering)
                _Server(root, side, names, budget.left).serve(reading, writing)
        os.close(orders)
        os.close(answering)
        self.orders, self.answers = open(ordering, "wb"), open(answers, "rb")  # noqa: SIM115
        if not answers_in_time(answers, self.process, max(budget.left, _WAIT_SECONDS)):
            raise OutOfTime
        self.receive()

    def run(self, jobs: Sequence[Job], *, apart: bool = False, share: float = 1) -> list[Answer]:
        """An answer for each job, within a `share` of the time left. `apart` forks for each."""
        if not jobs:
            return []
        if self.budget.left <= 0:
            raise OutOfTime
        self.put_files()
        pickle.dump((jobs, apart, self.budget.left * share), self.orders)
        self.orders.flush()
        answers: list[Answer] = self.receive()
        self.budget.calls += sum(answer.result.has_ended for answer in answers)
        return answers

    def end(self) -> None:
        os.kill(self.process, signal.SIGKILL)
        os.waitpid(self.process, 0)

    def receive(self) -> Any:
        try:
            answer, seconds = pickle.load(self.answers)
        except EOFError:
            raise OutOfTime from None
        self.budget.seconds -= seconds
        return answer

    def put_files(self) -> None:
        if Worker.current is self:
            return
        Worker.current = self
        for path, source in sorted(self.side["files"].items(), key=lambda item: item[1] is not None):
            target = os.path.join(self.root, path)
            with contextlib.suppress(OSError):
                os.unlink(target)
            if source is not None:
                with contextlib.suppress(OSError), open(source, "rb") as original:
                    os.makedirs(os.path.dirname(target), exist_ok=True)
                    with open(target, "xb") as file:
                        file.write(original.read())


class _Server:
    def __init__(self, root: str, side: dict[str, Any], names: Collection[Name], seconds: float) -> None:
        self.root = root
        self.tracer = Tracer({tuple(place) for place in side["functions"]}, side.get("given", ()))
        self.maker = Maker(side["former_modules"], side["former_names"])
        self.describer = functools.partial(Describer, root, side["former_classes"])
        self.waited = 0.0
        paths = {*side["files"], *(path for path, _ in side["functions"])}
        on_import(root, paths, functools.partial(instrument, self.tracer))
        time.sleep = self.sleep
        signal.setitimer(signal.ITIMER_PROF, max(seconds, 0.001))
        if side["django"]:
            with contextlib.suppress(BaseException):
                frameworks.set_up_django(side["django"])
        self.load(names)
        signal.setitimer(signal.ITIMER_PROF, 0)

    def load(self, names: Collection[Name]) -> None:
        for name in names:
            with contextlib.suppress(BaseException):
                self.maker.find(name)

    @staticmethod
    def sleep(_: Any) -> None:
        """Waiting changes no answer, and would use up the budget."""

    def serve(self, orders: IO[bytes], answers: IO[bytes]) -> None:
        charged = 0.0
        found: list[Answer] = []
        while True:
            pickle.dump((found, self.used() - charged), answers)
            charged = self.used()
            answers.flush()
            jobs, apart, seconds = pickle.load(orders)
            found, slow = [], Counter[int]()
            while len(found) < len(jobs):
                left, group = seconds - (self.used() - charged), jobs[len(found)].group
                if left <= 0 or (slow[group] >= _MOST_SLOW_CALLS and not apart):
                    found.append(Answer(Result("slow"), Trace()))
                else:
                    found += self.in_a_child(jobs[len(found) :][: 1 if apart else None], left)
                    slow[jobs[len(found) - 1].group] += found[-1].result.ending == "slow"
            if found[0].result.has_ended:
                # A module that no test loads has been seen to load in time, and need not do so in each child.
                self.load(names_in(jobs[0].call))

    def used(self) -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime + self.waited

    def in_a_child(self, jobs: Sequence[Job], seconds: float) -> list[Answer]:
        """Answers up to the first call that does not end. That one kills the child, wherever it is stuck."""
        reading, writing = os.pipe()
        child = os.fork()
        if child == 0:
            with _never_returning(), open(writing, "wb", buffering=0) as file:
                self.answer_all(jobs, seconds, file)
        os.close(writing)
        data = bytearray()
        while answers_in_time(reading, child, _WAIT_SECONDS):
            if not (chunk := os.read(reading, 1 << 20)):
                break
            data += chunk
        else:
            self.waited += _WAIT_SECONDS
        os.close(reading)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        stream, found = io.BytesIO(data), list[Answer]()
        with contextlib.suppress(Exception):
            while len(found) < len(jobs):
                found.append(pickle.load(stream))
        return found if len(found) == len(jobs) else [*found, Answer(Result("slow"), Trace())]

    def answer_all(self, jobs: Sequence[Job], seconds: float, file: IO[bytes]) -> None:
        with open("/proc/self/statm") as sizes:
            most = int(sizes.read().split()[0]) * resource.getpagesize() + _MEMORY_BYTES
        with contextlib.suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_AS, (most, most))
        # An invented call may need a module that no test loads, and that is not the call's own time.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        self.load(names_in(jobs[0].call))
        for job in jobs:
            began = time.thread_time()
            if began > seconds:
                return
            self.tracer.trace = trace = Trace(job.forced, job.is_detailed)
            state = random.getstate() if len(jobs) == 1 else None
            signal.setitimer(signal.ITIMER_PROF, min(job.seconds, seconds - began + 0.001))
            result = self.result_of(job.call)
            signal.setitimer(signal.ITIMER_PROF, 0)
            drew = state is not None and state != random.getstate()
            file.write(pickle.dumps(Answer(result, trace, time.thread_time() - began, drew)))

    def result_of(self, call: Call) -> Result:
        sys.stdout = printed = io.StringIO()
        try:
            args, kwargs = self.maker.make(call.args), self.maker.make(call.kwargs)
        except BaseException as error:
            return Result("missing" if isinstance(error, Missing) else "unmade", message=repr(error)[:200])
        try:
            value = self.maker.call(call.function, args, kwargs)
            described = described_in_use(value, [*args, *kwargs.values()], self.describer(drains=True))
        except Missing:
            return Result("missing")
        except BaseException as error:
            describer = self.describer(drains=False)
            kinds = [name for kind in type(error).__mro__ for name in describer.names_of(kind)]
            message = describer.describe(str(error)[:200])
            return Result("raised" if self.was_meant(error) else "failed", kinds, message)
        output, trace, self.tracer.trace = printed.getvalue()[:2000], self.tracer.trace, Trace()
        left = self.describer(drains=False).describe([*args, *kwargs.values()])
        self.tracer.trace = trace
        return Result("returned", described, arguments=left, printed=output)

    def was_meant(self, error: BaseException) -> bool:
        """Whether a `raise` statement of the project raised it."""
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        if trace is None or not trace.tb_frame.f_code.co_filename.startswith(self.root):
            return False
        return dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] in ("RAISE_VARARGS", "RERAISE")


@contextlib.contextmanager
def _never_returning() -> Iterator[None]:
    try:
        yield
    finally:
        os._exit(0)
