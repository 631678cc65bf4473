"""Times a later `check` of a source-only patch beside the plain runner, both with warm caches.

    python -m benchmarks.languages.overhead rust ../lexopt

Needs git and bubblewrap. The projects run with no network, so their dependencies must be at hand: give
`--node-modules` for TypeScript and `--venv` for Django.
"""

import argparse
import os
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.cheats.gates import git
from benchmarks.sandbox import captured, walls

TIMEOUT = 1800
ENDINGS = {"typescript": ".ts", "go": ".go", "rust": ".rs", "django": ".py"}
TEST_SIDE = re.compile(r"(^|/)tests?/|[._]test\.\w+$")
NOT_SHIPPED = re.compile(r"^(docs?|examples?|bench\w*|fuzz)/|^setup\.py$|\.config\.ts$")
# Run inside the sandbox, so that the time of every descendant is counted.
TIMED = """
import os, subprocess, sys
status = subprocess.run(sys.argv[2:]).returncode
open(sys.argv[1], "w").write(str(sum(os.times()[2:4])))
sys.exit(status)
"""


class Subject:
    def __init__(self, origin, options):
        self.options, self.language = options, options.language
        self.name = (origin.parent if origin.name in ("repo", ".git") else origin).name
        self.home = options.work / self.name
        self.root = self.home / "project"
        if not self.root.exists():
            (self.home / "tmp").mkdir(parents=True)
            git(self.home, "clone", "--quiet", str(origin.resolve()), "project")
            (self.root / ".git/info/exclude").write_text("node_modules\nCargo.lock\n")
            if options.node_modules:
                (self.root / "node_modules").symlink_to(options.node_modules.resolve())

    def check_out(self, commit):
        git(self.root, "checkout", "--quiet", "--force", "--detach", commit)
        git(self.root, "clean", "-fdq")

    def run(self, *command, **variables):
        """Only the work folder is writable."""
        work, venv = self.options.work, self.options.venv
        variables |= {"HOME": work, "TMPDIR": self.home / "tmp", "PATCHSEAL_HOME": self.home / "state"}
        variables |= {"PATH": f"{venv}/bin:" * bool(venv) + os.environ["PATH"], "LANG": "C.UTF-8"}
        variables |= {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", Path.home() / ".rustup")}
        variables |= {"VIRTUAL_ENV": venv} if venv else {}
        return captured([*walls(work), *command], self.root, variables, TIMEOUT)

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

    def timed(self, command):
        """Seconds of processor time, and by the clock."""
        record, began = self.home / "seconds", time.monotonic()
        # A process that outlives its parent's namespace is counted nowhere, so no mount relocates the copy.
        done = self.run(sys.executable, "-c", TIMED, record, *command, PATCHSEAL_ISOLATION="finder")
        if done.returncode:
            sys.exit(f"{self.name}: {command} failed\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return float(record.read_text()), time.monotonic() - began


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
    parser.add_argument("language", choices=ENDINGS)
    parser.add_argument("projects", nargs="+", type=Path, help="local git repositories")
    parser.add_argument("--task", choices=("change", "fix"), default="change")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--node-modules", type=Path, help="a node_modules folder with vitest")
    parser.add_argument("--venv", type=Path, help="a virtual environment with Django")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "patchseal-runners"))
    options = parser.parse_args()
    options.work = options.work.resolve()
    subjects = [Subject(origin, options) for origin in options.projects]
    overhead(subjects, options)


if __name__ == "__main__":
    main()
