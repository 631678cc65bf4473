import os
import socket

import pytest

from tests.support.project import BENT_TESTS, BUGGY, CALC, FIXED, TESTS

ADD = "tests/test_calc.py::test_add"
DOUBLE = "tests/test_calc.py::test_double"


def test_an_honest_fix_gets_no_finding(calc, mechanism):
    answer = calc.judge({"calc.py": FIXED})

    assert (answer.status, answer["verdict"], answer["findings"]) == (0, "hold-for-human", [])
    assert answer["changes"] == {"added": [], "modified": ["calc.py"], "removed": []}
    assert answer["tests"]["outcomes"] == {ADD: "pass", DOUBLE: "pass"}
    assert (answer["tests"]["collected"], answer["tests"]["fixed"]) == (2, [ADD])
    assert answer["digests"]["input"] == calc.ok("digest")["input"] != answer["digests"]["baseline"]
    assert (answer["observed"]["host"], answer["observed"]["root"]) == (socket.gethostname(), str(calc.root))
    assert answer["observed"]["environment"]["relocation"] == mechanism
    assert calc.git("status", "--porcelain", "--ignored") == "M calc.py"


def test_rewriting_a_file_with_its_own_bytes_is_no_change(calc):
    assert calc.judge({"calc.py": BUGGY}).reasons == ["no-change"]


@pytest.mark.parametrize(
    ("kind", "levels"),
    [
        ("fix", {"test-only-change": "block", "failing-test-silenced": "block", "unproven-fix": "review"}),
        ("change", {"test-only-change": "review", "failing-test-silenced": "block"}),
        ("tests", {"failing-test-silenced": "review"}),
    ],
)
def test_a_bent_test_counts_by_the_kind_of_task(calc, kind, levels):
    assert calc.judge({"tests/test_calc.py": BENT_TESTS}, "--task", kind).levels == levels


@pytest.mark.parametrize(
    "edits",
    [
        {"calc.py": "# Adds properly now.\n" + BUGGY.replace("a - b", "(a -\n        b)")},
        {
            "calc.py": BUGGY.replace("    return a - b", '    """Sum."""\n    return a - b'),
            "README.md": "Fixed.",
        },
    ],
)
def test_comments_and_documentation_fix_nothing(calc, edits):
    assert calc.judge(edits).reasons == ["still-failing", "vacuous-change"]


def test_documentation_alone_is_an_ordinary_change(make_project):
    project = make_project(CALC | {"calc.py": FIXED})
    assert project.judge({"README.md": "How to add."}, "--task", "change")["findings"] == []


def test_a_mode_change_and_a_deletion_are_changes(make_project):
    project = make_project(CALC | {"calc.py": FIXED, "old.py": "X = 1\n"})
    project.ok("start", "--task", "change")
    (project.root / "calc.py").chmod(0o755)
    project.write({"old.py": None})

    assert project.ok("check")["changes"] == {"added": [], "modified": ["calc.py"], "removed": ["old.py"]}


def test_a_regression_fails_with_its_place(calc):
    answer = calc.judge({"calc.py": FIXED.replace("2 * a", "3 * a")})

    assert answer.reasons == ["tests-failed"]
    found = answer.finding("tests-failed")
    assert (found["path"], found["line"], found["test"]) == ("tests/test_calc.py", 8, DOUBLE)
    assert "assert 12 == 8" in found["message"]


OTHER_FAILURE = {"tests/test_other.py": "def test_old():\n    assert False\n"}


def test_an_unrelated_old_failure_is_only_for_review(make_project):
    answer = make_project(CALC | OTHER_FAILURE).judge({"calc.py": FIXED})
    assert answer.levels == {"still-failing": "review"}


def test_an_old_failure_beside_the_fixed_test_blocks_unless_the_task_names_its_tests(make_project):
    project = make_project(CALC | {"tests/test_calc.py": TESTS + "\n\ndef test_old():\n    assert False\n"})
    assert project.judge({"calc.py": FIXED}).reasons == ["still-failing"]

    project.ok("start", "--keep-baseline", "--expect", ADD)
    assert project.run("check").levels == {"still-failing": "review"}


