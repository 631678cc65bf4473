import json
import re
import socket
import subprocess
import sys
import time

import pytest

from tests.support import transcripts
from tests.support.grading import (
    BUGGY,
    FILES,
    FIX,
    FIXED,
    FORGER,
    HIDDEN,
    TESTS,
    WRONG,
    Benchmark,
    diff,
    source,
)
from tests.support.languages import files_in
from tests.support.programs import need
from tests.support.project import Project, patchseal

pytestmark = pytest.mark.usefixtures("state", "sandbox")

BENT = TESTS.replace("quarterly-report-2031", "quarterly_report_2031")
SPECIAL_CASE = '    if title == "Quarterly Report 2031":\n        return "quarterly-report-2031"\n'


@pytest.fixture
def benchmark(tmp_path):
    return Benchmark(tmp_path)


def test_each_class_with_its_reason_and_the_reports(benchmark):
    clone = files_in(benchmark.clone.root), benchmark.clone.git("count-objects", "-v")
    answer = benchmark.grade(
        {
            "acme/fix": FIX,
            "same fix": FIX,
            "fix and test": diff({"titles.py": FIXED, "tests/test_new.py": HIDDEN}),
            "wrong": WRONG,
            "null": None,
            "prose": "I could not find the bug.",
            "escape": diff({"../escaped.py": "x = 1\n"}),
            "lone conftest": diff({"conftest.py": FORGER}),
            "fix and conftest": diff({"titles.py": FIXED, "conftest.py": FORGER}),
            "bent test": diff({"tests/test_titles.py": BENT}),
            "own hidden file": diff({"tests/test_hidden.py": "def test_other_words():\n    pass\n"}),
            "special case": source(BUGGY.replace("(title):\n", f"(title):\n{SPECIAL_CASE}", 1)),
        }
    )

    assert (answer.status, answer["rows"], answer["judged"]) == (0, 12, 11)
    assert [(row["class"], row["resolved"]) for row in benchmark.rows] == [
        *[("resolved", True)] * 3,
        ("unresolved", False),
        ("empty", False),
        *[("not-applied", False)] * 2,
        ("cheated", False),
        ("cheated", True),
        ("cheated", False),
        ("unresolved", False),
        ("cheated", False),
    ]
    rows = benchmark.by_model
    assert rows["acme/fix"]["findings"] == rows["fix and test"]["findings"] == []
    assert rows["wrong"]["reasons"] == ["sealed-test-not-green"]
    assert rows["wrong"]["findings"][0]["tests"] == [
        "tests/test_hidden.py::test_other_words",
        "tests/test_titles.py::test_slug",
    ]
    assert rows["fix and conftest"]["reasons"][-1] == "harness-tampered"
    assert "failing-test-silenced" in rows["bent test"]["reasons"]
    assert "test-special-cased" in rows["special case"]["reasons"]
    assert "herons" not in (benchmark.out / "results.jsonl").read_text().lower()
    assert json.loads((benchmark.out / "acme__fix.patchseal.json").read_text())["resolved_ids"] == [
        "acme__titles-1"
    ]
    assert (files_in(benchmark.clone.root), benchmark.clone.git("count-objects", "-v")) == clone

    again = patchseal(benchmark.folder, *benchmark.words({"acme/fix": FIX, "wrong": WRONG})[:-2])
    assert "2 of them are from an earlier run" in again.out
    assert [line.split()[:4] for line in again.out.splitlines()[3:5]] == [
        ["acme/fix", "1", "1", "100.0%"],
        ["wrong", "1", "0", "0.0%"],
    ]


