"""The size of the record of 20,000 tests, and what it costs to choose among them.

The footprints are generated, and no two are alike, which is the worst case: each has 200 of 10,000 functions.
"""

import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from patchseal.execution.records import Record, Records
from patchseal.judge.affected.choice import Difference, Wishes, choose
from patchseal.model.footprints import Footprints, packed
from patchseal.model.outcomes import EVERYTHING, CaseResult, Run
from patchseal.model.snapshot import Changes, Snapshot
from patchseal.project.roles import classifier

TESTS, MODULES, FUNCTIONS, MARKS = 20_000, 500, 20, 200


def measure() -> str:
    with tempfile.TemporaryDirectory() as folder:
        figures = []
        # Each has a new process, so that its peak memory is its own.
        for step in (_write, _choose):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                figures.append(pool.submit(step, Path(folder, "records")).result())
    return " ".join(figures)


def _write(folder: Path) -> str:
    generator = random.Random(0)
    marks = [f"f:shop/m{m}.py:f{m}_{f}" for m in range(MODULES) for f in range(FUNCTIONS)]
    sets = [packed(sorted(generator.sample(range(len(marks)), MARKS))) for _ in range(TESTS)]
    sets.append(packed(range(len(marks), len(marks) + MODULES)))
    marks += [f"m:shop/m{m}.py" for m in range(MODULES)]
    ids = [f"tests/test_{n // 40}.py::test_case_{n}" for n in range(TESTS)]
    run = Run({test: CaseResult("pass", test.partition("::")[0], 1) for test in ids})
    footprints = Footprints(marks, sets, {test: n for n, test in enumerate(ids)}, {"": TESTS})
    Records(folder).keep(Snapshot({}), EVERYTHING, Record(run, footprints, frozenset(), {}, {}, {}, "", ""))
    return f"The record takes {sum(file.stat().st_size for file in folder.iterdir()) / 1e6:.1f} MB."


def _choose(folder: Path) -> str:
    before = {
        f"shop/m{m}.py": "".join(f"def f{m}_{f}():\n    return {f}\n" for f in range(FUNCTIONS)).encode()
        for m in range(MODULES)
    }
    after = before | {"shop/m7.py": before["shop/m7.py"].replace(b"return 3", b"return 0")}
    began = time.process_time()
    _, record = Records(folder).nearest(Snapshot({}), EVERYTHING)
    difference = Difference(Changes((), ("shop/m7.py",), ()), before, after, classifier())
    chosen = len(choose(record.run, record.footprints, difference, Wishes()).tests)
    seconds, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return f"Reading it and choosing {chosen} tests takes {seconds:.2f} s and {peak} MB."
