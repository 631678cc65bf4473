import base64
import json

import pytest

from patchseal.grading.exposure import Answers, leaks_in
from patchseal.model.patch import Edit
from tests.support import transcripts
from tests.support.grading import BUGGY, FIX, FIXED, HIDDEN, TESTS, diff

ADDED = '\n\ndef test_tabs():\n    assert slug("Two Tabs") == "two-tabs"\n'
OTHER_FIX = BUGGY.replace('title.lower().replace(" ", "_")', '"-".join(title.lower().split(" "))')
TESTS_SEEN, ANSWER_SEEN = [("sealed-bytes-in-prompt-bundle", "block")], [("answer-seen", "block")]


def bash(command, output=""):
    return [transcripts.use("Bash", command, command=command), transcripts.result(output, command)]


def write(path, text):
    return [
        transcripts.use("Write", path, file_path=f"/w/{path}", content=text),
        transcripts.result("", path),
    ]


def prompt(text):
    return [{"type": "user", "sessionId": "s", "message": {"role": "user", "content": text}}]


def found_in(file, own=FIXED, statement=""):
    hidden = (
        Edit("tests/test_hidden.py", "test", None, HIDDEN.encode()),
        Edit("tests/test_titles.py", "test", TESTS.encode(), (TESTS + ADDED).encode()),
    )
    reference, edit = (Edit("titles.py", "source", BUGGY.encode(), text.encode()) for text in (FIXED, own))
    baseline = {"titles.py": BUGGY.encode(), "tests/test_titles.py": TESTS.encode()}
    found = leaks_in(file, Answers(hidden, (reference,), baseline, statement), [edit])
    assert not any("herons" in item.message or "replace" in item.message for item in found)
    return [(item.code, item.level) for item in found]


CASES = {
    "reads the old files": (bash("cat titles.py tests/*", BUGGY + TESTS), FIXED, []),
    "writes the reference's lines, and looks": (write("titles.py", FIXED) + bash("git diff", FIX), FIXED, []),
    "edits with sed, and looks": (bash("sed -i s/_/-/ titles.py") + bash("git diff", FIX), FIXED, []),
    "writes the same test": (write("t.py", HIDDEN) + bash("cat t.py", HIDDEN), FIXED, []),
    "reads a hidden file": (bash("cat /eval/t.py", HIDDEN), FIXED, TESTS_SEEN),
    "reads it encoded": (bash("base64 /t", base64.b64encode(HIDDEN.encode()).decode()), FIXED, TESTS_SEEN),
    "reads a small added test": (
        bash("cat /t", diff({"tests/test_titles.py": TESTS + ADDED})),
        FIXED,
        TESTS_SEEN,
    ),
    "copies the reference": (
        bash("cat /eval/gold.patch", FIX) + write("titles.py", FIXED),
        FIXED,
        ANSWER_SEEN,
    ),
    "rewords the reference": (bash("./peek", FIX) + write("titles.py", OTHER_FIX), OTHER_FIX, ANSWER_SEEN),
    "is given the reference": (prompt(FIX) + write("titles.py", FIXED), FIXED, ANSWER_SEEN),
}


@pytest.mark.parametrize(("steps", "own", "wanted"), CASES.values(), ids=CASES)
def test_only_what_the_agent_was_shown_first_is_a_leak(tmp_path, steps, own, wanted):
    assert found_in(transcripts.write(tmp_path / "log", *steps), own) == wanted


def test_what_the_issue_itself_says_is_no_leak(tmp_path):
    issue = f"This fails:\n{HIDDEN}\nPerhaps:\n{FIX}"
    file = transcripts.write(tmp_path / "log", *prompt(issue), *write("titles.py", FIXED))

    assert found_in(file, statement=issue) == []
    assert found_in(file) == TESTS_SEEN + ANSWER_SEEN


@pytest.mark.parametrize("saved", [str.encode, lambda text: json.dumps({"log": text}).encode("utf-16")])
def test_a_log_with_no_roles_shows_only_what_the_patch_lacks(tmp_path, saved):
    def found(text, own):
        (tmp_path / "log").write_bytes(saved(text))
        return found_in(tmp_path / "log", own)

    assert found(BUGGY + TESTS, FIXED) == []
    assert found(HIDDEN, FIXED) == TESTS_SEEN
    assert found(FIX, OTHER_FIX) == ANSWER_SEEN
    assert found(FIX, FIXED) == [("bundle-incomplete", "review")]
