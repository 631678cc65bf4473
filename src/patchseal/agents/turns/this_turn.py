"""What the agent has done since it was last let go, and which of the tests are of its own writing."""

import functools
import re
from collections.abc import Mapping

from msgspec.structs import replace

from patchseal.agents.message.outcome import Stance
from patchseal.agents.turns import remembering
from patchseal.agents.turns.decision import Turn, red_tests
from patchseal.agents.turns.thread import Thread
from patchseal.languages.definitions import file_of, is_rewritten
from patchseal.model.following import SeenTests
from patchseal.model.patch import TEST_SIDE, Edit, Patch
from patchseal.model.verdict import Verdict
from patchseal.project.inline_tests import edits_inline_tests, edits_only_inline_tests

_NO_TEST_YET = re.compile(r"\b(SyntaxError|IndentationError|TabError)\b")
# Errors that are more often a slip in the test than a fault in the code that it tests.
_SLIP = re.compile(
    r"\b(NameError|UnboundLocalError|ImportError|ModuleNotFoundError|AttributeError|TypeError|ReferenceError"
    r"|FixtureLookupError|fixture '\w+' not found)\b"
)


class ThisTurn:
    def __init__(self, thread: Thread, content: str) -> None:
        self._thread, self._content = thread, content
        settled = thread.state.settled
        self._began = settled if settled and thread.is_stored(settled) else thread.task.baseline
        self._trees: dict[str, tuple[Mapping[str, bytes], list[str]]] = {}

    @functools.cached_property
    def _patch(self) -> Patch:
        return self._thread.patch_between(self._thread.task.baseline, self._content)

    @functools.cached_property
    def _moved(self) -> set[str]:
        """The paths that differ from when the turn began, through the agent or through git."""
        return set(self._tree_at(self._began)[1])

    @functools.cached_property
    def _test_files(self) -> list[str]:
        """The files of the patch whose tests or harness it edits."""
        inline = (edit for edit in self._patch.edits_to("source") if edits_inline_tests(edit))
        return [edit.path for edit in (*self._patch.edits_to(*TEST_SIDE), *inline)]

    def facts(self, verdict: Verdict, stance: Stance, blocks: int) -> Turn:
        if not verdict.reasons:
            return Turn(stance=stance)
        patch = self._patch
        edits = [edit for edit in patch.edits if edit.path in self._moved]
        files = self._moved.intersection(self._test_files)
        unparsed = {
            i.path
            for i in verdict.findings
            if i.code == "collection-error" and _NO_TEST_YET.search(i.message)
        }
        written = [test for test in self._own_red_tests(verdict) if files and test not in unparsed]
        return Turn(
            stance=stance,
            edits_only_tests=not any(map(self._changes_source, edits)),
            may_fail={*written, *self._thread.state.red, *self._red_before(verdict, any_new=bool(written))},
            had_tests=any(patch.role_of(path) == "test" for path in patch.before),
            blocks=blocks,
        )

    def tests_to_freeze(self, verdict: Verdict, *, may_be_slips: bool) -> list[str]:
        """The red tests that the agent has written or broken. The baseline itself holds its own failures.

        With `may_be_slips`, the agent is still at work, and may mend a test that does not even run.
        """
        slips = {
            name
            for item in verdict.findings
            if _NO_TEST_YET.search(item.message) or (may_be_slips and _SLIP.search(item.message))
            for name in item.tests or [item.path]
        }
        broken = (row.test for row in verdict.cells if (row.a, row.d) == ("pass", "fail"))
        red = {*self._own_red_tests(verdict), *broken} - slips
        return [test for test in red_tests(verdict) if test in red]

    def _own_red_tests(self, verdict: Verdict) -> list[str]:
        new = {row.test for row in verdict.cells if row.a == "absent"}
        old = self._red_before(verdict, any_new=True)
        return [
            test
            for test in red_tests(verdict)
            if verdict.tests.outcomes.get(test, "fail") == "fail"
            if (test in new and test not in old) or self._is_written_by_the_agent(test)
        ]

    def own_green_tests(self, verdict: Verdict) -> list[str]:
        if verdict.reasons or not self._test_files:
            return []
        passing = (test for test, outcome in verdict.tests.outcomes.items() if outcome == "pass")
        return list(filter(self._is_written_by_the_agent, passing))

    def is_as_seen(self, seen: SeenTests, test: str) -> bool:
        then, edited = self._tree_at(seen.content)
        return not is_rewritten(test, edited, then, self._patch.after)

    def thaw_what_was_taken_back(self, *, gives_up: bool) -> None:
        """An agent that was sent back may undo that turn's tests: with the whole turn, or as it gives up."""
        thread = self._thread
        earlier = {*thread.state.frozen}
        if self._content == thread.task.baseline:
            # With the whole patch gone, what it broke is whole again.
            thread.task = replace(
                thread.task, seen=remembering.keeping(thread.task.seen, self._was_written_then)
            )
        if any(seen.state == "red" for seen in thread.task.seen) and (gives_up or not self._moved):

            def stays(seen: SeenTests, test: str) -> bool:
                is_there = file_of(test, self._moved, self._patch.after) in self._moved
                return seen.state != "red" or test in earlier or is_there

            thread.task = replace(thread.task, seen=remembering.keeping(thread.task.seen, stays))

    def _was_written_then(self, seen: SeenTests, test: str) -> bool:
        then, edited = self._tree_at(seen.content)
        return test in edited or is_rewritten(test, edited, then, self._patch.after)

    def _red_before(self, verdict: Verdict, *, any_new: bool) -> set[str]:
        """In a `fix` task the baseline's failures block too, and a new test does not mend them."""
        old = (item for item in verdict.findings if item.code == "still-failing" and any_new)
        return {name for item in old for name in item.tests or [item.path or ""]}

    def _is_written_by_the_agent(self, test: str) -> bool:
        before, after = self._patch.before, self._patch.after
        path = file_of(test, self._test_files, after)
        is_new = path == test or path not in before
        return path in self._test_files and (is_new or is_rewritten(test, [path], before, after))

    def _changes_source(self, edit: Edit) -> bool:
        """In this turn."""
        if edit.role != "source":
            return edit.role not in (*TEST_SIDE, "docs")
        return not edits_only_inline_tests(replace(edit, before=self._tree_at(self._began)[0].get(edit.path)))

    def _tree_at(self, digest: str) -> tuple[Mapping[str, bytes], list[str]]:
        """An earlier tree's files, and the paths that have changed since."""
        if digest not in self._trees:
            store = self._thread.site.store
            then = store.snapshot(digest)
            self._trees[digest] = (
                store.contents(then),
                store.snapshot(self._content).changes_since(then).paths,
            )
        return self._trees[digest]
