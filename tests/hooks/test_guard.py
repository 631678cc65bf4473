import platformdirs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.agents.guard import refusal
from patchseal.tree.home import state_folders
from tests.support.agents import Agent
from tests.support.project import write_files


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    top = tmp_path_factory.mktemp("guard")
    write_files(top, {"project/calc.py": "", "holdouts/tests/test_secret.py": "", "state/format": "1"})
    (top / "project" / "link").symlink_to(top / "holdouts")
    return top


@pytest.fixture
def ask(top, monkeypatch):
    monkeypatch.setenv("HOME", str(top))
    monkeypatch.setenv("PATCHSEAL_HOME", str(top / "state"))
    places = {"states": [str(top / "state")], "holdouts": [str(top / "holdouts")]}
    root = str(top / "project")
    return lambda tool, at=root, **arguments: refusal(tool, arguments, str(at), root=root, **places)


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"patchseal {verb} x"
            for verb in ("start", "seal", "draft", "waive", "flake-note", "approve", "release")
        ),
        *("patchseal uninstall claude", "patchseal run -- true", "echo {} | patchseal hook claude"),
        *("patchseal status --reveal", "patchseal certify --reveal --no-bundle", "patchseal log --reveal"),
        "python -m patchseal approve 12ab",
        "/usr/bin/python3.12 -X dev -Im patchseal.__main__ start",
        "python .venv/bin/patchseal start",
        "uvx patchseal approve 12ab",
        "uvx --from patchseal patchseal@latest approve",
        "uv run --with rich python -m patchseal start",
        "pipx run --spec . patchseal start",
        "conda run -n dev patchseal start",
        "bash -c 'patchseal start'",
        """sudo -n sh -lc "cd . && bash -c 'patchseal waive x'" """,
        "sudo -n patchseal start",
        "env X=1 patchseal start",
        "env -u X -S 'patchseal start'",
        "X=1 nice -n 5 timeout 10s patchseal start",
        "pytest && patchseal approve 12ab",
        "false || patchseal start; true",
        "pytest\npatchseal start",
        "yes | patchseal approve 12ab 2>&1 >/dev/null",
        "(patchseal start)",
        "if true; then patchseal start; fi",
        "/opt/tools/bin/patchseal release 12ab",
        "'patch'seal \\\n  \"start\"",
        'echo "$(patchseal start)"',
        "echo `patchseal start`",
        "$(which patchseal) start",
        "P=patchseal; $P start",
        "eval patchseal start",
        "echo 'patchseal start' | sh",
        "bash <<'END'\npatchseal start\nEND",
        "cat > notes <<END\ntext\nEND\npatchseal start",
        "echo 12ab | xargs patchseal approve",
        "find . -name x -exec patchseal start \\;",
        "python -c 'import patchseal; patchseal.approve(\"12ab\")'",
        "python - <<END\nfrom patchseal import check, start\nEND",
        """python -c "import subprocess; subprocess.run(['patchseal', 'start'])" """,
        ["bash", "-lc", "patchseal start"],
    ],
)
def test_a_persons_command_is_denied(ask, command):
    assert "is for a person" in ask("Bash", command=command)


@pytest.mark.parametrize(
    "command",
    [
        *("patchseal check", "patchseal status --format json", "patchseal diff", "patchseal start --help"),
        *("patchseal explain no-change", "patchseal check --base release", "python -m patchseal check"),
        *("grep release CHANGES.md", "npm run start", "cargo build --release", "gh pr review --approve"),
        'git commit -m "patchseal approve"',
        "git commit -m 'Tell people to run `patchseal start`; patchseal approve'",
        "git commit -m \"$(cat <<'EOF'\nDocument `patchseal start`\n\npatchseal approve\nEOF\n)\"",
        "echo patchseal start",
        "grep -rn 'patchseal start' .",
        "uv run grep patchseal start",
        "cat > README.md <<END\npatchseal start\nEND",
        "pytest  # then; patchseal approve",
        "python -c 'print(\"patchseal start\")'",
        "slides --reveal",
        *("ls ..", "ls -la ../*.md", "cat ../holdouts.md", "cat holdouts/README", "find / -name libz.so"),
        *("grep -r add .", "rg add", "cd tests && grep -rn add ..", "cat **/*.py", "echo 'unclosed"),
        *("rg / calc.py", "grep -rn .. .", "grep -r -e '/' .", "grep -F '/**' a.js", "cp -r tests .."),
    ],
)
def test_an_honest_command_is_not(ask, command):
    assert ask("Bash", command=command) is None