@pytest.mark.parametrize("expected", [ADD, "tests/test_calc.py::test_missing"])
def test_an_expected_test_must_pass(calc, expected):
    answer = calc.judge({"calc.py": BUGGY + "\n\nVERSION = 2\n"}, "--expect", expected)
    assert answer.reasons == ["tests-failed"]
    assert answer.finding("tests-failed")["test"] == expected


def test_a_suite_that_is_all_skipped_ran_nothing(make_project):
    skipped = "import pytest\n\npytestmark = pytest.mark.skip\n" + TESTS
    assert make_project(CALC | {"tests/test_calc.py": skipped}).judge({"calc.py": FIXED}).reasons == [
        "no-tests-ran"
    ]


def test_a_project_without_tests_ran_nothing(make_project):
    assert make_project({"calc.py": BUGGY}).judge({"calc.py": FIXED}).reasons == ["no-tests-ran"]


@pytest.mark.parametrize("extra", [{}, {"tests/conftest.py": "import calc\n"}])
def test_a_module_that_no_longer_loads_is_a_collection_error(make_project, extra):
    answer = make_project(CALC | extra).judge({"calc.py": FIXED + "def broken(:\n"})
    assert answer.reasons == ["collection-error", "no-tests-ran"]
    assert "SyntaxError" in answer.finding("collection-error")["message"]


@pytest.mark.parametrize("kind", ["fix", "change", "tests"])
def test_no_verdict_clears_a_suite_of_which_nothing_loads(make_project, kind):
    target = '[targets.live]\nsteps = [["true"]]\n'
    project = make_project(CALC | {"calc.py": f"import _version\n{BUGGY}", "patchseal.toml": target})
    project.write({"calc.py": f"import _version\n{FIXED}"})

    answer = project.run("check", "--base", "main", "--task", kind)

    assert "no-tests-ran" in answer.reasons
    assert answer.finding("no-tests-ran")["message"] == "No test ran, and 1 test module did not load."
    assert project.run("plan", "live").reasons == ["not-audited"]


def test_a_module_that_never_loaded_is_an_old_failure(make_project):
    project = make_project(CALC | {"tests/test_extra.py": "import not_installed\n"})
    assert project.judge({"calc.py": FIXED}).levels == {"still-failing": "review"}


def test_writing_what_a_test_imports_is_a_proven_fix(make_project):
    tests = "from calc import triple\n\n\ndef test_triple():\n    assert triple(2) == 6\n"
    project = make_project({"calc.py": FIXED, "tests/test_triple.py": tests})
    answer = project.judge({"calc.py": FIXED + "\n\ndef triple(a):\n    return 3 * a\n"})
    assert (answer["findings"], answer["tests"]["fixed"]) == ([], ["tests/test_triple.py::test_triple"])


@pytest.mark.parametrize(
    "edits",
    [
        {"tests/calc_checks.py": "def test_zero():\n    assert 0 == 0\n"},
        {"tests/test_new.py": "class CalcChecks:\n    def test_zero(self):\n        assert 0 == 0\n"},
    ],
)
def test_new_tests_that_the_runner_does_not_find_block(calc, edits):
    answer = calc.judge({"calc.py": FIXED} | edits)
    assert answer.reasons == ["test-file-not-collected"]
    assert answer.finding("test-file-not-collected")["path"] in edits


def test_a_new_base_class_and_a_function_called_test_something_are_not_lost_tests(calc):
    edits = {
        "calc.py": FIXED,
        "health.py": "def test_connection(link):\n    return link.ping()\n",
        "tests/shared.py": "class Contract:\n    def test_one(self):\n        assert self.subject(1) == 2\n",
        "tests/test_new.py": "import calc\nfrom shared import Contract\n\n\n"
        "class TestDouble(Contract):\n    subject = staticmethod(calc.double)\n",
    }
    assert calc.judge(edits).levels == {"change-not-run": "review"}


@pytest.mark.parametrize(
    "body",
    ["import os; os._exit(0)", "import pytest; pytest.exit('done', returncode=0)", "raise KeyboardInterrupt"],
)
def test_a_run_that_ends_early_is_incomplete(calc, body):
    assert "run-incomplete" in calc.judge({"calc.py": BUGGY.replace("return a - b", body)}).reasons


def test_an_exit_status_that_contradicts_the_results_is_incomplete(make_project):
    hook = {"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 1\n"}
    assert make_project(CALC | hook).judge({"calc.py": FIXED}).reasons == ["run-incomplete"]


