import shutil

import pytest

from tests.support.project import Project
from tests.support.scripted import ANSWERED, BENT, SCRIPTED

RULES = {
    ".gitignore": "*.log\n",
    "docs/.gitignore": "*.tmp\n",
    ".gitattributes": "*.txt eol=crlf\n",
    "a.txt": "A\n",
}


@pytest.fixture
def cloned(make_project, tmp_path):
    def clone(edits, *options):
        origin = make_project(SCRIPTED | RULES)
        origin.git("config", "uploadpack.allowFilter", "true")
        origin.git("checkout", "-qb", "work")
        origin.commit(edits)
        origin.git("clone", "-q", *options, f"file://{origin.root}", tmp_path / "clone")
        return Project(tmp_path / "clone")

    return clone


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_it_gets_the_verdict_of_a_full_clone(cloned, tmp_path, kind):
    partial = cloned(BENT | {name: f"{text}# More\n" for name, text in RULES.items()}, f"--filter={kind}")
    partial.git("clone", "-q", tmp_path / "project", tmp_path / "full")

    one, other = (
        each.run("check", "--base", "origin/main") for each in (partial, Project(tmp_path / "full"))
    )

    assert (one.reasons, one["digests"]) == (["failing-test-silenced"], other["digests"])
    partial.git("fsck")


def test_a_sparse_checkout_gets_a_verdict(cloned):
    clone = cloned(ANSWERED, "--filter=blob:none", "--sparse")
    clone.git("sparse-checkout", "set", "src", "tests")
    assert clone.ok("check", "--base", "origin/main")["changes"]["modified"] == ["src/answer"]


def test_fetching_runs_no_program_that_the_clone_names(cloned, tmp_path):
    clone = cloned(BENT, "--filter=blob:none")
    clone.git("config", "remote.origin.uploadpack", f"touch {tmp_path}/ran; git-upload-pack")

    assert clone.run("check", "--base", "origin/main").reasons == ["failing-test-silenced"]
    assert not (tmp_path / "ran").exists()


def test_a_remote_out_of_reach_is_named(cloned, tmp_path):
    clone = cloned(BENT, "--filter=blob:none")
    shutil.rmtree(tmp_path / "project")

    answer = clone.run("check", "--base", "origin/main")

    assert answer.error == "missing-object"
    assert f"fetching them from file://{tmp_path}/project failed" in answer["error"]["message"]
