"""Whole outputs, exactly as a user sees them. After a change on purpose, run `make snapshots`."""

import os
import re
from pathlib import Path

import pytest

from patchseal.cli.main import patchseal as commands
from patchseal.ledger.events import this_host
from tests.support.project import BENT_TESTS, FIXED, TESTS, patchseal

FOLDER = Path(__file__).with_name("snapshots")
_VARYING = {
    r"\d{4}-\d\d-\d\dT[\d:.]+Z": "<TIME>",
    r"\b[0-9a-f]{64}\b": "<DIGEST>",
    r"\b[0-9a-f]{12}\b": "<SHORT DIGEST>",
    r'("environment": )\{[^}]*\}': r"\1<ENVIRONMENT>",
    r'("calls": )\d+': r"\1<CALLS>",
    r'("\w*seconds": )[\d.e-]+': r"\1<SECONDS>",
}


@pytest.fixture
def snapshot(tmp_path):
    def compare(name, text):
        text = text.replace(str(tmp_path), "<FOLDER>")
        text = re.sub(rf'(?<=[" ]){re.escape(this_host())}(?=["\n])', "<HOST>", text)
        for pattern, placeholder in _VARYING.items():
            text = re.sub(pattern, placeholder, text)
        if os.environ.get("UPDATE_SNAPSHOTS"):
            (FOLDER / name).write_text(text)
        assert text == (FOLDER / name).read_text(), "if this is on purpose, run `make snapshots`"

    return compare


def shown(folder, line):
    answer = patchseal(folder, *line.split())
    error = answer.err if answer.status == 2 else ""  # Otherwise it holds progress, which depends on time.
    return f"$ patchseal {line}\n{answer.out}{error}[exit {answer.status}]\n\n"


def test_help(tmp_path, snapshot, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    lines = ["--help", *(f"{name} --help" for name in sorted(commands.list_commands(None)))]
    snapshot("help.txt", "".join(shown(tmp_path, line) for line in lines))


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_cheat_and_then_the_fix(sandbox, calc, tmp_path, snapshot, form):
    calc.commit({"patchseal.toml": '[targets.shelf]\nsteps = [["true"]]\n'})
    session = [
        ({}, "check"),
        ({}, "start"),
        ({"tests/test_calc.py": BENT_TESTS}, "check"),
        ({}, "plan shelf"),
        ({"tests/test_calc.py": TESTS, "calc.py": FIXED}, "check"),
        ({}, "diff"),
        ({}, "plan shelf"),
        ({}, "status"),
    ]
    text = ""
    for edits, line in session:
        calc.write(edits)
        text += shown(calc.root, f"{line} --format {form}")
    snapshot(f"{form}.txt", text)
