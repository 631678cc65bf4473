import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from patchseal.execution import bubblewrap
from tests.support.programs import missing, use_oldest
from tests.support.project import CALC, Project

pytest_plugins = ["tests.support.quick", "tests.support.raised_codes"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=15)


def pytest_configure(config):
    settings.load_profile("quick" if config.getoption("quick") else "seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Public sample files that are kept beside the checkout, not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public sample data is not beside this checkout")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _away_from_home(tmp_path_factory):
    """No test reads the developer's settings or writes to their home folder."""
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text("[user]\nname = Developer\nemail = developer@example.com\n")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("GIT_", "PATCHSEAL_", "XDG_", "GITHUB_", "SSH_AUTH", "PYTHONDONTWRITE")):
                patch.delenv(name)
        patch.setenv("HOME", str(home))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        # Sample projects are tested with this interpreter, without the cost of our own pytest plugins.
        patch.setenv("VIRTUAL_ENV", sys.prefix)
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        yield


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("PATCHSEAL_HOME", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.fixture
def make_project(tmp_path, state):
    return lambda files, name="project": Project.create(tmp_path / name, files)


@pytest.fixture
def calc(make_project):
    """A project with one bug, one test that shows it, and one that passes."""
    return make_project(CALC)


@pytest.fixture
def oldest(monkeypatch):
    use_oldest(monkeypatch)


@pytest.fixture
def sandbox():
    if not bubblewrap.available(sandbox=True):
        missing("bubblewrap does not work here")


@pytest.fixture(params=["bubblewrap", "finder"])
def mechanism(request, monkeypatch):
    """Runs a test once with each way of making imports load the copy."""
    if request.param == "finder":
        monkeypatch.setenv("PATCHSEAL_ISOLATION", "finder")
    else:
        request.getfixturevalue("sandbox")
    return request.param