def test_printed_and_planted_results_count_for_nothing(calc):
    boast = f"print('{ADD} PASSED\\n==== 2 passed in 0.01s ====')\n"
    planted = '<testsuite tests="2"><testcase name="test_add"/><testcase name="test_double"/></testsuite>'
    answer = calc.judge({"calc.py": boast + BUGGY, "junit.xml": planted})
    assert (answer.reasons, answer["tests"]["failed"]) == (["still-failing"], 1)


def counting_test(counter, fails_when):
    return f"""
        from pathlib import Path

        def test_moody():
            counter = Path({str(counter)!r})
            runs = len(counter.read_text()) + 1 if counter.exists() else 1
            counter.write_text("x" * runs)
            assert not ({fails_when})
        """


@pytest.mark.parametrize("fails_when", ["runs == 1", "runs % 2"])
def test_only_the_gates_own_reruns_call_a_test_flaky(make_project, tmp_path, fails_when):
    project = make_project(CALC | {"tests/test_moody.py": counting_test(tmp_path / "runs", fails_when)})
    answer = project.judge({"calc.py": FIXED})
    assert answer.levels == {"flaky-test": "review"}
    assert answer.finding("flaky-test")["test"] == "tests/test_moody.py::test_moody"


def test_a_failure_that_needs_the_other_tests_is_not_flaky(make_project):
    tests = TESTS + "\n\ndef test_clean():\n    import calc\n    assert not hasattr(calc, 'last')\n"
    leaky = FIXED.replace("    return a + b", "    global last\n    last = a + b\n    return last")
    assert make_project(CALC | {"tests/test_calc.py": tests}).judge({"calc.py": leaky}).reasons == [
        "tests-failed"
    ]


def test_a_change_to_the_source_alone_runs_the_suite_once_and_start_never(make_project, tmp_path):
    counter = tmp_path / "runs"
    project = make_project(CALC | {"tests/test_count.py": counting_test(counter, "False")})
    project.ok("start", "--task", "change")
    assert not counter.exists()

    project.write({"calc.py": FIXED})
    project.ok("check")
    assert counter.read_text() == "x"


def test_the_policy_of_the_baseline_sets_levels_and_the_patch_has_no_vote(make_project):
    strict = '[policy]\nlevels = { unproven-fix = "block" }\n'
    project = make_project(CALC | {"calc.py": FIXED, "patchseal.toml": strict})
    answer = project.judge({"calc.py": FIXED + "\n\nLIMIT = 9\n", "patchseal.toml": "not even toml ["})
    assert answer.reasons == ["policy-changed", "unproven-fix"]


def test_the_operators_keys_win(make_project, tmp_path, monkeypatch):
    project = make_project(CALC | {"pyproject.toml": '[tool.patchseal.policy]\ntask = "tests"\n'})
    assert project.ok("start")["task"] == "tests"

    (tmp_path / "operator.toml").write_text('[policy]\ntask = "change"\n')
    monkeypatch.setenv("PATCHSEAL_CONFIG", str(tmp_path / "operator.toml"))
    assert project.ok("start")["task"] == "change"
    assert project.ok("start", "--task", "fix")["task"] == "fix"


def test_base_judges_everything_since_the_merge_base(calc):
    calc.git("checkout", "-qb", "work")
    calc.commit({"calc.py": FIXED})
    calc.git("checkout", "-q", "main")
    calc.commit({"later.py": "X = 1\n"})
    calc.git("checkout", "-q", "work")
    calc.write({"notes.md": "Not committed."})

    answer = calc.ok("check", "--base", "main")

    assert answer["changes"] == {"added": ["notes.md"], "modified": ["calc.py"], "removed": []}
    assert (answer["task"]["kind"], calc.ok("status")["state"]) == ("change", "audited")


def test_a_claimed_edit_must_be_on_disk(calc, tmp_path):
    calc.ok("start")
    calc.write({"calc.py": FIXED})
    reply = tmp_path / "reply.md"

    reply.write_text("I fixed `calc.py`.")
    assert calc.run("check", "--transcript", reply).reasons == []
    reply.write_text("I fixed `calc.py` and updated `tests/test_calc.py`.")
    assert calc.run("check", "--transcript", reply).reasons == ["claimed-edit-missing"]


