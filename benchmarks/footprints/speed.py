"""What a verdict costs beside plain pytest and pytest-testmon, in CPU time."""

import ast
import json
import random
import sys
from collections.abc import Collection, Iterator
from statistics import mean, median

from .faults import sources_of
from .projects import Project

_WORK = {
    "first": "The first run, which records",
    "check": "A later plain `check`",
    "function": "An edit to one function, median",
    "commit": "One of the last commits, median",
    "document": "An edit to the README",
}
_LAST_PLAIN = "plain at the last commit"
Seconds = dict[str, list[float]]


def measure(
    project: Project, edits: int, commits: int, rounds: int, tools: Collection[str]
) -> dict[str, Seconds]:
    """Each figure is kept as it comes, so the tools can be measured at different times."""
    file = project.home / "speed.json"
    results = json.loads(file.read_text()) if file.exists() else {}
    history = project.git("rev-list", "--first-parent", f"--max-count={commits + 1}", "newest").split()[::-1]
    for tool in tools:
        project.reset(history[0])
        project.begin()
        project.pytest("--collect-only")
        seconds = results[tool] = {"plain": [project.pytest().cpu]}
        sizes = (project, edits, history[1:])
        for work, cpu in _of_patchseal(*sizes, rounds) if tool == "patchseal" else _of_testmon(*sizes):
            seconds.setdefault(work, []).append(cpu)
            file.write_text(json.dumps(results, indent=1))
    return results


def _of_patchseal(
    project: Project, edits: int, commits: list[str], rounds: int
) -> Iterator[tuple[str, float]]:
    generator = random.Random(0)

    def check(name: str, *words: str) -> float:
        verdict, ending = project.patchseal("check", *words)
        counts = f"{verdict['tests']['ran']} of {verdict['tests']['collected']} ran"
        print(project.name, name, f"{ending.cpu:.1f} s", counts, *verdict["reasons"], file=sys.stderr)
        return ending.cpu

    def turn(files: dict[str, bytes | None], *words: str) -> float:
        project.patchseal("start", "--task", "change")
        project.write(files)
        return check(*files, *words)

    yield "first", turn(_one_function_edit(project, generator))
    for _ in range(edits):
        yield "function", turn(_one_function_edit(project, generator), "--affected")
    readme = next(project.root.glob("README*"))
    yield "document", turn({readme.name: readme.read_bytes() + b"\nMore.\n"}, "--affected")
    # A shared machine's speed drifts, so plain pytest runs again between the others.
    for round_number in range(rounds):
        if round_number:
            project.begin()
            yield "first", turn(_one_function_edit(project, generator))
        yield "check", turn(_one_function_edit(project, generator))
        yield "plain", project.pytest().cpu
    for commit in commits:
        project.reset(commit)
        yield "commit", check(commit[:8], "--base", "HEAD~1", "--affected")
    project.pytest("--collect-only")
    yield _LAST_PLAIN, project.pytest().cpu


def _of_testmon(project: Project, edits: int, commits: list[str]) -> Iterator[tuple[str, float]]:
    """It is given the same edits."""
    generator = random.Random(0)

    def run(name: str) -> float:
        ending = project.testmon()
        print(project.name, name, f"{ending.cpu:.1f} s", *ending.output.splitlines()[-1:], file=sys.stderr)
        return ending.cpu

    for work in ("first", *["function"] * edits):
        project.write(files := _one_function_edit(project, generator))
        yield work, run(*files)
    for commit in commits:
        project.reset(commit)
        yield "commit", run(commit[:8])


def table(projects: dict[str, dict[str, Seconds]]) -> str:
    def ratio(seconds: Seconds, work: str) -> str:
        # The edits are made to the oldest commit, and a suite's time can halve in the course of fifty.
        plain = mean([mean(seconds["plain"]), *(seconds.get(_LAST_PLAIN, ()) if work == "commit" else ())])
        return f"{median(seconds[work]) / plain:.3f} (of {len(seconds[work])})"

    def cell(results: dict[str, Seconds], work: str) -> str:
        return " / ".join(ratio(seconds, work) for seconds in results.values() if seconds.get(work))

    plain = (
        [each for seconds in results.values() for each in seconds["plain"]] for results in projects.values()
    )
    rows = [["Work", *projects], ["---"] * (len(projects) + 1)]
    rows.append(["Plain pytest", *(f"{mean(each):.0f} s" for each in plain)])
    rows += [[name, *(cell(results, work) for results in projects.values())] for work, name in _WORK.items()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _one_function_edit(project: Project, generator: random.Random) -> dict[str, bytes | None]:
    """Adds an idle statement to one function, chosen at random from all that are shipped."""
    sources, places = sources_of(project), []
    for path, source in sources.items():
        top = ast.parse(source).body
        methods = [each for node in top if isinstance(node, ast.ClassDef) for each in node.body]
        for node in (*top, *methods):
            last = node.body[-1] if isinstance(node, ast.FunctionDef) else None
            is_stub = isinstance(last, ast.Expr) and isinstance(last.value, ast.Constant)
            if (
                last
                and not is_stub
                and last.col_offset == node.col_offset + 4
                and not hasattr(last, "decorator_list")
            ):
                places.append((path, last.lineno, last.col_offset))
    path, line, indent = generator.choice(places)
    lines = sources[path].splitlines(keepends=True)
    lines.insert(line - 1, b" " * indent + b"_edited = 1\n")
    return {path: b"".join(lines)}
