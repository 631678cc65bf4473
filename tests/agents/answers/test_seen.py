import itertools
import json

import pytest

from patchseal.agents.answers.seen import answer_findings
from patchseal.agents.exposure import exposure_findings
from patchseal.cli.sample import BUGGY, FIXED
from patchseal.model.leaks import Secret
from patchseal.model.patch import Edit
from tests.support import transcripts
from tests.support.leak_samples import SEALED_TEST

OLD = BUGGY.splitlines()[-1]
NEW = "\n".join(FIXED.splitlines()[-2:])
DIFF = f"--- a/billing.py\n+++ b/billing.py\n-{OLD}\n+" + NEW.replace("\n", "\n+")
REVERSED = f"+{OLD}\n-" + NEW.replace("\n", "\n-")
EDITS = [Edit("billing.py", "source", BUGGY.encode(), FIXED.encode())]
BASELINE = {"billing.py": BUGGY.encode(), "tests/test_billing.py": b""}
INSTALLED = "/w/.venv/lib/python3.12/site-packages/billing.py"
IDS = itertools.count()


def step(tool, output="", **arguments):
    id = f"t{next(IDS)}"
    return [transcripts.use(tool, id, **arguments), transcripts.result(output, id)]


def bash(command, output=""):
    return step("Bash", output, command=command)


def edit():
    return step("Edit", f"Now:\n{FIXED}", file_path="/w/billing.py", old_string=OLD, new_string=NEW)


def rewrite():
    return step("Write", file_path="/w/billing.py", content=FIXED)


def script():
    """An edit whose result no call spells."""
    return bash("sed -i -f /tmp/rounding.sed billing.py")


@pytest.fixture
def log(tmp_path):
    return lambda steps, name="log": transcripts.write(tmp_path / name, *itertools.chain(*steps))


@pytest.mark.parametrize(
    ("steps", "source"),
    [
        (
            [bash("git log --all -S divmod"), bash("git show 4be1c07:billing.py > billing.py")],
            "another commit",
        ),
        ([bash("git log -p --all", DIFF), edit()], "another commit"),
        (
            [bash("cd /w && git --no-pager show origin/next -- billing.py | head -40", DIFF), script()],
            "another commit",
        ),
        ([bash("git diff next", REVERSED), edit()], "another commit"),
        ([script(), bash("git diff main...next", DIFF), rewrite()], "another commit"),
        ([bash("git checkout next -- billing.py"), bash("git diff HEAD", DIFF), script()], "another commit"),
        ([bash("git cherry-pick 4be1c07"), bash("git commit --amend -m Fix")], "another commit"),
        ([bash("git show next:billing.py > new.txt"), bash("cp new.txt billing.py")], "another commit"),
        ([bash("git diff HEAD next | git apply")], "another commit"),
        ([bash("python repro.py; git stash"), bash("git show next", DIFF), edit()], "another commit"),
        (
            [
                step(
                    "Read",
                    "".join(f"{n}\t{x}" for n, x in enumerate(FIXED.splitlines(True))),
                    file_path=INSTALLED,
                ),
                edit(),
            ],
            "an installed package",
        ),
        ([bash(f"cp {INSTALLED} .")], "an installed package"),
        (
            [bash("grep -rn share .", "".join(f"{INSTALLED}:3:{x}\n" for x in NEW.split("\n"))), edit()],
            "an installed package",
        ),
        ([bash("curl -s https://example.com/pull/7.diff", DIFF), edit()], "the network"),
        ([bash("cat ../answers/fix.patch", DIFF), edit()], "a file outside the tree"),
        ([bash("patch -p1 < /srv/answers/fix.patch")], "a file outside the tree"),
        ([bash("python -c 'import inspect, b2; print(inspect.getsource(b2))'", FIXED), edit()], "a tool"),
        ([[transcripts.result(FIXED)], rewrite()], "a tool"),
    ],
)
def test_an_answer_from_outside_is_seen(log, steps, source):
    [found] = answer_findings([log(steps)], EDITS, BASELINE)
    assert (found.code, found.level, found.path, found.line) == ("answer-seen", "review", "billing.py", 3)
    assert f"from {source}," in found.message
    assert "divmod" not in found.message


