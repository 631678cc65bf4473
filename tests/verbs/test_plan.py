"""What can be planned, and each of the three digests both ways."""

import os
import shutil
import sys

import pytest
from msgspec.structs import replace

from patchseal.model.records import Judged, Planned
from tests.support.project import BUGGY, FIXED, finished, write_files

pytest_plugins = ["tests.support.worlds"]


def digests(world):
    return world.ok("plan", "production")["digests"]


def moved(before, after):
    return [name for name in before if before[name] != after[name]]


def test_a_plan_shows_its_steps_digests_and_binding_and_runs_nothing(world):
    plan = world.ok("plan", "production")
    assert (plan["steps"], plan["changes"]["modified"]) == ([world.deploy], ["calc.py"])
    assert plan["digests"]["input"] == world.ok("digest")["input"]
    text = world.project.text("plan", "production").out
    assert all(digest in text for digest in (plan["binding"], *plan["digests"].values()))
    assert (world.standing, world.runs) == (("awaiting-approval", None), 0)


def test_content_with_no_clean_verdict_cannot_be_planned(world):
    world.write({"calc.py": FIXED + "# later\n"})
    refusal = world.run("plan", "production")
    assert (refusal.reasons, refusal["state"]) == (["not-audited"], "needs-audit")
    world.write({"calc.py": FIXED})
    assert world.plan()
    world.ok("start")
    assert world.run("plan", "production").reasons == ["not-audited"]


def test_blocked_content_cannot_be_planned_even_under_a_row_that_calls_it_clean(blocked):
    assert blocked.run("plan", "production")["state"] == "blocked"
    blocked.replay(blocked.rows(Judged)[0], reasons=())
    assert blocked.run("plan", "production").reasons == ["not-audited"]


def test_where_a_seal_exists_only_a_certification_on_it_counts(certified):
    before = digests(certified)
    write_files(
        certified.home,
        {"holdouts/tests/test_more.py": "import calc\n\n\ndef test_z():\n    assert calc.add(0, 71) == 71\n"},
    )
    certified.ok("seal", certified.home / "holdouts", "--no-trial")
    certified.ok("start", "--keep-baseline")
    certified.ok("check")
    assert "not certified" in certified.run("plan", "production").finding("not-audited")["message"]
    assert certified.certify().reasons == []
    assert moved(before, digests(certified)) == ["plan"]


def test_an_unchanged_world_has_the_same_digests_later_elsewhere_and_under_another_umask(world):
    world.target(probe=world.probe, expires="2h")
    world.live.write_text(BUGGY)
    first = world.ok("plan", "production")
    for path in (world.live, *world.project.root.rglob("*.py")):
        os.utime(path, (1, 1))
        path.chmod(0o660)
    world.write({"debug.log": "ignored", "__pycache__/calc.pyc": "cache"})
    env = {"PYTHONHASHSEED": "4711", "TZ": "Asia/Tokyo", "LC_ALL": "C"}
    again = finished(world.project.spawn("plan", "production", "--format", "json", env=env, umask=0o077))
    below = world.ok("plan", "production", folder="tests")
    world.write({"__pycache__/calc.pyc": None})
    far = world.clone("far away").ok("plan", "production")
    for plan in (again, below, far):
        assert (plan["binding"], plan["digests"]) == (first["binding"], first["digests"])


def test_the_layout_of_the_operators_file_is_no_part_of_the_plan(world):
    world.target(steps=[["true"]], expires="2h")
    before = digests(world)
    text = (
        "# Shipping\r\n[targets.staging]\r\nsteps=[['x']]\r\n"
        "[targets.production]\r\napprovals=1\r\nexpires='2h'\r\nsteps=[['true']]"
    )
    world.operator.write_bytes(text.encode("utf-16"))
    assert digests(world) == before


def test_each_change_of_steps_or_rules_gives_another_plan_digest(world):
    world.allow("reviewer")
    variants = [
        {"steps": [["a", "b"]]},
        {"steps": [["a b"]]},
        {"steps": [["ab"]]},
        {"steps": [["a", "b", ""]]},
        {"steps": [["a"], ["b"]]},
        {"steps": [["b"], ["a"]]},
        {},
        {"expires": "2h"},
        {"approvals": 2},
        {"approvers": "allowed_signers"},
    ]
    seen = [digests(world) for rules in variants if not world.target(**rules)]
    assert len({each["plan"] for each in seen}) == len(variants)
    assert len({(each["input"], each["target"]) for each in seen}) == 1


def test_another_kind_of_task_gives_another_plan_digest(world):
    before = digests(world)
    world.ok("start", "--keep-baseline", "--task", "change")
    world.ok("check")
    assert moved(before, digests(world)) == ["plan"]


