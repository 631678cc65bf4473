"""The first release, installed from this repository's history, and the two promises made to its users.

1. A program that was written against it keeps working.
2. What it stored opens whole.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.console import Reader, serving
from tests.support.programs import missing
from tests.support.project import Project

RELEASE = "4f76707"
CHECKOUT = Path(__file__).parents[2]
_DECISIVE = ("verdict", "reasons", "state", "valid", "schema", "input", "seal", "baseline")


def observed(folder, installed, env):
    script, sample = Path(__file__).with_name("observe.py"), installed / "patchseal/cli/sample.py"
    done = subprocess.run([sys.executable, script, folder, sample], env=os.environ | env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = ["git", "-c", "safe.directory=*", "archive", "--prefix=release/", "-o", folder / "it.tar"]
    if subprocess.run([*archive, RELEASE], cwd=CHECKOUT, capture_output=True).returncode:
        missing(f"this checkout lacks commit {RELEASE}; run `git fetch --unshallow`")
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, folder / "it.tar"], check=True)
    return folder / "site"


def lost(old, new, place=""):
    """The places in `old` that `new` lacks. Values are compared where they are true or false."""
    if not isinstance(old, dict):
        return [f"{place} was {old}"] if isinstance(old, bool) and old != new else []
    return [
        each
        for key, value in old.items()
        for each in (lost(value, new[key], f"{place}/{key}") if key in new else [f"{place}/{key}"])
    ]


def shape(value):
    """Every key that JSON has at any depth, each with the type of its value."""
    if isinstance(value, dict):
        return {"object": None} | {f".{key}": shape(item) for key, item in value.items()}
    if isinstance(value, list):
        return {"list": None} | {key: item for each in value for key, item in shape(each).items()}
    return {} if value is None else {type(value).__name__.replace("float", "int"): None}


def test_a_loss_is_noticed():
    old = {"findings": [{"code": "a", "line": 1}], "valid": True}
    assert lost(shape(old), shape({"findings": [{"code": "b", "line": 2, "new": 0}], "valid": False})) == []
    assert lost(shape(old), shape({"findings": [{"line": "1"}], "valid": True})) == [
        "/.findings/.code",
        "/.findings/.line/int",
    ]


def test_both_promises_hold(installed, tmp_path, monkeypatch):
    # One test, so that workers do not each install and drive the release. Both versions work in one place.
    place = tmp_path / "place"
    new = observed(place, installed, {})
    place.rename(tmp_path / "of the new version")
    old = observed(place, installed, {"PYTHONPATH": str(installed)})
    assert (Path(old["file"]).is_relative_to(installed), old["file"] == new["file"]) == (True, False)

    assert_the_same_surface(old["surface"], new["surface"])
    assert_the_same_answers(old["session"], new["session"])
    monkeypatch.setenv("PATCHSEAL_HOME", str(place / "state"))
    project, binding = Project(place / "billing"), old["session"]["waiting"]["json"]["binding"]
    assert_the_same_routes(installed, project, binding)
    assert_what_was_stored_opens(project, old["session"], binding)


def assert_the_same_surface(old, new):
    assert lost(old, new) == []
    for name, command in old["commands"].items():
        now = new["commands"][name]
        assert now["arguments"][: len(command["arguments"])] == command["arguments"], name
        assert not any(now["arguments"][len(command["arguments"]) :]), name
        assert {flag for flag, it in now["options"].items() if it["required"]} <= command["options"].keys()
    for name, function in old["api"].items():
        if "parameters" in function:
            now = new["api"][name]
            assert now["positional"][: len(function["positional"])] == function["positional"], name
            assert {key for key, needed in now["parameters"].items() if needed} <= set(function["parameters"])


def assert_the_same_answers(old, new):
    assert {step: it["exit"] for step, it in new.items()} == {step: it["exit"] for step, it in old.items()}
    assert {it["exit"] for it in old.values()} == {0, 1, 2}
    for step, answer in old.items():
        before, after = answer["json"], new[step]["json"]
        if step == "log":  # Kinds of event differ in their data.
            before, after = ({it["kind"]: it for it in each["events"]} for each in (before, after))
        assert lost(shape(before), shape(after), step) == []
        assert all(after[key] == before[key] for key in _DECISIVE if key in before), (step, before, after)


def assert_the_same_routes(installed, project, binding):
    source = (installed / "patchseal/console/app.py").read_text()
    routes = re.findall(r'Route\("([^"]+)", [\w.]+(, methods=\["POST"\])?', source)
    assert len(routes) == 7
    with serving(project) as server:
        reader = Reader(server.announced["url"])
        csrf = re.search(r'name="csrf" value="([^"]+)"', reader.plan(binding).html)[1]
        for route, is_posted in routes:
            path, web = route.format(binding=binding), reader.client
            # A form without the binding reaches its route, and is refused there.
            answer = web.request(
                "POST" if is_posted else "GET", path, data={"csrf": csrf}, follow_redirects=True
            )
            assert answer.status_code in (200, 409), route


def assert_what_was_stored_opens(project, session, binding):
    chain = project.ok("verify")
    assert (chain["rows"], chain["head"]) == tuple(session["verify"]["json"][key] for key in ("rows", "head"))
    assert lost(shape(session["log"]["json"]), shape(project.ok("log").json)) == []
    attested = project.ok("verify", "../evidence.json")["statement"]
    assert attested["subject"] == session["attested"]["json"]["statement"]["subject"]
    assert project.ok("diff")["files"][0]["hunks"] == session["diff"]["json"]["files"][0]["hunks"]
    assert project.ok("status")["state"] == "awaiting-approval"
    project.ok("approve", binding, "--yes")
    assert project.ok("release", binding)["state"] == "released"
    again = project.ok("certify", "--bundle", "../chat.md")
    assert again["digests"].items() >= session["certify"]["json"]["digests"].items()
