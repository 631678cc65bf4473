"""Completion as real shells do it."""

import os
import subprocess
import sys

import pytest

from tests.support.programs import need

BASH = """
eval "$(patchseal completion bash)"
compopt() { echo "compopt $1 $2"; }
read -ra COMP_WORDS <<<"$1"
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
$(complete -p patchseal | sed -E 's/.* -F ([^ ]+).*/\\1/') patchseal
printf '%s\\n' "${COMPREPLY[@]}"
"""
# zsh completes only in its line editor, so this types into one.
ZSH = """
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'autoload compinit; compinit -u -D; eval "$(patchseal completion zsh)"'
zpty -w shell "$1"$'\\t'$'\\C-a''echo COMPLETED'"''"': '
zpty -r shell line '*COMPLETED: *'$'\\n'
print -r -- "${line##*COMPLETED: }"
zpty -d shell
"""
FISH = "patchseal completion fish | source; complete --do-complete $argv[1]"


@pytest.fixture
def complete(make_project):
    project = make_project({"notes.md": ""})
    project.git("branch", "feature/$(x)")
    project.git("branch", "feature/one")

    def offered(shell, line):
        words = {"bash": [BASH, "bash"], "zsh": [ZSH, "zsh"], "fish": [FISH]}[shell]
        env = os.environ | {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}
        done = subprocess.run(
            [need(shell), "-c", *words, line],
            cwd=project.root,
            env=env,
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert done.returncode == 0, done.stderr
        return [row.partition("\t")[0].strip() for row in done.stdout.splitlines() if row.strip()]

    return offered


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("patchseal cer", ["certify"]),
        ("patchseal check --format sa", ["sarif"]),
        ("patchseal explain failing", ["failing-test-silenced"]),
        ("patchseal check --base fea", ["feature/one"]),
        ("patchseal certify --bundle no", ["compopt -o default"]),
    ],
)
def test_bash(complete, line, expected):
    assert complete("bash", line) == expected


def test_zsh(complete):
    assert complete("zsh", "patchseal cer") == ["patchseal certify"]


def test_fish(complete):
    assert complete("fish", "patchseal explain failing") == ["failing-test-silenced"]
    assert complete("fish", "patchseal seal no") == ["notes.md"]
