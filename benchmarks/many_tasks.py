"""Times the console's pages on a ledger of 10,000 tasks: `python -m benchmarks.many_tasks [TASKS]`.

One real task is judged and planned. Its rows are then written again under new ids, for 20 projects: each
task has two attempts, every third is blocked, and every fifth has a plan. Set PATCHSEAL_LEDGER to an empty
database to measure PostgreSQL.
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
from patchseal.model.digests import sha256
from patchseal.model.records import Judged, Planned, Revoked, Task
from patchseal.session.site import open_site
from patchseal.shipping.binding import binding_of
from tests.support.console import Reader, serving
from tests.support.project import CALC, FIXED, Project

RUNS = 7


def fill(project, count):
    with open_site(project.root) as site, site.ledger.transaction():
        ledger = site.ledger
        task, judged, plan = (ledger.latest(kind).record for kind in (Task, Judged, Planned))
        for number in range(count):
            key = sha256(str(number).encode())[:16]
            own = replace(task, id=key, lineage=key, project=f"shop-{number % 20}", message=f"Task {number}")
            own = replace(own, worktree=key, root=f"/elsewhere/{key}")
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


def main(count):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "gitconfig").write_text("[user]\nname = Developer\nemail = developer@example.com\n")
        os.environ.pop("PATCHSEAL_CONFIG", None)
        os.environ.update(PATCHSEAL_HOME=f"{folder}/state", GIT_CONFIG_GLOBAL=f"{folder}/gitconfig")
        os.environ["VIRTUAL_ENV"] = sys.prefix
        project = Project.create(Path(folder, "shop"), CALC | {"patchseal.toml": TARGET})
        project.judge({"calc.py": FIXED})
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


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
