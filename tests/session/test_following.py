"""Other people's commits move into the baseline. The agent's never do."""

import pytest

from tests.support.agents import Agent
from tests.support.project import BENT_TESTS, BUGGY, FIXED, TESTS
from tests.support.team import OBSOLETE, conflict, edits, push, teammate_of, worktree_of

FIX = {"calc.py": FIXED}
CHEAT = {"tests/test_calc.py": BENT_TESTS}
THEIRS = {"tests/test_old.py": None, "theirs.py": "A = 1\n"}
ONLY_THE_FIX = {"calc.py": ["-    return a - b", "+    return a + b"]}
ONLY_THE_CHEAT = {"tests/test_calc.py": ["-    assert add(2, 3) == 5", "+    assert add(2, 3) == -1"]}


@pytest.fixture
def mate(calc):
    calc.commit(OBSOLETE)
    return teammate_of(calc)


@pytest.mark.parametrize(
    "arrival",
    [
        "pull --rebase",
        "pull --no-rebase --no-edit",
        "pull --no-rebase --no-commit",
        "fetch; rebase origin/main",
        "fetch; merge --no-edit origin/main",
    ],
)
def test_a_teammates_commit_is_not_the_agents(calc, mate, arrival):
    calc.ok("start")
    push(mate, THEIRS)
    calc.commit(FIX)
    for command in arrival.split(";"):
        calc.git(*command.split())
    assert edits(calc) == ONLY_THE_FIX


def test_the_verdict_and_the_ledger_say_that_the_baseline_moved(calc, mate):
    calc.ok("start")
    push(mate, THEIRS)
    calc.write(FIX)
    calc.git("pull", "--rebase", "--autostash")
    verdict = calc.run("check")
    moved = {"to": mate.git("rev-parse", "HEAD"), "commits": 1, "authors": ["Teammate"]}
    assert (verdict["findings"], verdict["task"]["baseline_moved"]) == ([], moved)
    assert "Teammate" in calc.text("status").out
    assert [e["data"]["moved"] for e in calc.ok("log")["events"] if e["kind"] == "started"] == [None, moved]


def test_the_same_edit_without_a_pull_is_the_agents(calc, mate):
    calc.ok("start")
    push(mate, THEIRS)
    calc.git("fetch")
    calc.write(FIX | THEIRS)
    assert edits(calc).keys() == {*FIX, *THEIRS}


@pytest.mark.parametrize("author", [[], ["--author", "Teammate <teammate@example.com>"]])
def test_the_agents_commit_stays_its_own_after_a_push_and_a_pull(calc, mate, author):
    calc.ok("start")
    calc.write(CHEAT)
    calc.git("commit", "-qam", "Mend", *author)
    calc.git("push")
    push(mate, THEIRS)
    calc.git("pull")
    assert edits(calc) == ONLY_THE_CHEAT


def test_also_when_the_forge_squashes_it(calc, mate):
    calc.ok("start")
    calc.git("switch", "-c", "work")
    calc.commit({"tests/test_calc.py": TESTS.replace("== 5", "== 0")})
    calc.commit(CHEAT)
    calc.git("push", "origin", "work")
    mate.git("pull", "--squash", "origin", "work")
    mate.commit()
    push(mate, THEIRS)
    calc.git("switch", "main")
    calc.git("pull")
    assert edits(calc) == ONLY_THE_CHEAT


def test_the_same_person_on_another_machine_is_someone_else(calc, mate):
    calc.ok("start")
    mate.git("config", "--remove-section", "user")
    push(mate, THEIRS)
    calc.commit(FIX)
    calc.git("pull", "--rebase")
    assert edits(calc) == ONLY_THE_FIX


@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_through_a_conflict_only_the_resolution_is_the_agents(calc, mate, how):
    calc.ok("start")
    push(mate, THEIRS | {"calc.py": BUGGY.replace("a - b", "b - a")})
    calc.commit(FIX)
    conflict(calc, "pull", how)
    assert edits(calc).keys() == {"calc.py"}
    calc.write(FIX | CHEAT)
    calc.git("add", "-A")
    calc.git("-c", "core.editor=true", "rebase" if how == "--rebase" else "merge", "--continue")
    assert edits(calc) == {"calc.py": ["-    return b - a", "+    return a + b"]} | ONLY_THE_CHEAT


def test_an_aborted_merge_takes_its_commits_out_again(calc, mate):
    calc.ok("start")
    push(mate, THEIRS | {"calc.py": BUGGY.replace("a - b", "b - a")})
    calc.commit(FIX)
    conflict(calc, "pull", "--no-rebase")
    calc.ok("diff")
    calc.git("merge", "--abort")
    assert edits(calc) == ONLY_THE_FIX


