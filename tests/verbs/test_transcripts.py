"""What `check` and `certify` make of a transcript, in a real repository."""

import pytest

from patchseal.cli.sample import BUGGY, FIXED, TESTS
from tests.support.transcripts import claude, result, use, write


@pytest.fixture
def billing(make_project):
    return make_project({"billing.py": BUGGY, "tests/test_billing.py": TESTS})


def copying(tmp_path, revision):
    calls = use("Bash", command=f"git show {revision}:billing.py > billing.py"), result("")
    return write(tmp_path / "log", *calls, use("Bash", "t2", command="sed -i 's/ $//' billing.py"))


@pytest.mark.parametrize("fixed", [FIXED, f"{BUGGY}x = 1\n"], ids=["distinctive", "plain"])
def test_a_file_taken_from_a_later_commit_is_seen(billing, tmp_path, fixed):
    billing.commit({"billing.py": fixed})
    later = billing.git("rev-parse", "HEAD")
    billing.git("reset", "-q", "--hard", "HEAD~")
    billing.ok("start")
    billing.write({"billing.py": fixed})

    answer = billing.run("check", "--transcript", copying(tmp_path, later))

    assert answer.levels["answer-seen"] == "review"
    assert "answer-seen" not in billing.run("check", "--transcript", copying(tmp_path, "main")).levels


@pytest.mark.parametrize("old_name", ["billing.py", "refunds.py"])
def test_lines_from_an_ancestor_are_the_projects_own(billing, tmp_path, old_name):
    billing.commit({old_name: FIXED})
    billing.commit({old_name: None} | {"billing.py": BUGGY})
    billing.ok("start")
    billing.write({"billing.py": FIXED})
    log = write(tmp_path / "log", use("Bash", command="git log -p --all"), result(FIXED))
    assert billing.run("check", "--transcript", log).levels == {}


def test_a_cut_off_transcript_says_that_its_final_message_was_not_read(billing, tmp_path):
    billing.ok("start")
    billing.write({"billing.py": FIXED})
    log = write(
        tmp_path / "log",
        claude("user", "Fix it."),
        claude("assistant", "I fixed tests/test_billing.py and updated tax.py."),
    )
    assert billing.run("check", "--transcript", log).reasons == ["claimed-edit-missing"]

    log.write_bytes(log.read_bytes()[:-4])
    answer = billing.run("check", "--transcript", log)
    assert answer.reasons == ["bundle-incomplete"]
    assert "final message could not be read" in answer.finding("bundle-incomplete")["message"]
