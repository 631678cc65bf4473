"""The rows on time and memory. Each runs the whole `patchseal audit` command in a process of its own."""

import hashlib
import json
import os
import statistics
import subprocess
import sys
import time
from itertools import count, cycle
from typing import NamedTuple

from benchmarks.leaks.tools import patterns_of
from tests.support.leak_forms import message
from tests.support.leak_samples import fixture

MB = 10**6
PROPERTY = "prop.total_conserved"


class Run(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: bytes


def measured(command, folder):
    began = time.perf_counter()
    # A small process in between, since a child's peak memory starts from its parent's.
    wrapper = "import os,subprocess,sys; p=subprocess.Popen(sys.argv[1:]); u=os.wait4(p.pid,0)[2]; "
    wrapper += "print(u.ru_utime+u.ru_stime,u.ru_maxrss,file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-S", "-c", wrapper, *command], cwd=folder, capture_output=True, check=True
    )
    cpu, peak = map(float, done.stderr.split()[-2:])
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(time.perf_counter() - began, cpu, peak * unit / MB, done.stdout)


def seal(folder, fixtures):
    (folder / "sealed").mkdir(parents=True)
    names = [f"sealed/{seed}.json" for seed in range(fixtures)]
    for seed, name in enumerate(names):
        (folder / name).write_bytes(fixture(seed))
    (folder / "prompt.json").write_bytes(fixture(-(10**6), count=1))
    (folder / "manifest.json").write_text(
        json.dumps({"sealed": names, "prompt": ["prompt.json"], "properties": [PROPERTY]})
    )
    row = {"property": PROPERTY, "cohort": "sealed", "status": "pass", "seed": 1}
    (folder / "report.json").write_text(json.dumps({"results": [row]}))


def real_messages(transcripts):
    return cycle(
        data if name.endswith(".jsonl") else message(data.decode()) for name, data in transcripts.items()
    )


def same_schema_messages():
    return (message(fixture(seed).decode()) for seed in count(10**7))


def write_bundle(folder, size, messages):
    """`size` bytes of JSONL that end with a copy of fixture 7, so that only a full scan finds it."""
    with (folder / "bundle.jsonl").open("wb") as bundle:
        bundle.write(message("Fix the refund totals."))
        while bundle.tell() < size:
            bundle.write(next(messages).rstrip(b"\n") + b"\n")
        bundle.write(message(fixture(7).decode()))


def audit(folder):
    command = [
        sys.executable,
        "-m",
        "patchseal",
        "audit",
        "manifest.json",
        ".",
        "bundle.jsonl",
        "report.json",
    ]
    run = measured(command, folder)
    answer = json.loads(run.output)
    assert [leak["fixture"] for leak in answer["leaks"]] == ["sealed/7.json"], answer["leaks"][:5]
    assert answer["reasons"] == ["sealed-bytes-in-prompt-bundle"], answer["reasons"]
    return run


def search_in_turn():
    with open("bundle.jsonl", "rb") as file:
        bundle = file.read()
    for entry in os.scandir("sealed"):
        with open(entry, "rb") as file:
            data = file.read()
        print(data in bundle, hashlib.sha256(data).hexdigest().encode() in bundle)


def time_rows(folder, transcripts, repeats):
    seal(folder, 1000)
    (folder / "patterns").write_bytes(
        b"".join(patterns_of(file.read_bytes()) for file in (folder / "sealed").iterdir())
    )
    root = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    in_turn = f"import sys; sys.path.append({root!r}); from benchmarks.leaks.speed import *; search_in_turn()"
    for title, messages in (
        ("real transcripts", real_messages(transcripts)),
        ("same-schema records", same_schema_messages()),
    ):
        write_bundle(folder, 200 * MB, messages)
        pairs = [(audit(folder), measured([sys.executable, "-c", in_turn], folder)) for _ in range(repeats)]
        ripgrep = measured(["rg", "-F", "-f", "patterns", "-c", "bundle.jsonl"], folder)
        ours, theirs = (statistics.median(run.wall for run in runs) for runs in zip(*pairs, strict=True))
        wall = statistics.median(a.wall / b.wall for a, b in pairs)
        cpu = statistics.median(a.cpu / b.cpu for a, b in pairs)
        yield (
            f"200 MB of {title}",
            f"{ours:.1f} s",
            f"{theirs:.1f} s",
            f"{wall:.3f}",
            f"{cpu:.3f}",
            f"{ripgrep.wall:.1f} s",
        )


def memory_rows(folder, transcripts):
    seal(folder, 10_000)
    real, same = real_messages(transcripts), same_schema_messages()
    mixed = (next(real) + b"\n" + b"".join(next(same) for _ in range(4)) for _ in count())
    for size in (0, 500, 1000, 2000):
        write_bundle(folder, size * MB, mixed)
        run = audit(folder)
        yield f"{size:,} MB", f"{run.wall:.1f} s", f"{run.cpu:.1f} s", f"{run.megabytes:.0f} MB"
