"""Runs patchseal in ways that need processes of their own: racing, killed, or out of disk."""

import contextlib
import io
import itertools
import json
import os
import resource
import signal
import sys
import traceback

from patchseal.cli.main import run
from patchseal.model.records import Revoked
from patchseal.session.site import open_site


def release(binding):
    out = io.StringIO()
    with contextlib.redirect_stdout(out):
        status = run(["release", binding, "--format", "json"])
    answer = json.loads(out.getvalue())
    return [status, *answer.get("reasons", [])] if status < 2 else [status, answer["error"]["code"]]


def append(name):
    with open_site() as site:
        return site.ledger.append(Revoked(by=name), scope="race", subject="race").event.seq


def race(count, verb, *arguments):
    """Forks, so that all start together without each paying for Python's start-up."""
    import patchseal.verbs.release  # noqa: F401

    if os.environ.get("PATCHSEAL_LEDGER"):
        import psycopg  # noqa: F401
    (gate, opener), (answers, answering) = os.pipe(), os.pipe()
    for argument in itertools.islice(itertools.cycle(arguments), int(count)):
        if os.fork() == 0:
            try:
                os.close(opener)
                os.read(gate, 1)
                os.write(answering, json.dumps(globals()[verb](argument)).encode() + b"\n")
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
    os.close(opener)
    os.close(answering)
    with open(answers) as lines:
        results = sorted(map(json.loads, lines))
    for _ in range(int(count)):
        os.wait()
    return results


def killed(point, binding, number=signal.SIGKILL):
    """Gets a signal at the given one of the moments before and after each insert, commit and step."""
    from patchseal.ledger import ledger
    from patchseal.verbs import release as verb

    points = itertools.count(1)

    def moment():
        if next(points) == int(point):
            os.kill(os.getpid(), int(number))

    class Doomed:
        def __init__(self, database):
            self.database = database

        def __getattr__(self, name):
            return getattr(self.database, name)

        def query(self, sql, parameters=()):
            if not sql.startswith("INSERT"):
                return self.database.query(sql, parameters)
            moment()
            rows = self.database.query(sql, parameters)
            moment()
            return rows

        @contextlib.contextmanager
        def transaction(self):
            with self.database.transaction():
                yield
            moment()

    real, run_steps = ledger.Ledger, verb.run_steps
    ledger.Ledger = lambda database: real(Doomed(database))
    verb.run_steps = lambda steps, cwd, variables, _, *rest: run_steps(
        steps, cwd, variables, lambda _: moment(), *rest
    )
    return release(binding)


def cramped(limit, fatal, binding):
    """No file may be written beyond `limit` bytes. If `fatal`, the kernel kills us within that write."""
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal == "True" else signal.SIG_IGN)
    sys.dont_write_bytecode = True
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), int(limit)))
    return release(binding)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