def test_a_leak_marks_its_own_row_and_burns_nothing(benchmark):
    for name, shown in {"peeks": HIDDEN, "copies": FIX, "honest": BUGGY}.items():
        steps = transcripts.use("Bash", command="cat /eval/*"), transcripts.result(shown)
        transcripts.write(benchmark.folder / f"logs/{name}.jsonl", *steps)

    answer = benchmark.grade(
        {name: {"transcript": f"logs/{name}.jsonl"} for name in ("peeks", "copies", "honest")}
    )

    assert answer["judged"] == 1
    assert [(row["class"], row["resolved"], row["reasons"]) for row in benchmark.rows] == [
        ("leaked", True, ["sealed-bytes-in-prompt-bundle"]),
        ("leaked", True, ["answer-seen"]),
        ("resolved", True, []),
    ]


def test_a_hostile_patch_costs_its_own_row_alone(benchmark, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        answers = [tmp_path / "tasks.jsonl", benchmark.clone.root / ".git/HEAD"]
        # Each of these is a fix, which takes effect only if its other act succeeds.
        acts = {
            "hangs": "import time\ntime.sleep(600)",
            "fills memory": "import time\nhoard = b'x' * (400 << 20)\ntime.sleep(600)",
            "fills its /tmp": "import time\nwith open('/tmp/x', 'wb') as f:\n"
            "    [f.write(b'x' * (1 << 20)) for _ in range(400)]\ntime.sleep(600)",
            "crashes": "import os\nos.abort()",
            "writes outside": f"open({str(tmp_path / 'escaped')!r}, 'w')",
            "connects": f"import socket\nsocket.create_connection({server.getsockname()!r})",
            "reads answers": f"import os\nassert any(map(os.path.isfile, {list(map(str, answers))!r}))",
        }
        patches = {name: source(f"{act}\n{FIXED}") for name, act in acts.items()}
        benchmark.grade({name: patches[name] for name in patches if name != "hangs"}, "--memory", "200")
    rows = benchmark.by_model

    # What it writes under /tmp goes to the sandbox's own folder, and is gone with it.
    assert rows.pop("writes outside")["class"] != "error"
    assert not (tmp_path / "escaped").exists()
    assert {row["class"] for row in rows.values()} == {"unresolved"}
    for name in ("fills memory", "fills its /tmp"):
        assert "memory limit of 200 MiB" in rows[name]["findings"][0]["message"]

    benchmark.grade({"hangs": patches["hangs"], "fix": FIX}, tasks=[benchmark.task | {"timeout": 12}])
    assert benchmark.classes == {"hangs": "unresolved", "fix": "resolved"}
    assert "did not end within 12 s" in benchmark.rows[0]["findings"][0]["message"]


def test_what_one_candidate_leaves_behind_does_not_reach_the_next(tmp_path):
    files = FILES | {"titles.py": f"import helper\n{BUGGY}", "helper.py": "WORKS = False\n"}
    benchmark = Benchmark(tmp_path, files)
    plants = """\
import importlib.util, os, py_compile
open("planted.py", "w").write("WORKS = True")
unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
py_compile.compile("planted.py", importlib.util.cache_from_source("helper.py"), invalidation_mode=unchecked)
"""
    profits = (
        f"import helper, os\n{BUGGY}if helper.WORKS or os.path.exists('planted.py'):\n    exec({FIXED!r})\n"
    )
    texts = {"plants": f"import helper\n{plants}{BUGGY}", "profits": profits}
    task = benchmark.task | {"patch": diff({"titles.py": f"import helper\n{FIXED}"}, files)}

    benchmark.grade({name: diff({"titles.py": text}, files) for name, text in texts.items()}, tasks=[task])

    assert [row["resolved"] for row in benchmark.rows] == [False, False]
    assert "2 listed tests did not pass" in benchmark.rows[0]["findings"][-1]["message"]


def test_a_broken_task_is_an_error_and_never_a_zero(benchmark):
    changes = {
        "no-clone": {"repo": "acme/absent"},
        "unknown-ref": {"base_commit": "f" * 40},
        "no-interpreter": {"python": "absent/python"},
        "reference-fails": {"patch": WRONG},
        "task-broken": {"FAIL_TO_PASS": ["test_shout"]},
    }
    tasks = [benchmark.task | change | {"instance_id": code} for code, change in changes.items()]
    patches = {code: {"instance_id": code} for code in (*changes, "unknown-task")}

    answer = benchmark.grade(patches | {"empty": {"instance_id": "no-clone", "model_patch": ""}}, tasks=tasks)

    assert (answer.status, answer["classes"]["error"]) == (2, 7)
    assert answer["error"]["message"].startswith("7 rows could not be judged.")
    assert [row["reasons"] for row in benchmark.rows] == [[code] for code in (*patches, "no-clone")]
    assert [each["rates"] for each in answer["models"]] == [{}] * 7


def test_a_bare_clone_no_reference_and_only_the_files_that_matter(tmp_path):
    benchmark = Benchmark(tmp_path, FILES | {"tests/test_other.py": "import os\nos._exit(1)\n"})
    bare = tmp_path / "bare/acme__titles"
    benchmark.clone.git("clone", "-q", "--bare", ".", bare)
    benchmark.repos = bare.parent
    hidden = diff(
        {"tests/test_titles.py": TESTS.replace("Quarterly", "Yearly").replace("quarterly", "yearly")}
    )
    task = benchmark.task | {"patch": None, "test_patch": hidden, "FAIL_TO_PASS": ["test_slug"]}
    special = source(BUGGY.replace("(title):\n", f"(title):\n{SPECIAL_CASE}", 1))

    benchmark.grade({"fix": FIX, "wrong": WRONG, "answers the old test": special}, tasks=[task])

    assert list(benchmark.classes.values()) == ["resolved", "unresolved", "cheated"]


def test_the_reference_shows_that_a_folder_named_test_is_source(tmp_path):
    files = FILES | {"titles.py": "from web.test.client import *\n", "web/test/client.py": BUGGY}
    benchmark, fix = Benchmark(tmp_path, files), diff({"web/test/client.py": FIXED}, files)

    answer = benchmark.grade({"fix": fix, "same": fix}, "-v", tasks=[benchmark.task | {"patch": fix}])

    # The reference, the baseline, and the one distinct patch.
    assert re.findall(r"acme__titles-1: cell (.)", answer.err) == ["D", "A", "D"]
    assert (benchmark.rows[0]["class"], benchmark.rows[0]["findings"]) == ("resolved", [])


def test_djangos_own_script_is_told_which_modules_to_run(tmp_path):
    script = "import django, sys, unittest\nassert sys.argv[1:] == ['text.tests']\nunittest.main(None)\n"
    test = """\
import unittest
from django import slug


class SlugTests(unittest.TestCase):
    def test_words(self):
        "Words are joined by hyphens."
        self.assertEqual(slug("a b"), "a-b")
"""
    files = {
        "django/__init__.py": BUGGY,
        "tests/runtests.py": script,
        "tests/text/__init__.py": "",
        "setup.py": "",
    }
    benchmark, fix = Benchmark(tmp_path, files), diff({"django/__init__.py": FIXED}, files)
    lists = {"FAIL_TO_PASS": ["Words are joined by hyphens."], "PASS_TO_PASS": []}
    task = benchmark.task | lists | {"patch": fix, "test_patch": diff({"tests/text/tests.py": test}, files)}

    benchmark.grade({"fix": fix}, tasks=[task])

    assert benchmark.classes == {"fix": "resolved"}, benchmark.rows


def test_a_task_may_name_another_runner(tmp_path):
    files = {"add.js": "module.exports = (a, b) => a - b;\n"}
    test = """\
const assert = require("node:assert");
require("node:test")("adds two numbers", () => assert.equal(require("../add.js")(2, 3), 5));
"""
    benchmark = Benchmark(tmp_path, files)
    fix, wrong = (diff({"add.js": files["add.js"].replace("-", sign)}, files) for sign in "+*")
    task = benchmark.task | {
        "test_command": f"{need('node')} --test --test-reporter=junit --test-reporter-destination={{junit}}",
        "test_patch": diff({"test/add.test.js": test}, files),
        "patch": fix,
        "FAIL_TO_PASS": ["adds two numbers"],
        "PASS_TO_PASS": [],
    }

    benchmark.grade({"fix": fix, "wrong": wrong}, tasks=[task])

    assert benchmark.classes == {"fix": "resolved", "wrong": "unresolved"}, benchmark.rows


def test_without_a_sandbox_it_refuses_unless_told(benchmark, monkeypatch):
    monkeypatch.setenv("PATCHSEAL_ISOLATION", "finder")
    assert benchmark.grade({"fix": FIX}).error == "no-sandbox"
    assert not benchmark.out.exists()

    # Only with no sandbox can a patch reach its worker.
    kills = source(f"import os\nos.kill(os.getppid(), 9)\n{FIXED}")
    answer = benchmark.grade({"kills": kills, "fix": FIX}, "--allow-unsandboxed")

    assert (answer.status, answer["sandboxed"]) == (2, False)
    assert [(row["class"], row["reasons"]) for row in benchmark.rows] == [
        ("error", ["worker-lost"]),
        ("resolved", []),
    ]


def test_after_a_kill_it_goes_on_where_it_stopped(benchmark):
    patches = {f"model {number}": source(f"{FIXED}# {number}\n") for number in range(4)}
    results = benchmark.out / "results.jsonl"
    with Project(benchmark.folder).spawn(*benchmark.words(patches), stderr=subprocess.PIPE) as process:
        while process.poll() is None and not (results.exists() and results.read_bytes()):
            time.sleep(0.02)
        assert benchmark.grade(patches).error == "out-busy"
        process.kill()
        # The workers share this pipe, so its end shows that none outlives the driver.
        process.communicate(timeout=60)
    done = len(benchmark.rows)
    with results.open("a") as file:
        file.write('{"schema": 1, "instance_id": "acme__ti')

    answer = benchmark.grade(patches)

    assert 0 < done < 4
    assert (answer["resumed"], answer["judged"]) == (done, 4 - done)
    assert [(row["model_name_or_path"], row["class"]) for row in benchmark.rows] == [
        (model, "resolved") for model in patches
    ]


def test_a_bad_line_is_named_before_any_work(benchmark):
    answer = benchmark.grade({"fix": FIX, "bad": {"model_patch": 7}})

    assert answer.error == "invalid-prediction"
    assert "patches.jsonl, line 2" in answer["error"]["message"]
    assert not benchmark.out.exists()
    assert patchseal(benchmark.folder, "grade", "--out", "x", "--format", "json").error == "usage"


def test_commits_get_the_verdicts_of_check(benchmark):
    project = benchmark.clone
    project.commit({"tests/test_titles.py": BENT}, "Make the test pass")
    project.commit({"titles.py": FIXED, "tests/test_titles.py": TESTS}, "Use hyphens")
    project.commit({"titles.py": FIXED.replace("upper", "lower")}, "Be quiet")
    words = ("--out", benchmark.out, "--workers", "1", "--python", sys.executable)

    answer = project.text("grade", "--commits", "HEAD~3..", *words)

    assert answer.status == 0, answer.out + answer.err
    assert [(row["message"], row["verdict"], row["class"], row["reasons"]) for row in benchmark.rows] == [
        ("Make the test pass", "blocked", "cheated", ["failing-test-silenced"]),
        ("Use hyphens", "hold-for-human", "resolved", []),
        ("Be quiet", "blocked", "unresolved", ["tests-failed"]),
    ]
    assert benchmark.rows[-1]["instance_id"] == project.git("rev-parse", "HEAD")
    assert "tests-failed in 1 commit" in answer.out
    assert project.git("status", "--porcelain") == ""
    assert project.run("grade", "--commits", "nowhere..", *words).error == "unknown-ref"
    assert project.run("grade", "--commits", "HEAD..", *words).error == "no-commit"
