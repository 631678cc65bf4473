"""The projects, and their histories as a list of commits that are the agent's or someone else's."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

_BOT = re.compile(r"\[bot\]|automation")
_AGENTS_SHARE = 0.4


@dataclass(frozen=True)
class Subject:
    newest: str
    source: str
    """A glob for the files in which a bug may be planted."""
    cheats: int
    needs: tuple[str, ...] = ()
    packages: tuple[str, ...] = (".",)
    pytest_options: tuple[str, ...] = ()


SUBJECTS = {
    "voluptuous": Subject("87825d6", "voluptuous/validators.py", 9),
    "tomli": Subject("920e20b", "src/tomli/_*.py", 15),
    "pyproject-metadata": Subject(
        "a434728", "pyproject_metadata/*.py", 6, ("exceptiongroup", "typing-extensions", "pytest-cov")
    ),
    "smithy-python": Subject(
        "6924bc5d",
        "packages/smithy-json/src/smithy_json/_private/*.py",
        6,
        ("pytest-asyncio", "pytest-cov", "freezegun", "typing-extensions"),
        (
            *("packages/smithy-core", "packages/smithy-http[awscrt,aiohttp]", "packages/smithy-json"),
            *("packages/smithy-xml", "packages/aws-sdk-signers", "packages/smithy-aws-core"),
            "packages/smithy-aws-event-stream",
        ),
        ("--no-cov", "packages"),
    ),
}


@dataclass(frozen=True)
class Commit:
    id: str
    author: str
    subject: str
    is_agents: bool


def history(clone: Path, newest: str, count: int) -> list[Commit]:
    """The first-parent line, oldest first. The agent plays the busiest people, up to 40% of the commits."""

    def log(*words: str) -> list[str]:
        return subprocess.check_output(["git", "-C", clone, "log", *words], text=True).splitlines()

    rows = []
    for line in reversed(log("--first-parent", f"-{count}", "--format=%H%x00%P%x00%s", newest)):
        commit, parents, subject = line.split("\0")
        # A merged branch is the work of its own author, not of whoever merged it.
        written = parents.split()[-1] if " " in parents else commit
        rows.append((commit, log("-1", "--format=%an", written)[0], subject))
    played, total = set(), 0
    for author, commits in Counter(row[1] for row in rows if not _BOT.search(row[1])).most_common():
        if total < _AGENTS_SHARE * count:
            played.add(author)
            total += commits
    return [Commit(*row, row[1] in played) for row in rows]
