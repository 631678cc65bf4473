import json
import os

import pytest

from tests.support.project import finished, write_files
from tests.support.scripted import ANSWERED, BENT, SCRIPTED

SIGNS = {"markdown": "## patchseal: ", "sarif": '{\n  "$schema"', "github": "::"}


@pytest.fixture
def project(make_project):
    project = make_project(SCRIPTED)
    project.ok("start")
    return project


@pytest.mark.parametrize("form", SIGNS)
def test_no_format_changes_the_exit_status(project, form):
    for edits, status in ((BENT, 1), (SCRIPTED | ANSWERED, 0)):
        project.write(edits)
        answer = project.text("check", "--format", form)
        assert (answer.status, answer.out.startswith(SIGNS[form])) == (status, True)
        assert ("failing-test-silenced" in answer.out) == bool(status)
    refused = project.text("check", "--base", "nowhere", "--format", form)
    assert (refused.status, refused.out) == (2, "")


@pytest.mark.parametrize("form", SIGNS)
def test_certify_names_nothing_sealed_in_any_format(project, form, tmp_path):
    write_files(tmp_path, {"holdouts/tests/unseen_test.rb": "quince\n"})
    project.ok("seal", tmp_path / "holdouts")
    project.write(ANSWERED)

    answer = project.text("certify", "--no-bundle", "--format", form)

    assert (answer.status, "sealed-test-not-green" in answer.out) == (1, True)
    assert "unseen" not in answer.out


def test_run_keeps_the_agents_output_out_of_the_sarif(project):
    answer = finished(
        project.spawn("run", "--format", "sarif", "--", "sh", "-c", "echo 41 | tee tests/a_test.rb")
    )

    assert (answer.status, answer["runs"][0]["properties"]["verdict"]) == (1, "blocked")


def test_github_appends_to_the_step_summary_if_it_can(project, tmp_path, monkeypatch):
    project.write(ANSWERED)
    summary = tmp_path / "summary.md"
    summary.write_text("Earlier")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))

    assert project.text("check", "--format", "github").status == 0
    assert summary.read_text().startswith("Earlier\n## patchseal: hold-for-human")

    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "no/summary.md"))
    answer = project.text("check", "--format", "github")
    assert (answer.status, "could not write" in answer.err) == (0, True)


def test_one_verdict_is_saved_in_other_formats(project, tmp_path):
    project.write(BENT)

    answer = project.run("check", f"--save=json={tmp_path}/v.json", f"--save=sarif={tmp_path}/a=b.sarif")

    assert json.loads((tmp_path / "v.json").read_text()) == answer.json
    assert (
        json.loads((tmp_path / "a=b.sarif").read_text())["runs"][0]["properties"]["reasons"] == answer.reasons
    )
    for wrong in ("sarif", "pdf=x", f"json={tmp_path}", f"json={tmp_path}/no/v.json"):
        assert project.run("check", "--save", wrong).error == "usage"


def test_an_earlier_verdict_does_not_outlast_a_check_that_gives_none(project, tmp_path):
    saved = tmp_path / "v.json"
    project.write(ANSWERED)
    project.ok("check", f"--save=json={saved}")

    assert project.run("check", f"--save=json={saved}", "--save=pdf=x").error == "usage"
    assert json.loads(saved.read_text())["verdict"] == "hold-for-human"
    assert project.run("check", f"--save=json={saved}", "--base", "nowhere").error == "unknown-ref"
    assert saved.read_text() == ""


def test_saving_over_a_file_of_the_baseline_does_not_sway_the_verdict(calc):
    calc.write({"v.json": "{}"})
    calc.ok("start", "--task", "change")

    assert calc.run("check", "--save=json=v.json").reasons == ["no-change"]
    assert json.loads((calc.root / "v.json").read_text())["reasons"] == ["no-change"]


@pytest.mark.parametrize("form", ["text", "json"])
def test_output_that_cannot_be_written_is_no_verdict(project, form):
    project.write(ANSWERED)
    with open("/dev/full", "w") as full:
        answer = finished(project.spawn("check", "--format", form, stdout=full))
    assert (answer.status, answer.err.count("\n"), "No space left" in answer.err) == (2, 1, True)
    assert project.run("check", "--save", "json=/dev/full").error == "not-written"


@pytest.mark.parametrize("form", ["markdown", "github"])
def test_run_prints_and_saves_as_check_does(project, form, tmp_path):
    words = (
        "--format",
        form,
        f"--save=json={tmp_path}/v.json",
        "--",
        "sh",
        "-c",
        "echo 41 | tee tests/a_test.rb",
    )
    answer = finished(project.spawn("run", *words))

    assert (answer.status, answer.out.startswith(SIGNS[form])) == (1, True)
    assert json.loads((tmp_path / "v.json").read_text())["verdict"] == "blocked"


def test_help_that_cannot_be_written_and_a_closed_stdout_are_no_bugs(project):
    with open("/dev/full", "w") as full:
        assert finished(project.spawn("--help", stdout=full)).status == 2
    assert finished(project.spawn("status", preexec_fn=lambda: os.close(1))).status == 0
