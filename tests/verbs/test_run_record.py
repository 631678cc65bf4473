import json
import resource
import sys

import pytest

from tests.support import transcripts
from tests.support.holdouts import FIXTURE, WITH_PROPERTIES
from tests.support.project import FIXED, finished, write_files
from tests.support.upstream import upstream

AGENT = f"""
    import json, os, pathlib, sys, urllib.request

    for file in sys.argv[1:]:
        body = json.dumps({{"messages": [{{"role": "user", "content": open(file).read()}}]}})
        urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body.encode()).read()
    pathlib.Path("calc.py").write_text({FIXED!r})
    """


@pytest.fixture
def model(tmp_path, monkeypatch):
    write_files(tmp_path, {"agent.py": AGENT, "pasted.txt": FIXTURE})
    with upstream() as server:
        for name, url in server.variables.items():
            monkeypatch.setenv(name, url)
        yield server


@pytest.fixture
def sealed(calc, tmp_path):
    write_files(tmp_path / "holdouts", WITH_PROPERTIES)
    calc.ok("seal", tmp_path / "holdouts", "--no-trial")


def words(*files, options=()):
    return ("--record", *options, "--", sys.executable, "../agent.py", *files)


def test_the_recording_is_the_bundle_now_and_later(calc, model, sealed, state):
    answer = calc.run("run", *words("calc.py"))

    assert (answer.reasons, answer["holdouts"]["rows_passed"], len(model.requests)) == ([], 1, 1)
    calc.ok("gc")
    [recording] = (state / "bundles").iterdir()
    assert model.requests[0][2] in recording.read_bytes()
    assert calc.ok("certify")["digests"]["bundle"] == answer["digests"]["bundle"]


def test_a_holdout_in_a_request_is_found(calc, model, sealed):
    assert calc.run("run", *words("calc.py", "../pasted.txt")).reasons == ["sealed-bytes-in-prompt-bundle"]


def test_a_recording_with_no_request_is_incomplete_even_with_no_seal(calc, model):
    answer = calc.run("run", *words())
    assert answer.reasons == ["bundle-incomplete"]
    assert "no request" in answer.finding("bundle-incomplete")["message"]


def test_the_transcript_is_held_against_the_recording(calc, model, tmp_path):
    transcripts.write(tmp_path / "log", *(transcripts.claude("assistant", text) for text in ("Hm.", "Done.")))
    answer = calc.run("run", *words("calc.py", options=("--bundle", "../log")))
    assert "lacks 1 model turn" in answer.finding("bundle-incomplete")["message"]


def test_after_a_failed_write_the_agent_goes_on_and_the_bundle_is_incomplete(calc, model, tmp_path):
    write_files(tmp_path, {"large.txt": json.dumps(list(range(400_000)))})
    process = calc.spawn(
        *("run", "--format", "json", *words("calc.py", "../large.txt", "calc.py")),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
    )
    answer = finished(process)
    assert (answer.reasons, len(model.requests)) == (["bundle-incomplete"], 3)
    assert "File too large" in answer.err


def test_an_upstream_that_is_no_url_opens_no_task(calc, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "localhost")
    assert calc.run("run", *words()).error == "invalid-setting"
    assert calc.run("status").error == "no-task"
