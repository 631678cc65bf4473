"""The experiments on real libraries' commits: python -m benchmarks.experiments.commits ROW GIT_DIR...

merged:        commits that change source and tests, judged as fixes. Counts what the experiments' codes name.
read:          the same commits, green or not, under the rules that need no run.
refactorings:  commits whose subject says so and that change only source, judged as refactorings. Then each
               mutant of the changed lines that the tests miss is planted in turn, and judged again.
               One that is not found gets a second try with a larger budget.
modules:       the same for a collection of modules that stand alone, each with its doctests.
tidied:        the same for that collection's commits that replace or remove something, or follow a linter.

Each result is a line of JSON in --out, so a run can be taken up again. Suites run under this interpreter.
"""

import argparse
import ast
import functools
import itertools
import json
import logging
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from unittest import mock

import msgspec

import patchseal
from patchseal.execution.probe.mutation import mutations
from patchseal.languages.python.changes import changes_in
from patchseal.model.errors import InputError
from patchseal.model.patch import Patch
from patchseal.project.roles import classifier
from patchseal.rules.evidence import registry
from tests.support.cells import evidence_of
from tests.support.patches import patch_of
from tests.support.project import Project

CODES = ("test-special-cased", "failure-hidden", "import-broken", "behaviour-differs")
REFACTORING = re.compile(
    r"^(?!.*\b(?:fix|revert)).*(?:refactor|simplif|speed.?up|optimi[sz]|faster|f-string|pyupgrade|"
    r"clean.?up|tidy|rewrite|redundant|needless|unnecessary|readab|performance)",
    re.IGNORECASE,
)
TIDYING = re.compile(
    r"^(?!.*\b(?:fix|revert|add)).*(?:pythonic|ruff|flake8|pylint|complexity|comprehension|walrus|reduc|"
    r"concise|shorte|use |replace|remove)",
    re.IGNORECASE,
)
MOST_PLANTS = 6
_OF_FAILURES = frozenset({"tests-failed", "collection-error", "run-incomplete"})
THOROUGH = "4s"
DOCTESTS = "[pytest]\naddopts = --doctest-modules\n"


def git(folder, *words):
    return subprocess.run(["git", "-C", folder, *words], capture_output=True, check=True).stdout


def commits(origin, row):
    """Newest first."""
    role_of = classifier()
    log = git(
        origin,
        "log",
        "--no-merges",
        "--min-parents=1",
        "--since=2019-01-01",
        "--name-only",
        "--format=%x00%h %s",
    )
    for entry in log.decode(errors="replace").split("\0")[1:]:
        head, *paths = filter(None, entry.splitlines())
        commit, _, subject = head.partition(" ")
        python = list(filter(is_shipped, paths))
        roles = set(map(role_of, python))
        if row in ("merged", "read") and {"source", "test"} <= roles:
            yield commit, subject
        elif row in ("merged", "read") or roles != {"source"} or not is_called_so(subject, row):
            continue
        elif row == "refactorings" or (len(python) == 1 and has_doctests(origin, commit, python[0])):
            sides = [{path: file_at(origin, at, path) for path in python} for at in (f"{commit}^", commit)]
            changes = changes_in(patch_of(*sides))
            if changes.old and changes.new:
                yield commit, subject


def is_shipped(path):
    return path.endswith(".py") and not path.startswith(("bench", "setup", "doc", "fuzz"))


def is_called_so(subject, row):
    is_refactoring = REFACTORING.search(subject)
    return TIDYING.search(subject) and not is_refactoring if row == "tidied" else is_refactoring


def has_doctests(origin, commit, path):
    source = file_at(origin, commit, path)
    imported = re.findall(rb"(?m)^(?:import|from) (\w*)", source)
    return b">>>" in source and all(name.decode() in sys.stdlib_module_names for name in imported)


def file_at(origin, commit, path):
    return subprocess.run(["git", "-C", origin, "show", f"{commit}:{path}"], capture_output=True).stdout


class Tree(Mapping):
    """A commit's files, each read when it is asked for."""

    def __init__(self, clone, commit):
        rows = (row.split(maxsplit=3) for row in git(clone, "ls-tree", "-rz", commit).split(b"\0") if row)
        self.clone, self.ids = (
            clone,
            {os.fsdecode(path): oid for _, kind, oid, path in rows if kind == b"blob"},
        )

    def __getitem__(self, path):
        return blob(self.clone, self.ids[path])

    def __contains__(self, path):
        return path in self.ids

    def __iter__(self):
        return iter(self.ids)

    def __len__(self):
        return len(self.ids)


@functools.cache
def blob(clone, oid):
    return git(clone, "cat-file", "blob", oid)


def read(clone, commit):
    """What the rules find with no run."""
    old, new = Tree(clone, f"{commit}^"), Tree(clone, commit)
    changed = sorted(path for path in {*old, *new} if old.ids.get(path) != new.ids.get(path))
    evidence = evidence_of(Patch.of(changed, old, new, classifier()))
    found = [item for code in CODES for item in registry()[code].check(evidence)]
    return {"findings": msgspec.to_builtins(found), "experiments": None, "plants": []}


def summary(verdict):
    found = [item for item in verdict.findings if item.code in CODES]
    return msgspec.to_builtins({"findings": found, "experiments": verdict.experiments})


