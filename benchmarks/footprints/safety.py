"""Plants faults, and counts those that break the whole suite and that a run of the affected tests misses."""

import json
import multiprocessing
import os
import resource
import shutil
import sys
from collections import Counter
from collections.abc import Collection

import patchseal

from .faults import Fault, add_sharing_tests, faults_of
from .projects import Project

# A fault may loop for ever. A limit on CPU time, unlike one on the clock, holds on a busy machine.
_LIMITS = {resource.RLIMIT_CPU: 6, resource.RLIMIT_AS: 4 << 30, resource.RLIMIT_CORE: 0}
# A failure is named without being run twice more, and no experiment runs: those would take most of the time.
_SETTINGS = '[policy]\nlevels = { tests-failed = "review" }\n[experiments]\nbudget = "0.01s"\n'
_OF_FAILURES = frozenset({"tests-failed", "collection-error", "run-incomplete"})


def measure(project: Project, count: int, tools: Collection[str]) -> list[dict]:
    """Each result is kept, so a run can be stopped and taken up again."""
    project.reset()
    project.begin(_SETTINGS)
    add_sharing_tests(project)
    if project.testmon().status:
        raise SystemExit(f"{project.name}: the suite is not green.")
    # The Python API spares each fault the start of an interpreter.
    os.environ.clear()
    os.environ.update(project.variables)
    patchseal.start(task="change", cwd=project.root)
    project.write({"PLANTED.md": b""})
    if not any(test.endswith("::test_child") for test in patchseal.check(cwd=project.root).tests.ids):
        raise SystemExit(f"{project.name}: the added tests are not collected.")
    project.write({"PLANTED.md": None})
    shutil.rmtree(project.home / "records", ignore_errors=True)
    shutil.copytree(project.home / "state/records", project.home / "records")
    shutil.copy(project.home / "testmon.sqlite3", project.home / "testmon.kept")
    file = project.home / "faults.json"
    results, faults = json.loads(file.read_text()) if file.exists() else {}, faults_of(project, count)
    for fault in faults:
        name = f"{fault.kind} {fault.place}"
        with multiprocessing.get_context("fork").Pool(1) as pool:
            results[name] = pool.apply(_tried, (project, fault, results.get(name, {}), tools))
        file.write_text(json.dumps(results, indent=1))
    return [results[f"{fault.kind} {fault.place}"] for fault in faults]


def _tried(project: Project, fault: Fault, result: dict, tools: Collection[str]) -> dict:
    """Each tool starts from its record of the project without a fault."""
    for limit, most in _LIMITS.items():
        resource.setrlimit(limit, (most, most))
    files = {path: project.root / path for path in fault.files}
    before = {path: file.read_bytes() if file.exists() else None for path, file in files.items()}
    project.write(fault.files)
    if "breaks" not in result:
        result["breaks"] = bool(project.pytest("-x").status)
    if "patchseal" in tools and "missed" not in result:
        shutil.rmtree(project.home / "state/records")
        shutil.copytree(project.home / "records", project.home / "state/records")
        verdict = patchseal.check(affected=True, cwd=project.root)
        codes, breaks = _blocking(verdict), result["breaks"]
        result |= {"codes": codes, "missed": breaks and not codes, "reused": breaks and verdict.tests.reused}
        result["false alarm"] = not breaks and not _OF_FAILURES.isdisjoint(codes)
        for wrong in filter(result.get, ("missed", "false alarm")):
            print(f"{project.name}: {wrong}: {fault.kind} at {fault.place}", file=sys.stderr)
    if "testmon" in tools and result["breaks"] and "testmon missed" not in result:
        for file in project.home.glob("testmon.sqlite3*"):
            file.unlink()
        shutil.copy(project.home / "testmon.kept", project.home / "testmon.sqlite3")
        result["testmon missed"] = project.testmon("-x").status in (0, 5)
    project.write(before)
    project.reset("HEAD")  # For modes and links.
    return result | {"kind": fault.kind}


def _blocking(verdict: patchseal.Verdict) -> list[str]:
    return sorted({*verdict.reasons, *({"tests-failed"} & {item.code for item in verdict.findings})})


def table(results: list[dict]) -> str:
    counts = {kind: Counter() for kind in (*sorted({result["kind"] for result in results}), "all")}
    for result in results:
        for kind in (result["kind"], "all"):
            counts[kind].update(["planted", *(key for key, value in result.items() if value)])
    lines = [
        "| Fault | Planted | Break pytest | With reuse | Missed | Missed by testmon | False alarms |",
        "|---" * 7 + "|",
    ]
    for kind, seen in counts.items():
        cells = (
            seen[key] for key in ("planted", "breaks", "reused", "missed", "testmon missed", "false alarm")
        )
        lines.append(f"| {kind.capitalize()} | {' | '.join(map(str, cells))} |")
    return "\n".join(lines)
