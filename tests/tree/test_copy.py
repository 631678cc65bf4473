import os
import py_compile
import subprocess
import sys

import pytest

from patchseal.tree.copy import Copy
from patchseal.tree.hashing import hash_files
from patchseal.tree.scan import scan
from patchseal.tree.state import StateFolder
from patchseal.tree.store import Store
from patchseal.tree.workspace import Workspace
from tests.support.project import BUGGY, FIXED, write_files


@pytest.fixture
def sync(calc, state, tmp_path):
    """Brings one kept copy to the project's content, as a new process would."""

    def sync():
        workspace = Workspace.around(calc.root)
        entries = scan(workspace, {}, with_oids=False).entries
        Copy(tmp_path / "copy", Store(StateFolder(state), workspace), tmp_path / "written").sync(entries)
        assert hash_files(str(tmp_path / "copy"), list(entries)) == list(entries.values())
        return tmp_path / "copy"

    return sync


def test_only_what_differs_is_rewritten_and_what_a_run_left_is_removed(calc, sync):
    copy = sync()
    untouched = (copy / "tests/test_calc.py").stat()
    write_files(copy, {"calc.py": FIXED, "junk/deep/file": "", "tests/conftest.py": ""})
    (copy / "junk/deep").chmod(0o500)

    sync()

    assert sorted(str(path.relative_to(copy)) for path in copy.rglob("*")) == [
        "calc.py",
        "tests",
        "tests/test_calc.py",
    ]
    assert (copy / "tests/test_calc.py").stat().st_ctime_ns == untouched.st_ctime_ns


def test_a_file_and_a_folder_can_swap_places(calc, sync):
    sync()
    calc.git("rm", "-qr", "tests", "calc.py")
    calc.write({"tests": "now a file", "calc.py/inner": "now a folder"})
    assert (sync() / "calc.py/inner").read_text() == "now a folder"


def test_bytecode_never_outlives_its_source(calc, sync):
    copy = sync()
    py_compile.compile(copy / "calc.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    assert os.listdir(sync() / "__pycache__")

    calc.write({"calc.py": FIXED})
    assert len(FIXED) == len(BUGGY)
    assert (
        subprocess.check_output([sys.executable, "-c", "import calc; print(calc.add(2, 3))"], cwd=sync())
        == b"5\n"
    )


def test_modes_that_a_run_gave_to_folders_do_not_last(sync):
    copy = sync()
    py_compile.compile(copy / "calc.py")
    folders = (copy, copy / "tests", copy / "__pycache__")
    for folder in folders:
        folder.chmod(0o500)

    sync()

    assert {folder.stat().st_mode & 0o777 for folder in folders} == {0o755}
