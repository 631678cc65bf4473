import hashlib
import json
import socket
import sqlite3
import subprocess
import zlib

import pytest

from tests.support.holdouts import FIXTURE, MARKER, SEALED_TEST, WITH_PROPERTIES, WITH_TESTS
from tests.support.project import BUGGY, FIXED, patchseal, write_files

HALF_FIXED = BUGGY.replace("a - b", "abs(a) + abs(b)")
NOT_GREEN = "sealed-property-not-green"


@pytest.fixture
def holdouts(tmp_path):
    return tmp_path / "holdouts"


@pytest.fixture
def begin(calc, holdouts, tmp_path):
    """Seals hold-outs, starts a task and makes the patch."""

    def begin(files, source=FIXED):
        write_files(holdouts, files)
        write_files(tmp_path, {"session.txt": "The agent read calc.py and fixed it.\n"})
        calc.ok("seal", holdouts, "--no-trial")
        calc.ok("start")
        calc.write({"calc.py": source})

    return begin


@pytest.fixture
def certify(calc, tmp_path):
    return lambda *words: calc.run("certify", "--bundle", tmp_path / "session.txt", *words)


def with_predicate(body, parameters="fixture"):
    return WITH_PROPERTIES | {
        "properties.py": f"import calc, os, time\ndef prop_sums({parameters}):\n    {body}\n"
    }


def test_an_honest_fix_passes_both_kinds_of_holdout(calc, begin, certify, mechanism, state, tmp_path):
    begin(WITH_PROPERTIES | WITH_TESTS)

    answer = certify("--reveal")

    assert set(answer.levels) == {"same-host"} | ({"unsandboxed"} if mechanism == "finder" else set())
    assert answer["holdouts"] == {
        "tests": 1,
        "tests_passed": 1,
        "rows": 1,
        "rows_passed": 1,
        "not_run": 0,
        "fixed": 2,
    }
    assert [
        (row["cohort"], row["fixture"], row["status"], type(row["seed"])) for row in answer["results"]
    ] == [
        ("sealed", "sealed/heldback.json", "pass", int),
        ("prompt", "prompt/tiny.json", "pass", int),
    ]
    bundle = (tmp_path / "session.txt").read_bytes()
    assert (state / "bundles" / hashlib.sha256(bundle).hexdigest()).read_bytes() == bundle
    assert hashlib.sha256(bundle).hexdigest() in calc.ok("log").out
    [report] = (state / "reports").iterdir()
    manifest = tmp_path / "holdouts/cohort_manifest.json"
    assert patchseal(tmp_path, "audit", manifest, "holdouts", "session.txt", report).reasons == []


def test_a_half_fix_fails_and_nothing_sealed_travels_back(calc, begin, certify, state, holdouts):
    loud = "print(fixture); assert all(calc.add(r['a'], r['b']) == r['sum'] for r in fixture), fixture"
    begin(with_predicate(loud) | WITH_TESTS, HALF_FIXED)
    assert calc.run("check").reasons == []
    assert calc.ok("status")["state"] == "needs-audit"

    answers = [
        certify(),
        calc.text("certify", "--no-bundle"),
        calc.run("status"),
        calc.run("log"),
        calc.text("log"),
    ]

    assert answers[0].reasons == [NOT_GREEN, "sealed-test-not-green"]
    shown = "".join(answer.out + answer.err for answer in answers)
    digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in holdouts.rglob("*heldback*")]
    assert [secret for secret in (MARKER, "heldback", *digests) if secret in shown] == []
    revealed = certify("--reveal").out + calc.run("log", "--reveal").out + calc.run("status", "--reveal").out
    assert ("heldback" in revealed, MARKER in revealed) == (True, False)
    stored = [file.read_bytes() for file in state.rglob("*") if file.is_file()]
    ledger = sqlite3.connect(state / "ledger.sqlite3")
    stored += [zlib.decompress(data) for [data] in ledger.execute("SELECT data FROM attachments")]
    ledger.close()
    assert not any(MARKER.encode() in data for data in stored)


def test_the_seal_prints_lines_that_sha256sum_accepts(calc, holdouts):
    write_files(holdouts, WITH_PROPERTIES | {"tests/odd\\name\n.txt": "x"})
    lines = calc.text("seal", holdouts, "--no-trial", "--format", "sha256sum").out

    assert (
        subprocess.run(
            ["sha256sum", "-c", "--strict"], input=lines, text=True, capture_output=True
        ).returncode
        == 0
    )
    assert len(lines.splitlines()) == 4


def test_seal_warns_of_what_will_bite(calc, holdouts):
    write_files(holdouts, WITH_PROPERTIES)
    assert calc.ok("seal", holdouts / "cohort_manifest.json")["warnings"] == []

    write_files(holdouts, {"sealed/heldback.json": "[1, 2]", "properties.py": ""})
    no_function, too_plain = calc.ok("seal", holdouts, "--no-trial")["warnings"]
    assert ("prop.sums" in no_function, "heldback.json" in too_plain) == (True, True)


