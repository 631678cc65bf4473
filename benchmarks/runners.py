"""Judges real TypeScript, Go, Rust and Django projects with no configuration.

    python benchmarks/runners.py history go ../pflag ../mux --commits 50
    python benchmarks/runners.py overhead rust ../lexopt

`history` counts how many merged commits are blocked, of those on which the plain runner is green.
`overhead` times a later `check` of a source-only patch beside the plain runner, both with warm caches.

Needs git and bubblewrap. The projects run with no network, so their dependencies must be at hand: give
`--node-modules` for TypeScript and `--venv` for Django. A stopped `history` takes up where it left off.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

ENDINGS = {"typescript": ".ts", "go": ".go", "rust": ".rs", "django": ".py"}
TEST_SIDE = re.compile(r"(^|/)tests?/|[._]test\.\w+$")
NOT_SHIPPED = re.compile(r"^(docs?|examples?|bench\w*|fuzz)/|^setup\.py$|\.config\.ts$")
INLINE_TEST = re.compile(r"(?m)^[-+].*(#\[test\]|\bassert(_eq)?!)")
# Run inside the sandbox, so that the time of every descendant is counted.
TIMED = """
import os, subprocess, sys
status = subprocess.run(sys.argv[2:]).returncode
open(sys.argv[1], "w").write(str(sum(os.times()[2:4])))
sys.exit(status)
"""


def git(repository, *words):
    done = subprocess.run(["git", "-C", repository, *words], check=True, capture_output=True)
    return done.stdout.decode(errors="replace")


class Subject:
    def __init__(self, origin, options):
        self.options, self.language = options, options.language
        self.name = (origin.parent if origin.name in ("repo", ".git") else origin).name
        self.home = options.work / self.name
        self.root = self.home / "project"
        if not self.root.exists():
            (self.home / "tmp").mkdir(parents=True)
            git(self.home, "clone", "--quiet", origin.resolve(), "project")
            (self.root / ".git/info/exclude").write_text("node_modules\nCargo.lock\n")
            if options.node_modules:
                (self.root / "node_modules").symlink_to(options.node_modules.resolve())

    def check_out(self, commit):
        git(self.root, "checkout", "--quiet", "--force", "--detach", commit)
        git(self.root, "clean", "-fdq")

    def run(self, *command, **variables):
        """Only the work folder is writable."""
        work, venv = self.options.work, self.options.venv
        walls = ["bwrap", "--unshare-net", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev"]
        walls += ["--proc", "/proc", "--bind", work, work]
        variables |= {"HOME": work, "TMPDIR": self.home / "tmp", "PATCHSEAL_HOME": self.home / "state"}
        variables |= {"PATH": f"{venv}/bin:" * bool(venv) + os.environ["PATH"], "LANG": "C.UTF-8"}
        variables |= {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", Path.home() / ".rustup")}
        variables |= {"VIRTUAL_ENV": venv} if venv else {}
        return subprocess.run(
            [*walls, *command], cwd=self.root, env=variables, capture_output=True, text=True, errors="replace"
        )

    def plain(self):
        if self.language == "django":
            if (self.root / "runtests.py").exists():
                return ["python", "runtests.py"]
            return ["python", "-m", "django", "test", "--settings=tests.settings"]
        return {
            "typescript": ["node_modules/.bin/vitest", "run", "--no-cache", "--configLoader=runner"],
            "go": ["go", "test", "-count=1", "./..."],
            "rust": ["cargo", "test", "--workspace", "--target-dir", str(self.home / "target")],
        }[self.language]

    def patchseal(self, *words):
        return [sys.executable, "-P", "-m", "patchseal", *words, "--format", "json"]

    def is_code(self, path):
        return path.endswith(ENDINGS[self.language]) and not NOT_SHIPPED.search(path)

    def commits(self):
        """Newest first, each commit with one parent that changes both the shipped code and its tests."""
        log = git(
            self.root,
            "log",
            "origin/HEAD",
            "--no-merges",
            "--min-parents=1",
            "--name-only",
            "--format=%x00%H",
        )
        for entry in log.split("\0")[1:]:
            commit, *paths = entry.split()
            sides = {bool(TEST_SIDE.search(path)) for path in paths if self.is_code(path)}
            if sides == {False} and self.language == "rust":
                sides.add(bool(INLINE_TEST.search(git(self.root, "show", commit, "--", "src"))))
            if sides == {True, False}:
                yield commit

    def judged(self, commit):
        file = self.home / "results" / f"{commit[:12]}.json"
        if not file.exists():
            self.check_out(commit)
            result = {"green": self.run("timeout", "90", *self.plain()).returncode == 0}
            self.check_out(commit)
            if result["green"]:
                answer = json.loads(self.run(*self.patchseal("check", "--base", "HEAD~1")).stdout or "{}")
                result |= {key: answer.get(key) for key in ("reasons", "findings", "error")}
                codes = sorted({item["code"] for item in result["findings"] or ()})
                print(self.name, commit[:12], result["reasons"], *codes, file=sys.stderr)
            file.parent.mkdir(exist_ok=True)
            file.write_text(json.dumps(result, indent=1))
        return json.loads(file.read_text())

    def timed(self, command):
        """Seconds of processor time, and by the clock."""
        record, began = self.home / "seconds", time.monotonic()
        # A process that outlives its parent's namespace is counted nowhere, so no mount relocates the copy.
        done = self.run(sys.executable, "-c", TIMED, record, *command, PATCHSEAL_ISOLATION="finder")
        if done.returncode:
            sys.exit(f"{self.name}: {command} failed\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return float(record.read_text()), time.monotonic() - began


def history(subjects, options):
    print(
        "| Project | Green commits | Blocked | Not judged | Only flagged | No finding |\n" + "|---" * 6 + "|"
    )
    wanted = options.commits
    for number, subject in enumerate(subjects):
        share, seen = -(-wanted // (len(subjects) - number)), Counter()
        for tried, commit in enumerate(subject.commits()):
            # Old commits stop being green with today's tools, so the search for green ones has an end.
            if seen.total() == share or tried == 2 * share:
                break
            if (result := subject.judged(commit))["green"]:
                kind = "error" if result["reasons"] is None else "blocked" if result["reasons"] else "flagged"
                seen["clean" if kind == "flagged" and not result["findings"] else kind] += 1
        wanted -= seen.total()
        counts = [seen.total(), *(seen[kind] for kind in ("blocked", "error", "flagged", "clean"))]
        print(f"| {subject.name} | {' | '.join(map(str, counts))} |", flush=True)


def overhead(subjects, options):
    """Each round adds another unused constant to the largest source file, so both sides must build again."""
    print(
        "| Project | Plain runner | `check` | 1.3 times plain, plus 0.5 s | By the clock: plain | `check` |"
    )
    print("|---" * 6 + "|")
    line = {"typescript": "export const x{} = 1", "go": "const x{} = 1", "rust": "const _X{}: u8 = 1;"}
    for subject in subjects:
        subject.check_out("origin/HEAD")
        paths = [
            p for p in git(subject.root, "ls-files").split() if subject.is_code(p) and not TEST_SIDE.search(p)
        ]
        source = max((subject.root / path for path in paths), key=lambda file: file.stat().st_size)
        shutil.rmtree(subject.home / "state", ignore_errors=True)
        subject.timed(subject.patchseal("start", "--task", options.task))
        rounds = []
        for _ in range(options.rounds + 1):
            with source.open("a") as file:
                file.write("\n" + line.get(subject.language, "x{} = 1").format(time.time_ns()) + "\n")
            plain, ours = subject.timed(subject.plain()), subject.timed(subject.patchseal("check"))
            rounds.append((plain[0], ours[0], 1.3 * plain[0] + 0.5, plain[1], ours[1]))
        medians = (statistics.median(column) for column in zip(*rounds[1:], strict=True))
        print(f"| {subject.name} | {' | '.join(f'{seconds:.2f} s' for seconds in medians)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=("history", "overhead"))
    parser.add_argument("language", choices=ENDINGS)
    parser.add_argument("projects", nargs="+", type=Path, help="local git repositories")
    parser.add_argument(
        "--commits", type=int, default=50, help="green commits to take from the projects in all"
    )
    parser.add_argument("--task", choices=("change", "fix"), default="change", help="for `overhead`")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--node-modules", type=Path, help="a node_modules folder with vitest")
    parser.add_argument("--venv", type=Path, help="a virtual environment with Django")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "patchseal-runners"))
    options = parser.parse_args()
    options.work = options.work.resolve()
    subjects = [Subject(origin, options) for origin in options.projects]
    (history if options.measure == "history" else overhead)(subjects, options)


if __name__ == "__main__":
    main()
