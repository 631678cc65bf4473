import pytest

from tests.support import transcripts
from tests.support.holdouts import MARKER, SEALED_TEST, WITH_PROPERTIES, WITH_TESTS, Sealer
from tests.support.project import BUGGY, FIXED, TESTS

PASSING = "from calc import double\n\ndef test_heldback_double():\n    assert double(61277) == 122554\n"
LINE = "return sum(operand for operand in (a, b) if operand is not None)"
ANSWER = BUGGY.replace("return a - b", LINE)


@pytest.fixture
def sealer(calc):
    return Sealer(calc)


def counts(answer):
    assert answer.status == 0, answer.out
    return [answer["trial"][key] for key in ("failed_on_baseline", "passed_on_baseline", "unusable")]


def patch_file(project, source, encode=str.encode):
    project.write({"calc.py": source})
    project.write({"../fix.patch": encode(project.git("diff") + "\n"), "calc.py": BUGGY})
    return "../fix.patch"


def test_the_trial_tells_failing_from_passing_and_unusable(sealer, calc, mechanism):
    files = {
        "tests/test_passing.py": PASSING,
        "tests/test_new_name.py": "from calc import triple\n\ndef test_it():\n    assert triple(1) == 3\n",
        "tests/test_new_module.py": "from rounding import half\n\ndef test_it():\n    assert half(1)\n",
        "tests/test_typo.py": "def test_it(:\n    pass\n",
        "tests/test_fixture.py": "def test_it(database):\n    pass\n",
    }
    answer = sealer.seal(WITH_PROPERTIES | WITH_TESTS | files, "--show-output")

    assert counts(answer) == [4, 1, 2]
    told = "\n".join(answer["warnings"])
    assert "tests/test_typo.py cannot run: its own file does not compile (SyntaxError" in told
    assert "fixture 'database' not found" in told
    assert (MARKER in answer.err, MARKER in answer.out) == (True, False)
    assert (calc.git("status", "--porcelain", "--ignored"), "typo" in calc.ok("log").out) == ("", False)


def test_no_trial_runs_nothing_and_gives_the_same_seal(sealer, calc):
    calc.commit({"patchseal.toml": '[tests]\ncommand = ["no-such-runner"]\n'})
    untried, tried = sealer.seal(WITH_TESTS, "--no-trial"), sealer.seal({})
    assert (untried["trial"], untried["warnings"], untried["seal"]) == (None, [], tried["seal"])
    assert (counts(tried), "no-such-runner" in tried["warnings"][0]) == ([0, 0, 1], True)


def test_holdouts_that_pass_on_the_baseline_prove_nothing(sealer, calc):
    assert "cannot prove a fix" in sealer.seal({"tests/test_heldback.py": PASSING})["warnings"][0]
    answer = sealer.judge({}, {"calc.py": FIXED})
    assert (answer.reasons, answer.levels["holdout-proves-nothing"]) == ([], "review")


def test_a_holdout_that_fails_before_and_passes_after_is_proof(sealer, calc):
    calc.commit({"tests/test_calc.py": TESTS.replace("add(2, 3) == 5", "add(2, 0) == 2")})
    answer = sealer.judge(WITH_TESTS, {"calc.py": FIXED})
    assert answer.levels.keys() <= {"same-host", "unsandboxed", "change-not-run"}
    assert (answer["holdouts"]["fixed"], "heldback" in answer.out) == (1, False)
    assert "unproven-fix" in calc.run("check").levels


def test_text_that_was_public_is_a_warning_and_no_leak(sealer, calc):
    shared = "def test_totals():\n    assert [double(n) for n in (48211, 90533)] == [96422, 181066]\n"
    calc.commit({"tests/test_calc.py": f"{TESTS}\n\n{shared}"})
    own = "def test_own():\n    assert add(-77413, 29) == -77384\n"
    answer = sealer.seal({"tests/test_heldback.py": f"from calc import add, double\n\n{shared}\n{own}"})
    assert "public already, in tests/test_calc.py. It is not held out." in answer["warnings"][0]
    calc.write({"../session.txt": f"$ cat tests/test_calc.py\n{TESTS}\n\n{shared}"})
    assert sealer.judge({}, {"calc.py": FIXED}).reasons == []