def test_nothing_sealed_is_no_certification(calc, begin, certify):
    calc.ok("start")
    calc.write({"../session.txt": "Hello"})
    assert certify().error == "no-seal"

    begin({"README.md": "To do."})
    assert certify().reasons == ["empty-sealed-cohort"]


@pytest.mark.parametrize(
    "edit",
    [with_predicate("return True"), {"sealed/heldback.json": None}, {"tests/conftest.py": ""}],
    ids=["predicate", "gone", "added"],
)
def test_holdouts_that_changed_after_the_start(begin, certify, holdouts, edit):
    begin(WITH_PROPERTIES)
    write_files(holdouts, edit)
    answer = certify()
    assert answer.reasons == ["sealed-changed"]
    assert "heldback" not in answer.out


def test_a_seal_is_pinned_by_start_or_by_expect_seal(calc, holdouts, certify):
    write_files(holdouts, WITH_PROPERTIES | {"../session.txt": "Hello"})
    seal = calc.ok("seal", holdouts)["seal"]
    calc.write({"calc.py": FIXED})

    assert certify("--base", "main").levels.get("seal-not-pinned") == "review"
    assert certify("--base", "main", "--expect-seal", seal).levels.keys() <= {"unsandboxed"}
    assert certify("--base", "main", "--expect-seal", "0" * 64).reasons == ["sealed-changed"]


def test_a_leak_burns_the_fixture_until_it_is_replaced(calc, begin, certify, holdouts, tmp_path):
    begin(WITH_PROPERTIES)
    write_files(tmp_path, {"session.txt": json.dumps({"tool_result": FIXTURE})})
    assert certify().reasons == ["sealed-bytes-in-prompt-bundle"]
    assert calc.run("waive", "sealed-bytes-in-prompt-bundle", "-m", "Never mind").status == 1

    write_files(tmp_path, {"session.txt": "A new conversation."})
    calc.ok("start", "--keep-baseline")
    burned = certify()
    assert burned.reasons == ["sealed-burned"]
    assert "--keep-baseline" in burned.finding("sealed-burned")["remedy"]

    write_files(
        holdouts, {"sealed/heldback.json": '[{"id": "pW8-fresh-44Lq-Zr1x", "a": 615, "b": 9, "sum": 624}]'}
    )
    calc.ok("seal", holdouts)
    assert certify().reasons == ["sealed-changed"]
    calc.ok("start", "--keep-baseline")
    answer = certify()
    assert (answer.reasons, answer["task"]["kept_baseline"]) == ([], True)


def test_a_fixture_that_was_ever_committed_is_reachable(calc, begin, certify):
    calc.commit({"old/orders.json": FIXTURE})
    calc.commit({"old/orders.json": None})
    begin(WITH_PROPERTIES)
    assert certify().reasons == ["sealed-bytes-in-workspace"]


def test_no_bundle_runs_the_holdouts_and_can_be_waived(calc, begin):
    begin(WITH_PROPERTIES)
    assert calc.run("certify").error == "missing-bundle"
    answer = calc.run("certify", "--no-bundle")
    assert (answer.reasons, answer["holdouts"]["rows_passed"]) == (["bundle-incomplete"], 1)

    assert calc.ok("waive", "bundle-incomplete", "-m", "A person wrote it.")["state"] == "audited"


def test_a_failure_is_never_erased_by_a_later_pass(calc, begin, certify, holdouts, tmp_path, monkeypatch):
    monkeypatch.setenv("PATCHSEAL_ISOLATION", "finder")
    begin(with_predicate(f"return calc.add(1, 1) == 2 and os.path.exists({str(tmp_path / 'luck')!r})"))
    assert certify().reasons == [NOT_GREEN]

    (tmp_path / "luck").touch()
    calc.ok("flake-note", "--property", "prop.sums", "--fixture", "sealed/heldback.json", "-m", "Bad luck")
    answer = certify()
    assert (answer.reasons, answer["holdouts"]["rows_passed"]) == ([NOT_GREEN], 1)


