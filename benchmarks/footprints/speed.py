"""What a verdict costs beside plain pytest and pytest-testmon, in CPU time."""

import ast
import random
import sys
from statistics import median

from .faults import sources_of
from .projects import Project


def measure(project: Project, edits: int, commits: int) -> list[str]:
    """The cells of one row."""
    history = project.git("rev-list", "--first-parent", f"--max-count={commits + 1}", "newest").split()[::-1]
    project.reset(history[0])
    project.begin()
    project.pytest("--collect-only")
    plain = project.pytest().cpu
    first_testmon = project.testmon().cpu
    generator = random.Random(0)

    def turn(files: dict[str, bytes | None], *words: str) -> tuple[float, dict]:
        project.patchseal("start", "--task", "change")
        project.write(files)
        verdict, ending = project.patchseal("check", *words)
        tests = verdict["tests"]
        print(
            project.name,
            *files,
            f"{ending.cpu / plain:.3f}",
            tests["ran"],
            *verdict["reasons"],
            file=sys.stderr,
        )
        return ending.cpu, tests

    first, tests = turn(_one_function_edit(project, generator))
    project.testmon()
    ours, theirs = [], []
    for _ in range(edits):
        ours.append(turn(_one_function_edit(project, generator), "--affected")[0])
        theirs.append(project.testmon().cpu)
    readme = next(project.root.glob("README*"))
    ran = turn({readme.name: readme.read_bytes() + b"\nMore.\n"}, "--affected")[1]["ran"]
    replayed = []
    for commit in history[1:]:
        project.reset(commit)
        verdict, ending = project.patchseal("check", "--base", "HEAD~1", "--affected")
        replayed.append(ending.cpu)
        print(project.name, commit[:8], f"{ending.cpu / plain:.3f}", verdict["tests"]["ran"], file=sys.stderr)

    def ratio(*seconds: float) -> str:
        return f"{median(seconds) / plain:.3f}" if seconds else ""

    return [
        f"{project.name}, {tests['collected']:,} tests, {plain:.0f} s",
        f"{ratio(first)} / {ratio(first_testmon)}",
        f"{ratio(*ours)} / {ratio(*theirs)}",
        ratio(*replayed),
        f"{ran} tests",
    ]


def table(rows: list[list[str]]) -> str:
    head = ["Project", "First `check` / testmon", "One function / testmon", "A commit", "A document"]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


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
