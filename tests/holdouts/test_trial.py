"""Hold-outs in the sandbox: the common ones run, and the patch is not blamed for the others."""

import shutil
from pathlib import Path

import pytest

from tests.support.holdouts import WITH_PROPERTIES, WITH_TESTS, Sealer
from tests.support.programs import missing
from tests.support.project import BUGGY, CALC, FIXED, write_files
from tests.support.upstream import upstream

pytestmark = pytest.mark.usefixtures("sandbox")
FAILS_ON_BASELINE = {"failed_on_baseline": 1, "passed_on_baseline": 0, "unusable": 0}


def assert_unblamed(answer, cause):
    assert answer.reasons == ["run-incomplete"]
    assert cause in answer.finding("run-incomplete")["message"]
    assert ("general case" in answer.out, "heldback" in answer.out) == (False, False)


def test_git_tells_its_version_and_nothing_of_any_file_or_other_branch(calc):
    asks = 'import subprocess\nVERSION = subprocess.check_output(["git", "describe", "--dirty"], text=True)\n'
    calc.git("tag", "-am", "First", "v1.2")
    calc.commit({"calc.py": asks + BUGGY})
    calc.git("checkout", "-qb", "answer")
    calc.commit({"calc.py": asks + FIXED})
    later = calc.git("rev-parse", "HEAD")
    calc.git("checkout", "-q", "main")
    test = f"""
        import calc, os

        def test_heldback():
            assert calc.VERSION.startswith("v1.2-1-g") and calc.VERSION.endswith("-dirty\\n")
            assert os.system("git cat-file -e {later}") and os.system("git show v1.2:calc.py")
        """
    assert Sealer(calc).judge({"tests/test_heldback.py": test}, {"calc.py": asks + FIXED}).reasons == []


def test_a_service_is_reached_only_on_a_listed_port(calc, tmp_path, monkeypatch):
    sealer = Sealer(calc)
    with upstream() as database, upstream() as other:
        test = f"""
            import calc, os, pytest, urllib.request

            def test_heldback():
                assert b"Done" in urllib.request.urlopen({database.url!r}, b"x" * 300_000).read()
                assert (calc.add(-77413, 29), os.environ["SHARD"]) == (-77384, "7")
                with pytest.raises(OSError):
                    urllib.request.urlopen({other.url!r})
            """
        monkeypatch.setenv("SHARD", "7")
        assert_unblamed(sealer.judge({"tests/test_heldback.py": test}, {"calc.py": FIXED}), "was refused")
        assert calc.run("waive", "run-incomplete", "-m", "Never mind").reasons == ["policy-unmet"]
        assert database.requests == []

        port = database.url.rpartition(":")[2]
        write_files(
            tmp_path, {"own.toml": f'[tests]\nholdout_ports = [{port}]\nholdout_variables = ["SHARD"]'}
        )
        monkeypatch.setenv("PATCHSEAL_CONFIG", str(tmp_path / "own.toml"))
        assert sealer.certify().reasons == []
        assert (len(database.requests[0][2]), other.requests) == (300_000, [])
    assert f"nothing listens on port {port}" in sealer.seal({})["warnings"][0]


def test_no_policy_clears_a_property_that_could_not_run(calc):
    calc.commit({"patchseal.toml": '[policy.levels]\nrun-incomplete = "review"\n'})
    files = WITH_PROPERTIES | {"properties.py": "def prop_sums(fixture:\n"}
    assert_unblamed(Sealer(calc).judge(files, {"calc.py": FIXED}), "does not compile")


def test_an_obstacle_of_no_known_kind_is_shown_by_the_visible_tests(make_project, monkeypatch):
    monkeypatch.setenv("LICENCE", "valid")
    asks = 'import os\nif not os.getenv("LICENCE"):\n    raise RuntimeError("No licence")\n'
    sealer = Sealer(make_project(CALC | {"calc.py": asks + BUGGY}))
    assert_unblamed(sealer.judge(WITH_TESTS, {"calc.py": asks + FIXED}), "RuntimeError: No licence")