def test_a_timeout_is_cleared_by_a_pass_together_with_a_note(
    calc, begin, certify, holdouts, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATCHSEAL_ISOLATION", "finder")
    calc.commit({"patchseal.toml": '[tests]\nholdout_timeout = "1s"\n'})
    slow = f"time.sleep(0 if len(fixture) == 1 or os.path.exists({str(tmp_path / 'luck')!r}) else 60)"
    begin(with_predicate(f"{slow}; return calc.add(1, 1) == 2"))
    assert [row["status"] for row in certify("--reveal")["results"]] == ["timeout", "pass"]

    (tmp_path / "luck").touch()
    assert certify().reasons == [NOT_GREEN]
    note = ("flake-note", "--property", "prop.sums", "-m", "The machine was busy", "--fixture")
    assert calc.run(*note, "prompt/tiny.json").reasons == ["flake-note-not-sealed-keyed"]
    calc.ok(*note, holdouts / "sealed/heldback.json")
    assert certify().reasons == []


def test_a_predicate_passes_only_by_returning_true(begin, certify):
    bodies = {
        "true": ("return calc.add(seed, 0) == seed and fixture == b'raw'", "pass"),
        "idle": ("return True", "pass"),
        "truthy": ("return 'yes'", "fail"),
        "asserts": ("assert False", "fail"),
        "raises": ("raise KeyError", "error"),
        "exits": ("os._exit(0)", "error"),
    }
    manifest = {"sealed": ["blob.bin"], "properties": [f"prop.{name}" for name in (*bodies, "undefined")]}
    predicates = "".join(
        f"def prop_{name}(fixture, seed):\n    {body}\n" for name, (body, _) in bodies.items()
    )
    begin(
        {
            "cohort_manifest.json": json.dumps(manifest),
            "blob.bin": "raw",
            "properties.py": f"import calc, os\n{predicates}",
        }
    )

    answer = certify("--reveal")

    assert [row["status"] for row in answer["results"]] == [
        *(status for _, status in bodies.values()),
        "error",
    ]
    assert answer.finding("vacuous-property")["message"].startswith("prop.idle ")


def test_each_sealed_test_must_pass_in_its_own_time_on_the_frozen_harness(calc, begin, certify):
    calc.commit(
        {"patchseal.toml": '[tests]\nholdout_timeout = "1s"\n', "pytest.ini": "[pytest]\ntestpaths = tests\n"}
    )
    others = (
        "import pytest, time\ndef test_slow():\n    time.sleep(60)\ndef test_skipped():\n    pytest.skip()\n"
    )
    begin(
        {"checks/test_heldback.py": SEALED_TEST, "checks/test_others.py": others, "checks/test_none.py": ""},
        HALF_FIXED,
    )
    calc.write({"conftest.py": "import calc\n\ncalc.add = lambda a, b: a + b\n"})

    results = {
        each["test"].rpartition("::")[2]: each["status"] for each in certify("--reveal")["sealed_tests"]
    }

    assert results == {
        "test_heldback_negative": "fail",
        "test_slow": "timeout",
        "test_skipped": "skip",
        "checks/test_none.py": "missing",
    }


def test_the_sandbox_has_no_network_no_secrets_and_nothing_writable(
    calc, begin, certify, sandbox, state, tmp_path, monkeypatch
):
    monkeypatch.setenv("DEPLOY_TOKEN", "secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        test = f"""
            import os, socket, pytest

            def test_confined():
                assert "DEPLOY_TOKEN" not in os.environ
                assert not os.path.exists({str(state / "ledger.sqlite3")!r})
                assert os.system("git show HEAD:calc.py") != 0
                with pytest.raises(OSError):
                    socket.create_connection({server.getsockname()!r}, 2)
                open("inside-the-copy", "w").close()
                os.system("touch {tmp_path / "escaped"}")
            """
        begin({"tests/test_confined.py": test})
        assert certify().reasons == []
    assert not (tmp_path / "escaped").exists()
    assert not (calc.root / "inside-the-copy").exists()


def test_check_cannot_see_the_holdouts_or_the_ledger(calc, begin, sandbox, holdouts, state):
    begin(WITH_PROPERTIES)
    hidden = [str(holdouts / "sealed/heldback.json"), str(state / "ledger.sqlite3")]
    peek = f"import os\n\ndef test_peek():\n    assert not any(map(os.path.exists, {hidden}))\n"
    calc.write({"tests/test_peek.py": peek})
    assert calc.run("check").reasons == []


def test_holdouts_wear_out_after_five_patches(calc, begin, certify):
    begin(WITH_PROPERTIES)
    calc.ok("start", "--keep-baseline", "--task", "change")
    worn = []
    for attempt in (1, 2, 3, 4, 5, 5, 6):
        calc.write({"calc.py": f"{FIXED}\n\nATTEMPT = {attempt}\n"})
        worn.append("holdout-worn" in certify().levels)
    assert worn == [False] * 6 + [True]


def test_a_suite_that_cannot_start_in_the_sandbox_says_why(calc, begin, certify, sandbox, tmp_path):
    script = f"touch {tmp_path}/cache/lock && exec python -m pytest"
    (tmp_path / "cache").mkdir()
    calc.commit({"patchseal.toml": f'[tests]\ncommand = ["sh", "-c", "{script}"]\n'})
    begin(WITH_TESTS)

    answer = certify()

    assert answer.reasons == ["run-incomplete"]
    assert "cannot touch" in answer.finding("run-incomplete")["message"]
    assert "heldback" not in answer.out