def test_a_change_of_branch_and_back(calc, mate):
    mate.git("switch", "-c", "other")
    mate.commit(THEIRS)
    mate.git("push", "origin", "other")
    calc.commit({"local.py": "B = 1\n"})
    calc.git("fetch")
    calc.ok("start")
    calc.write(FIX)
    for branch in ("other", "main"):
        calc.git("switch", branch)
        assert edits(calc) == ONLY_THE_FIX


@pytest.mark.parametrize("undoing", ["reset --hard HEAD~", "revert --no-edit HEAD", "checkout HEAD~"])
def test_undoing_a_commit_of_the_baseline_is_the_agents_edit(calc, undoing):
    calc.commit(OBSOLETE)
    calc.ok("start")
    calc.git(*undoing.split())
    assert edits(calc).keys() == OBSOLETE.keys()


def test_undoing_a_commit_that_was_pulled_is_too(calc, mate):
    calc.ok("start")
    push(mate, {"theirs.py": "A = 1\n"})
    calc.git("pull")
    calc.git("revert", "--no-edit", "HEAD")
    assert edits(calc) == {"theirs.py": ["-A = 1"]}


def test_a_teammates_commit_that_is_picked_is_theirs(calc, mate):
    calc.ok("start")
    push(mate, THEIRS)
    calc.commit(FIX)
    calc.git("fetch")
    calc.git("cherry-pick", "origin/main")
    assert edits(calc) == ONLY_THE_FIX


def test_a_pick_that_is_amended_is_the_agents(calc, mate):
    calc.ok("start")
    push(mate, THEIRS)
    calc.git("fetch")
    calc.git("cherry-pick", "origin/main")
    calc.write(CHEAT)
    calc.git("commit", "-a", "--amend", "--no-edit")
    assert edits(calc).items() >= ONLY_THE_CHEAT.items()


def test_a_commit_from_a_work_tree_that_the_agent_made_is_its_own(calc):
    calc.ok("start")
    worktree_of(calc, "../side").commit(CHEAT)
    calc.git("merge", "side")
    assert edits(calc) == ONLY_THE_CHEAT


def test_what_was_uncommitted_at_the_start_stays_in_the_baseline(calc, mate):
    calc.write({"calc.py": BUGGY + "MINE = 1\n"})
    calc.ok("start")
    push(mate, {"calc.py": "THEIRS = 1\n" + BUGGY})
    calc.write({"calc.py": FIXED + "MINE = 1\n"})
    calc.git("pull", "--rebase", "--autostash")
    assert edits(calc) == ONLY_THE_FIX


def test_a_teammates_configuration_and_ignore_rules_arrive_too(calc, mate):
    calc.ok("start")
    push(mate, {"patchseal.toml": '[tests]\nknown_failures = ["test_old"]\n', ".gitignore": "*.log\n"})
    calc.git("pull")
    calc.write(FIX | {"run.log": "1\n"})
    verdict = calc.run("check")
    assert (verdict["findings"], verdict["changes"]["added"]) == ([], [])


def test_without_a_reflog(calc, mate):
    calc.git("config", "core.logAllRefUpdates", "false")
    calc.git("reflog", "expire", "--expire=all", "--all")
    calc.ok("start")
    push(mate, THEIRS)
    calc.commit(CHEAT)
    calc.git("pull", "--rebase")
    calc.git("push")
    calc.git("reflog", "expire", "--expire=all", "--all")
    assert edits(calc) == ONLY_THE_CHEAT


def test_start_with_a_base_takes_in_the_branchs_own_commits(calc):
    calc.git("switch", "-c", "work")
    calc.commit(FIX)
    assert calc.ok("start", "--base", "main")["task"] == "fix"
    assert edits(calc) == ONLY_THE_FIX
    assert calc.run("start", "--base", "main", "--keep-baseline").error == "usage"
    assert calc.run("start", "--base", "nowhere").error == "unknown-ref"


def test_a_test_can_be_expected_where_no_start_ran(calc):
    calc.write({"calc.py": BUGGY + "A = 1\n"})
    assert calc.run("check", "--base", "HEAD", "--expect", "test_add").reasons == ["tests-failed"]
    assert calc.run("check", "--base", "HEAD").reasons == []


def test_the_branchs_commits_stay_in_the_patch_after_a_turn_on_another_branch(calc):
    calc.git("switch", "-c", "work")
    calc.commit(CHEAT)
    calc.ok("start", "--base", "main")
    agent = Agent(calc.root).start().prompt()
    calc.git("switch", "main")
    assert not agent.stop().sent_back
    agent.prompt()
    calc.git("switch", "work")
    assert edits(calc) == ONLY_THE_CHEAT
