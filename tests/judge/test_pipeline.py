import pickle
import re

import pytest
from msgspec.structs import replace

from patchseal.judge.pipeline import judge
from patchseal.session.site import open_site
from patchseal.session.submission import Submission
from tests.support.project import BENT_TESTS, BUGGY, CALC, FIXED


def test_a_pickled_request_is_judged_with_the_given_variables_and_no_record(make_project, monkeypatch):
    test = "import os\n\n\ndef test_variables():\n    assert os.environ['SOURCE'] == 'resources'\n"
    project = make_project(CALC | {"tests/test_variables.py": test})
    project.ok("start")
    project.write({"calc.py": FIXED})
    monkeypatch.setenv("SOURCE", "process")
    with open_site(project.root) as site:
        submission = Submission.open(site, cached=False)
        request, resources = pickle.loads(pickle.dumps(submission.request)), submission.resources
        events = list(site.ledger.events())

        verdict = judge(request, replace(resources, variables=resources.variables | {"SOURCE": "resources"}))

        assert (verdict.reasons, verdict.tests.fixed) == ((), ("tests/test_calc.py::test_add",))
        assert list(site.ledger.events()) == events


@pytest.mark.parametrize("source", [BUGGY + "UNUSED = 1\n", BUGGY.replace("a - b", "a - b + 0 * a")])
def test_a_silenced_test_takes_five_starts_at_most_and_each_is_logged(make_project, tmp_path, source):
    count = f"open({str(tmp_path / 'starts')!r}, 'a').write('.')\n"
    project = make_project(CALC | {"conftest.py": count, "tests/test_b.py": "def test_b():\n    pass\n"})
    project.ok("start")
    project.write({"calc.py": source, "tests/test_calc.py": BENT_TESTS})

    answer = project.run("check", "-v")

    assert answer.reasons == ["failing-test-silenced"]
    runs = re.findall(r"^patchseal: cell ([A-D]), (.+), [\d.]+ s: (.+)$", answer.err, re.MULTILINE)
    assert runs[0] == ("D", "all tests", "the patch's own tests always run")
    assert len(runs) == len((tmp_path / "starts").read_text()) <= 5
    assert "cell D" not in project.run("check").err


def test_the_verdict_states_what_its_runner_lacks(make_project):
    config = '[tests]\ncommand = ["python", "-m", "pytest", "--junitxml={junit}"]\n'
    project = make_project(CALC | {"patchseal.toml": config})

    [suite] = project.judge({"calc.py": FIXED})["suites"]

    assert (suite["runner"], suite["ran"], "control-test" in suite["lacks"]) == ("junit", True, True)
    assert "cannot run a part of the suite" in " ".join(project.text("check").out.split())
