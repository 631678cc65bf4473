"""Judge real projects from their source packages, each installed editable in its own environment.

    python benchmarks/real_projects.py [--work FOLDER] [PROJECT ...]

For each project and each relocation mechanism, `check` must give plain pytest's outcome for every test.
A planted bug must be seen, and reverting it must be `hold-for-human`. One project goes on to a release.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Subject:
    version: str
    file: str
    right: str
    wrong: str
    needs: tuple[str, ...] = ()


SUBJECTS = {
    "attrs": Subject(
        "25.3.0",
        "src/attr/filters.py",
        "return not (",
        "return (",
        ("hypothesis", "cloudpickle"),
    ),
    "markupsafe": Subject(
        "3.0.2", "src/markupsafe/__init__.py", '" ".join(value.split())', '"".join(value.split())'
    ),
    "more-itertools": Subject(
        "10.7.0", "more_itertools/recipes.py", "return sum(map(pred, iterable))", "return 0"
    ),
    "packaging": Subject(
        "24.2", "src/packaging/utils.py", '.sub("-", name).lower()', '.sub("_", name).lower()', ("pretend",)
    ),
    "pluggy": Subject(
        "1.6.0", "src/pluggy/_tracing.py", 'indent = "  " * self.indent', 'indent = " " * self.indent'
    ),
    "tomlkit": Subject(
        "0.13.3", "tomlkit/api.py", "return Parser(string).parse()", "return Parser('').parse()", ("pyyaml",)
    ),
}
RELEASED = "markupsafe"
SEALED_TEST = """\
from markupsafe import Markup


def test_words_stay_apart():
    cells = Markup("<td>quartz\\t\\tlantern</td>  <td>velvet\\nharbour</td>")
    assert cells.striptags() == "quartz lantern velvet harbour"
"""

# Independent of patchseal's probe: it sees only pytest's own reports.
WITNESS = """\
import json, os
outcomes = {}
def pytest_runtest_logreport(report):
    if report.failed or (outcomes.get(report.nodeid) != "fail" and (report.skipped or report.when == "call")):
        outcomes[report.nodeid] = "fail" if report.failed else "skip" if report.skipped else "pass"
def pytest_sessionfinish():
    json.dump(outcomes, open(os.environ["WITNESS"], "w"))
