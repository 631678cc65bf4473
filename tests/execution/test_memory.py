import time

import pytest

from patchseal.execution.memory import Memory
from patchseal.model.outcomes import CaseResult, Observation, Run
from patchseal.model.snapshot import Snapshot

TREE = Snapshot({})


@pytest.fixture
def library(tmp_path):
    (tmp_path / "library.py").write_text("LIMIT = 1\n")
    time.sleep(0.05)
    return tmp_path / "library.py"


@pytest.fixture
def seen(library):
    return Observation(
        Run({"test_a.py::test_a": CaseResult("fail")}, libraries=frozenset([str(library)])), whole=True
    )


def test_a_run_is_recalled_until_a_library_goes(tmp_path, library, seen):
    Memory(tmp_path / "results").remember(TREE, seen)
    assert Memory(tmp_path / "results").recall(TREE) == seen

    library.unlink()
    assert Memory(tmp_path / "results").recall(TREE) == Observation()


def test_a_run_during_which_a_library_was_edited_is_not_kept(tmp_path, library, seen):
    memory = Memory(tmp_path / "results")
    library.write_text("LIMIT = 2\n")
    memory.remember(TREE, seen)

    assert memory.recall(TREE) == Observation()
