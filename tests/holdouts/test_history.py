import pytest

from patchseal.holdouts import history
from patchseal.model.leaks import Secret
from patchseal.tree.git import Git
from patchseal.tree.state import StateFolder
from tests.support.holdouts import FIXTURE

SECRET = Secret("heldback.json", FIXTURE.encode())


@pytest.fixture
def search(calc, state, monkeypatch):
    """Gives the suspects' content, and how many objects were read to find them."""
    asked, real = [], history.git_objects
    monkeypatch.setattr(history, "git_objects", lambda git, oids: asked.extend(oids) or real(git, oids))

    def search(secret=SECRET):
        asked.clear()
        suspects = history.SuspectObjects(Git(calc.root), StateFolder(state), [secret], ())
        return len(asked), [stream.read() for _, stream in suspects]

    return search


def test_only_new_objects_are_read_and_a_leak_is_never_forgotten(calc, search):
    assert search() == (5, [])
    assert search() == (0, [])

    calc.commit({"orders.json": FIXTURE})
    calc.git("reset", "-q", "--hard", "HEAD~")
    assert search() == (3, [SECRET.data])
    assert search() == (1, [SECRET.data])


def test_another_seal_reads_all_again(calc, search):
    calc.commit({"orders.json": FIXTURE})
    assert search(Secret("other.json", b'{"id": "pW8-fresh-44Lq-Zr1x-77Qe"}')) == (8, [])
    assert search() == (8, [SECRET.data])