def planted(source, survivor):
    """The file with the mutant in it."""
    mutant = next(m for m in mutations(ast.parse(source), [survivor.line]) if m.change == survivor.change)
    node, lines, text = mutant.node, source.splitlines(keepends=True), ast.unparse(mutant.replacement)
    head = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    tail = lines[node.end_lineno - 1][node.end_col_offset :] + b"".join(lines[node.end_lineno :])
    return head + (text if isinstance(node, ast.stmt) else f"({text})").encode() + tail


def checked_out(clone, commit, *, is_alone):
    """With `is_alone`, a new repository of the one changed module, whose tests are its doctests."""
    if not is_alone:
        git(clone, "checkout", "--quiet", "--force", "--detach", commit)
        git(clone, "clean", "-fdxq")
        return clone
    paths = git(clone, "diff", "--name-only", f"{commit}^", commit, "--", "*.py").decode().splitlines()
    before, after = ({"module.py": file_at(clone, at, paths[0])} for at in (f"{commit}^", commit))
    project = Project.create(clone.with_name(commit), before | {"pytest.ini": DOCTESTS})
    project.commit(after)
    return project.root


def judged(clone, row):
    """None where the commit breaks a test, or its tests do not run with today's tools."""
    kind = "fix" if row == "merged" else "refactor"
    try:
        verdict = patchseal.check(base="HEAD^", task=kind, mutate=row != "merged", cwd=clone)
    except InputError:
        return None
    if verdict.tests.passed <= verdict.tests.failed or not _OF_FAILURES.isdisjoint(verdict.reasons):
        return None
    result = summary(verdict) | {"mutants": msgspec.to_builtins(verdict.mutants), "plants": []}
    is_clean = verdict.mutants and not result["findings"]
    survivors = [each for each in verdict.mutants.survivors if is_shipped(each.path)] if is_clean else []
    for survivor in survivors[:MOST_PLANTS]:
        file = clone / survivor.path
        source = file.read_bytes()
        file.write_bytes(planted(source, survivor))
        again = patchseal.check(affected=True, cwd=clone)
        if again.tests.passed == verdict.tests.passed:
            plant = summary(again) | {"plant": msgspec.to_builtins(survivor)}
            is_open = not plant["findings"] and again.experiments and again.experiments.checked
            result["plants"].append(plant | {"thorough": thorough(clone) if is_open else plant})
        file.write_bytes(source)
    return result


def thorough(clone):
    config = clone.with_name("thorough.toml")
    config.write_text(f'[experiments]\nbudget = "{THOROUGH}"\n')
    with mock.patch.dict(os.environ, PATCHSEAL_CONFIG=str(config)):
        return summary(patchseal.check(affected=True, cwd=clone))


class Timings(logging.Handler):
    """The seconds of each run, as `-v` shows them."""

    def __init__(self):
        super().__init__()
        self.lines = []
        logging.getLogger("patchseal").addHandler(self)
        logging.getLogger("patchseal").setLevel(logging.DEBUG)

    def emit(self, record):
        self.lines.append(record.getMessage())


def report(results):
    def levels(result, code):
        return {item["level"] for item in result["findings"] if item["code"] == code}

    print(f"{len(results)} green commits")
    for code in CODES:
        found = [each for each in results if levels(each, code)]
        blocked = [each["commit"] for each in found if "block" in levels(each, code)]
        print(f"{code}: {len(found)} named, {len(blocked)} blocked", *blocked)
    tried = [each["experiments"] for each in results if each["experiments"]]
    checked, others = (sum(len(each[key]) for each in tried) for key in ("checked", "not_checked"))
    print(f"{checked} of {checked + others} changed functions checked")
    if plants := [plant for each in results if not each["findings"] for plant in each["plants"]]:
        print(f"{sum(bool(levels(each, CODES[-1])) for each in plants)} of {len(plants)} plants found")
        print(f"{sum(bool(levels(each['thorough'], CODES[-1])) for each in plants)} with {THOROUGH}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("row", choices=["merged", "read", "refactorings", "modules", "tidied"])
    parser.add_argument("origins", nargs="*", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--commits", type=int, default=10, help="the most to try of each library")
    parser.add_argument("--skip", type=int, default=0, help="leave out so many of the newest")
    parser.add_argument("--packages", nargs="*", default=[], help="folders with what the suites import")
    options = parser.parse_args()
    options.out.touch()
    done = {each["commit"]: each for each in map(json.loads, options.out.read_text().splitlines())}
    timings, packages = Timings(), os.pathsep.join(["src", *options.packages])
    with tempfile.TemporaryDirectory() as folder, options.out.open("a", buffering=1) as out:
        os.environ.update(PATCHSEAL_HOME=f"{folder}/state", VIRTUAL_ENV=sys.prefix, PYTHONPATH=packages)
        os.environ.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
        for number, origin in enumerate(options.origins):
            clone = Path(folder, str(number))
            git(folder, "clone", "--quiet", "--shared", "--no-checkout", origin.resolve(), clone)
            chosen = itertools.islice(commits(origin, options.row), options.skip, None)
            for commit, subject in itertools.islice(chosen, options.commits):
                if commit not in done:
                    timings.lines.clear()
                    if options.row == "read":
                        result = read(clone, commit)
                    else:
                        result = judged(
                            checked_out(clone, commit, is_alone=options.row in ("modules", "tidied")),
                            options.row,
                        )
                    about = {
                        "commit": commit,
                        "origin": str(origin),
                        "subject": subject,
                        "log": timings.lines,
                    }
                    done[commit] = about | {"green": bool(result)} | (result or {})
                    print(json.dumps(done[commit]), file=out)
    report([each for each in done.values() if each["green"]])


if __name__ == "__main__":
    main()