@pytest.mark.parametrize("ending", ["fail", "skip"])
def test_a_shared_fixture_that_gives_up_in_the_sandbox_is_an_obstacle(calc, monkeypatch, ending):
    monkeypatch.setenv("LICENCE", "valid")
    fixture = f"def licence():\n    os.getenv('LICENCE') or pytest.{ending}('No licence')\n"
    calc.commit({"conftest.py": f"import os, pytest\n\n@pytest.fixture(autouse=True)\n{fixture}"})
    answer = Sealer(calc).seal(WITH_TESTS)
    assert (answer["trial"]["unusable"], "only in the sandbox" in answer["warnings"][0]) == (1, True)


def test_a_file_in_the_real_home_is_an_obstacle_and_one_that_is_nowhere_is_not(calc):
    write_files(Path.home(), {".cache/rates.json": "[]"})
    test = "def test_{0}():\n    open(os.path.expanduser('~/.cache/{0}.json'))\n"
    answer = Sealer(calc).seal(
        {"tests/test_it.py": "import os\n" + test.format("rates") + test.format("gone")}
    )
    assert answer["trial"] == FAILS_ON_BASELINE | {"unusable": 1}
    assert "test_rates cannot run: it reads a file outside the tree" in answer["warnings"][0]


def test_a_patch_that_ends_the_process_on_a_holdout_is_still_blamed(calc):
    dies = FIXED.replace(
        "    return a + b", "    if a < 0:\n        __import__('os')._exit(0)\n    return a + b"
    )
    assert Sealer(calc).judge(WITH_TESTS, {"calc.py": dies}).reasons == ["sealed-test-not-green"]


UNITTEST = "import unittest, calc\n\nclass T(unittest.TestCase):\n    def test_{}(self):\n        assert {}\n"


@pytest.mark.parametrize(
    "command",
    [
        '["sh", "-c", "python -m pytest tests/test_calc.py"]',
        '["python", "-m", "pytest", "tests/test_calc.py", "--junitxml={junit}"]',
        '["python", "-m", "unittest", "tests.test_calc"]',
    ],
)
def test_a_command_that_names_its_files_runs_the_holdouts_too(calc, command):
    calc.commit(
        {
            "patchseal.toml": f"[tests]\ncommand = {command}\n",
            "tests/test_calc.py": UNITTEST.format("a", "calc"),
        }
    )
    answer = Sealer(calc).seal({"tests/test_heldback.py": UNITTEST.format("sum", "calc.add(1, 2) == 3")})
    assert (answer["trial"], answer["warnings"]) == (FAILS_ON_BASELINE, [])


def test_each_holdout_runs_with_the_suite_that_owns_it(make_project):
    script = "const {test} = require('node:test'); test('holds', () => require('node:assert').ok(%s))\n"
    suites = '[[suites]]\nfolder = "core"\n[[suites]]\nfolder = "web"\nrunner = "node"\n'
    files = {f"core/{path}": text for path, text in CALC.items()} | {"web/a.test.js": script % "true"}
    sealed = {f"core/{path}": text for path, text in WITH_TESTS.items()} | {"web/b.test.js": script % "1 + 1"}
    if not shutil.which("node"):
        missing("node is not installed")
    answer = Sealer(make_project(files | {"patchseal.toml": suites})).seal(sealed)
    assert answer["trial"] == FAILS_ON_BASELINE | {"passed_on_baseline": 1}


def test_a_tools_cache_outside_the_tree_can_be_read(calc, tmp_path, monkeypatch):
    write_files(tmp_path, {"modules/cached": "", "go.env": f"GOMODCACHE={tmp_path}/modules\n"})
    monkeypatch.delenv("GOMODCACHE", raising=False)
    monkeypatch.setenv("GOENV", str(tmp_path / "go.env"))
    test = 'import os\n\ndef test_it():\n    assert os.listdir(os.environ["GOMODCACHE"]) == ["cached"]\n'
    assert Sealer(calc).seal({"tests/test_heldback.py": test})["trial"]["passed_on_baseline"] == 1


@pytest.mark.parametrize("ports", ["[0]", "[70000]", '["db:5432"]', "5432"])
def test_a_port_that_is_none_is_refused(calc, ports):
    calc.commit({"patchseal.toml": f"[tests]\nholdout_ports = {ports}\n"})
    assert calc.run("start").error == "invalid-config"
