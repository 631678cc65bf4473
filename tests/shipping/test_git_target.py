"""The built-in git target, with local bare repositories as remotes."""

import os
import subprocess

import msgspec
import pytest

from patchseal.model.diff import Diff
from patchseal.model.records import Planned
from patchseal.model.snapshot import Changes
from patchseal.model.text import without_secrets
from patchseal.shipping.remote import Remote
from tests.support.project import BUGGY, FIXED, Project, write_files

pytest_plugins = ["tests.support.worlds"]

MAIN = {"remote": "origin", "branch": "main"}


@pytest.fixture
def origin(world):
    world.project.git("clone", "-q", "--bare", ".", world.home / "origin.git")
    world.project.git("remote", "add", "origin", world.home / "origin.git")
    world.target(steps=None, git=MAIN)
    return Project(world.home / "origin.git")


def tip(origin, branch="main"):
    return origin.git("rev-parse", branch)


def blob(origin, path):
    return subprocess.check_output(["git", "cat-file", "blob", b"main:" + os.fsencode(path)], cwd=origin.root)


def colleague_pushes(world, origin):
    origin.git("clone", "-q", ".", world.home / "colleague")
    colleague = Project(world.home / "colleague")
    colleague.commit({"theirs.txt": "theirs\n"})
    colleague.git("push", "-q")
    return tip(origin)


def new_baseline(world, files):
    """Commits and pushes `files` beside the bug, then opens a task and fixes that."""
    world.project.commit({"calc.py": BUGGY} | files)
    world.project.git("push", "-q", "origin", "main")
    world.ok("start")
    world.write({"calc.py": FIXED})


def test_one_commit_holds_exactly_the_approved_tree(world, origin):
    root, before = world.project.root, tip(origin)
    odd = {'new\nline "\\.txt': b"\0\xff\r\n", os.fsdecode(b"caf\xe9"): b"", "notes.txt/inner": b"a\r\nb\n"}
    world.write({"notes.txt": None})
    world.write(odd | {"run.sh": "true\n", "debug.log": "ignored"})
    (root / "run.sh").chmod(0o700)
    (root / "link").symlink_to("calc.py")
    world.ok("check")
    plan = world.ok("plan", "production")
    assert plan["steps"] == [["built-in:git-push", str(origin.root), "main"]]
    world.approve(plan["binding"])
    assert (world.standing, tip(origin)) == (("approved", "holds"), before)
    assert world.ok("release", plan["binding"])["state"] == "released"
    assert (tip(origin, "main^"), world.project.git("rev-parse", "HEAD")) == (before, before)
    assert all(blob(origin, path) == data for path, data in odd.items())
    assert (
        origin.git("log", "-1", "--format=%s %(trailers:key=Patchseal-Binding,valueonly)")
        == f"Make add() add {plan['binding']}"
    )
    origin.git("fsck", "--strict")
    origin.git("clone", "-q", ".", world.home / "fresh")
    assert Project(world.home / "fresh").ok("digest")["input"] == plan["digests"]["input"]


def test_nothing_that_the_clone_configures_runs_or_alters_a_byte(world, origin):
    trap = world.home / "trap"
    write_files(world.home, {trap: f"#!/bin/sh\ntouch {world.home}/sprung\n"})
    trap.chmod(0o755)
    world.write({".gitattributes": "*.py filter=trap\n*.txt text\n", "dos.txt": b"a\r\nb\r\n"})
    world.ok("check")
    for hook in ("pre-commit", "commit-msg", "pre-push", "reference-transaction"):
        (world.project.root / ".git" / "hooks" / hook).symlink_to(trap)
    for key in (
        "filter.trap.clean",
        "remote.origin.receivepack",
        "remote.origin.uploadpack",
        "core.fsmonitor",
        "gpg.program",
    ):
        world.project.git("config", key, trap)
    world.project.git("config", "commit.gpgSign", "true")
    world.project.git("config", f"url.{world.home}/elsewhere.insteadOf", origin.root)
    world.ok("release", world.granted())
    assert (blob(origin, "calc.py"), blob(origin, "dos.txt")) == (FIXED.encode(), b"a\r\nb\r\n")
    assert not (world.home / "sprung").exists()


