"""What the experiments and `--mutate` add to a check: python -m benchmarks.experiments.cost [--rounds N]

Each figure is the median of the processor time of this process and all below it. It needs Linux.
"""

import argparse
import contextlib
import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import patchseal
from tests.support.project import Project

ADOPT_ORPHANS = 36
"""The first process of a sandbox outlives the one that started it, and its time would be lost."""
FUNCTION = """
def price_{0}(items, coupon):
    total = sum(count * each for count, each in items)
    if coupon == "half" and total > 50:
        total = total // 2
    return total + (0 if total >= 100 else 5)
"""
TEST = """
@pytest.mark.parametrize("count", range(10))
def test_price_{0}(count):
    sum(range(500_000))
    assert shop.price_{0}([(count, 30), (1, 200)], "half") == (count * 30 + 200) // 2
"""


def seconds(work):
    before = sum(os.times()[:4])
    result = work()
    with contextlib.suppress(ChildProcessError):
        while os.wait():
            pass
    return sum(os.times()[:4]) - before, result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    ctypes.CDLL(None).prctl(ADOPT_ORPHANS, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(PATCHSEAL_HOME=f"{folder}/state", VIRTUAL_ENV=sys.prefix)
        os.environ.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
        source, tests = ("".join(map(text.format, range(3))) for text in (FUNCTION, TEST))
        files = {"shop.py": source, "test_shop.py": f"import pytest, shop\n{tests}"}
        project = Project.create(Path(folder, "shop"), files)
        project.write({"shop.py": source.replace("total", "amount")})

        def check(task, **options):
            return patchseal.check(base="HEAD", task=task, cwd=project.root, **options)

        def without_experiments():
            with mock.patch("patchseal.judge.experiments.recording.Recording.during", contextlib.nullcontext):
                return check("change")

        pytest = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
        works = {
            "Plain pytest": lambda: subprocess.run(pytest, cwd=project.root, capture_output=True, check=True),
            "`check` with nothing recorded": without_experiments,
            "`check`": lambda: check("change"),
            "`check --task refactor`": lambda: check("refactor"),
            "`check --mutate`": lambda: check("change", mutate=True),
        }
        check("change")
        for name, work in works.items():
            runs = [seconds(work) for _ in range(rounds)]
            print(f"| {name} | {statistics.median(spent for spent, _ in runs):.2f} s |", flush=True)
        print(runs[-1][1].mutants.tried, "mutants tried")


if __name__ == "__main__":
    main()
