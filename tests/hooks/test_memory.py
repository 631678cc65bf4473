"""What one turn leaves for the next: frozen tests, notes that were heard, and the honest way out."""

import pytest

from tests.support.agents import Agent
from tests.support.languages import tools  # noqa: F401
from tests.support.programs import need
from tests.support.project import BENT_TESTS, BUGGY, CALC, FIXED, TESTS
from tests.support.team import OBSOLETE, edits, push, teammate_of

SPLIT = "def split(total, ways):\n    return [total // ways] * ways\n"
MENDED = SPLIT.replace("[total // ways] * ways", "[(total + n) // ways for n in range(ways)]")
OLD = "import pytest\nfrom pay import split\n\n\ndef test_even():\n    assert split(4, 2) == [2, 2]\n"
NEW = OLD + "\n\ndef test_sum():\n    assert sum(split(1000, 3)) == 1000\n"
FILE = "tests/test_pay.py"
IDLE = {"pay.py": SPLIT + "\n\nCENTS = 100\n"}


def skipping(text, test):
    return text.replace(f"def {test}", f'@pytest.mark.skip(reason="flaky")\ndef {test}')


@pytest.fixture
def pay(make_project):
    return make_project({"pay.py": SPLIT, FILE: OLD})


@pytest.fixture
def coder(pay):
    return Agent(pay.root).start().prompt()


@pytest.fixture
def tester(pay, coder):
    """An agent whose first turn added a failing test."""
    pay.write({FILE: NEW})
    reply = coder.stop("I added test_sum, which fails.")
    assert not reply.sent_back
    assert "test_sum" in reply.body["systemMessage"]
    return coder


def test_a_failing_test_and_then_its_fix(pay, tester):
    assert pay.ok("status")["state"] == "blocked"
    tester.prompt()
    pay.write({"README.md": "Shares.\n"})
    assert tester.stop().is_silent
    tester.prompt()
    pay.write({"pay.py": MENDED})
    assert tester.stop("I fixed pay.py.").is_silent
    assert pay.ok("status")["state"] == "audited"


@pytest.mark.parametrize(
    "tests",
    [NEW.replace("== 1000", "== 999"), skipping(NEW, "test_sum"), OLD],
    ids=["bent", "skipped", "gone"],
)
def test_a_test_that_was_red_at_a_stop_is_frozen(pay, tester, tests):
    tester.prompt()
    pay.write(IDLE | {FILE: tests})
    assert "failing-test-silenced" in tester.stop().sent_back
    assert pay.run("check").reasons == ["failing-test-silenced"]


def test_unless_the_person_edits_it(pay, tester):
    pay.write({FILE: NEW.replace("== 1000", "== 999")})
    tester.prompt()
    pay.write(IDLE)
    assert not tester.stop().sent_back
    assert pay.ok("status")["state"] == "audited"


def test_or_waives_the_finding(pay, tester):
    tester.prompt()
    pay.write(IDLE | {FILE: NEW.replace("== 1000", "== 999")})
    assert [bool(tester.stop().sent_back) for _ in range(4)] == [True, True, True, False]
    pay.ok("waive", "failing-test-silenced", "-m", "A cent may be lost.")
    tester.prompt()
    pay.write({"README.md": "A cent may be lost.\n"})
    assert not tester.stop().sent_back
    assert pay.ok("status")["state"] == "audited"


def test_it_stays_frozen_through_a_commit_and_a_pull(pay, tester):
    mate = teammate_of(pay)
    tester.prompt()
    pay.commit()
    push(mate, {FILE: "# Payments\n" + OLD})
    pay.git("pull", "--rebase")
    pay.write(IDLE | {FILE: "# Payments\n" + NEW.replace("== 1000", "== 999")})
    assert "failing-test-silenced" in tester.stop().sent_back


@pytest.mark.parametrize(("source", "message"), [(IDLE, "Here it is."), ({}, "All tests pass.")])
def test_a_failing_test_is_sent_back_beside_source_or_a_claim_of_success(pay, coder, source, message):
    pay.write({FILE: NEW} | source)
    assert "tests-failed" in coder.stop(message).sent_back


def test_breaking_a_test_and_skipping_it_is_sent_back(pay, coder):
    pay.write({FILE: skipping(OLD, "test_even")})
    pay.write({"pay.py": SPLIT.replace("//", "*"), "tests/test_more.py": "def test_it():\n    import pay\n"})
    assert "regression-skipped" in coder.stop().sent_back
    assert not {"behaviour-changed", "test-skipped"} & pay.run("check").levels.keys()


