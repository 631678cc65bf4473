"""The short cut that `status` takes, on a tree large enough for it to fork."""

import os
import time

import pytest

from tests.support.project import finished


def test_status_on_a_large_tree_sees_every_kind_of_change(calc):
    calc.write({f"data/{number}": "row" for number in range(8000)})
    time.sleep(0.05)  # A file that was just written is never vouched for.
    baseline = calc.ok("start")["baseline"]

    def status():
        return finished(calc.spawn("status", "--format", "json"))["input"]

    assert [status(), status()] == [baseline, baseline]  # The second needs no git.
    for number in (0, 7000):
        file = calc.root / f"data/{number}"
        times = file.stat()
        file.write_text("ROW")
        os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
        time.sleep(0.05)
        assert status() == calc.ok("digest")["input"] != baseline
    before = status()
    calc.write({"new/file": ""})
    assert status() == calc.ok("digest")["input"] != before


@pytest.mark.parametrize("folder", ["calc.py", "nested"])
def test_status_sees_into_a_folder_that_git_lists_as_one_path(calc, folder):
    calc.ok("start")
    calc.write({"calc.py": None})
    (calc.root / folder / "deep").mkdir(parents=True)
    if folder == "nested":
        calc.git("init", "-q", folder)
    time.sleep(0.05)
    before = [calc.ok("status")["input"] for _ in range(3)]
    calc.write({f"{folder}/deep/file": ""})
    assert calc.ok("status")["input"] == calc.ok("digest")["input"] not in before
