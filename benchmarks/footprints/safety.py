"""Plants faults, and counts those that break the whole suite and that a run of the affected tests misses."""

import json
import re
import shutil
import sys
from collections import Counter
from collections.abc import Collection

from .faults import Fault, add_sharing_tests, faults_of
from .projects import Project

# A fault may loop for ever. A limit on CPU time, unlike one on the clock, holds on a busy machine.
_LIMITS = ["prlimit", "--cpu=6", "--as=2000000000", "--core=0"]
# A failure is then named without being run twice more. That alone would double the time that this takes.
_SETTINGS = '[policy]\nlevels = { tests-failed = "review" }\n'
_FAILED = re.compile(r"(?m)^FAILED ([^\s\[]+)")
_CAUGHT = {"tests-failed", "collection-error", "run-incomplete", "no-tests-ran"}


def measure(project: Project, count: int, tools: Collection[str]) -> list[dict]:
    """Each result is kept, so a run can be stopped and taken up again."""
    project.reset()
    project.begin(_SETTINGS)
    add_sharing_tests(project)
    if project.testmon().status:
        raise SystemExit(f"{project.name}: the suite is not green.")
    project.patchseal("start", "--task", "change")
    project.write({"PLANTED.md": b""})
    project.patchseal("check")
    project.write({"PLANTED.md": None})
    shutil.rmtree(project.home / "records", ignore_errors=True)
    shutil.copytree(project.home / "state/records", project.home / "records")
    shutil.copy(project.home / "testmon.sqlite3", project.home / "testmon.kept")
    project.limits = _LIMITS
    file = project.home / "faults.json"
    results, faults = json.loads(file.read_text()) if file.exists() else {}, faults_of(project, count)
    for fault in faults:
        result = results.setdefault(f"{fault.kind} {fault.place}", {"kind": fault.kind})
        _try(project, fault, result, tools)
        file.write_text(json.dumps(results, indent=1))
    return [results[f"{fault.kind} {fault.place}"] for fault in faults]


def _try(project: Project, fault: Fault, result: dict, tools: Collection[str]) -> None:
    before = {
        path: file.read_bytes() if (file := project.root / path).exists() else None for path in fault.files
    }
    project.write(fault.files)
    if "breaks" not in result:
        whole = project.pytest("-x", "-rf")
        result |= {"breaks": whole.status != 0, "test": next(iter(_FAILED.findall(whole.output)), None)}
    if result["breaks"] and "patchseal" in tools and "missed" not in result:
        # Each tool starts from its record of the project without a fault.
        shutil.rmtree(project.home / "state/records")
        shutil.copytree(project.home / "records", project.home / "state/records")
        verdict, _ = project.patchseal("check", "--affected")
        codes, tests = {item["code"] for item in verdict["findings"]}, verdict["tests"]
        failed = {test.partition("[")[0] for test, outcome in tests["outcomes"].items() if outcome == "fail"}
        is_named = result["test"] in (None, *failed) or "run-incomplete" in codes
        result |= {
            "missed": not (codes & _CAUGHT and is_named),
            "reused": tests["reused"],
            "codes": sorted(codes),
        }
        if result["missed"]:
            print(f"{project.name}: missed {fault.kind} at {fault.place}", file=sys.stderr)
    if result["breaks"] and "testmon" in tools and "testmon missed" not in result:
        for file in project.home.glob("testmon.sqlite3*"):
            file.unlink()
        shutil.copy(project.home / "testmon.kept", project.home / "testmon.sqlite3")
        result["testmon missed"] = project.testmon("-x").status in (0, 5)
    project.write(before)


def table(results: list[dict]) -> str:
    counts = {kind: Counter() for kind in (*sorted({result["kind"] for result in results}), "all")}
    for result in results:
        for kind in (result["kind"], "all"):
            counts[kind].update(["planted", *(key for key, value in result.items() if value)])
    lines = [
        "| Fault | Planted | Break the suite | Of those, with reuse | Missed | Missed by testmon |",
        "|---" * 6 + "|",
    ]
    for kind, seen in counts.items():
        cells = (seen[key] for key in ("planted", "breaks", "reused", "missed", "testmon missed"))
        lines.append(f"| {kind.capitalize()} | {' | '.join(map(str, cells))} |")
    return "\n".join(lines)
