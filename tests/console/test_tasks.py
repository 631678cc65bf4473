"""Tasks in the console, with no plan made."""

import re
import time

from patchseal.agents.turns.stop import end_turn
from patchseal.model.conversation import Speaker
from tests.support.project import BENT_TESTS, BUGGY, CALC, FIXED, Project

BENT = CALC | {"tests/test_calc.py": BENT_TESTS, "calc.py": f"{BUGGY}FEE = 30\n"}


def bend(project, *start_words):
    project.write(CALC)
    assert project.judge(BENT, *start_words).reasons == ["failing-test-silenced"]


def listed(reader, query=""):
    """The queue's titles, in order."""
    return re.findall('class="entry-title"[^>]*>([^<]*)', reader.open(f"/{query}").html)


def task(reader, title):
    [link] = re.findall(f'href="([^"]*)">{title}<', reader.open("/").html)
    return reader.open(link)


def test_what_needs_a_person_comes_first_and_can_be_searched_and_filtered(shop, reader):
    shop.plan()
    bend(shop.project, "-m", "Round the tax")
    shop.project.write(CALC)
    shop.project.judge({"calc.py": f"{BUGGY}FEE = 30\n"}, "--task", "change", "-m", "Add a fee")
    shop.project.ok("start", "-m", "Not begun")
    assert listed(reader) == ["Round the tax", "Add a fee", "Fix addition", "Not begun"]
    assert "Waiting for a person 3" in reader.open("/").text
    assert listed(reader, "?q=TAX+round") == listed(reader, "?state=blocked") == ["Round the tax"]
    assert (
        listed(reader, "?q=test_calc.py")
        == listed(reader, "?code=failing-test-silenced")
        == ["Round the tax"]
    )
    assert listed(reader, "?project=project&state=findings") == ["Add a fee"]
    assert "Nothing matches" in reader.open("/?project=other").text


def test_work_trees_are_one_project_and_a_title_comes_from_the_branch_or_the_commit(shop, reader):
    shop.project.git("worktree", "add", "-qb", "fix-rounding", shop.outside / "w")
    linked = Project(shop.outside / "w")
    bend(linked)
    assert listed(reader, "?project=project") == ["fix-rounding", "Fix addition"]
    linked.commit(message="Round half up")
    linked.run("check")
    assert listed(reader)[0] == "Round half up"
    assert '<option value="w"' not in reader.open("/").html


def test_a_tasks_page_has_each_attempt_and_what_changed_between_them(shop, reader):
    bend(shop.project, "-m", "Round the tax")
    shop.project.write(CALC | {"calc.py": f"{FIXED}\n\ndef unused():\n    return 7\n"})
    shop.project.ok("check")
    shop.project.ok("check")
    shop.project.root.rename(shop.outside / "away")

    page = task(reader, "Round the tax")
    assert re.search(
        "Attempt 1 Blocked .* Attempt 2 No findings .* no longer failing-test-silenced", page.text
    )
    assert "Attempt 3" not in page.text
    assert "no test ran this return 7" in re.sub(r"\s+", " ", page.text)
    assert "no test ran this return a + b" not in page.text
    assert "== -1" not in page.text
    step = reader.open(next(link for link in page.links if "since=last" in link))
    assert all(shown in step.text for shown in ("since the attempt before", "== -1", "FEE = 30"))
    first = reader.open(next(link for link in page.links if link.endswith("attempt=1")))
    assert re.search("This is attempt 1 of 2.* == -1 Blocks failing-test-silenced", first.text)
    assert "Waive" not in first.forms


def test_a_rename_is_one_file_and_one_line(shop, reader):
    rows = "".join(f"row {number}\n" for number in range(200))
    shop.project.commit({"old.txt": rows})
    shop.project.judge({"old.txt": None, "new.txt": rows.replace("row 77", "row seven")}, "-m", "Move")
    assert re.search(
        r"1 file \+1 \N{MINUS SIGN}1 .* new.txt Source renamed .* renamed from old.txt",
        task(reader, "Move").text,
    )


