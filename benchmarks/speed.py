"""What the gate costs, each command against its yardstick.

    python benchmarks/speed.py [--files 50000] [--pairs 5] [--work FOLDER] [ROW ...]

The two commands of a pair run in turn, with a warm page cache, and the figure is the median of their
ratios in wall time. The `scale` row runs commands at two sizes, ten times apart. It runs only when named,
since it takes 25 GB of disk and about 20 minutes.
"""

import argparse
import compileall
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import patchseal

PATCHSEAL = str(Path(sys.executable).with_name("patchseal"))
SHA256SUM = "git ls-files -z | sort -z | xargs -0 sha256sum"
FUNCTION = "def total_{n}(count):\n    return sum(range(count)){bug}\n\n\n"
TEST = """
def test_total_{n}_{case}():
    began = time.process_time()
    while time.process_time() - began < 0.04:
        assert total_{n}(1000 + {case}) == (1000 + {case}) * (999 + {case}) // 2
"""
# A process inherits its parent's peak memory, so a small one starts the command and reports on it.
METER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - began:.2f} s, {usage.ru_maxrss // 1024} MB")
sys.exit(status != 0)
"""


class Bench:
    def __init__(self, work, files, pairs):
        self.work, self.files, self.pairs = work, files, pairs
        self.state = work / "state"
        self.python = work / "venv" / "bin" / "python"
        self.env = os.environ | {"PATCHSEAL_HOME": str(self.state), "VIRTUAL_ENV": str(work / "venv")}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        if not (work / "venv" / "bin" / "pytest").exists():
            subprocess.run([sys.executable, "-m", "venv", work / "venv"], check=True)
            subprocess.run([self.python, "-m", "pip", "install", "-q", "pytest"], check=True)

    def run(self, command, cwd, stdin=b""):
        """Seconds taken. Any failure ends the benchmark: a fast refusal is no result."""
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
            given.write(stdin)
            given.seek(0)
            began = time.perf_counter()
            streams = {"stdin": given, "stdout": output, "stderr": output}
            status = subprocess.call(
                command, cwd=cwd, env=self.env, shell=isinstance(command, str), **streams
            )
            seconds = time.perf_counter() - began
            output.seek(0)
            self.output = output.read().decode()
        if status:
            sys.exit(f"{command} failed:\n{self.output}")
        return seconds

    def compare(self, title, limit, ours, theirs, note=""):
        pairs = [(ours(), theirs()) for _ in range(self.pairs)]
        ratio = statistics.median(one / other for one, other in pairs)
        one, other = (statistics.median(times) for times in zip(*pairs, strict=True))
        verdict = "" if ratio <= limit else " (missed)"
        print(f"| {title}{note} | {one:.3f} s | {other:.3f} s | {ratio:.2f}{verdict} | {limit} |", flush=True)

    def project(self, name, files=0):
        """A suite of 20 files that takes over 4 s, beside `files` files of 10 kB."""
        root = self.work / name
        if not (root / ".git").exists():
            (root / "tests").mkdir(parents=True)
            (root / "pyproject.toml").write_text('[tool.pytest.ini_options]\ntestpaths = ["tests"]\n')
            (root / ".gitignore").write_text("__pycache__/\n.pytest_cache/\n")
            (root / "patchseal.toml").write_text('[targets.nowhere]\nsteps = [["true"]]\n')
            (root / "sums.py").write_text(source())
            for n in range(20):
                tests = "\n".join(TEST.format(n=n, case=case) for case in range(5))
                (root / f"tests/test_{n}.py").write_text(
                    f"import time\n\nfrom sums import total_{n}\n\n{tests}"
                )
            generator = random.Random(0)
            for number in range(files):
                file = root / f"data/{number // 2500}/{number // 50 % 50}/{number}.txt"
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(generator.randbytes(5000).hex())
            identity = "-c user.name=Benchmark -c user.email=benchmark@example.com -c gc.auto=0"
            self.run(
                f"git init -qb main && git -c core.compression=0 add -A && git {identity} commit -qm Import",
                root,
            )
        # What an earlier row left in pytest's cache would slow the yardstick.
        self.run("git checkout -q -- . && git clean -qfdx && git status", root)
        return root

    def fresh_start(self, root, *words):
        shutil.rmtree(self.state, ignore_errors=True)
        return self.run([PATCHSEAL, "start", *words], root)

    def pytest(self, root):
        return self.run([self.python, "-m", "pytest"], root)


def source(bug="", extra=""):
    return "".join(FUNCTION.format(n=n, bug=bug if n == 7 else "") for n in range(20)) + extra


def tree(bench):
    root = bench.project(f"tree-{bench.files}", bench.files)

    def yardstick():
        return bench.run(SHA256SUM, root)

    yardstick()
    shutil.rmtree(bench.state, ignore_errors=True)
    bench.compare(
        "`digest`, with no task open", 0.30, lambda: bench.run([PATCHSEAL, "digest"], root), yardstick
    )
    bench.fresh_start(root)
    stored = sum(file.stat().st_size for file in bench.state.rglob("*") if file.is_file())
    note = f", storing {stored / (bench.files * 10_000):.1%} of the tree"
    bench.compare("`digest`", 0.30, lambda: bench.run([PATCHSEAL, "digest"], root), yardstick)
    bench.run([PATCHSEAL, "status"], root)
    status = (lambda: bench.run([PATCHSEAL, "status"], root)), (lambda: bench.run(["git", "status"], root))
    bench.compare("`status`, nothing changed", 2.0, *status)
    bench.compare("First `start`", 1.0, lambda: bench.fresh_start(root), yardstick, note)


def checks(bench):
    root = bench.project("small")

    def first_check(kind, edit_tests=False):
        """Nothing is cached: each pair has a new state folder."""
        bench.run("git checkout -q -- .", root)
        (root / "sums.py").write_text(source(bug=" + 1" if kind == "fix" else ""))
        bench.fresh_start(root, "--task", kind)
        (root / "sums.py").write_text(source(extra="" if kind == "fix" else "LIMIT = 1\n"))
        if edit_tests:
            with (root / "tests/test_7.py").open("a") as file:
                file.write(TEST.format(n=7, case=5))
        return bench.run([PATCHSEAL, "check"], root)

    bench.pytest(root)
    for title, limit, edit_tests in (
        ("a source-only patch", 1.2, False),
        ("a patch that edits a test file too", 1.6, True),
    ):
        for kind in ("change", "fix"):
            ours = lambda: first_check(kind, edit_tests)  # noqa: B023, E731
            bench.compare(f"First `check` of {title}, task `{kind}`", limit, ours, lambda: bench.pytest(root))


def tree_check(bench):
    root = bench.project(f"tree-{bench.files}", bench.files)
    bench.fresh_start(root, "--task", "change")

    def check():
        (root / "sums.py").write_text(source(extra=f"LIMIT = {time.time_ns()}\n"))
        return bench.run([PATCHSEAL, "check"], root)

    check()
    bench.pytest(root)
    bench.compare("Later `check` in the large tree", 1.4, check, lambda: bench.pytest(root))


def hooks(bench):
    root = bench.project("small")
    shutil.rmtree(bench.state, ignore_errors=True)

    def hook(event, **fields):
        payload = {"session_id": "benchmark", "cwd": str(root), "hook_event_name": event, **fields}
        return bench.run([PATCHSEAL, "hook", "claude"], root, json.dumps(payload).encode())

    def stop():
        return hook("Stop", last_assistant_message="I added a limit to `sums.py`.")

    def before_a_tool():
        return hook("PreToolUse", tool_name="Bash", tool_input={"command": "python -m pytest -q tests"})

    def python():
        return bench.run([sys.executable, "-c", "pass"], root)

    hook("SessionStart", source="startup")
    (root / "sums.py").write_text(source(extra="LIMIT = 1\n"))
    stop()
    bench.run([PATCHSEAL, "status"], root)
    assert bench.output.startswith("audited"), bench.output
    bench.compare("Stop hook on content already judged", 15, stop, python)
    bench.compare("Hook before a tool call", 4, before_a_tool, python)


def ledger(bench):
    root = bench.project("small")
    homes, binding = {}, ""
    for events in (100_000, 100):
        bench.run("git checkout -q -- .", root)
        binding = released(bench, root, events)
        homes[events] = bench.work / f"state-{events}"
        shutil.rmtree(homes[events], ignore_errors=True)
        bench.state.rename(homes[events])

    def timed(events, *words):
        bench.env["PATCHSEAL_HOME"] = str(homes[events])
        bench.run([PATCHSEAL, "approve", binding, "--yes"], root)
        return bench.run([PATCHSEAL, *words], root)

    for words in (["status"], ["release", binding]):
        pair = (lambda words=words: timed(100_000, *words)), (lambda words=words: timed(100, *words))
        bench.compare(f"`{words[0]}` with 100,000 events, against 100", 1.5, *pair)
    bench.env["PATCHSEAL_HOME"] = str(bench.state)


def released(bench, root, events):
    """Ships a patch, pads the ledger to so many events, and gives the binding."""
    bench.fresh_start(root, "--task", "change")
    (root / "sums.py").write_text(source(extra="LIMIT = 1\n"))
    bench.run([PATCHSEAL, "check"], root)
    bench.run([PATCHSEAL, "plan", "nowhere", "--format", "json"], root)
    binding = json.loads(bench.output)["binding"]
    bench.run([PATCHSEAL, "approve", binding, "--yes"], root)
    bench.run([PATCHSEAL, "release", binding], root)
    pad_ledger(bench.state, events)
    return binding


def pad_ledger(state, events):
    """Repeats the project's real history under other digests, as years of earlier work would."""
    from patchseal.ledger.ledger import open_ledger
    from patchseal.model import records

    ledger = open_ledger(state, lambda: None)
    kinds = (records.Judged, records.Planned, records.Approved, records.Spent, records.Finished)
    history = ledger.find(records.Task, *kinds)
    with ledger.transaction():
        while ledger.head().seq < events - len(history):
            subject = os.urandom(32).hex()
            for item in history:
                ledger.append(item.record, scope=item.event.scope, subject=subject)
        # The real task, verdict and plan come last again, so that they are the ones in play.
        for item in history[:3]:
            ledger.append(item.record, scope=item.event.scope, subject=item.event.subject)
    ledger.close()


def evict(folder):
    """The larger tree may not fit the page cache, so both sizes are read from disk."""
    os.sync()
    for parent, _, names in os.walk(folder):
        for name in names:
            with open(os.path.join(parent, name), "rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def scale(bench):
    """Each command at two sizes, ten times apart."""
    rows = {}

    def measure(title, root, *command, cold=False):
        if cold:
            evict(root / "data")
        bench.run([sys.executable, "-S", "-c", METER, *command], root)
        rows.setdefault(title, []).append(bench.output.splitlines()[-1])
        print(title, rows[title][-1], file=sys.stderr)

    for files in (bench.files, bench.files * 10):
        root = bench.project(f"tree-{files}", files)
        shutil.rmtree(bench.state, ignore_errors=True)
        measure("`start`, by files, cold", root, PATCHSEAL, "start", "--task", "change", cold=True)
        measure("`digest`, by files, cold", root, PATCHSEAL, "digest", cold=True)
        bench.run([PATCHSEAL, "status"], root)
        measure("`status`, by files", root, PATCHSEAL, "status")
        for title, cold in (("First `check`, by files, cold", True), ("Later `check`, by files", False)):
            (root / "sums.py").write_text(source(extra=f"LIMIT = {time.time_ns()}\n"))
            measure(title, root, PATCHSEAL, "check", cold=cold)
    root = bench.project("small")
    for tests in (bench.files // 25, bench.files * 10 // 25):
        many = f"import pytest\n@pytest.mark.parametrize('n', range({tests}))\ndef test_many(n): pass\n"
        (root / "tests/test_0.py").write_text(many)
        bench.fresh_start(root, "--task", "change")
        (root / "sums.py").write_text(source(extra=f"LIMIT = {tests}\n"))
        measure("`check`, by tests", root, PATCHSEAL, "check")
        measure("Plain pytest, by tests", root, bench.python, "-m", "pytest")
    for events in (bench.files * 2, bench.files * 20):
        bench.run("git checkout -q -- .", root)
        binding = released(bench, root, events)
        measure("`verify`, by events", root, PATCHSEAL, "verify")
        bench.run([PATCHSEAL, "approve", binding, "--yes"], root)
        measure("`release`, by events", root, PATCHSEAL, "release", binding)
    sizes = f"{bench.files:,} files, {bench.files // 25:,} tests or {bench.files * 2:,} events"
    print(f"\n| Command | {sizes} | Ten times that |\n|---|---|---|")
    for title, cells in rows.items():
        print(f"| {title} | {' | '.join(cells)} |")


ROWS = {
    "tree": tree,
    "check": checks,
    "tree-check": tree_check,
    "hooks": hooks,
    "ledger": ledger,
    "scale": scale,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "patchseal-speed"))
    usual = [row for row in ROWS if row != "scale"]
    parser.add_argument("rows", nargs="*", default=usual, metavar="ROW", help=", ".join(ROWS))
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    # As installing the wheel does. An editable install would compile the probe in every run.
    compileall.compile_dir(Path(patchseal.__file__).parent, quiet=1)
    bench = Bench(options.work.resolve(), options.files, options.pairs)
    print("| Work | patchseal | Yardstick | Ratio | At most |\n|---|---|---|---|---|")
    for row in options.rows:
        ROWS[row](bench)


if __name__ == "__main__":
    main()
