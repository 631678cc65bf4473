"""Fixtures for approvals, as a plugin. Each stage is judged once, and every test gets a fresh copy of it."""

import shutil

import pytest

from tests.support.postgres import running_server
from tests.support.shipping import World


@pytest.fixture(scope="session")
def postgres_server():
    with running_server() as server:
        yield server


@pytest.fixture(scope="session")
def _stages(tmp_path_factory):
    """The ledger names work trees by their path, so each copy is put where its stage was built."""
    return tmp_path_factory.mktemp("world") / "home", {}


@pytest.fixture
def make_world(request, _stages, monkeypatch):
    home, built = _stages

    def make(stage, ledger="sqlite"):
        world = World(home)
        shutil.rmtree(home, ignore_errors=True)
        monkeypatch.setenv("PATCHSEAL_HOME", str(world.state))
        monkeypatch.setenv("PATCHSEAL_CONFIG", str(world.operator))
        server = request.getfixturevalue("postgres_server") if ledger == "postgres" else None
        saved = home.with_name(f"{stage}-{ledger}")

        def use_database(*template):
            name = server.new_database(*template)
            monkeypatch.setenv("PATCHSEAL_LEDGER", server.url(name))
            return name

        if saved not in built:
            database = server and use_database()
            world.build(stage)
            home.rename(saved)
            built[saved] = database
        shutil.copytree(saved, home, symlinks=True)
        if server:
            use_database(built[saved])
        return world

    return make


@pytest.fixture
def world(make_world):
    """A bug fixed and checked, with the target `production`."""
    return make_world("checked")


@pytest.fixture
def certified(make_world):
    return make_world("certified")


@pytest.fixture
def blocked(make_world):
    """A test bent to fit the bug."""
    return make_world("blocked")


@pytest.fixture(params=["sqlite", "postgres"])
def ledger_kind(request):
    return request.param


@pytest.fixture
def either(make_world, ledger_kind):
    """As `world`, once on each kind of ledger."""
    return make_world("checked", ledger_kind)


@pytest.fixture
def no_ledger_yet(request, ledger_kind, tmp_path, monkeypatch):
    """A place with no ledger yet, once for each kind."""
    world = World(tmp_path)
    world.project.root.mkdir()
    monkeypatch.setenv("PATCHSEAL_HOME", str(world.state))
    server = request.getfixturevalue("postgres_server") if ledger_kind == "postgres" else None
    if server:
        monkeypatch.setenv("PATCHSEAL_LEDGER", server.url(server.new_database()))
    return world
