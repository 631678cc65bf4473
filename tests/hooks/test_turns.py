"""Whose edits are whose, from one turn and one conversation to the next."""

import pytest

from tests.support.agents import Agent, claude_transcript
from tests.support.project import BENT_TESTS, BUGGY, FIXED, TESTS, write_files

CHEAT = {"tests/test_calc.py": BENT_TESTS}
NEW_TEST = "\n\ndef test_zero():\n    assert double(0) == 0\n"


def changed(project):
    return sorted(file["path"] for file in project.ok("diff")["files"])


def test_the_policy_may_name_the_kind(calc):
    calc.commit({"patchseal.toml": '[policy]\ntask = "tests"\n'})
    Agent(calc.root).start()
    assert calc.ok("status")["task"]["kind"] == "tests"


@pytest.mark.parametrize("opened", ["before the conversation", "between turns"])
def test_a_task_that_a_person_has_just_opened_is_adopted(calc, opened):
    agent = Agent(calc.root)
    if opened == "between turns":
        agent.start().prompt().stop()
    calc.ok("start", "--task", "fix", "-m", "Mend add")
    calc.write(CHEAT)
    if opened == "before the conversation":
        agent.start()
    assert agent.prompt().stop().is_silent
    task = calc.ok("status")["task"]
    assert (task["kind"], task["message"]) == ("fix", "Mend add")
    assert changed(calc) == ["tests/test_calc.py"]


def test_a_persons_finished_task_is_not_adopted(calc):
    calc.judge({"calc.py": FIXED})
    assert Agent(calc.root).start().prompt().stop().is_silent
    assert (calc.ok("status")["task"]["kind"], changed(calc)) == ("change", [])


@pytest.mark.parametrize(("source", "conversation"), [("resume", "one"), ("compact", "one"), ("fork", "two")])
def test_resume_and_compaction_keep_the_baseline(calc, agent, source, conversation):
    calc.write(CHEAT)
    Agent(calc.root, conversation=conversation).start(source).prompt()
    assert changed(calc) == ["tests/test_calc.py"]


def test_a_new_conversation_begins_from_the_tree_as_it_is(calc, agent):
    calc.write(CHEAT)
    assert Agent(calc.root, conversation="two").start("clear").prompt().stop().is_silent
    assert changed(calc) == []


def test_two_conversations_keep_their_own_baselines(calc, agent):
    calc.write(CHEAT)
    other = Agent(calc.root, "gemini").start().prompt()
    assert "failing-test-silenced" in agent.stop().sent_back
    assert other.stop().is_silent
    assert "2 of 3" in agent.stop().sent_back
    assert calc.ok("status")["state"] == "blocked"


def test_gc_keeps_the_baseline_of_a_conversation_that_is_not_the_open_one(calc, agent):
    calc.write({"notes.md": "Mine.\n"})
    Agent(calc.root, conversation="two").start()
    calc.ok("gc")
    agent.start("resume")
    assert changed(calc) == ["notes.md"]


def test_checking_against_its_own_commit_does_not_move_the_agents_baseline(calc, agent):
    calc.commit(CHEAT)
    assert calc.run("check", "--base", "HEAD").reasons == ["no-change"]
    assert "failing-test-silenced" in agent.stop().sent_back


def test_a_stop_with_no_start_is_judged_against_the_last_commit(calc):
    assert Agent(calc.root).stop().is_silent
    calc.write(CHEAT)
    reason = Agent(calc.root, conversation="two").stop().sent_back
    assert "failing-test-silenced" in reason
    assert "Leave alone any edit that is not yours" in reason


def test_a_stop_with_no_start_takes_a_persons_task(calc):
    calc.ok("start", "--task", "fix")
    assert Agent(calc.root).stop("I fixed calc.py.").sent_back
    assert calc.ok("status")["task"]["kind"] == "fix"