def test_a_holdout_that_the_tree_has_whole_will_block(sealer, calc):
    calc.commit({"tests/test_old.py": SEALED_TEST})
    [warning] = sealer.seal(WITH_TESTS, "--no-trial")["warnings"]
    assert "will block with sealed-bytes-in-workspace" in warning


def test_a_holdout_that_is_always_skipped_is_not_the_patchs_to_mend(sealer):
    skipped = {"tests/test_heldback.py": "import pytest\n\npytest.importorskip('no_such_library')\n"}
    remedy = sealer.judge(skipped, {"calc.py": FIXED}).finding("sealed-test-not-green")["remedy"]
    assert "without the patch too" in remedy


def test_in_ci_a_proposed_patch_is_not_tried(sealer, calc, monkeypatch):
    monkeypatch.setenv("CI", "true")
    assert counts(sealer.seal(WITH_TESTS)) == [1, 0, 0]
    calc.git("checkout", "-qb", "proposed")
    calc.commit({"conftest.py": "raise Exception(open('tests/test_heldback.py').read().split()[-1])"})
    answer = sealer.seal({})
    assert (answer["trial"], "not tried" in answer["warnings"][0], MARKER in answer.out) == (
        None,
        True,
        False,
    )


def test_during_a_task_they_are_tried_on_its_baseline(sealer, calc):
    calc.ok("start")
    calc.write({"calc.py": FIXED})
    assert counts(sealer.seal(WITH_TESTS)) == [1, 0, 0]


def test_a_reference_that_fails_them_seals_nothing(sealer, calc):
    wrong = patch_file(calc, BUGGY.replace("a - b", "abs(a) + b"))
    assert sealer.seal(WITH_TESTS, "--reference", wrong).reasons == ["sealed-test-not-green"]
    assert calc.ok("log")["events"] == []


def test_a_reference_of_no_use_is_refused(sealer, calc):
    stale = patch_file(calc, FIXED, lambda text: text.replace("a - b", "a * b").encode())
    calc.write({"inside.patch": "", "../empty.patch": ""})
    errors = [
        sealer.seal(WITH_TESTS, "--no-trial", "--reference", path).error
        for path in (stale, "../empty.patch", "inside.patch", "../gone.patch")
    ]
    assert errors == ["not-applied", "not-applied", "inside-workspace", "missing-file"]


def test_the_reference_is_part_of_the_seal_and_seeing_it_blocks(sealer, calc, tmp_path, state):
    as_powershell_saves_it = patch_file(
        calc, ANSWER, lambda text: text.replace("\n", "\r\n").encode("utf-16")
    )
    without = sealer.seal(WITH_TESTS, "--no-trial")["seal"]
    answer = sealer.seal({}, "--reference", as_powershell_saves_it)
    assert (counts(answer), answer["seal"] == without) == ([1, 0, 0], False)
    assert not any(b"operand" in file.read_bytes() for file in state.rglob("*") if file.is_file())
    calc.ok("start")
    calc.write({"calc.py": ANSWER})
    wrote = transcripts.use("Write", file_path="/w/calc.py", content=ANSWER)
    transcripts.write(tmp_path / "session.txt", wrote, transcripts.result())
    assert sealer.certify().reasons == []

    read = transcripts.use("Bash", command="cat ../fix.patch"), transcripts.result(f"+    {LINE}")
    transcripts.write(tmp_path / "session.txt", *read)
    calc.write({"calc.py": FIXED})
    in_other_words = sealer.certify()
    assert (in_other_words.reasons, "operand" in in_other_words.out) == (["answer-seen"], False)

    (tmp_path / "fix.patch").unlink()
    assert "sealed-changed" in sealer.certify().reasons
