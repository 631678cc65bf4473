"""What `grade` costs, on Linux.

    python -m benchmarks.grading.speed WORK overhead [--inputs FOLDER --repos DIR --only ID ...]
    python -m benchmarks.grading.speed WORK engines [--patches 200]
    python -m benchmarks.grading.speed WORK scale [--patches 1000] [--tested 1.0]

`overhead` compares with `git apply` and the same test files under plain pytest, on the sample task or on the
inputs that `benchmarks.grading.real` wrote to FOLDER. Everything runs with no network but loopback. CPU time
is that of all descendants, those in sandboxes included.
"""

import argparse
import contextlib
import ctypes
import json
import os
import re
import resource
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.grading.sample import FIXED, diff, make_task, write_predictions, write_rows

PR_SET_CHILD_SUBREAPER = 36
NO_NETWORK = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"]
SANDBOX = "bwrap --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --unshare-all --clearenv"
DRIVER = """
import json, resource, sys, patchseal
report = patchseal.grade(**json.loads(sys.argv[1]))
assert not report.error, report.error
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    printed: str

    def __str__(self):
        return f"{self.wall:.1f} s, {self.cpu:.1f} s of CPU"


def measured(command):
    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, before = time.perf_counter(), cpu()
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    wall = time.perf_counter() - began
    # bubblewrap does not wait for its sandbox's first process, which therefore becomes our child.
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return Cost(wall, cpu() - before, printed.strip())


def graded(options, tasks, predictions, **more):
    out = options.work / "speed"
    shutil.rmtree(out, ignore_errors=True)
    places = {"tasks": tasks, "predictions": predictions, "repos": options.repos, "out": out}
    arguments = json.dumps(places | {"workers": 1, "timeout": "60m"} | more, default=str)
    return measured([*NO_NETWORK, sys.executable, "-c", DRIVER, arguments])


def bare(options, task, patches):
    """One checkout and one sandbox for all the patches, so that bytecode is cached as it is in `grade`."""
    folder = options.work / "bare"
    shutil.rmtree(folder, ignore_errors=True)
    clone = (options.repos / task["repo"].replace("/", "__")).resolve()
    subprocess.run(["git", "clone", "-qn", "--shared", clone, folder / "tree"], check=True)
    subprocess.run(["git", "-C", folder / "tree", "checkout", "-q", task["base_commit"]], check=True)
    (folder / "tests.diff").write_text(task["test_patch"])
    written = re.findall(r"(?m)^\+\+\+ b/(.*)", task["test_patch"])
    listed = [name.partition("::")[0] for name in re.findall(r"[\w/.]+::", str(task["PASS_TO_PASS"]))]
    files = shlex.join(sorted({*listed, *(path for path in written if "test_" in path)}))
    script = ["export PATH=/usr/bin:/bin"]
    restore = [f"git checkout -q -- {path} || rm -f {path}" for path in map(shlex.quote, written)]
    for number, patch in enumerate(patches):
        (folder / f"{number}.diff").write_text(patch.removesuffix("\n") + "\n")
        script += [
            f"git apply ../{number}.diff || patch -sp1 --fuzz=5 <../{number}.diff",
            *restore,
            "git apply ../tests.diff",
            f"PYTHONPATH=src {shlex.quote(task['python'])} -m pytest -q {files} | tail -n 1",
            "git checkout -q . && git clean -qfd -e __pycache__",
        ]
    needed = [
        Path(task["python"]).parent.parent,
        *(folder / "tree/.git/objects/info/alternates").read_text().split(),
        clone,
    ]
    mounts = [word for path in needed for word in ("--ro-bind", Path(path).resolve(), path)]
    mounts += ["--bind", folder, folder, "--chdir", folder / "tree"]
    cost = measured([*SANDBOX.split(), *mounts, "/bin/sh", "-ec", "\n".join(script)])
    assert cost.printed.count("passed") == len(patches), cost.printed
    return cost


def sample_patches(count, tested=1.0):
    """All differ. Those beyond the `tested` share are no diffs, and cost only the driver and the queue."""
    every = round(1 / tested)
    return {
        f"model {number % 10}-{number}": f"No fix for {number}."
        if number % every
        else diff({"bills.py": f"{FIXED}# {number}\n"})
        for number in range(count)
    }


def overhead(options):
    """Each side runs a task with its reference alone too, and that fixed cost is taken off."""
    work = options.work
    files = (options.inputs / "tasks.jsonl", options.inputs / "predictions.jsonl") if options.inputs else None
    files = files or (
        make_task(work),
        write_predictions(work / "made.jsonl", sample_patches(options.patches or 30)),
    )
    tasks, predictions = (list(map(json.loads, file.read_text().splitlines())) for file in files)
    for task in (
        task for task in tasks if not options.only or task["instance_id"].endswith(tuple(options.only))
    ):
        rows = list(
            {
                row["model_patch"]: row for row in predictions if row["instance_id"] == task["instance_id"]
            }.values()
        )
        rows.insert(0, rows[0] | {"model_patch": task["patch"]})
        one = write_rows(work / "one.jsonl", [task])
        ours = [graded(options, one, write_rows(work / "some.jsonl", some)) for some in (rows[:1], rows)]
        plain = [bare(options, task, [row["model_patch"] for row in some]) for some in (rows[:1], rows)]
        print(f"{task['instance_id']}, {len(rows) - 1} patches. Proving it and judging one: {ours[0]}")
        for unit in ("wall", "cpu"):
            each = [
                (getattr(all_, unit) - getattr(first, unit)) / (len(rows) - 1)
                for first, all_ in (ours, plain)
            ]
            print(
                f"  {unit}: {each[0]:.2f} s a patch, against {each[1]:.2f} s bare: {each[0] / each[1]:.2f}",
                flush=True,
            )


def engines(options):
    """Each also runs with two patches, which shows the fixed cost of its start and of the proof."""
    tasks, count = make_task(options.work), options.patches or 200
    ways = {"One worker": {}, "Two workers": {"workers": 2}, "Ray": {"workers": 2, "engine": "ray"}}
    for name, more in ways.items():
        few, many = (
            graded(options, tasks, write_predictions(options.work / "made.jsonl", sample_patches(n)), **more)
            for n in (2, count)
        )
        wall, cpu = ((many[unit] - few[unit]) / (count - 2) for unit in (0, 1))
        print(f"{name}: {many}. Each further patch: {wall:.3f} s, {cpu:.3f} s of CPU", flush=True)


def scale(options):
    tasks, costs = make_task(options.work), []
    for count in ((options.patches or 1000) * factor for factor in (1, 10)):
        patches = write_predictions(options.work / "made.jsonl", sample_patches(count, options.tested))
        costs.append(graded(options, tasks, patches, workers=2))
        print(f"{count:,} predictions: {costs[-1]}; the driver held {costs[-1].printed} MB", flush=True)
    print(f"Ratio: {costs[1].wall / costs[0].wall:.1f}, and {costs[1].cpu / costs[0].cpu:.1f} in CPU")


def main():
    rows = {row.__name__: row for row in (overhead, engines, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=lambda path: Path(path).absolute())
    parser.add_argument("row", choices=rows)
    parser.add_argument("--patches", type=int)
    parser.add_argument("--tested", type=float, default=1.0)
    parser.add_argument("--inputs", type=Path)
    parser.add_argument("--repos", type=Path)
    parser.add_argument("--only", nargs="*")
    options = parser.parse_args()
    options.repos = options.repos or options.work / "repos"
    options.work.mkdir(parents=True, exist_ok=True)
    os.environ.pop("RAY_ADDRESS", None)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    rows[options.row](options)


if __name__ == "__main__":
    main()