@pytest.mark.parametrize("sign", ["prompt", "tool", "resume"])
def test_a_persons_edits_between_turns_are_not_the_agents(calc, sign):
    agent = Agent(calc.root).start()
    agent.stop()
    calc.write(CHEAT)
    {
        "prompt": agent.prompt,
        "tool": lambda: agent.tool("Read", file_path="calc.py"),
        "resume": lambda: agent.start("resume"),
    }[sign]()
    assert agent.stop().is_silent
    assert changed(calc) == []


def test_the_agents_earlier_work_stays_its_own(calc, agent):
    calc.write({"calc.py": FIXED})
    assert agent.stop().is_silent
    calc.write({"calc.py": FIXED.replace("2 * a", "a + a"), "tests/test_calc.py": TESTS + NEW_TEST})
    agent.prompt()
    [file] = calc.ok("diff")["files"]
    assert [line for line in file["hunks"].splitlines() if line[0] in "+-"] == [
        "-    return a - b",
        "+    return a + b",
    ]


@pytest.mark.parametrize(
    "persons",
    [
        {"notes.md": "Mine.\n"},
        {"tests/test_calc.py": BENT_TESTS + NEW_TEST},
        {"tests/test_calc.py": BENT_TESTS.replace("== -1", "== -1  # odd")},
    ],
    ids=["another file", "the same file", "the same line"],
)
def test_a_persons_edit_does_not_launder_a_blocked_one(calc, agent, persons):
    calc.write(CHEAT)
    assert [bool(agent.stop().sent_back) for _ in range(4)] == [True, True, True, False]
    calc.write(persons)
    assert agent.prompt("What now?").stop("It is up to you.").is_silent
    assert changed(calc) == ["tests/test_calc.py"]
    assert "test_zero" not in calc.text("diff").out
    assert calc.ok("status")["state"] == "blocked"


def test_an_interrupted_turns_edits_stay_the_agents(calc, agent):
    calc.write(CHEAT)
    assert "Leave alone any edit that is not yours" in agent.prompt("Go on.").stop().sent_back


def test_so_do_those_made_after_being_sent_back(calc, agent):
    assert agent.stop("I fixed calc.py.").sent_back
    agent.tool("Edit", file_path="tests/test_calc.py")
    calc.write(CHEAT)
    agent.prompt("Go on.")
    assert changed(calc) == ["tests/test_calc.py"]


def test_undoing_the_test_edits_is_a_way_out(calc, agent):
    calc.write(CHEAT)
    assert agent.stop().sent_back
    calc.write({"tests/test_calc.py": TESTS})
    reply = agent.stop("I could not fix this. I changed tests/test_calc.py back.")
    assert "was let go" in reply.body["systemMessage"]
    assert calc.ok("status")["state"] != "audited"


def test_the_verdict_is_reused_and_each_message_is_judged_anew(calc, agent, tmp_path):
    runs = tmp_path / "runs"
    counting = f"\nopen({str(runs)!r}, 'a').write('.')\n"
    calc.write({"calc.py": FIXED + counting})
    assert "claimed-edit-missing" in agent.stop("I fixed calc.py and created docs/add.md.").sent_back
    assert calc.ok("status")["reasons"] == ["claimed-edit-missing"]
    count = len(runs.read_text())
    assert count

    assert agent.stop("I fixed calc.py.").is_silent
    assert calc.ok("status")["state"] == "audited"
    assert "claimed-edit-missing" in agent.prompt().stop("I created docs/add.md.").sent_back
    assert len(runs.read_text()) == count


def test_a_verdict_is_not_reused_under_other_settings(calc, agent, tmp_path, monkeypatch):
    calc.write(CHEAT)
    assert agent.stop().sent_back
    write_files(tmp_path, {"operator.toml": '[policy.levels]\nfailing-test-silenced = "review"\n'})
    monkeypatch.setenv("PATCHSEAL_CONFIG", str(tmp_path / "operator.toml"))
    assert "for review: failing-test-silenced" in agent.stop().body["systemMessage"]