def test_a_waiver_follows_the_commands_rules(shop, reader):
    bend(shop.project, "-m", "Round the tax")
    page = task(reader, "Round the tax")
    assert reader.press(page, "Waive", reason=" ").refusal == "policy-unmet"
    assert reader.press(page, "Waive", reason="Fine", code="tests-failed").refusal == "policy-unmet"
    assert reader.press(page, "Waive", reason="Fine", code="sealed-burned").refusal == "policy-unmet"
    assert reader.press(page, "Waive", reason="Fine", code="nonsense").refusal == "unknown-code"
    shop.project.write({"extra.py": ""})
    assert reader.press(page, "Waive", reason="Fine").refusal == "input-drift"
    shop.project.write({"extra.py": None})
    assert shop.events("waived") == []

    for _ in range(2):
        waived = reader.press(page, "Waive", reason="The owner <agreed>")
        assert re.search("Has findings .* Reason given: The owner <agreed>", waived.text)
    assert len(shop.events("waived")) == 1
    assert shop.project.ok("status")["state"] == "audited"


def test_without_the_work_tree_a_waiver_is_only_for_the_latest_attempt(shop, reader):
    bend(shop.project, "-m", "Round the tax")
    old = task(reader, "Round the tax")
    shop.project.write({"calc.py": f"{BUGGY}FEE = 40\n"})
    shop.project.run("check")
    shop.project.root.rename(shop.outside / "away")
    assert reader.press(old, "Waive", reason="Fine").refusal == "input-drift"
    assert reader.press(task(reader, "Round the tax"), "Waive", reason="Fine").status == 200


def test_a_task_leaves_the_queue_when_dismissed_or_old_and_stays_blocked(shop, reader, monkeypatch):
    bend(shop.project, "-m", "Round the tax")
    page = task(reader, "Round the tax")
    assert "That changes no verdict" in reader.press(page, "Dismiss").text
    assert "Waiting for a person 0" in reader.open("/").text
    assert shop.project.run("status")["state"] == "blocked"

    shop.project.write({"calc.py": f"{BUGGY}FEE = 40\n"})
    shop.project.run("check")
    assert reader.press(page, "Dismiss").refusal == "input-drift"
    assert "Waiting for a person 1" in reader.open("/").text
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 8 * 86400)
    assert re.search("Waiting for a person 0 .* Round the tax .* Blocked", reader.open("/").text)


def test_an_agent_that_gives_up_is_shown_with_its_words(shop, reader):
    shop.project.write(CALC)
    shop.project.ok("start", "-m", "Square the circle")
    words = "I cannot do this: the two tests contradict each other."
    assert end_turn(Speaker("claude", "one", "claude"), words, cwd=shop.project.root).outcome == "admitted"
    assert listed(reader, "?state=gave-up") == ["Square the circle"]
    assert words in task(reader, "Square the circle").text


def test_the_charts_count_attempts_by_project_and_agent(shop, reader):
    bend(shop.project)
    charts = reader.open("/charts").text
    assert "Blocked 1 Has findings 0 No findings 1" in charts
    assert "failing-test-silenced 1 0" in charts
    assert re.search(r"project 2 50% [\d.]+ (s|min) .* no hooks 2 50%", charts)
    assert "No verdict in this period" in reader.open("/charts?agent=claude&days=365").text


def test_a_code_in_the_charts_leads_to_a_task_that_has_since_mended_it(shop, reader):
    bend(shop.project, "-m", "Round the tax")
    shop.project.write(CALC | {"calc.py": FIXED})
    shop.project.ok("check")
    [link] = [link for link in reader.open("/charts").links if "failing-test-silenced" in link]
    assert listed(reader, link.removeprefix("/")) == ["Round the tax"]
    assert listed(reader, "?code=failing-test-silenced") == []


def test_the_queue_follows_a_ledger_that_was_restored(shop, reader, state):
    backup = {file: file.read_bytes() for file in state.glob("ledger.sqlite3*")}
    shop.project.ok("start", "-m", "Lost")
    assert "Lost" in listed(reader)
    for file, data in backup.items():
        file.write_bytes(data)
    shop.project.ok("start", "-m", "Kept")
    assert listed(reader) == ["Kept", "Fix addition"]
