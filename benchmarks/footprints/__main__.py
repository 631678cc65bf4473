"""How safe and how quick it is to run only the affected tests, beside pytest-testmon.

python -m benchmarks.footprints safety --project ../toolz --project ../pyproject-metadata packaging
python -m benchmarks.footprints speed --project ../more-itertools
python -m benchmarks.footprints scale
"""

import argparse
import compileall
import shlex
import sys
from pathlib import Path

import platformdirs

import patchseal

from . import safety, scale, speed
from .projects import Project

TOOLS = ("patchseal", "testmon")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=("safety", "speed", "scale"))
    parser.add_argument(
        "--project",
        nargs="+",
        action="append",
        default=[],
        metavar=("GIT_DIR", "PACKAGE"),
        help="a local repository, and the packages that its tests need",
    )
    parser.add_argument("--work", type=Path, default=platformdirs.user_cache_path("patchseal-benchmarks"))
    parser.add_argument("--faults", type=int, default=125, help="to plant in each project")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS, help="to measure")
    parser.add_argument(
        "--tests", type=shlex.split, default=[], help="words for pytest, to take part of a suite"
    )
    parser.add_argument("--edits", type=int, default=15, help="of one function, in each project")
    parser.add_argument("--commits", type=int, default=50, help="to replay from each history")
    parser.add_argument("--rounds", type=int, default=2, help="of a first run and a plain check")
    parser.add_argument("--python", default=sys.executable, help="for the projects' environments")
    options = parser.parse_args()
    compileall.compile_dir(Path(patchseal.__file__).parent, quiet=1)
    projects = [Project(words, options.work.resolve(), options.tests) for words in options.project]
    for project in projects:
        project.install(options.python)
    if options.what == "safety":
        results = (safety.measure(project, options.faults, options.tools) for project in projects)
        print(safety.table([result for each in results for result in each]))
    elif options.what == "speed":
        sizes = (options.edits, options.commits, options.rounds, options.tools)
        print(speed.table({project.name: speed.measure(project, *sizes) for project in projects}))
    else:
        print(scale.measure())


if __name__ == "__main__":
    main()
