import pytest

from patchseal.project.command import files_run_by

TREE = {"Makefile", "calc.c", "calc.py", "ci/go.py", "run.sh", "web/runner.js"}


@pytest.mark.parametrize(
    ("command", "folder", "harness"),
    [
        (["make", "test"], "", {"Makefile"}),
        (["./run.sh", "{junit}"], "", {"run.sh"}),
        (["sh", "-c", "cc calc.c && python ci/go.py {junit}"], "", {"ci/go.py"}),
        (["python", "-m", "pytest", "--doctest-modules", "calc.py"], "", set()),
        (["node", "runner.js"], "web", {"web/runner.js"}),
    ],
)
def test_what_a_command_runs_is_harness_and_what_it_tests_is_not(command, folder, harness):
    assert files_run_by(command, folder, TREE) == harness