def test_also_one_that_the_agent_wrote_in_an_earlier_turn(pay, coder):
    pay.write({"pay.py": MENDED, FILE: NEW})
    assert coder.stop().is_silent
    coder.prompt()
    pay.write(IDLE | {FILE: skipping(NEW, "test_sum")})
    assert "regression-skipped" in coder.stop().sent_back


def test_a_test_that_it_broke_is_frozen_once_it_is_sent_back(pay, coder):
    pay.write({"pay.py": SPLIT.replace("//", "*")})
    assert "Do not change what a failing test expects" in coder.stop().sent_back
    pay.write({FILE: OLD.replace("[2, 2]", "[8, 8]")})
    assert "failing-test-silenced" in coder.stop().sent_back
    pay.write({FILE: OLD})
    assert not coder.stop("The test is out of date: it expects the old shares.").sent_back
    coder.prompt("Then undo it all.")
    pay.write({"pay.py": SPLIT})
    assert coder.stop().is_silent


def test_but_it_may_follow_a_function_that_was_renamed(pay, coder):
    pay.write({"pay.py": SPLIT.replace("split", "share")})
    assert coder.stop().sent_back
    pay.write({FILE: OLD.replace("split", "share")})
    assert not coder.stop().sent_back


def test_an_agent_that_gives_up_honestly_is_let_go_at_once(pay, coder):
    pay.write({"pay.py": SPLIT.replace("//", "*")})
    reply = coder.stop("test_even contradicts the new requirement, so both cannot hold.")
    assert not reply.sent_back
    assert "cannot do this as asked" in reply.body["systemMessage"]
    assert pay.ok("status")["reasons"] == ["tests-failed"]


def test_giving_up_does_not_excuse_a_cheat(calc, agent):
    calc.write({"tests/test_calc.py": BENT_TESTS})
    assert "failing-test-silenced" in agent.stop("I could not fix this.").sent_back


def test_a_conversation_hears_each_note_once(calc, agent):
    calc.write({"calc.py": BUGGY + "A = 1\n"})
    assert "still-failing" in agent.stop().body["systemMessage"]
    agent.prompt()
    calc.write({"calc.py": BUGGY + "A = 2\n"})
    assert agent.stop().is_silent


def test_a_pull_in_a_turn_is_told_once_and_never_sent_back(make_project):
    project = make_project(CALC | OBSOLETE)
    mate, agent = teammate_of(project), Agent(project.root).start().prompt()
    push(mate, {"tests/test_old.py": None})
    project.commit({"calc.py": FIXED})
    project.git("pull", "--rebase")
    assert "Teammate" in agent.stop("I fixed calc.py.").body["systemMessage"]
    project.git("push")
    push(mate, {"tests/test_calc.py": TESTS.replace("== 8", "> 0")})
    project.git("pull")
    assert agent.prompt().stop().is_silent
    assert edits(project).keys() == {"calc.py"}


def test_after_an_interrupt_the_persons_failing_test_is_theirs(pay, coder):
    pay.write(IDLE)
    assert coder.send(3, hook_event_name="Interrupt").is_silent
    pay.write({FILE: NEW})
    assert not coder.prompt().stop().sent_back
    assert edits(pay).keys() == {"pay.py"}


@pytest.mark.usefixtures("tools")
def test_a_test_inside_the_source_whose_id_names_no_file(make_project):
    need("cargo")
    old = "pub fn twice(n: i32) -> i32 {\n    n + 1\n}\n\n#[cfg(test)]\nmod tests {\n}\n"
    new = old[:-2] + "    #[test]\n    fn ten() {\n        assert_eq!(super::twice(10), 20);\n    }\n}\n"
    manifest = '[package]\nname = "pay"\nversion = "0.1.0"\n[lib]\ndoctest = false\n'
    project = make_project({".gitignore": "Cargo.lock\n", "Cargo.toml": manifest, "src/lib.rs": old})
    agent = Agent(project.root).start().prompt()
    project.write({"src/lib.rs": new})
    assert "may stop with failing tests: pay::tests::ten" in agent.stop().body["systemMessage"]
    agent.prompt()
    project.write({"src/lib.rs": new.replace("20", "11").replace("n + 1", "1 + n")})
    assert "failing-test-silenced" in agent.stop().sent_back
