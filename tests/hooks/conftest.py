import pytest

from tests.support.agents import Agent


@pytest.fixture(autouse=True)
def _without_mounts(monkeypatch):
    monkeypatch.setenv("PATCHSEAL_ISOLATION", "finder")


@pytest.fixture
def agent(calc):
    """Claude Code, at the beginning of its first turn in `calc`."""
    return Agent(calc.root).start().prompt()
