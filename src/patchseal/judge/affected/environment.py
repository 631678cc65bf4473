"""What results depend on besides the content, put so that all work trees of a repository can compare it."""

import contextlib
import filecmp
import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from patchseal.execution.interpreter import packages_digest, variables_digest
from patchseal.execution.probe.footprints import marks
from patchseal.execution.records import Record, signatures_of
from patchseal.judge.case import Case
from patchseal.model.digests import sha256
from patchseal.model.footprints import Footprints
from patchseal.model.version import VERSION
from patchseal.runners.detection import PYTHON_RUNNERS
from patchseal.tree.signatures import Signature

# They tell one terminal or conversation from the next, and no test is taken to depend on them.
_OF_THE_SESSION = re.compile(
    r"(?!.*(KEY|TOKEN|URL)$)"
    r"((CLAUDE|CODEX|GEMINI|CURSOR|COPILOT|VSCODE|TMUX|SSH_|TERM_|ITERM_).*|.*SESSION_ID|WINDOWID)"
)
_FILE_MARKS = (marks.READ, marks.LOOKED_FOR, marks.LISTED)
# These name the folder that they were installed from, and the key covers which packages there are.
_INSTALLATION = re.compile(r"-packages/[^/]*\.dist-info(/|$)")


class Environment:
    def __init__(self, case: Case) -> None:
        self._case = case
        self.root = case.resources.workspace.root
        python = case.setup.project.python if case.runner.name in PYTHON_RUNNERS else None
        prefix = Path(python).parent.parent if python else None
        self.venv = str(prefix) if prefix and (prefix / "pyvenv.cfg").is_file() else ""

    @property
    def key(self) -> str:
        """Of all that no record watches."""
        case, project = self._case, self._case.setup.project
        variables = {
            name: self._portable(value)
            for name, value in project.variables.items()
            if not _OF_THE_SESSION.fullmatch(name)
        }
        config = replace(case.suite.config, at_stop="affected", always_run=())
        settings = (VERSION, config, project.folder, project.layout.source_folders, case.resources.mechanism)
        return sha256(ascii((settings, self._packages(), variables_digest(variables))).encode())

    def other_files(self, footprints: Footprints) -> set[str]:
        """What tests have read that lies neither in the content nor among the copied ignored files."""
        outside = ("/", ".git/", *(f"{folder}/" for folder in self._case.setup.project.linked))
        return {
            path
            for kind in _FILE_MARKS
            for path in footprints.starting(kind)
            if path and f"{path}/".startswith(outside) and not _INSTALLATION.search(path)
        }

    def adopted(self, record: Record) -> Record:
        """A record made in another work tree, in which each file that has its equal here stands for that."""
        if (record.root, record.venv) == (str(self.root), self.venv):
            return record

        def here(path: str) -> str:
            is_installed = record.venv and path.startswith(f"{record.venv}/")
            return self.venv + path.removeprefix(record.venv) if is_installed else path

        def moved(signatures: dict[str, Signature | None]) -> dict[str, Signature | None]:
            there = signatures_of(signatures, Path(record.root))
            ours = signatures_of(map(here, signatures), self.root)
            return {
                here(path): ours[here(path)]
                if there[path] == then and self._is_equal(Path(record.root, path), here(path), record.root)
                else then
                for path, then in signatures.items()
            }

        footprints = record.footprints
        return replace(
            record,
            run=replace(record.run, libraries=frozenset(map(here, record.run.libraries))),
            footprints=replace(footprints, marks=[mark[:2] + here(mark[2:]) for mark in footprints.marks]),
            libraries=moved(record.libraries),
            others=moved(record.others),
        )

    def _is_equal(self, theirs: Path, path: str, their_root: str) -> bool:
        ours = self.root / path
        with contextlib.suppress(OSError, ValueError):
            if ours.samefile(theirs):
                return True
            if ours.is_dir():
                return set(os.listdir(ours)) - {"__pycache__"} == set(os.listdir(theirs)) - {"__pycache__"}
            if ours.name.startswith("__editable__"):
                return self._portable(ours.read_text()) == theirs.read_text().replace(their_root, "")
            return ours.is_file() and filecmp.cmp(ours, theirs, shallow=False)
        return False

    def _packages(self) -> object:
        project = self._case.setup.project
        if (
            not self.venv
            or b"include-system-site-packages = true" in Path(self.venv, "pyvenv.cfg").read_bytes()
        ):
            return packages_digest(project.python, self.root, project.folder)
        return os.path.realpath(project.python or ""), sorted(
            self._listed(Path(self.venv).glob("lib*/python*/site-packages/*"))
        )

    def _listed(self, files: Iterable[Path]) -> Iterable[tuple[str, str]]:
        for file in files:
            if file.suffix == ".pth" and file.is_file():
                yield file.name, self._portable(os.fsdecode(file.read_bytes()))
            elif file.name != "__pycache__":
                yield file.name, ""

    def _portable(self, text: str) -> str:
        return (text.replace(self.venv, "<venv>") if self.venv else text).replace(str(self.root), "")
