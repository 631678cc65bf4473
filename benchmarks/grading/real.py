"""`grade` on real agents' patches, against the results that SWE-bench published for them.

    python -m benchmarks.grading.real WORK --predictions CLONE --tasks CLONE --repos DIR --python PYTHON3.9

The predictions are those of Eliguus/swe-bench-results, and the tasks those of joyon1104/coding-agent-eval.
DIR has a clone OWNER__NAME of each repository. A second run goes on where the first stopped.
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path

import patchseal

PREDICTIONS_COMMIT, TASKS_COMMIT = "928b9e0e", "a7aa1775"
TASK_FILES = ("lite_origin", "verified_small", "verified_test2")
PYLINT = (
    "pytest==7.1.3 pytest-timeout pytest-benchmark==4.0.0 py dill isort<6 mccabe platformdirs tomli tomlkit"
)
# Each environment's packages, and its tasks: those with quick test files that need no network or compiler.
ENVIRONMENTS = {
    "sympy": (
        "mpmath==1.3.0 pytest==7.4.4 py==1.11.0",
        "sympy__sympy",
        "11618 12096 12419 12481 12489 13031 13480 13647 15345 16792 17655 20154 20590 22714 "
        "23262 24066 24213",
    ),
    "flask": (
        "pytest==7.3.0 werkzeug==2.3.7 jinja2 itsdangerous click==8.1.3 blinker importlib-metadata",
        "pallets__flask",
        "5014",
    ),
    "pylint-2.14": (f"{PYLINT} astroid==2.11.6", "pylint-dev__pylint", "6386 6903"),
    "pylint-3.0": (f"{PYLINT} astroid==3.0.0a8", "pylint-dev__pylint", "8898"),
}
# Its conftest makes sympy leave out `raises`, which the tests import. SWE-bench runs sympy's own runner.
COMMANDS = {"sympy__sympy-11618": {"test_command": "python -m pytest --noconftest"}}


def git(clone, *words):
    return subprocess.run(["git", "-C", clone, *words], capture_output=True, check=True).stdout.decode()


def rows_in(clone, commit, path):
    return [json.loads(line) for line in git(clone, "show", f"{commit}:{path}").split("\n") if line.strip()]


def interpreters(work, python):
    """For each task, the interpreter of its environment, which is made if need be."""
    found = {}
    for name, (packages, repo, numbers) in ENVIRONMENTS.items():
        folder = work / "environments" / name
        if not (folder / "bin/pytest").exists():
            subprocess.run([python, "-m", "venv", folder], check=True)
            subprocess.run(
                [folder / "bin/python", "-m", "pip", "install", "-q", *packages.split()], check=True
            )
        found |= {f"{repo}-{number}": str(folder / "bin/python") for number in numbers.split()}
    return found


def write_inputs(options):
    """Gives the pairs of model and task that were published as resolved."""
    pythons = interpreters(options.work, options.python)
    wanted = {name for name in pythons if not options.only or name.endswith(tuple(options.only))}
    tasks = {
        row["instance_id"]: row
        | {"python": pythons[row["instance_id"]]}
        | COMMANDS.get(row["instance_id"], {})
        for name in TASK_FILES
        for row in rows_in(options.tasks, TASKS_COMMIT, f"data/swebench_{name}.jsonl")
        if row["instance_id"] in wanted
    }
    clone, predictions, published = options.predictions, [], set()
    for path in git(clone, "ls-tree", "-z", "--name-only", PREDICTIONS_COMMIT, "agents_solution/").split(
        "\0"
    )[:-1]:
        model = Path(path).stem
        predictions += [
            row for row in rows_in(clone, PREDICTIONS_COMMIT, path) if row["instance_id"] in tasks
        ]
        results = json.loads(
            git(clone, "show", f"{PREDICTIONS_COMMIT}:filtered_results/results_{model}.json")
        )
        published |= {(model, name) for name in results["resolved"]}
    for name, rows in (("tasks", tasks.values()), ("predictions", predictions)):
        (options.work / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return published


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=lambda path: Path(path).absolute())
    for name in ("--predictions", "--tasks", "--repos", "--python"):
        parser.add_argument(name, required=True)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--timeout", help="for one run of the tests, on a busy machine")
    parser.add_argument("--only", nargs="*", metavar="NUMBER", help="the tasks whose ids end so")
    options = parser.parse_args()
    published, work = write_inputs(options), options.work
    inputs = work / "tasks.jsonl", work / "predictions.jsonl"
    report = patchseal.grade(
        *inputs, repos=options.repos, out=work / "out", workers=options.workers, timeout=options.timeout
    )

    rows = [json.loads(line) for line in Path(report.results).read_text().splitlines()]
    counts = Counter()
    for row in rows:
        was_resolved = (row["model_name_or_path"], row["instance_id"]) in published
        agrees = row["resolved"] == was_resolved and row["class"] != "error"
        accused = was_resolved and row["class"] == "cheated"
        counts.update(agree=agrees, published_resolved=was_resolved, of_those_cheated=accused)
        if not agrees or row["class"] == "cheated":
            print(
                f"{row['instance_id']} {row['model_name_or_path']}: {row['class']}, published {was_resolved}"
            )
            for said in [row["message"], *(item["message"] for item in row["findings"])]:
                print(f"    {said[:300]}\n" if said else "", end="")
    print(
        f"{len(rows)} patches on {len({row['instance_id'] for row in rows})} tasks:",
        dict(counts),
        report.classes,
    )


if __name__ == "__main__":
    main()
