"""Agents side by side: each in its own work tree, with its own hold-outs and the main checkout's tools."""

import sys

import pytest

from tests.support.agents import Agent
from tests.support.languages import install_packages, tools  # noqa: F401
from tests.support.programs import need
from tests.support.project import BENT_TESTS, BUGGY, CALC, FIXED, write_files
from tests.support.team import edits, worktree_of

FIX = {"calc.py": FIXED}
CHEAT = {"tests/test_calc.py": BENT_TESTS}


class TestSubagents:
    @pytest.fixture
    def tree(self, calc, agent):
        return worktree_of(calc, ".claude/worktrees/a1")

    def event(self, tree, name, message=None):
        fields = {"hook_event_name": name, "agent_id": "a1", "last_assistant_message": message}
        return Agent(tree.root).send(3, **fields)

    @pytest.mark.parametrize("is_announced", [True, False])
    def test_one_is_judged_in_its_own_tree(self, calc, tree, is_announced):
        if is_announced:
            assert self.event(tree, "SubagentStart").is_silent
        tree.commit(CHEAT)
        assert "failing-test-silenced" in self.event(tree, "SubagentStop", "Done.").sent_back
        assert tree.ok("status")["state"] == "blocked"
        assert edits(calc) == {}

    def test_the_parents_report_of_its_work_is_true(self, agent, tree):
        tree.write(FIX)
        assert self.event(tree, "SubagentStop", "I fixed calc.py.").is_silent
        assert agent.stop("I fixed calc.py.").is_silent
        assert "claimed-edit-missing" in agent.prompt().stop("I created docs/add.md.").sent_back

    def test_what_the_parent_merges_is_part_of_its_patch(self, calc, agent, tree):
        self.event(tree, "SubagentStart")
        tree.commit(CHEAT)
        calc.git("merge", "a1")
        calc.git("worktree", "remove", tree.root)
        assert "failing-test-silenced" in agent.stop().sent_back

    def test_one_that_ends_with_no_hook_is_judged_when_the_parent_stops(self, agent, tree):
        self.event(tree, "SubagentStart")
        tree.write(CHEAT)
        notice = agent.stop().body["systemMessage"]
        assert ("failing-test-silenced" in notice, str(tree.root) in notice) == (True, True)

    def test_one_in_the_parents_tree_is_left_to_the_parents_stop(self, calc, agent):
        calc.write(CHEAT)
        assert self.event(calc, "SubagentStop", "Done.").is_silent
        assert "failing-test-silenced" in agent.stop().sent_back


def test_each_work_tree_keeps_its_own_holdouts(calc, tmp_path):
    other = worktree_of(calc, "../other")
    for tree, name, check in (
        (calc, "a", "add(48217, 90533) == 138750"),
        (other, "b", "triple(7151) == 21453"),
    ):
        test = f"import calc\n\n\ndef test_{name}():\n    assert calc.{check}\n"
        write_files(tmp_path, {f"{name}/tests/test_{name}.py": test, "chat.md": "Hello.\n"})
        tree.ok("start", "--seal", tmp_path / name)
        tree.write(FIX)
    calc.ok("seal", tmp_path / "b")
    assert calc.run("certify", "--bundle", "../chat.md").reasons == []
    assert other.run("certify", "--bundle", "../chat.md").reasons == ["sealed-test-not-green"]
    own = calc.ok("status")["seal"]
    Agent(calc.root).start("clear")
    assert calc.ok("status")["seal"] == own != other.ok("status")["seal"]
    assert Agent(other.root).start().tool("Read", file_path=str(tmp_path / "a/tests/test_a.py")).denied


class TestBorrowing:
    @pytest.fixture
    def _without_mounts(self):
        """Borrowing must work under them."""

    VERSIONED = CALC | {".gitignore": "_version.py\n.claude/\n", "calc.py": f"import _version\n{BUGGY}"}

    @pytest.mark.parametrize("place", ["../new", ".claude/worktrees/new"])
    def test_generated_files(self, make_project, place):
        main = make_project(self.VERSIONED | {"_version.py": "VERSION = 1\n"})
        tree = worktree_of(main, place)
        verdict = tree.judge({"calc.py": f"import _version\n{FIXED}"})
        assert (verdict["findings"], verdict["tests"]["passed"]) == ([], 2)
        assert verdict["observed"]["environment"]["borrowed_from"] == str(main.root)
        assert not (tree.root / "_version.py").exists()

    def test_with_nothing_to_borrow_no_test_runs_and_that_blocks(self, make_project):
        tree = worktree_of(make_project(self.VERSIONED), "../new")
        assert (
            "no-tests-ran" in tree.judge({"calc.py": f"import _version\n{FIXED}"}, "--task", "change").reasons
        )

    def test_the_virtual_environment(self, calc, monkeypatch):
        calc.write({".venv/bin/python": f'#!/bin/sh\nMARK=1 exec {sys.executable} "$@"\n'})
        (calc.root / ".venv/bin/python").chmod(0o755)
        calc.commit({".gitignore": ".venv\n", "conftest.py": "import os\n\nos.environ['MARK']\n"})
        monkeypatch.delenv("VIRTUAL_ENV")
        tree = worktree_of(calc, "../new")
        agent = Agent(tree.root).start().prompt()
        tree.write(CHEAT)
        assert "failing-test-silenced" in agent.stop().sent_back

    @pytest.mark.usefixtures("tools")
    def test_node_modules_whose_links_then_lead_to_this_tree(self, make_project, mechanism):
        need("node")
        test = 'import { test, expect } from "vitest";\nimport { one } from "lib";\n'
        main = make_project(
            {
                ".gitignore": "node_modules\n",
                "package.json": '{"type": "module", "scripts": {"test": "vitest run"}}',
                "lib/index.js": "export const one = 1;\n",
                "one.test.js": test + 'test("one", () => expect(one).toBe(1));\n',
            }
        )
        install_packages(main, "vitest")
        (main.root / "node_modules/lib").symlink_to("../lib")
        verdict = worktree_of(main, "../new").judge({"lib/index.js": "export const one = 2;\n"})
        assert verdict.reasons == ["tests-failed"]