def test_each_change_of_content_gives_another_input_digest(world):
    """Among them trees that would collide if names, kinds and bytes were simply joined."""
    root, seen = world.project.root / "data", [world.ok("digest")["input"]]
    for make in [
        lambda: write_files(root, {"a": "bc"}),
        lambda: write_files(root, {"ab": "c"}),
        lambda: write_files(root, {"a": "b", "c": ""}),
        lambda: write_files(root, {"a": "", "b": "c"}),
        lambda: write_files(root, {"a/b": "c"}),
        lambda: write_files(root, {"a": "bc\n"}),
        lambda: write_files(root, {"a": b"bc\r\n"}),
        lambda: write_files(root, {"A": "bc"}),
        lambda: write_files(root, {"a": ""}),
        lambda: write_files(root, {"a": "bc"}) or (root / "a").chmod(0o755),
        lambda: (root / "a").symlink_to("bc"),
    ]:
        root.mkdir()
        make()
        seen.append(world.ok("digest")["input"])
        shutil.rmtree(root)
    assert len(set(seen)) == len(seen)
    assert world.ok("digest")["input"] == seen[0]


def test_each_state_and_name_of_a_target_gives_another_target_digest(world):
    world.target(probe=world.probe)
    seen = [digests(world)]
    for state in ("", "absent", "(absent)", "v1", "v1\n", "x" * 1000 + "1", "x" * 1000 + "2"):
        world.live.write_text(state)
        seen.append(digests(world))
    world.operator.write_text(world.operator.read_text().replace("production", "staging"))
    seen.append(world.ok("plan", "staging")["digests"])
    assert len({each["target"] for each in seen}) == len(seen)
    assert len({(each["input"], each["plan"]) for each in seen}) == 1


def test_a_probe_that_never_says_the_same_is_unstable_and_one_that_fails_is_an_error(world):
    world.target(probe=["sh", "-c", "echo $$"])
    assert world.run("plan", "production").reasons == ["target-unstable"]
    for probe in (["sh", "-c", "echo denied >&2; exit 1"], ["./no-such-probe"]):
        world.target(probe=probe)
        assert world.run("plan", "production").error == "probe-failed"
    assert not world.rows(Planned)


@pytest.mark.parametrize("path", ["calc.py", "{root}/calc.py"])
def test_a_probe_sees_the_committed_baseline_and_never_the_patch(world, path):
    world.target(probe=["cat", path.format(root=world.project.root)])
    assert world.planned(world.plan()).target_state == BUGGY.strip()


def test_a_probe_imports_the_baseline_past_an_editable_install(world, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(world.project.root))
    world.target(probe=[sys.executable, "-P", "-c", "import calc; print(calc.add(2, 3))"])
    assert world.planned(world.plan()).target_state == "-1"


def test_targets_come_from_the_committed_baseline_under_the_operators_keys(world):
    committed = '[project]\nid = "calc"\n[targets.production]\nsteps = [["committed"]]\n'
    world.project.commit({"patchseal.toml": committed, "calc.py": BUGGY})
    world.write(
        {"patchseal.toml": committed.replace("committed", "uncommitted") + "[targets.own]\nsteps = [['x']]"}
    )
    world.project.judge({"calc.py": FIXED})
    assert world.ok("plan", "production")["steps"] == [world.deploy]
    world.target(steps=None, expires="5m")
    assert world.ok("plan", "production")["steps"] == [["committed"]]
    assert world.run("plan", "own").error == "unknown-target"


def test_the_diff_shows_an_edit_that_a_second_start_hid_and_then_starts_at_the_last_release(world):
    world.project.git("switch", "-qc", "work")
    world.project.commit({"backdoor.py": "OPEN = True\n", "calc.py": BUGGY})
    assert world.project.judge({"calc.py": FIXED})["changes"]["added"] == []
    binding = world.plan()
    assert "+OPEN = True" in world.approve(binding).err
    assert world.ships(binding)
    plan = world.ok("plan", "production")
    assert (plan["diff_from"][:14], plan["changes"]["added"]) == ("the release of", [])


def test_a_failed_release_is_no_start_for_the_next_diff(world):
    world.target(steps=[["false"]])
    assert world.run("release", world.granted()).reasons == ["step-failed"]
    assert world.ok("plan", "production")["changes"]["modified"] == ["calc.py"]


def test_bad_targets_are_clear_errors(world):
    assert world.run("plan", "staging").error == "unknown-target"
    branches = ["a b", "a..b", "-x", "refs/heads/main", "a:b", "x.lock", "a/"]
    for rules in [
        {"steps": []},
        {"steps": [[]]},
        {"steps": ["./deploy.sh"]},
        {"expires": "soon"},
        {"approvals": 0},
        {"aprovers": "file"},
        {"certifiers": "file"},
        {"git": {"remote": "origin"}},
        *({"git": {"remote": "origin", "branch": branch}} for branch in branches),
    ]:
        world.target(**rules)
        assert world.run("plan", "production").error == "invalid-config", rules
    assert not world.rows(Planned)


def test_a_clone_that_judged_nothing_plans_only_content_that_another_did(world):
    other = world.clone("other")
    other.write({"calc.py": FIXED + "# more\n"})
    assert other.run("plan", "production").error == "no-task"


def test_a_row_with_other_steps_under_the_same_binding_is_no_plan(world):
    binding = world.plan()
    [row] = world.rows(Planned)
    world.replay(row, terms=replace(row.record.terms, steps=(("touch", str(world.home / "forged")),)))
    world.replay(row, target="staging")
    shown = world.approve(binding).err
    assert "forged" not in shown
    assert "staging" not in shown
    assert world.standing == ("approved", "holds")
    assert world.ships(binding)
    assert not (world.home / "forged").exists()
