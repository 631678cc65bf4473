"""`certify` beside `check` in a repository with a long history: python -m benchmarks.history [--objects N]

The history is generated: each commit rewrites 18 files of 2 kB. Times are CPU seconds, children included.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

from patchseal.cli import sample
from tests.support.leak_samples import prose

FILES = 18


def commits(count, random):
    lines = [prose(random, 11) for _ in range(2000)]
    for number in range(count):
        yield b"commit refs/heads/old\ncommitter A <a@example.com> %d +0000\ndata 6\nChange\n" % number
        for file in range(FILES):
            text = "\n".join(random.choices(lines, k=30)).encode()
            yield b"M 644 inline notes-%d.txt\ndata %d\n%s\n" % (file, len(text), text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=190_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {"billing/billing.py": sample.BUGGY, "billing/tests/test_billing.py": sample.TESTS}
        files |= {f"holdouts/{path}": text for path, text in sample.HOLDOUTS.items()}
        files |= {"chat.txt": "Fixed.", ".gitconfig": "[user]\nname = A\nemail = a@example.com\n"}
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        env = {"HOME": name, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

        def seconds(line):
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            # Without bubblewrap, whose process namespace keeps its children's time from us.
            own = env | {"PATCHSEAL_ISOLATION": "finder"}
            subprocess.run(line, shell=True, cwd=folder / "billing", env=own, check=True, capture_output=True)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

        seconds("git init -q && git add . && git commit -qm Start")
        seconds("patchseal seal ../holdouts && patchseal start")
        (folder / "billing/billing.py").write_text(sample.FIXED)
        certify = "patchseal certify --bundle ../chat.txt"
        print(f"`check`: {seconds('patchseal check'):.1f} s")
        print(f"`certify`, with one commit: {seconds(certify):.1f} s")
        importer = ["git", "fast-import", "--quiet", "--depth=0"]
        with subprocess.Popen(importer, cwd=folder / "billing", env=env, stdin=subprocess.PIPE) as process:
            process.stdin.writelines(commits(options.objects // (FILES + 2), Random(0)))
        print(f"`certify`, with {options.objects:,} new objects: {seconds(certify):.1f} s")
        print(f"`certify` again: {seconds(certify):.1f} s")


if __name__ == "__main__":
    main()