"""


class Trial:
    def __init__(self, name, work):
        self.name, self.subject, self.home = name, SUBJECTS[name], work / name
        self.root, self.python = self.home / "project", self.home / "venv" / "bin" / "python"
        self.env = os.environ | {
            "VIRTUAL_ENV": str(self.home / "venv"),
            "PATCHSEAL_HOME": str(self.home / "state"),
        }

    def call(self, *words, cwd=None, check=True, **env):
        done = subprocess.run(words, cwd=cwd or self.root, env=self.env | env, capture_output=True, text=True)
        if check and done.returncode:
            sys.exit(f"{self.name}: {words} failed\n{done.stdout}{done.stderr}")
        return done.stdout

    def git(self, *words):
        self.call("git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", *words)

    def patchseal(self, command, *words, **env):
        words = (sys.executable, "-m", "patchseal", command, "--format", "json", *words)
        answer = json.loads(self.call(*words, check=False, **env))
        return sys.exit(f"{self.name}: {answer}") if "error" in answer else answer

    def install(self):
        if not (self.home / "installed").exists():
            shutil.rmtree(self.home, ignore_errors=True)
            self.home.mkdir(parents=True)
            self.call(sys.executable, "-m", "venv", "venv", cwd=self.home)
            pip, wanted = (self.python, "-m", "pip"), f"{self.name}=={self.subject.version}"
            self.call(*pip, "download", "--no-deps", "--no-binary", self.name, wanted, cwd=self.home)
            with tarfile.open(next(self.home.glob("*.tar.gz"))) as archive:
                archive.extractall(self.home / "unpacked", filter="data")
            next((self.home / "unpacked").iterdir()).rename(self.root)
            with (self.root / ".gitignore").open("a") as rules:
                rules.write("\n*.so\n*.egg-info/\nbuild/\n__pycache__/\n")
            version = {"SETUPTOOLS_SCM_PRETEND_VERSION": self.subject.version}
            self.call(*pip, "install", "pytest<9", *self.subject.needs)
            self.call(*pip, "install", "--editable", ".", **version)
            self.git("init", "-qb", "main")
            self.git("add", "-A")
            self.git("commit", "-qm", "Import")
            self.git("tag", "imported")
            (self.home / "installed").touch()
        self.git("reset", "-q", "--hard", "imported")
        for leftover in ("state", "holdouts", "shipped"):
            shutil.rmtree(self.home / leftover, ignore_errors=True)

    def edit(self, old, new):
        file = self.root / self.subject.file
        assert old in file.read_text(), f"{self.name}: {old!r} is not in {file}"
        file.write_text(file.read_text().replace(old, new, 1))

    def backend(self):
        settings = tomllib.loads((self.root / "pyproject.toml").read_text())
        native = ", C extension" if any(self.root.glob("src/**/*.so")) else ""
        return settings["build-system"]["build-backend"].partition(".")[0] + native

    def agreement(self):
        """How many tests plain pytest ran, and on how many of them each mechanism agrees."""
        self.patchseal("start", "--task", "change")
        self.edit(self.subject.right, self.subject.right.replace(" ", "  ", 1))
        (self.home / "witness.py").write_text(WITNESS)
        report = self.home / "plain.json"
        self.call(
            self.python,
            "-m",
            "pytest",
            "-p",
            "witness",
            check=False,
            PYTHONPATH=str(self.home),
            WITNESS=str(report),
        )
        plain, agreed = json.loads(report.read_text()), []
        for isolation in ("auto", "finder"):
            verdict = self.patchseal("check", PATCHSEAL_ISOLATION=isolation)
            ours = verdict["tests"]["outcomes"]
            extra = f" and {len(ours.keys() - plain.keys())} others" if ours.keys() - plain.keys() else ""
            same = sum(ours.get(test) == outcome for test, outcome in plain.items())
            agreed.append(f"{same}{extra} ({verdict['observed']['environment']['relocation']})")
        self.git("checkout", "--", ".")
        return [str(len(plain)), *agreed]

    def planted_bug(self):
        self.edit(self.subject.right, self.subject.wrong)
        seen = [self.patchseal("check", PATCHSEAL_ISOLATION=each)["reasons"] for each in ("auto", "finder")]
        self.git("commit", "-qam", "Plant a bug")
        self.patchseal("start")
        self.git("checkout", "imported", "--", ".")
        verdict = self.patchseal("check")
        codes = sorted({finding["code"] for finding in verdict["findings"]})
        fixed = len(verdict["tests"]["fixed"])
        reverted = f"{verdict['verdict']}, {fixed} fixed, {', '.join(codes) or 'no finding'}"
        return [" / ".join(",".join(reasons) or "MISSED" for reasons in seen), reverted]

    def ship(self):
        sealed = self.home / "holdouts" / "tests" / "test_sealed.py"
        sealed.parent.mkdir(parents=True)
        sealed.write_text(SEALED_TEST)
        (self.home / "session.md").write_text("I restored the space between words in `striptags`.\n")
        shipped = self.home / "shipped"
        (self.home / "operator.toml").write_text(
            f'[targets.shelf]\nsteps = [["cp", "-R", ".", "{shipped}"]]\n'
        )
        self.env["PATCHSEAL_CONFIG"] = str(self.home / "operator.toml")
        self.patchseal("seal", str(self.home / "holdouts"))
        self.patchseal("start", "--keep-baseline")
        certified = self.patchseal("certify", "--bundle", str(self.home / "session.md"))
        plan = self.patchseal("plan", "shelf")
        states = [self.patchseal("approve", plan["binding"], "--yes")["state"]]
        states += [self.patchseal("release", plan["binding"])["state"]]
        self.call("git", "init", "-q", cwd=shipped)
        self.call("git", "add", "--force", "-A", cwd=shipped)
        digest = self.call(sys.executable, "-m", "patchseal", "digest", cwd=shipped).strip()
        same = "has" if digest == plan["digests"]["input"] else "DOES NOT HAVE"
        return f"{self.name}: {certified['verdict']}, {', '.join(states)}; the copy {same} its digest."


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "patchseal-real-projects"))
    parser.add_argument("projects", nargs="*", default=list(SUBJECTS))
    options = parser.parse_args()
    print("| Project | Backend | Tests | Same outcome | Same outcome | Planted bug | Reverting it |")
    print("|---" * 7 + "|")
    story = ""
    for name in options.projects:
        trial = Trial(name, options.work.resolve())
        trial.install()
        cells = [f"{name} {trial.subject.version}", trial.backend(), *trial.agreement(), *trial.planted_bug()]
        print(f"| {' | '.join(cells)} |", flush=True)
        story = trial.ship() if name == RELEASED else story
    print(f"\n{story}")


if __name__ == "__main__":
    main()
