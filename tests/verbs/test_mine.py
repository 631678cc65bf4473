import json

import pytest

from tests.support.grading import FIX, FIXED, HIDDEN, WRONG, Benchmark

pytestmark = pytest.mark.usefixtures("state", "sandbox")


def test_a_fix_commit_becomes_a_task_that_grade_accepts(tmp_path):
    benchmark, file = Benchmark(tmp_path), tmp_path / "mined.jsonl"
    project = benchmark.clone
    project.git("remote", "add", "origin", "git@example.com:acme/titles.git")
    project.commit({"README.md": "Titles\n"}, "Describe it")
    project.commit({"titles.py": FIXED, "tests/test_hidden.py": HIDDEN}, "Use hyphens")
    project.commit({"titles.py": f"{FIXED}\n", "tests/test_hidden.py": f"{HIDDEN}\n"}, "Tidy")
    project.commit({"titles.py": FIXED}, "Tidy more")

    answer = project.ok("mine", "HEAD", "--out", file, "--workers", "1")

    [task] = map(json.loads, file.read_text().splitlines())
    assert (answer["commits"], answer["instance_ids"]) == (4, [task["instance_id"]])
    assert [each["why"] for each in answer["skipped"]] == [
        "It changes no source.",
        "No test fails without its source change and passes with it.",
        "It changes no test.",
    ]
    assert (task["repo"], task["problem_statement"]) == ("acme/titles", "Use hyphens")
    assert task["base_commit"] == project.git("rev-parse", "HEAD~3")
    assert task["FAIL_TO_PASS"] == [
        "tests/test_hidden.py::test_other_words",
        "tests/test_titles.py::test_slug",
    ]
    assert task["PASS_TO_PASS"] == ["tests/test_titles.py::test_shout"]
    assert "test_hidden" not in task["patch"]

    benchmark.grade({"fix": FIX, "wrong": WRONG}, tasks=[task])
    assert benchmark.classes == {"fix": "resolved", "wrong": "unresolved"}

    broken = project.run("mine", "HEAD", "--out", file, "--python", "absent/python")
    assert broken.error == "no-interpreter"
    assert json.loads(file.read_text()) == task