def test_a_branch_that_moved_after_the_plan_is_target_drift(world, origin):
    binding = world.granted()
    theirs = colleague_pushes(world, origin)
    assert world.standing == ("audited", "drifted")
    assert (world.refusal(binding), tip(origin)) == (["target-drift"], theirs)


@pytest.mark.parametrize("move", ["forwards", "backwards"])
def test_a_branch_that_moves_at_the_last_moment_is_left_alone(world, origin, monkeypatch, move):
    new_baseline(world, {})
    world.ok("check")
    world.target(git=MAIN)
    binding, push, moved = world.granted(), Remote.push, []

    def overtaken(*arguments):
        colleague_pushes(world, origin) if move == "forwards" else origin.git("branch", "-f", "main", "main^")
        moved.append(tip(origin))
        push(*arguments)

    monkeypatch.setattr(Remote, "push", overtaken)
    assert (world.refusal(binding), [tip(origin)]) == (["step-failed"], moved)


def test_a_tree_that_is_not_based_on_the_tip_is_refused_until_it_is(world, origin):
    theirs, git = colleague_pushes(world, origin), world.project.git
    assert world.run("plan", "production").reasons == ["target-drift"]
    git("fetch", "-q")
    assert world.run("plan", "production").reasons == ["target-drift"]
    git("reset", "-q", "origin/main")  # Moves HEAD, and brings no file.
    assert world.run("plan", "production").finding("target-drift")["path"] == "theirs.txt"
    git("restore", "theirs.txt")
    world.ok("check")
    world.ok("release", world.granted())
    assert (tip(origin, "main^"), origin.git("diff", "--name-only", "main^", "main")) == (theirs, "calc.py")


def test_the_next_task_can_build_on_a_release_without_pulling(world, origin):
    world.ok("release", world.granted())
    first = tip(origin)
    world.ok("release", world.granted())
    assert tip(origin) == first
    world.project.judge({"calc.py": FIXED + "ONE = 1\n"}, "--task", "change")
    binding = world.plan()
    assert "a - b" not in world.approve(binding).err
    world.ok("release", binding)
    assert tip(origin, "main^") == first


def test_an_absent_branch_is_a_state_too(world, origin):
    origin.git("branch", "old/refs/heads/live", "main")
    world.target(steps=None, git=MAIN | {"branch": "live"})
    binding = world.granted()
    origin.git("branch", "live", "main")
    assert world.refusal(binding) == ["target-drift"]
    origin.git("branch", "-D", "live")
    assert "notes.txt" in world.ok("plan", "production")["changes"]["added"]
    world.ok("release", world.granted())
    assert (origin.git("rev-list", "--count", "live"), origin.git("show", "live:calc.py")) == (
        "1",
        FIXED.strip(),
    )


@pytest.mark.parametrize("key", ["url", "pushurl"])
def test_a_rewritten_remote_is_plan_drift_unless_the_operator_gives_the_url(world, origin, key):
    before, binding, decoy = tip(origin), world.granted(), Project(world.home / "decoy.git")
    origin.git("clone", "-q", "--bare", ".", decoy.root)
    world.project.git("config", f"remote.origin.{key}", decoy.root)
    assert "decoy.git" in world.run("release", binding).finding("plan-drift")["message"]
    world.target(steps=None, git=MAIN | {"remote": f"file://{origin.root}"})
    world.ok("release", world.granted())
    assert (tip(decoy), tip(origin, "main^")) == (before, before)


def test_steps_follow_the_push_and_only_a_push_that_the_server_took(world, origin):
    world.target(git=MAIN, steps=[world.deploy, ["sh", "-c", f"echo $PATCHSEAL_COMMIT > {world.live}"]])
    hook = origin.root / "hooks" / "pre-receive"
    hook.write_text("#!/bin/sh\necho protected branch; exit 1\n")
    hook.chmod(0o755)
    assert "protected branch" in world.run("release", world.granted()).finding("step-failed")["message"]
    hook.unlink()
    assert world.runs == 0
    assert world.ships(world.granted())
    assert world.live.read_text().strip() == tip(origin)


