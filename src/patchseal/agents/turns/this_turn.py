"""What the agent has done since it was last let go, and which of the tests are of its own writing."""

import functools
import re

from msgspec.structs import replace

from patchseal.agents.message.outcome import Stance
from patchseal.agents.turns import remembering
from patchseal.agents.turns.decision import Turn, red_tests
from patchseal.agents.turns.thread import Thread
from patchseal.languages.definitions import text_of
from patchseal.model.following import SeenTests
from patchseal.model.patch import TEST_SIDE, Patch
from patchseal.model.verdict import Verdict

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

    @functools.cached_property
    def _patch(self) -> Patch:
        return self._thread.patch_between(self._thread.task.baseline, self._content)

    @functools.cached_property
    def _moved(self) -> set[str]:
        """The paths that differ from when the turn began, through the agent or through git."""
        store = self._thread.site.store
        return set(store.snapshot(self._content).changes_since(store.snapshot(self._began)).paths)

    def facts(self, verdict: Verdict, stance: Stance, blocks: int) -> Turn:
        if not verdict.reasons:
            return Turn(stance=stance)
        patch = self._patch
        edits = [edit for edit in patch.edits if edit.path in self._moved]
        files = {edit.path for edit in edits if edit.role in TEST_SIDE}
        unparsed = {
            i.path
            for i in verdict.findings
            if i.code == "collection-error" and _NO_TEST_YET.search(i.message)
        }
        written = [test for test in self._own_red_tests(verdict) if files and test not in unparsed]
        return Turn(
            stance=stance,
            edits_only_tests=all(edit.role in (*TEST_SIDE, "docs") for edit in edits),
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
        if verdict.reasons or not (files := {edit.path for edit in self._patch.edits_to("test")}):
            return []
        passing = (test for test, outcome in verdict.tests.outcomes.items() if outcome == "pass")
        return [t for t in passing if t.partition("::")[0] in files and self._is_written_by_the_agent(t)]

    def is_as_seen(self, seen: SeenTests, test: str) -> bool:
        store = self._thread.site.store
        return text_of(test, store.contents(store.snapshot(seen.content))) == text_of(test, self._patch.after)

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
                return seen.state != "red" or test in earlier or test.partition("::")[0] in self._moved

            thread.task = replace(thread.task, seen=remembering.keeping(thread.task.seen, stays))

    def _was_written_then(self, seen: SeenTests, test: str) -> bool:
        then, now = (self._thread.site.store.snapshot(each) for each in (seen.content, seen.baseline))
        return test.partition("::")[0] in then.changes_since(now).paths and not (
            "::" in test and self.is_as_seen(seen, test)
        )

    def _red_before(self, verdict: Verdict, *, any_new: bool) -> set[str]:
        """In a `fix` task the baseline's failures block too, and a new test does not mend them."""
        old = (item for item in verdict.findings if item.code == "still-failing" and any_new)
        return {name for item in old for name in item.tests or [item.path or ""]}

    def _is_written_by_the_agent(self, test: str) -> bool:
        patch, path = self._patch, test.partition("::")[0]
        if not any(edit.path == path for edit in patch.edits_to(*TEST_SIDE)):
            return False
        return (
            path == test
            or path not in patch.before
            or text_of(test, patch.before) != text_of(test, patch.after)
        )
