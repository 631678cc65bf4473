import time

import pytest

from patchseal.tree.git import Git
from patchseal.tree.ignore import begin_listing
from patchseal.tree.watch import ListingCache

RULES = b"*.log\nbuild/\n"


@pytest.fixture
def remembered(calc, tmp_path):
    """A function that says whether the cache still vouches for the listing."""
    calc.write({"logs/old/a.log": "", "build/out.o": "", "loose/note": "", "tests/b.log": ""})
    (calc.root / "empty/deeper").mkdir(parents=True)

    def cache(key=b"key"):
        return ListingCache(str(tmp_path / "folders"), str(calc.root), key)

    time.sleep(0.05)
    began = time.time_ns()
    cache().remember(RULES, begin_listing(Git(calc.root), RULES)(), began)
    assert (cache().is_current(), cache(b"other rules").is_current()) == (True, False)
    return lambda: cache().is_current()


@pytest.mark.parametrize("folder", [".", "tests", "loose", "logs/old", "empty/deeper"])
def test_a_new_file_is_seen_wherever_git_would_look(calc, remembered, folder):
    calc.write({f"{folder}/new.py": ""})
    assert not remembered()


def test_tracking_an_ignored_file_is_seen(calc, remembered):
    calc.git("add", "-f", "tests/b.log")
    assert not remembered()


def test_an_ignored_folder_is_not_watched(calc, remembered):
    calc.write({"build/more.o": ""})
    assert remembered()


def test_a_folder_that_changed_while_git_listed_is_not_vouched_for(calc, tmp_path):
    time.sleep(0.05)
    began, listing = time.time_ns(), begin_listing(Git(calc.root), RULES)()
    calc.write({"tests/late.py": ""})
    ListingCache(str(tmp_path / "folders"), str(calc.root), b"key").remember(RULES, listing, began)
    assert not ListingCache(str(tmp_path / "folders"), str(calc.root), b"key").is_current()