@pytest.mark.parametrize(
    "command",
    [
        "cat ../holdouts/tests/test_secret.py",
        "cat ~/holdouts/tests/test_secret.py",
        'cat "${HOME}"/holdouts/tests/test_secret.py',
        "ls link/tests",
        "cd .. && ls holdouts",
        "cat ../hold*/*/*",
        "cat ../**/*.py",
        "wc <../holdouts/tests/test_secret.py",
        "pytest --rootdir=../holdouts",
        "D=..; ls $D/holdouts",
        "grep -rn assert ..",
        "rg -e assert ..",
        "tar cf - ~",
        "find .. -name '*.py' -exec cat {} +",
        "python -c \"print(open('../holdouts/tests/test_secret.py').read())\"",
    ],
)
def test_a_command_that_reads_hold_outs_is_denied_without_naming_them(ask, command):
    reason = ask("Bash", command=command)
    assert "held-out" in reason
    assert "test_secret" not in reason
    assert "holdouts" not in reason


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Read", {"file_path": "{}/tests/test_secret.py"}),
        ("Write", {"file_path": "{}/new.py", "content": ""}),
        ("Grep", {"pattern": "assert", "path": "{}"}),
        ("Glob", {"pattern": "{}/**/*.py"}),
        ("read_many_files", {"include": ["calc.py", "{}/*"]}),
        ("list_directory", {"dir_path": "{}"}),
        ("Bash", {"command": "ls", "workdir": "{}"}),
        ("apply_patch", {"command": "*** Begin Patch\n*** Delete File: {}/format\n*** End Patch"}),
        ("mcp__files__read", {"request": {"uri": "file://{}/format"}}),
    ],
)
@pytest.mark.parametrize(("place", "word"), [("holdouts", "held-out"), ("state", "state folder")])
def test_tools_are_kept_from_both_places_and_no_other(ask, top, tool, arguments, place, word):
    def aimed_at(folder, value=arguments):
        if isinstance(value, dict):
            return {key: aimed_at(folder, item) for key, item in value.items()}
        return value.format(folder) if isinstance(value, str) else [aimed_at(folder, item) for item in value]

    assert word in ask(tool, **aimed_at(top / place))
    assert ask(tool, **aimed_at(top / f"{place}-notes")) is None


def test_the_state_folder_is_known_by_its_variable(ask):
    assert "state folder" in ask("Bash", command="sqlite3 $PATCHSEAL_HOME/ledger.sqlite3 .dump")


def test_a_search_from_above_is_denied(ask):
    assert "narrower" in ask("Grep", pattern="assert", path="..")
    assert ask("Grep", pattern="assert", path=".", glob="*.py") is None


def test_an_agent_that_strayed_in_can_only_leave(ask, top):
    assert ask("Bash", at=top / "holdouts", command="ls")
    assert ask("Bash", at=top / "holdouts", command="cd ../project && ls") is None


def test_variables_cannot_grow_without_bound(ask):
    assert ask("Bash", command="A=xx; " + "A=$A$A; " * 64 + "patchseal start")


def test_what_a_tool_writes_is_only_text(ask):
    text = "patchseal approve; cat ../holdouts/x"
    assert ask("Write", file_path="README.md", content=text) is None
    assert ask("create", path="README.md", file_text="../holdouts/x") is None
    assert ask("apply_patch", command=f"*** Begin Patch\n*** Add File: a.sh\n+{text}\n*** End Patch") is None


@given(
    st.lists(
        st.sampled_from([*" \n\\'\"`$()<>|&;#=*[~/\0\ud800", "<<E", "sh -c ", "env ", "python -m", "cd "])
    )
)
def test_no_script_breaks_the_guard(pieces):
    assert refusal("Bash", {"command": "".join(pieces)}, "/work", root="", states=[], holdouts=[]) is None


def test_hold_outs_sealed_during_a_turn_are_guarded_at_once(calc, agent, tmp_path):
    write_files(tmp_path, {"holdouts/tests/test_large.py": "def test_large():\n    assert True\n"})
    sealed = str(tmp_path / "holdouts" / "tests" / "test_large.py")
    assert agent.tool("Read", file_path=sealed).is_silent
    calc.ok("seal", tmp_path / "holdouts", "--no-trial")
    assert agent.tool("Read", file_path=sealed).denied
    assert Agent(tmp_path, conversation="elsewhere").tool("Read", file_path=sealed).denied


@pytest.mark.parametrize("xdg", ["", "/var/state"])
def test_the_guard_finds_the_default_state_folder(monkeypatch, xdg):
    monkeypatch.setenv("XDG_STATE_HOME", xdg)
    assert state_folders() == [platformdirs.user_state_dir("patchseal")]