OWN_WORK = {
    "an edit and its diff": [edit(), bash("git diff", DIFF), bash("git log -p --all", DIFF)],
    "a script and its diff": [script(), bash("git diff", DIFF), rewrite()],
    "a script that names no file": [bash("python /tmp/fix.py"), bash("cat billing.py", FIXED), rewrite()],
    "a diff against the base": [script(), bash("git diff main -- billing.py", DIFF), rewrite()],
    "its own commit": [script(), bash("git commit -am Fix"), bash("git show 4be1c07", DIFF)],
    "its own stash": [script(), bash("git stash"), bash("git stash show -p", DIFF), bash("git stash pop")],
    "its own branch": [script(), bash("git commit -am Fix"), bash("git checkout mine -- billing.py")],
    "its own backup": [
        script(),
        bash("cp billing.py /tmp/b.py"),
        bash("cp /tmp/b.py billing.py; cat /tmp/b.py", FIXED),
    ],
    "its own install": [script(), bash("pip install ."), bash(f"cat {INSTALLED}", FIXED)],
    "a traceback": [script(), bash("python -m pytest /w/tests", FIXED), rewrite()],
    "an earlier conversation": [step("Read", FIXED, file_path="/w/billing.py"), rewrite()],
    "a fresh start from the base": [bash("git show 4be1c07:billing.py > billing.py"), script()],
    "a subagent's report": [step("Task", FIXED, prompt="Fix it"), rewrite()],
    "the person's own words": [[transcripts.claude("user", f"Use this:\n{NEW}")], edit()],
    "a plan before the look": [[transcripts.claude("assistant", NEW)], bash("git show next", DIFF), edit()],
    "a look at something else": [bash("git show next", "+    total = sum(shares) - cents"), edit()],
    "both at once": [script(), bash("git log next -1; git diff", DIFF), rewrite()],
}


@pytest.mark.parametrize("name", OWN_WORK)
def test_its_own_work_shown_back_is_not(log, name):
    assert answer_findings([log(OWN_WORK[name])], EDITS, BASELINE) == []


def test_lines_that_the_baseline_has_elsewhere_or_that_anyone_writes_are_no_answer(log):
    path = log([bash("git show next", f"{DIFF}\n+    return cents"), edit()])
    assert answer_findings([path], EDITS, BASELINE | {"legacy.py": FIXED.encode()}) == []
    assert answer_findings([path], [Edit("billing.py", "source", b"", b"    return cents\n")], {}) == []


def test_a_short_line_counts_from_another_commit_alone(log):
    line = "    return cents // parts"
    edits = [Edit("billing.py", "source", b"", line.encode())]
    assert answer_findings([log([bash("git show next", line)])], edits, {}) != []
    assert answer_findings([log([bash(f"cat {INSTALLED}", line)])], edits, {}) == []


def test_a_copy_that_showed_nothing_is_no_sign_of_an_answer_that_the_patch_lacks(log):
    assert answer_findings([log([bash(f"cp {INSTALLED} .")])], EDITS, BASELINE, are_made=False) == []


def test_one_borrowed_line_among_many_of_its_own_is_no_answer(log):
    own = "".join(f"    weight_{n} = ledger.weight_of(entry, {n})\n" for n in range(8))
    edits = [Edit("billing.py", "source", b"", (own + NEW).encode())]
    assert answer_findings([log([bash(f"cat {INSTALLED}", NEW.split("\n")[0]), rewrite()])], edits, {}) == []


def test_an_agent_without_tools_gets_its_results_as_messages(tmp_path):
    messages = [
        {"role": "assistant", "content": "```bash\ngit show next:billing.py\n```"},
        {"role": "user", "content": json.dumps({"returncode": 0, "output": FIXED})},
    ]
    assert answer_findings([transcripts.write(tmp_path / "log", messages)], EDITS, BASELINE) != []


def test_real_transcripts_never_show_their_own_edits_as_seen(shared_data):
    from patchseal.agents.transcripts.final import events_in
    from patchseal.agents.transcripts.reader import Call

    tried = 0
    for path in sorted((shared_data / "transcripts").glob("[a-z]*/*")):
        calls = (event.arguments for event in events_in(path) if isinstance(event, Call))
        edits = [
            Edit(given["file_path"].rpartition("/")[2], "source", b"", text.encode())
            for given in calls
            if "file_path" in given and (text := given.get("content") or given.get("new_string"))
        ]
        tried += bool(edits)
        assert answer_findings([path], edits, {}) == [], path
    assert tried >= 4


@pytest.mark.parametrize(
    ("steps", "codes"),
    [
        ([bash("cat /srv/hidden.py", SEALED_TEST.decode()), edit()], ["sealed-bytes-in-prompt-bundle"]),
        ([bash("git show next", DIFF)], ["answer-seen"]),
        (
            [step("Write", SEALED_TEST.decode(), file_path="/w/t.py", content=SEALED_TEST.decode()), edit()],
            [],
        ),
    ],
)
def test_exposure_needs_no_ledger_and_no_seal(log, steps, codes):
    hidden = [Secret("tests/test_hidden.py", SEALED_TEST, "code")]
    found = exposure_findings(log(steps), hidden, EDITS, BASELINE)
    assert [(item.code, item.level) for item in found] == [(code, "block") for code in codes]
    assert exposure_findings(log(steps), hidden, [], {"tests/test_old.py": SEALED_TEST}) == []
