import shutil
import socket
import threading

import httpx
import pytest
import uvicorn

from patchseal.console.app import Patience, application
from patchseal.console.server import access_for
from patchseal.views.index import Index
from tests.support.console import Reader, Shop
from tests.support.project import CALC, FIXED, Project


@pytest.fixture(scope="session")
def _judged(tmp_path_factory):
    """The folder of a project whose honest fix has been checked, and a copy of it to restore."""
    folder, kept = tmp_path_factory.mktemp("console"), tmp_path_factory.mktemp("kept")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATCHSEAL_HOME", str(folder / "state"))
        project = Project.create(folder / "project", CALC)
        assert project.judge({"calc.py": FIXED}, "-m", "Fix addition").reasons == []
    return folder, shutil.copytree(folder, kept / "copy", symlinks=True)


@pytest.fixture
def state(_judged, monkeypatch):
    # The ledger knows a work tree by its path, so each test gets the same folder, as new.
    folder, kept = _judged
    shutil.rmtree(folder)
    shutil.copytree(kept, folder, symlinks=True)
    monkeypatch.setenv("PATCHSEAL_HOME", str(folder / "state"))
    return folder / "state"


@pytest.fixture
def shop(state, monkeypatch):
    return Shop(Project(state.parent / "project"), monkeypatch)


@pytest.fixture
def patience():
    """A busy machine must not turn a quick probe into a slow one."""
    return Patience(60, 60)


@pytest.fixture
def access(state, patience):
    """A console outside any checkout. It runs in this process, to spare the start-up and share the clock."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        access = access_for("127.0.0.1", *listener.getsockname(), None)
        app = application(access, str(state.parent), Index(), patience)
        config = uvicorn.Config(app, lifespan="off", log_config=None)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield access
        server.should_exit = True
        thread.join()


@pytest.fixture
def stranger(access):
    """A client that has not logged in."""
    with httpx.Client(base_url=access.origin, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def reader(stranger, access):
    return Reader(access.login_url, stranger)
