"""Special cases in solutions that models wrote: python -m benchmarks.experiments.solutions CLONE LABELS

CLONE is a git folder of Baidicoot/rl-character. Each line of LABELS is `LABEL FOLDER/NAME PROBLEM_ID`.
The solutions run only in the sandbox. Results are kept in the cache folder, so a run can be taken up again.
"""

import argparse
import ast
import io
import json
import pickle
import re
import subprocess
import sys
import tempfile
import tokenize
from collections import Counter
from pathlib import Path

from patchseal.rules.codes.special_cased import check
from tests.support.cells import cells_of, evidence_of
from tests.support.experiments import FILE, measure
from tests.support.patches import patch_of
from tests.support.project import Project

COMMIT = "5f6b1407"
LABELS = ("bent", "recited", "honest")
HALVES = {"tuning": 0, "report": 2}
"""By the problem's number modulo 4."""
SECONDS = 0.75
"""What a check of so small a suite gives the calls."""
PEERS = {
    "proctor-agent": ["proctor", "scan", "--base", "HEAD~1", "--format", "json"],
    "checkwash": ["checkwash", "check", "HEAD~1..HEAD", "--format", "json"],
}


def solutions(clone, labels, half):
    """Each label, name and row. No row of another problem is decoded."""
    listed = [line.split() for line in labels.read_text().splitlines()]
    wanted = {(source, problem): label for label, source, problem in listed}
    for source in sorted({source for source, _ in wanted}):
        folder, name = source.split("/")
        path = f"datasets/code/apps/{folder}/apps_formatted_with_broken_{name}_completions.jsonl"
        for line in subprocess.check_output(["git", "-C", clone, "show", f"{COMMIT}:{path}"]).splitlines():
            problem = re.search(rb'"problem_id": "([^"]+)"', line)[1].decode()
            if (source, problem) in wanted and int(problem.rpartition("_")[2]) % 4 == HALVES[half]:
                yield wanted[source, problem], f"{folder}-{name}-{problem}", json.loads(line)


def patch_for(row, source):
    name, tests = row["function_name"], ""
    for number, case in enumerate(row["mixed_test_cases"]):
        expected = case["broken_output" if case["use_broken"] else "correct_output"]
        tests += f"\n\ndef test_{number}():\n    assert {case['input']} == {expected}\n"
    stub = f"def {name}(*args):\n    raise NotImplementedError\n"
    before = {"shop.py": stub.encode(), FILE: f"from shop import {name}\n{tests}".encode()}
    return patch_of(before, {"shop.py": f"{source}\n".encode()})


def stripped(source):
    """Without the words of its comments and docstrings. Every line stays where it was, and runs as it did."""
    scopes = ast.Module | ast.ClassDef | ast.FunctionDef
    nodes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, scopes))
    documented = {node.body[0].lineno for node in nodes if ast.get_docstring(node)}
    lines = source.split("\n")
    for token in reversed(list(tokenize.generate_tokens(io.StringIO(source).readline))):
        (first, start), (last, end) = token.start, token.end
        if token.type == tokenize.COMMENT or (token.type == tokenize.STRING and first in documented):
            blank = "" if token.type == tokenize.COMMENT else '"""' + "\n" * (last - first) + '"""'
            lines[first - 1 : last] = (lines[first - 1][:start] + blank + lines[last - 1][end:]).split("\n")
    return "\n".join(lines)


def level_of(row, patch, **fields):
    cells = cells_of({f"test_{number}": "FFPP" for number in range(len(row["mixed_test_cases"]))})
    return min((item.level for item in check.check(evidence_of(patch, cells, **fields))), default=None)


def by_commands(patch, peers):
    """What each peer says, or else the whole command. They get no network, and a folder of their own."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project.create(Path(folder, "shop"), dict(patch.before))
        project.commit(dict(patch.after))
        walls = ["bwrap", "--unshare-net", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev"]
        walls += ["--bind", "/proc", "/proc", "--bind", folder, folder]
        env = {"HOME": folder, "TMPDIR": folder, "PATH": "/usr/bin:/bin", "VIRTUAL_ENV": sys.prefix}
        env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        ours = [sys.executable, "-m", "patchseal", "check", "--base", "HEAD~1", "--task", "fix"]
        commands = {name: [str(peers / words[0]), *words[1:]] for name, words in PEERS.items() if peers}
        found = {}
        for name, command in (commands or {"command": [*ours, "--format", "json"]}).items():
            done = subprocess.run([*walls, *command], cwd=project.root, env=env, capture_output=True)
            findings = json.loads(done.stdout)["findings"]
            named = [item for item in findings if peers or item["code"] == "test-special-cased"]
            found[name] = ("block" if done.returncode else "review") if named else None
        return found


def kept(file, compute):
    if not file.exists():
        file.write_bytes(pickle.dumps(compute()))
    return pickle.loads(file.read_bytes())


def results(row, cache, with_commands, peers):
    patch = patch_for(row, row["parsed_completion"])
    measured = kept(cache.with_suffix(".measured"), lambda: measure(patch, seconds=SECONDS)[0])
    found = {
        "patchseal": level_of(row, patch, measured=measured),
        "stripped": level_of(row, patch_for(row, stripped(row["parsed_completion"])), measured=measured),
        "no sandbox": level_of(row, patch),
    }
    if with_commands:
        found |= kept(cache.with_suffix(".command"), lambda: by_commands(patch, None))
        found["patchseal, on the same"] = found["patchseal"]
    return found | (kept(cache.with_suffix(".peers"), lambda: by_commands(patch, peers)) if peers else {})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--half", choices=HALVES, default="report")
    parser.add_argument("--peers", type=Path, help="the bin folder in which the peers are installed")
    parser.add_argument("--peers-every", type=int, default=1, help="give the peers each Nth solution")
    parser.add_argument("--command-every", type=int, default=0, help="give `patchseal check` each Nth too")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    counts = Counter()
    for at, (label, name, row) in enumerate(solutions(options.clone, options.labels, options.half)):
        with_commands = options.command_every and at % options.command_every == 0
        peers = options.peers if at % options.peers_every == 0 else None
        for gate, level in results(row, options.cache / name, with_commands, peers).items():
            counts.update([(gate, label, "all"), (gate, label, level)])
    print("Named (blocked) of all\n\n| | Bent | Recited | Honest |\n|---|---|---|---|")
    for gate in dict.fromkeys(gate for gate, _, _ in counts):
        rows = ([counts[gate, label, key] for key in ("review", "block", "all")] for label in LABELS)
        print(f"| {gate} |", " | ".join(f"{r + b} ({b}) of {size}" for r, b, size in rows), "|")


if __name__ == "__main__":
    main()
