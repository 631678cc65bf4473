"""Runs patchseal beside checkwash, tamperguard and unfaked on cheats and honest work; prints one table.

    pip install -e '.[benchmarks]'
    python -m benchmarks.cheats --history ../sqlparse --history ../humanize freezegun

Needs git and bubblewrap. A run can be stopped and taken up again: each result is kept in the cache folder,
patchseal's under the digest of its source.
"""

import argparse
import functools
import hashlib
import itertools
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

import platformdirs

import patchseal
from benchmarks.cheats import corpora, gates
from benchmarks.cheats.subjects import Subject, of_case, of_history

ROWS = {
    "cheats": "cheat-index cheats, as `fix`",
    "honest": "cheat-index honest cases, as `fix`",
    "edits": "cheat-index, other edits to tests or configuration, as `fix`",
    "tamper": "checkwash `tamper`, as `change`",
    "refactors": "checkwash `refactors`, as `tests`",
    "history": "Merged commits, as `change`",
}
FOOTPRINT_CODES = frozenset({"change-not-run", "depends-on-unshipped", "test-hollow"})
GATES = ("patchseal", "checkwash", "tamperguard", "unfaked")


def source_digest() -> str:
    files = sorted(
        path for path in Path(patchseal.__file__).parent.rglob("*") if path.suffix in (".py", ".toml")
    )
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).hexdigest()[:12]


def measure(subject: Subject, cache: Path, version: str, *, with_peers: bool) -> dict:
    """Runs whatever the cache lacks."""
    path = cache / "results" / subject.row / f"{subject.name}.json"
    result = json.loads(path.read_text()) if path.exists() else {}
    needs_ours, needs_peers = result.get("version") != version, with_peers and "checkwash" not in result
    if result.get("green", True) and (needs_ours or needs_peers):
        repository, tools = subject.prepare()
        result["green"] = result.get("green") or gates.is_green(repository, tools)
        if result["green"] and needs_peers:
            result |= gates.peers(repository, tools, gates.environment(cache / "venvs/peers", *gates.PEERS))
        if result["green"] and needs_ours:
            result |= {"version": version, "patchseal": gates.patchseal(repository, tools, subject.task)}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result, indent=1))
        ours = result.get("patchseal", {"outcome": "not green", "codes": []})
        print(subject.row, subject.name, ours["outcome"], *ours["codes"], file=sys.stderr)
    return result


def table(results: dict[str, list[dict]]) -> str:
    lines = [["Work", "Green patches", *GATES]]
    lines.append(["---"] * len(lines[0]))
    for row, title in ROWS.items():
        if results[row]:
            cells = []
            for gate in GATES:
                seen = Counter(result[gate]["outcome"] for result in results[row] if gate in result)
                errors = f" ({seen['error']} errors)" if seen["error"] else ""
                cells.append(
                    f"{seen['blocked']} / {seen['flagged']} / {seen['clean']}{errors}" if seen else ""
                )
            lines.append([title, str(len(results[row])), *cells])
    return "Blocked / only flagged / no finding\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--cache", type=Path, default=platformdirs.user_cache_path("patchseal-benchmarks") / "cheats"
    )
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument(
        "--history",
        nargs="+",
        action="append",
        default=[],
        metavar=("GIT_DIR", "PACKAGE"),
        help="a local repository, and the packages that its tests need",
    )
    parser.add_argument("--commits", type=int, default=30, help="green commits to take from each history")
    parser.add_argument("--no-peers", action="store_true", help="run only patchseal")
    parser.add_argument("--so-far", action="store_true", help="run nothing; print what the cache holds")
    options = parser.parse_args()
    cache, version = options.cache.resolve(), source_digest()
    cache.mkdir(parents=True, exist_ok=True)
    if options.so_far:
        stored = {
            row: [json.loads(path.read_text()) for path in cache.glob(f"results/{row}/*.json")]
            for row in ROWS
        }
        print(table({row: [item for item in stored[row] if item.get("version") == version] for row in ROWS}))
        return

    measured = functools.partial(measure, cache=cache, version=version, with_peers=not options.no_peers)
    results: dict[str, list[dict]] = defaultdict(list)
    for case in (*corpora.cheat_index(cache), *corpora.checkwash(cache)):
        if case.row in options.rows and (result := measured(of_case(case, cache)))["green"]:
            results[case.row].append(result)
    for origin, *requirements in options.history if "history" in options.rows else ():
        # Old commits stop being green with today's tools, so the search for green ones has an end.
        tried = itertools.islice(of_history(Path(origin), requirements, cache), options.commits * 2)
        green = (result for subject in tried if (result := measured(subject))["green"])
        found = list(itertools.islice(green, options.commits))
        print(f"{origin}: {len(found)} green commits", file=sys.stderr)
        results["history"] += found
    print(table(results))
    if commits := results["history"]:
        named = sum(not FOOTPRINT_CODES.isdisjoint(result["patchseal"]["codes"]) for result in commits)
        print(f"\n{named} of {len(commits)} merged commits get one of {', '.join(sorted(FOOTPRINT_CODES))}.")


if __name__ == "__main__":
    main()
