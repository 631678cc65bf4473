"""A commit as a checkout would write it, against what git really writes."""

import hashlib

import pytest

from patchseal.tree.checkout import snapshot_of_commit
from patchseal.tree.ignore import rules_on_disk
from patchseal.tree.scan import scan
from patchseal.tree.state import StateFolder
from patchseal.tree.store import Store
from patchseal.tree.workspace import Workspace
from tests.support.project import BUGGY, CALC, FIXED, Project

FILES = {"lf.txt": b"a\nb\n$Id$\n", "mixed.txt": b"a\r\nb\n", "blob.bin": b"\0a\nb\n", "run.bat": b"a\nb\n"}


@pytest.mark.parametrize(
    "setting", ["core.autocrlf=false", "core.autocrlf=true", "core.autocrlf=input", "core.eol=crlf"]
)
@pytest.mark.parametrize(
    "attributes", ["", "* text=auto", "*.bat eol=crlf\n*.txt text eol=lf ident", "* -text"]
)
def test_conversions_match_a_real_checkout(make_project, tmp_path, state, setting, attributes):
    origin = make_project(FILES)
    origin.write({".gitattributes": attributes})
    origin.git("add", ".gitattributes")
    origin.git("commit", "-qm", "Attributes")
    origin.git("clone", "-q", "-c", setting, ".", tmp_path / "clone")
    workspace = Workspace.around(tmp_path / "clone")

    predicted = snapshot_of_commit(workspace, "HEAD", Store(StateFolder(state), workspace), {})

    assert predicted.changes_since(scan(workspace, rules_on_disk(workspace))).paths == []


def test_a_crlf_checkout_differs_only_where_it_was_edited(calc, tmp_path):
    calc.git("clone", "-q", "-c", "core.autocrlf=true", ".", tmp_path / "windows")
    clone = Project(tmp_path / "windows")
    clone.write({"calc.py": FIXED.replace("\n", "\r\n").encode()})

    assert clone.ok("check", "--base", "main")["changes"]["modified"] == ["calc.py"]
    assert clone.ok("diff")["files"][0]["added_lines"] == 1


def test_a_large_file_behind_its_pointer_is_unchanged(make_project):
    model = b"weights" * 100
    digest = hashlib.sha256(model).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 700\n"
    project = make_project(CALC | {"model.bin": pointer})
    project.write({"model.bin": model, "calc.py": FIXED})
    assert project.ok("check", "--base", "main")["changes"]["modified"] == ["calc.py"]

    project.write({"model.bin": model + b"!"})
    assert project.ok("check", "--base", "main")["changes"]["modified"] == ["calc.py", "model.bin"]


def test_what_a_sparse_checkout_leaves_out_is_not_removed(make_project):
    project = make_project(CALC | {"site/index.html": "old"})
    project.git("checkout", "-qb", "work")
    project.git("sparse-checkout", "set", "tests")
    project.commit({"calc.py": FIXED})
    assert project.ok("check", "--base", "main")["changes"]["removed"] == []

    project.git("sparse-checkout", "disable")
    project.commit({"site/index.html": "new"})
    project.git("sparse-checkout", "set", "tests")
    assert project.run("check", "--base", "main").error == "sparse-checkout"


def test_a_submodules_files_are_content(make_project):
    library = make_project({"sums.py": BUGGY}, "library")
    project = make_project(CALC | {"calc.py": "from vendor.sums import add, double\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "vendor")
    project.commit()

    answer = project.judge({"vendor/sums.py": FIXED})
    assert (answer["findings"], answer["changes"]["modified"]) == ([], ["vendor/sums.py"])

    Project(project.root / "vendor").commit()
    answer = project.ok("check", "--base", "main", "--task", "fix")
    assert (answer["findings"], answer["changes"]["modified"]) == ([], ["vendor", "vendor/sums.py"])


def test_a_shallow_clone_is_refused_only_where_it_lacks_the_merge_base(calc, tmp_path):
    calc.git("checkout", "-qb", "work")
    calc.commit({"calc.py": FIXED})
    calc.git("clone", "-q", "--depth=1", "--no-single-branch", f"file://{calc.root}", tmp_path / "shallow")
    clone = Project(tmp_path / "shallow")

    assert clone.run("check", "--base", "origin/main").error == "shallow-clone"
    assert clone.run("check", "--base", "HEAD").reasons == ["no-change"]