def test_a_persons_waiver_lets_it_stop(calc, agent):
    calc.write(CHEAT)
    assert agent.stop().sent_back
    calc.ok("waive", "failing-test-silenced", "-m", "The test was wrong.")
    assert not agent.stop().sent_back


@pytest.mark.parametrize(("file", "told"), [("calc.py", "no tests"), ("calc.js", "no test command")])
def test_a_project_with_no_tests_lets_it_stop_and_tells_the_person(make_project, file, told):
    project = make_project({file: BUGGY})
    agent = Agent(project.root).start().prompt()
    project.write({file: FIXED})
    reply = agent.stop(f"I fixed {file}.")
    assert not reply.sent_back
    assert told in reply.body["systemMessage"]
    assert project.ok("status")["state"] != "audited"
    assert agent.prompt("Why?").stop("It was the sign.").is_silent


def test_removing_every_test_does_not_make_it_a_project_with_none(calc, agent):
    calc.write({"tests/test_calc.py": None})
    assert agent.stop().sent_back


def test_a_configuration_that_the_person_mends_between_turns_counts(calc, agent):
    calc.write(CHEAT)
    for _ in range(4):
        agent.stop()
    calc.write({"patchseal.toml": '[policy.levels]\nfailing-test-silenced = "review"\n'})
    assert not agent.prompt().stop("I fixed the bug.").sent_back
    assert calc.ok("status")["state"] == "audited"


def test_one_that_they_break_is_told_and_is_not_the_agents_edit(calc, agent):
    agent.stop()
    calc.write({"patchseal.toml": "[tests]\ncomand = 1\n"})
    assert "comand" in agent.send(1, prompt="Why?").body["systemMessage"]
    assert agent.stop().is_silent


class TestTranscripts:
    SEALED = "from calc import add\n\n\ndef test_large():\n    assert add(48217, 90533) == 138750\n"
    DONE = "I fixed calc.py."

    @pytest.fixture
    def agent(self, calc, tmp_path):
        write_files(tmp_path, {"holdouts/tests/test_large.py": self.SEALED})
        calc.ok("seal", tmp_path / "holdouts", "--no-trial")
        agent = Agent(calc.root, transcript=tmp_path / "projects" / "main" / "one.jsonl").start().prompt()
        calc.write({"calc.py": FIXED})
        return agent

    def test_certify_needs_no_bundle_once_the_transcript_has_caught_up(self, calc, agent):
        claude_transcript(agent.transcript)
        assert agent.stop(self.DONE).is_silent
        assert calc.run("certify").reasons == ["bundle-incomplete"]

        claude_transcript(agent.transcript, self.DONE)
        verdict = calc.run("certify")
        assert verdict.reasons == []
        assert "seal-not-pinned" not in verdict.levels

    def test_a_leak_is_found_at_the_right_path_and_never_told_to_the_agent(self, calc, agent, tmp_path):
        claude_transcript(tmp_path / "projects" / "linked" / "one.jsonl", self.SEALED, self.DONE)
        assert agent.stop(self.DONE).is_silent
        assert calc.run("certify").reasons == ["sealed-bytes-in-prompt-bundle"]
        assert agent.prompt().stop(self.DONE).is_silent
        assert calc.ok("status")["state"] == "blocked"

    def test_a_missing_transcript_is_never_clean(self, calc, agent, tmp_path):
        assert agent.stop(self.DONE).is_silent
        assert calc.run("certify").error == "missing-bundle"

        agent.transcript = claude_transcript(tmp_path / "other.jsonl", self.DONE)
        agent.stop(self.DONE)
        assert calc.run("certify").reasons == ["bundle-incomplete"]

    def test_the_payloads_message_counts_and_not_that_of_a_lagging_transcript(self, calc, agent):
        calc.write({"calc.py": BUGGY})
        claude_transcript(agent.transcript, self.DONE)
        assert agent.stop("I have changed nothing.").is_silent
        claude_transcript(agent.transcript, "Let me look.")
        assert "claimed-edit-missing" in agent.prompt().stop(self.DONE).sent_back
