"""Inputs that strain patchseal: long diffs, a hostile TOML file, and many checks in one state folder.

python benchmarks/stress.py [--checks 100]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from patchseal.verbs.check import check

CONFIG = """[tests]
command = ["sh", "-c", "echo '<testsuite><testcase name=\\"b\\"/></testsuite>' >$0", "{junit}"]
"""
# A process inherits its parent's peak memory, so a small one starts the command and reports on it.
METER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
seconds, status = usage.ru_utime + usage.ru_stime, os.waitstatus_to_exitcode(status)
print(f"\\nexit {status}, {seconds:.2f} s of processor time, {usage.ru_maxrss // 1024} MB")
"""


def measured(folder, *words):
    command = [sys.executable, "-Sc", METER, sys.executable, "-m", "patchseal", *words]
    lines = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    return f"{lines[-1]}, {len(lines) - 2} lines of output"


def project(folder, files):
    folder.mkdir()
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def numbered(count, changed=()):
    return "".join(f"{'new' if number in changed else 'line'} {number}\n" for number in range(count))


def megabytes_in(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", type=int, default=100)
    checks = parser.parse_args().checks
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        os.environ["PATCHSEAL_HOME"] = str(state := work / "state")
        for count, changed in ((19_000, range(0, 19_000, 2)), (20_001, (5, 19_990))):
            folder = project(work / str(count), {"file": numbered(count)})
            measured(folder, "start")
            (folder / "file").write_text(numbered(count, changed))
            print(f"diff, {len(changed)} of {count} lines changed:", measured(folder, "diff"))
        folder = project(work / "toml", {"patchseal.toml": '"!".' * 20_000 + "a = 1\n"})
        print("start, one TOML key of 80 kB:", measured(folder, "start"))

        folder, peak = project(work / "checks", {"patchseal.toml": CONFIG}), 0.0
        measured(folder, "start", "--task", "change")
        for _ in range(checks):
            (folder / "data.bin").write_bytes(b"\0" + os.urandom(2_000_000))
            assert not check(cwd=folder).reasons
            time.sleep(0.2)
            try:
                peak = max(peak, megabytes_in(state))
            except FileNotFoundError:  # `gc` is at work.
                continue
        print(f"{checks} checks, each of a new 2 MB file: at most {peak:.0f} MB in the state folder")


if __name__ == "__main__":
    main()
