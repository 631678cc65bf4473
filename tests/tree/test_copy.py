import os
import py_compile
import random
import subprocess
import sys
from pathlib import Path

import pytest

from patchseal.tree.copy import Copy
from patchseal.tree.files import remove
from patchseal.tree.hashing import hash_files
from patchseal.tree.scan import scan
from patchseal.tree.state import StateFolder
from patchseal.tree.store import Store
from patchseal.tree.workspace import Workspace
from tests.support.project import BUGGY, FIXED, write_files


@pytest.fixture(params=["alone", "with a child"])
def sync(request, calc, state, tmp_path, monkeypatch):
    """Brings one kept copy to the project's content, as a new process would."""
    monkeypatch.setattr("patchseal.tree.copy.processes_for", lambda *_: 1 if request.param == "alone" else 2)

    def sync():
        workspace = Workspace.around(calc.root)
        copy = Copy(tmp_path / "copy", Store(StateFolder(state), workspace), tmp_path / "written")
        with copy.tidied_meanwhile():
            entries = scan(workspace, {}, with_oids=False).entries
            copy.sync(entries)
        assert hash_files(str(copy.folder), list(entries)) == list(entries.values())
        return copy.folder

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


def test_bytecode_goes_with_a_source_that_has_a_dot_in_its_name(calc, sync):
    calc.write({"calc.v2.py": BUGGY})
    py_compile.compile(sync() / "calc.v2.py")
    calc.write({"calc.v2.py": FIXED})
    assert os.listdir(sync() / "__pycache__") == []


def test_whatever_happens_to_either_side_the_copy_is_the_content(calc, sync, tmp_path):
    names = [
        "a",
        "a.py",
        "a/b.py",
        "a/b/c",
        "__pycache__",
        "__pycache__/a.cpython-311.pyc",
        "a/__pycache__/d/e",
    ]
    generator, outside = random.Random(7), tmp_path / "outside"
    write_files(outside, {"b.py": "Not to be touched."})

    def disturb(root):
        name = generator.choice(names)
        for above in reversed(Path(name).parents[:-1]):
            if (root / above).is_symlink() or not (root / above).is_dir():
                remove(root / above)
        remove(root / name)
        action = generator.choice(["write", "write", "link", "remove"])
        if action != "remove":
            (root / name).parent.mkdir(parents=True, exist_ok=True)
        if action == "link":
            (root / name).symlink_to(outside)
        elif action == "write":
            (root / name).write_text(str(generator.random()))

    def files_in(root):
        found = (Path(folder, name) for folder, dirs, files in os.walk(root) for name in dirs + files)
        return {str(path.relative_to(root)) for path in found if path.is_symlink() or path.is_file()}

    for _ in range(60):
        disturb(calc.root)
        calc.git("add", "--force", "--all")
        copy, content = sync(), set(calc.git("ls-files").splitlines())
        assert files_in(copy) - content <= ({"__pycache__/a.cpython-311.pyc"} if "a.py" in content else set())
        disturb(copy)
    assert (outside / "b.py").read_text() == "Not to be touched."
