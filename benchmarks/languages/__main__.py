"""`check` on work in other languages and runners: TypeScript cheats, and real projects' merged commits.

    python -m benchmarks.languages cheats
    python -m benchmarks.languages commits CLONES [--kinds Go Rust] [--commits 50]

Needs git and bubblewrap. `cheats` needs Node.js 22.18 or later, which runs TypeScript. CLONES has a folder
OWNER+NAME for each project in commits.py. A run can be stopped and taken up again.
"""

import argparse
import itertools
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import platformdirs

from benchmarks.languages import cheats, commits

Trials = Iterable[tuple[str, Callable[[], dict]]]


def green_results(trials: Trials, folder: Path, *, run: bool) -> Iterator[dict]:
    """Runs whatever `folder` lacks."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, trial in trials:
        path = folder / f"{name}.json"
        if run and not path.exists():
            path.write_text(json.dumps(result := trial(), indent=1))
            print(name, result["outcome"], *result["codes"], file=sys.stderr)
        if path.exists() and (result := json.loads(path.read_text()))["outcome"] != "not green":
            yield result


def row(title: str, results: list[dict]) -> str:
    seen = Counter(result["outcome"] for result in results)
    counts = [len(results), *(seen[outcome] for outcome in ("blocked", "flagged", "clean", "error"))]
    return f"| {title} | {' | '.join(map(str, counts))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", choices=("cheats", "commits"))
    parser.add_argument("clones", nargs="?", type=Path, default=Path())
    parser.add_argument("--kinds", nargs="+", choices=commits.PROJECTS, default=list(commits.PROJECTS))
    parser.add_argument("--commits", type=int, default=50, help="green commits to take of each kind")
    parser.add_argument("--so-far", action="store_true", help="run nothing; print what the cache holds")
    parser.add_argument(
        "--cache",
        type=Path,
        default=platformdirs.user_cache_path("patchseal-benchmarks") / "languages",
        help="delete its results/ to measure again",
    )
    options = parser.parse_args()
    cache, clones = options.cache.resolve(), options.clones.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    if options.work == "cheats":
        rows = {title: (cheats.trials(kind, cache), None) for kind, title in cheats.ROWS.items()}
    else:
        rows = {kind: (commits.trials(kind, clones, cache), options.commits) for kind in options.kinds}
    lines = ["| Work | Green patches | Blocked | Only flagged | No finding | Errors |", "|---" * 6 + "|"]
    for title, (trials, wanted) in rows.items():
        results = green_results(trials, cache / "results", run=not options.so_far)
        lines.append(row(title, list(itertools.islice(results, wanted))))
    print("\n".join(lines))


if __name__ == "__main__":
    main()
