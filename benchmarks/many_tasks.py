"""Times the console and the commands with 10,000 tasks: `python -m benchmarks.many_tasks [TASKS]`.

One real task is judged and planned. Its rows are then written again under new ids: each task has two attempts
and a baseline of its own, every third is blocked, and every fifth has a plan. Half are in the real work tree,
and the rest in 20 other projects. Set PATCHSEAL_LEDGER to an empty database to measure PostgreSQL.
"""

import contextlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from benchmarks.console import TARGET, cpu_seconds
from benchmarks.stress import megabytes_in
from patchseal.model.digests import sha256
from patchseal.model.records import Judged, Planned, Revoked, Task
from patchseal.model.snapshot import Entry, Snapshot
from patchseal.session.site import open_site
from patchseal.shipping.binding import binding_of
from tests.support.console import Reader, serving
from tests.support.project import CALC, FIXED, Project, finished

RUNS = 7
BYTES_A_TASK = 20_000


def new_baseline(store):
    data = os.urandom(BYTES_A_TASK)
    store.put(sha256(data), [data])
    store.keep(tree := Snapshot({"data": Entry("plain", sha256(data), len(data))}), ())
    return tree.digest


def fill(project, count):
    with open_site(project.root) as site, site.ledger.transaction():
        ledger = site.ledger
        task, judged, plan = (ledger.latest(kind).record for kind in (Task, Judged, Planned))
        for number in range(count):
            key = sha256(str(number).encode())[:16]
            own = replace(
                task, id=key, lineage=key, project=f"shop-{number // 2 % 20}", message=f"Task {number}"
            )
            own = replace(own, worktree=key, root=f"/elsewhere/{key}", baseline=new_baseline(site.store))
            if number % 2 == 0:
                own = replace(own, project=task.project, worktree=task.worktree, root=task.root)
            ledger.append(own, scope=own.project, subject=own.worktree)
            contents = [sha256(f"{number}.{attempt}".encode()) for attempt in range(2)]
            for content in contents:
                reasons = ("tests-failed",) if number % 3 == 0 or content != contents[-1] else ()
                summary = replace(judged.summary, codes=reasons)
                row = replace(judged, task=key, input=content, reasons=reasons, summary=summary)
                ledger.append(row, scope=own.verdict_scope, subject=content)
            if number % 5 == 0:
                digests = replace(plan.digests, input=contents[-1])
                made = replace(plan, task=own, digests=digests, binding=binding_of(digests))
                ledger.append(made, scope=own.plan_scope, subject=made.binding)
                if number % 10:
                    ledger.append(Revoked(by="reviewer"), scope=made.target_scope, subject=made.binding)
    return key


def add_a_row(project):
    with open_site(project.root) as site:
        task = site.ledger.latest(Task).record
        site.ledger.append(task, scope=task.project, subject=task.worktree)


def processor_seconds(project, *words, env=None):
    before = os.times()
    answer = finished(project.spawn(*words, env=env))
    assert answer.status == 0, answer
    return sum(os.times()[2:4]) - sum(before[2:4])


def command_times(project):
    """The median for each command, over three tasks."""
    times = {"start": [], "check": [], "status": []}
    for _ in range(3):
        for command, spent in times.items():
            project.write(CALC if command == "start" else {"calc.py": FIXED})
            spent.append(processor_seconds(project, command))
    return {command: statistics.median(spent) for command, spent in times.items()}


def time_commands(project, few, state):
    print("\n| Command | CPU, with few tasks | With many |\n|---|---|---|")
    for command, seconds in command_times(project).items():
        print(f"| `{command}` | {few[command]:.2f} s | {seconds:.2f} s |")
    before = megabytes_in(state)
    spent = processor_seconds(project, "gc", "--to-budget", env={"PATCHSEAL_STATE_BUDGET": "50MB"})
    ledger = sum(file.stat().st_size for file in state.glob("ledger*")) / 1e6
    after = megabytes_in(state) - ledger
    print(f"\nA budget of 50 MB cut {before - ledger:.0f} MB to {after:.1f} MB, in {spent:.1f} s of CPU.")
    print(f"The ledger, which does not count, has {ledger:.0f} MB.")
    project.ok("check")


def main(count):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "gitconfig").write_text("[user]\nname = Developer\nemail = developer@example.com\n")
        os.environ.pop("PATCHSEAL_CONFIG", None)
        os.environ.update(PATCHSEAL_HOME=f"{folder}/state", GIT_CONFIG_GLOBAL=f"{folder}/gitconfig")
        os.environ["VIRTUAL_ENV"] = sys.prefix
        project = Project.create(Path(folder, "shop"), CALC | {"patchseal.toml": TARGET})
        os.environ["PATCHSEAL_STATE_BUDGET"] = "off"
        few = command_times(project)
        binding = project.ok("plan", "production")["binding"]
        task = fill(project, count)
        paths = [
            "/",
            "/?page=9999",
            "/?q=task+77&state=blocked",
            f"/tasks/{task}",
            f"/plans/{binding}",
            "/charts",
        ]
        with serving(project) as console:
            print(f"{count:,} tasks. The console took {cpu_seconds(console.pid):.1f} s of CPU to start.\n")
            print("| Page, after a new row | Server CPU | Clock | Slowest |\n|---|---|---|---|")
            reader = Reader(console.announced["url"])
            with contextlib.closing(reader.client):
                for path in paths:
                    cpu, clock = [], []
                    for _ in range(RUNS):
                        add_a_row(project)
                        spent, began = cpu_seconds(console.pid), time.perf_counter()
                        reader.client.get(path).raise_for_status()
                        clock.append(time.perf_counter() - began)
                        cpu.append(cpu_seconds(console.pid) - spent)
                    figures = (statistics.median(cpu), statistics.median(clock), max(clock))
                    print(
                        f"| `{path[:26]}` | " + " | ".join(f"{each * 1000:.0f} ms" for each in figures) + " |"
                    )
        time_commands(project, few, Path(folder, "state"))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
