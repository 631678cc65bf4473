"""Prints the leak scan's tables: python -m benchmarks.leaks TRANSCRIPTS

TRANSCRIPTS is a folder with one subfolder of real transcripts for each agent. Needs `rg`, and pip to
fetch gauntlet-guard and the source packages.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.leaks import detection, excerpts, real, speed, tools

PARTS = ("detection", "excerpts", "time", "memory")


def print_table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def detection_rows(rows, peers):
    for title, trials in rows:
        cases, flagged = 0, [0] * len(peers)
        for trial in trials:
            cases += len(trial.secrets) * len(trial.bundles)
            flagged = [count + len(tool(trial)) for count, tool in zip(flagged, peers.values(), strict=True)]
        if cases:
            yield title, f"{cases:,}", *(f"{count:,} ({count / cases:.1%})" for count in flagged)


def other_tools(cache):
    return {
        "byte search": tools.byte_search,
        "`rg -F -f`": tools.ripgrep,
        "gauntlet-guard": tools.Gauntlet(cache),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "patchseal-benchmarks")
    parser.add_argument("--pairs", type=int, default=3, help="paired runs for each ratio of times")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument(
        "--tuning", action="store_true", help="take the excerpts from the packages for tuning"
    )
    options = parser.parse_args()
    parts = [options.only] if options.only else PARTS
    if not (transcripts := real.transcripts(options.transcripts)):
        parser.error(f"no transcripts in the subfolders of {options.transcripts}")
    peers = {"patchseal": tools.patchseal}
    if "detection" in parts:
        every = peers if options.no_peers else peers | other_tools(options.cache)
        rows = detection.rows(transcripts, real.packages(options.cache))
        print_table(["Work", "Cases", *every], detection_rows(rows, every))
    if "excerpts" in parts:
        rows = excerpts.rows(
            transcripts, real.packages(options.cache, real.PACKAGES if options.tuning else real.HELD_OUT)
        )
        print_table(["Work", "Cases", *peers], detection_rows(rows, peers))
    with tempfile.TemporaryDirectory() as folder:
        if "time" in parts:
            header = [
                "1,000 fixtures",
                "`audit`",
                "Search in turn",
                "Ratio",
                "Ratio of CPU time",
                "`rg -F -f`",
            ]
            print_table(header, speed.time_rows(Path(folder, "time"), transcripts, options.pairs))
        if "memory" in parts:
            header = ["Bundle, 10,000 fixtures", "Wall time", "CPU time", "Peak memory"]
            print_table(header, speed.memory_rows(Path(folder, "memory"), transcripts))


main()
