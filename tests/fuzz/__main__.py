"""Runs each target for some seconds of processor time, and saves one input for each fault."""

import argparse
import contextlib
import os
import resource
import sys
import tempfile
from pathlib import Path
from random import Random

from tests.fuzz.mutations import mutated
from tests.fuzz.targets import TARGETS
from tests.fuzz.trial import fault_in

_SLOW_SECONDS = 3
_MOST_MEMORY = 2 << 30


def _processor_time() -> float:
    """With that of child processes, such as git."""
    return sum(os.times()[:4])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"default all of: {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=float, default=10, help="for each target")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--small", action="store_true", help="make no huge inputs, and so many more others")
    parser.add_argument("--samples", type=Path, help="a folder of more valid inputs for the named targets")
    parser.add_argument("--out", type=Path, default=Path(tempfile.gettempdir(), "patchseal-fuzz"))
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
    more = (
        [file.read_bytes() for file in sorted(options.samples.rglob("*")) if file.is_file()]
        if options.samples
        else []
    )
    out, faults, total = options.out.absolute(), set(), 0
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in options.targets or TARGETS:
            (read, seeds), random, count = TARGETS[name], Random(f"{name}/{options.seed}"), 0
            fault_in(read, seeds[0], 60)  # Imports and set-up are not the first input's doing.
            deadline = _processor_time() + options.seconds
            while _processor_time() < deadline:
                data, count = mutated(seeds + more, random, may_grow=not options.small), count + 1
                if (fault := fault_in(read, data, _SLOW_SECONDS)) and fault not in faults:
                    faults.add(fault)
                    (file := out / f"{name.replace('/', '_')}-{options.seed}-{count}").write_bytes(data)
                    print(f"{file}: {fault}", flush=True)
            total += count
            print(f"{name}: {count} inputs", flush=True)
    print(f"{total} inputs, {len(faults)} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