def test_a_remote_that_cannot_be_used_is_a_clear_error_and_spends_nothing(world, origin):
    binding = world.granted()
    origin.root.rename(world.home / "away")
    assert world.run("release", binding).error == "remote-failed"
    (world.home / "away").rename(origin.root)
    world.ok("release", binding)
    for remote, code in [
        ("upstream", "unknown-remote"),
        (".", "inside-workspace"),
        (f"ext::touch {world.live}", "remote-failed"),
    ]:
        world.target(git=MAIN | {"remote": remote})
        assert world.run("plan", "production").error == code
    assert not world.live.exists()


def test_files_that_the_branch_converts_on_checkout_stay_as_it_has_them(world, origin):
    large = b"weights" * 100
    pointer = (
        f"version https://git-lfs.github.com/spec/v1\noid sha256:{world.attach(large)}\nsize {len(large)}\n"
    )
    world.project.commit(
        {
            ".gitattributes": "*.bat eol=crlf\n*.bin filter=lfs\n",
            "run.bat": b"a\r\n",
            "model.bin": pointer,
            "calc.py": BUGGY,
        }
    )
    world.project.git("push", "-q", "origin", "main")
    world.write({"model.bin": large})
    world.project.judge({"calc.py": FIXED})
    world.ok("release", world.granted())
    assert origin.git("diff", "--name-only", "main^", "main") == "calc.py"
    world.project.judge({"model.bin": large * 2, "calc.py": FIXED + "ONE = 1\n"}, "--task", "change")
    assert "Git LFS holds model.bin" in world.run("plan", "production").finding("policy-unmet")["message"]


def test_a_checkout_that_autocrlf_converted_is_refused(world, origin):
    world.project.git("config", "core.autocrlf", "true")
    assert world.plan()
    world.write({"notes.txt": b"one\r\ntwo\r\n"})
    world.ok("check")
    assert "autocrlf" in world.run("plan", "production").finding("policy-unmet")["message"]


def test_a_sparse_checkout_is_refused(world, origin):
    new_baseline(world, {"docs/far.md": "far\n"})
    world.project.git("sparse-checkout", "set", "tests")
    world.ok("check")
    assert "sparse" in world.run("plan", "production").finding("policy-unmet")["message"]


def test_a_submodule_ships_as_its_commit(world, origin):
    inner = Project.create(world.project.root / "vendor", {"lib.txt": "one\n"})
    new_baseline(world, {".gitmodules": '[submodule "vendor"]\npath = vendor\nurl = ../vendor\n'})
    inner.write({"lib.txt": "two\n"})
    world.ok("check")
    assert "uncommitted" in world.run("plan", "production").finding("policy-unmet")["message"]
    inner.commit()
    world.ok("check")
    world.ok("release", world.granted())
    assert origin.git("ls-tree", "main", "vendor").split()[:3] == [
        "160000",
        "commit",
        inner.git("rev-parse", "HEAD"),
    ]


def test_a_signed_plan_ships_from_a_shallow_clone_unless_its_diff_was_false(world, origin):
    world.signed_target(steps=None, git=MAIN)
    binding, before = world.plan(), tip(origin)
    [row] = world.rows(Planned)
    world.replay(
        row, base=row.record.snapshot, diff=world.attach(msgspec.json.encode(Diff(()))), changes=Changes()
    )
    world.ok("approve", binding, "--yes", "--key", world.key("reviewer"))
    assert (world.refusal(binding), tip(origin)) == (["plan-drift"], before)
    origin.git("clone", "-q", "--depth=1", f"file://{origin.root}", world.home / "shipper")
    shipper = Project(world.home / "shipper")
    shipper.write({"calc.py": FIXED})
    shipper.ok("release", world.granted("reviewer"))
    assert "Approved-by: reviewer@example.com" in origin.git("log", "-1", "main")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://user:p@ss@example.com/a@b.git", "https://example.com/a@b.git"),
        ("fatal: 'https://token@example.com/x': 403", "fatal: 'https://example.com/x': 403"),
        ("ssh://git:secret@example.com:22/x", "ssh://git@example.com:22/x"),
        ("ssh://git@example.com:22/x", "ssh://git@example.com:22/x"),
        ("git@example.com:team/x.git", "git@example.com:team/x.git"),
    ],
)
def test_a_urls_secrets_are_never_shown(text, shown):
    assert without_secrets(text) == shown