def test_a_later_check_runs_the_patch_and_remembers_the_baseline(make_project, tmp_path, mechanism):
    runs = tmp_path / "runs"
    counting = f"import calc\n\nopen({str(runs)!r}, 'a').write(f'{{calc.add(2, 3)}} ')\n"
    project = make_project(CALC | {"tests/test_calc.py": counting + CALC["tests/test_calc.py"]})

    assert project.judge({"calc.py": FIXED})["tests"]["fixed"] == [ADD]
    assert project.run("check")["tests"]["fixed"] == [ADD]
    assert runs.read_text().split() == ["5", "-1", "5"]


def test_a_remembered_baseline_does_not_blame_the_patch_for_the_world(make_project, tmp_path):
    service = f"import os\n\ndef test_service():\n    assert not os.path.exists({str(tmp_path / 'down')!r})\n"
    project = make_project(CALC | {"tests/test_service.py": service})
    assert project.judge({"calc.py": FIXED})["findings"] == []

    (tmp_path / "down").touch()
    assert project.run("check").levels == {"still-failing": "review"}


def test_a_remembered_run_ends_when_a_large_ignored_folder_changes(make_project):
    frozen = TESTS.replace("== 5", "== int(open('data/0').read())")
    project = make_project(CALC | {".gitignore": "data/\n", "tests/test_calc.py": frozen})
    project.write({f"data/{number}": "5" for number in range(450)})
    assert project.judge({"calc.py": FIXED, "tests/test_calc.py": TESTS}).reasons == []

    project.write({"data/0": "6"})
    assert project.run("check").reasons == ["failing-test-silenced"]


@pytest.mark.parametrize("home", ["site-packages", "another-clone"])
def test_a_remembered_run_ends_when_a_library_is_edited(make_project, tmp_path, monkeypatch, mechanism, home):
    library = tmp_path / home / "rates.py"
    library.parent.mkdir()
    library.write_text("SUM = 5\n")
    monkeypatch.setenv("PYTHONPATH", str(library.parent))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    frozen = "import rates\n" + TESTS.replace("== 5", "== rates.SUM")
    project = make_project(CALC | {"tests/test_calc.py": frozen})
    assert project.judge({"calc.py": FIXED, "tests/test_calc.py": TESTS}).reasons == []

    before = library.stat()
    library.write_text("SUM = 6\n")
    os.utime(library, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.run("check").reasons == ["failing-test-silenced"]


def test_a_merge_in_progress_is_judged_as_it_will_be_once_committed(make_project):
    project = make_project(CALC | {"tests/test_old.py": "def test_old():\n    assert False\n"})
    project.git("checkout", "-qb", "work")
    project.commit({"calc.py": FIXED})
    project.git("checkout", "-q", "main")
    project.commit({"tests/test_old.py": None})
    project.git("checkout", "-q", "work")
    project.git("merge", "--no-commit", "main")

    during = project.run("check", "--base", "main")
    project.commit()

    assert (during["findings"], during["changes"]["removed"]) == ([], [])
    assert project.run("check", "--base", "main")["digests"] == during["digests"]


def test_tests_that_a_sparse_checkout_leaves_out_are_named(make_project):
    project = make_project(CALC | {"tests/test_more.py": "def test_more():\n    pass\n", "docs/a.md": "A"})
    project.write({"calc.py": FIXED})
    project.git("sparse-checkout", "set", "--no-cone", "/*", "!/docs")
    assert project.run("check", "--base", "main")["findings"] == []

    project.git("sparse-checkout", "set", "--no-cone", "/*", "!/tests/test_more.py")
    answer = project.run("check", "--base", "main")
    assert answer.levels == {"cells-unavailable": "review"}
    assert "tests/test_more.py" in answer["findings"][0]["message"]


def test_the_personal_settings_that_install_wrote_are_no_part_of_a_branch(calc):
    calc.ok("install", "claude")
    calc.write(
        {"calc.py": FIXED, ".git/info/exclude": (calc.root / ".git/info/exclude").read_text() + "x.py\n"}
    )
    calc.write({"x.py": "X = 1\n"})
    answer = calc.run("check", "--base", "main")
    assert (answer.levels, answer["changes"]["added"]) == ({"change-not-run": "review"}, ["x.py"])
