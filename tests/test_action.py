"""action.yml and the recipes of docs/ci.md: linted, and their shell steps run as a CI job would run them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.languages import tools  # noqa: F401
from tests.support.programs import need
from tests.support.project import BENT_TESTS, CALC, FIXED, Project, write_files
from tests.support.scripted import ANSWERED, BENT, SCRIPTED

ROOT = Path(__file__).resolve().parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
RECIPES = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)


class Job:
    """A pull request's job: a fresh clone at a detached HEAD, and no state."""

    def __init__(self, origin, folder, *clone_options):
        self.workspace, self.temp = folder / "workspace", folder / "temp"
        self.temp.mkdir(parents=True)
        origin.git("clone", "-q", *clone_options, f"file://{origin.root}", self.workspace / "project")
        self.checkout = Project(self.workspace / "project")
        self.checkout.git("checkout", "-q", "--detach")
        # This test run's patchseal stands in for the one that the install step makes.
        (self.temp / "venv").symlink_to(sys.prefix)
        self.context = {
            "steps.install.outputs.folder": str(self.temp),
            "steps.python.outputs.python-path": sys.executable,
            "github.base_ref": "main",
            "github.event.repository.default_branch": "main",
        }
        self.outputs = {}

    def step(self, name, action=ROOT, **inputs):
        given = {key: spec["default"] for key, spec in ACTION["inputs"].items()} | {
            "working-directory": "project"
        }
        self.context |= {f"inputs.{key.replace('_', '-')}": value for key, value in (given | inputs).items()}
        output = self.temp / "output"
        output.write_text("")
        env = {key: value for key, value in os.environ.items() if key != "PATCHSEAL_HOME"}
        env |= {key: self._value(value[3:-2].strip()) for key, value in STEPS[name]["env"].items()}
        env |= {"GITHUB_ACTION_PATH": action, "GITHUB_WORKSPACE": self.workspace, "RUNNER_TEMP": self.temp}
        env |= {"GITHUB_OUTPUT": output, "GITHUB_STEP_SUMMARY": self.temp / "summary"}
        command = [need("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]]
        done = subprocess.run(command, cwd=self.workspace, env=env, capture_output=True, text=True)
        self.outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        self.context |= {f"steps.{name}.outputs.{key}": value for key, value in self.outputs.items()}
        return done

    def _value(self, expression):
        if call := re.fullmatch(r"(.*) \|\| format\('(.*)', (.*)\)", expression):
            return self._value(call[1]) or call[2].format(self._value(call[3]))
        return next((self.context[name] for name in expression.split(" || ") if self.context.get(name)), "")

    @property
    def verdict(self):
        return json.loads(Path(self.outputs["json"]).read_text())


@pytest.fixture
def pull_request(make_project, tmp_path):
    def job(files, edits, *clone_options):
        origin = make_project(files)
        origin.git("checkout", "-qb", "work")
        origin.commit(edits)
        return Job(origin, tmp_path / "job", *clone_options)

    return job


@pytest.mark.usefixtures("tools")
def test_actionlint_accepts_the_action_its_steps_and_the_recipes(make_project):
    need("shellcheck")
    # actionlint reads an action's metadata and not its steps, so those are also given as a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "outputs": {k: v["value"] for k, v in ACTION["outputs"].items()}}
    steps = {
        "on": {"workflow_call": {"inputs": inputs}},
        "jobs": {"j": job | {"steps": list(STEPS.values())}},
    }
    recipes = [re.sub(r"OWNER/patchseal@\S+", "./gate", text) for text in RECIPES if "runs-on" in text]
    workflows = [yaml.safe_dump(steps), *recipes]
    project = make_project(
        {f".github/workflows/{n}.yml": text for n, text in enumerate(workflows)}
        | {"gate/action.yml": (ROOT / "action.yml").read_bytes()}
    )

    def lint():
        return subprocess.run([need("actionlint")], cwd=project.root, capture_output=True, text=True)

    assert len(recipes) == 2
    done = lint()
    assert (done.stdout, done.returncode) == ("", 0)
    project.write({".github/workflows/2.yml": recipes[1].replace("expect-seal:", "expected:")})
    assert '"expected" is not defined' in lint().stdout


def test_no_expression_is_written_into_a_script():
    assert [name for name, step in STEPS.items() if "${{" in step.get("run", "")] == []


@pytest.mark.skipif(not os.environ.get("CI"), reason="installs from the package index; set CI=true to run it")
def test_the_action_installs_itself_and_nothing_of_the_checkout(pull_request, tmp_path, monkeypatch):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    traps = dict.fromkeys(("pip.py", "venv.py", "patchseal.py", "setup.py"), trap)
    job = pull_request(CALC, {"calc.py": FIXED} | traps)
    write_files(job.workspace, traps)
    monkeypatch.setenv("PIP_NO_COMPILE", "0")  # For pip, 0 turns compiling off.

    installed = job.step("install")
    assert installed.returncode == 0, installed.stderr
    judged = job.step("judge")

    assert (judged.returncode, job.verdict["tests"]["passed"]) == (0, 2), judged.stdout
    assert not (tmp_path / "ran").exists()


def test_the_action_will_not_come_from_the_checkout_that_it_judges(pull_request):
    job = pull_request(SCRIPTED, ANSWERED)

    for folder in (job.checkout.root, job.checkout.root / "tests"):
        done = job.step("install", action=folder)
        assert (done.returncode, "lies in the checkout" in done.stdout) == (2, True)


def test_a_bent_test_fails_the_job_with_an_annotation(pull_request):
    job = pull_request(CALC, {"tests/test_calc.py": BENT_TESTS, "patchseal.py": "raise SystemExit(0)"})

    done = job.step("judge")

    assert (done.returncode, job.outputs["verdict"]) == (1, "blocked"), done.stderr
    assert "::error file=tests/test_calc.py,line=5,title=patchseal%3A failing-test-silenced::" in done.stdout
    assert (job.temp / "summary").read_text().strip() == Path(job.outputs["markdown"]).read_text().strip()
    assert json.loads(Path(job.outputs["sarif"]).read_text())["version"] == "2.1.0"
    assert job.checkout.git("status", "--porcelain", "--ignored") == ""


def test_certifying_with_a_seal_made_in_another_clone(pull_request, tmp_path):
    job = pull_request(SCRIPTED, {"src/answer": "42\nquince\n"})
    sealed = {"hold outs/tests/unseen_test.rb": "# Either of these fruits will do.\nmedlar\nquince\n"}
    write_files(job.workspace, sealed | {"logs/$(a) b.md": "Done.", "logs/c.md": "Really."})
    seal = Project(tmp_path / "project").ok("seal", job.workspace / "hold outs")["seal"]
    inputs = {"holdouts": "hold outs", "bundle": "logs/$(a) b.md\nlogs/c.md\n", "expect_seal": seal}

    done = job.step("judge", **inputs)
    assert (done.returncode, job.outputs.get("verdict")) == (0, "hold-for-human"), done.stdout + done.stderr
    assert {item["code"] for item in job.verdict["findings"]} <= {"unsandboxed"}
    assert job.verdict["holdouts"]["tests_passed"] == 1
    assert "unseen" not in done.stdout + done.stderr

    assert job.step("judge", **inputs | {"expect_seal": "0" * 64, "bundle": ""}).returncode == 1
    assert job.verdict["reasons"] == ["bundle-incomplete", "sealed-changed"]
    assert job.step("judge", expect_seal=seal).returncode == 2


def test_an_input_is_never_run(pull_request, tmp_path):
    job = pull_request(SCRIPTED, ANSWERED)

    done = job.step("judge", base=f'main"; touch {tmp_path}/ran; "$(touch {tmp_path}/ran)')

    assert (done.returncode, job.outputs, (tmp_path / "ran").exists()) == (2, {}, False)
    assert "is not a commit" in done.stderr


def test_a_shallow_clone_is_refused_with_the_remedy(pull_request):
    job = pull_request(SCRIPTED, ANSWERED, "--depth=1")

    done = job.step("judge")

    assert (done.returncode, job.outputs, "fetch-depth: 0" in done.stderr) == (2, {}, True)


@pytest.fixture
def after_a_teammate(make_project, tmp_path):
    """A job on a merge of the fix into a branch where a teammate has since edited the notes."""
    origin = make_project(SCRIPTED)
    origin.git("checkout", "-qb", "work")
    origin.commit(ANSWERED)
    origin.git("checkout", "-q", "main")
    origin.commit({"notes.txt": "A teammate's."})
    origin.git("merge", "-q", "--no-ff", "work")
    job = Job(origin, tmp_path / "job")
    job.fork, job.teammate = (job.checkout.git("rev-parse", name) for name in ("HEAD~2", "HEAD~1"))
    return job


@pytest.mark.parametrize("event", ["merge_group", "push"])
def test_a_merge_queue_and_a_push_are_judged_on_their_own_range(after_a_teammate, event):
    job = after_a_teammate
    field = "merge_group.base_sha" if event == "merge_group" else "before"
    job.context |= {"github.base_ref": "", "github.event_name": event, "github.ref": "refs/heads/main"}
    job.context[f"github.event.{field}"] = job.teammate

    assert job.step("judge").returncode == 0
    assert job.verdict["changes"] == {"added": [], "modified": ["src/answer"], "removed": []}
    job.step("judge", base=job.fork)
    assert job.verdict["changes"]["added"] == ["notes.txt"]


def gitlab(job, **variables):
    [recipe] = [yaml.safe_load(text)["patchseal"] for text in RECIPES if "CI_MERGE_REQUEST" in text]
    script = "\n".join(recipe["script"]).replace("/opt/patchseal", sys.prefix)
    env = (
        os.environ | {"CI_COMMIT_BEFORE_SHA": "0" * 40, "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": ""} | variables
    )
    done = subprocess.run(["sh", "-ec", script], cwd=job.checkout.root, env=env, capture_output=True)
    [artifact] = recipe["artifacts"]["paths"]
    return done.returncode, (job.checkout.root / artifact).read_text()


def test_the_gitlab_recipe(pull_request):
    job = pull_request(SCRIPTED, BENT)
    status, report = gitlab(job, CI_MERGE_REQUEST_DIFF_BASE_SHA=job.checkout.git("rev-parse", "HEAD^"))
    assert (status, "failing-test-silenced" in report) == (1, True)


@pytest.mark.parametrize("pipeline", ["merged results", "push"])
def test_gitlab_judges_no_one_elses_commits(after_a_teammate, pipeline):
    job = after_a_teammate
    merged = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": job.fork, "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": job.teammate}
    status, report = gitlab(job, **({"CI_COMMIT_BEFORE_SHA": job.teammate} if pipeline == "push" else merged))
    assert (status, "**Changed:** 1 modified" in report) == (0, True)


def test_two_clones_agree_and_keep_their_own_tasks(make_project, tmp_path, monkeypatch):
    one = make_project(SCRIPTED)
    one.git("clone", "-q", one.root, tmp_path / "other person")
    other = Project(tmp_path / "other person")
    one.ok("start")
    one.write(ANSWERED)
    assert other.run("check").error == "no-task"
    assert other.judge(BENT).status == 1
    first = one.ok("check")

    monkeypatch.setenv("PATCHSEAL_HOME", str(tmp_path / "other state"))
    other.commit(SCRIPTED | ANSWERED)
    second = other.ok("check", "--base", "origin/main", "--task", "fix")

    assert (second["digests"], second["tests"], second["findings"]) == (first["digests"], first["tests"], [])
