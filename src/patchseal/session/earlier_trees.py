"""Tests that were written after the task began, judged against the tree in which they were written.

The baseline does not hold a test that the agent wrote in an earlier turn, so bending it would go unseen.
It does hold one that a teammate wrote on top of the agent's work, but not that work, so the test may fail
there for no fault. Either takes a second judgement, which is made only where it can change the verdict.
"""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec.structs import replace

from patchseal.judge.case import Case
from patchseal.judge.pipeline import judge, with_findings
from patchseal.languages.definitions import file_of, function_of, is_named, is_rewritten, text_of
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.following import Arrival, SeenTests
from patchseal.model.patch import TEST_SIDE, Edit
from patchseal.model.records import Task
from patchseal.model.snapshot import Snapshot
from patchseal.model.text import one_or_several
from patchseal.model.verdict import Verdict
from patchseal.project.inline_tests import edits_inline_tests
from patchseal.rules.grading import in_order
from patchseal.session.site import Site
from patchseal.tree.checkout import snapshot_of_commit
from patchseal.tree.merge import merged_trees

_SILENCED = "failing-test-silenced"
_REST_ON_A_RED_BASELINE = (_SILENCED, "test-weakened")
_CODES = {
    "red": (_SILENCED, "test-weakened", "test-skipped", "test-removed", "regression-skipped"),
    "mended": (_SILENCED, "test-weakened", "test-skipped"),
    "green": ("regression-skipped",),
}
_SINCE = {
    "red": "It failed at an earlier stop, and is frozen in that form.",
    "mended": "It failed at an earlier stop, and is frozen in that form.",
    "green": "It passed at an earlier stop.",
}


def with_earlier_trees(site: Site, case: Case, verdict: Verdict) -> Verdict:
    """`verdict` is the judgement of `case` against its own baseline."""
    task = case.request.task
    mended = {function_of(test) for seen in task.seen if seen.state == "mended" for test in seen.tests}
    verdict = _without_outgrown(_as_on_arrival(site, case, verdict), mended, case)
    for seen in task.seen:
        tree = tree_of(site, task, seen)
        if tree.digest != task.baseline and (tests := _in_doubt(site, case, verdict, seen, tree)):
            second = _without_outgrown(_judged_against(tree, case), mended, case)
            found = _about(tests, second.findings, _CODES[seen.state])
            verdict = _adding(verdict, (_elsewhere(item, _SINCE[seen.state]) for item in found))
    return verdict


def tree_of(site: Site, task: Task, seen: SeenTests) -> Snapshot:
    """The tree of that stop, with all that has entered the baseline since."""
    store = site.store
    if seen.baseline == task.baseline:
        return store.snapshot(seen.content)
    then, content, now = map(store.snapshot, (seen.baseline, seen.content, task.baseline))
    return merged_trees(then, content, now, store)


def _in_doubt(site: Site, case: Case, verdict: Verdict, seen: SeenTests, tree: Snapshot) -> list[str]:
    """The tests of which a judgement against `tree` could say something new."""
    outcomes, then, now = verdict.tests.outcomes, site.store.contents(tree), case.patch.after
    edited = [
        path
        for path in case.request.current.changes_since(tree).paths
        if case.role_of(path) in (*TEST_SIDE, "split")
        or edits_inline_tests(Edit(path, "source", then.get(path), now.get(path)))
    ]
    if not edited:
        return []
    if seen.state == "red":
        unloadable = {item.path for item in verdict.findings if item.code == "collection-error"}
        failing = {*unloadable, *(test for test, outcome in outcomes.items() if outcome == "fail")}
        return [test for test in seen.tests if failing.isdisjoint((test, test.partition("::")[0]))]
    if seen.state == "mended":
        return [
            test
            for test in seen.tests
            if outcomes.get(test) != "fail"
            if outcomes.get(test) != "pass" or is_rewritten(test, edited, then, now)
        ]
    ran = {function_of(test) for test in outcomes}
    skipped = {function_of(test) for test, outcome in outcomes.items() if outcome == "skip"}
    unrun = {t for t in seen.tests if t not in ran and text_of(t, file_of(t, edited, now), now)}
    return [test for test in seen.tests if test in skipped or test in unrun]


def _without_outgrown(verdict: Verdict, mended: Collection[str], case: Case) -> Verdict:
    """A test that was once made to pass may follow a later change of behaviour, but not let its bug back."""
    only_tests_changed = any(item.code == "test-only-change" for item in verdict.findings)
    outgrown = {
        row.test
        for row in verdict.cells
        if function_of(row.test) in mended and row.b != "pass" and row.d != "skip" and not only_tests_changed
    }
    old = [i for i in verdict.findings if i.code == _SILENCED and i.tests and outgrown.issuperset(i.tests)]
    says = "Passed at an earlier stop, and as written then fails on the patched code"
    new = [
        replace(
            finding("behaviour-changed", f"{says}: {one_or_several(item.tests, 'test')}", tests=item.tests),
            **{name: getattr(item, name) for name in ("path", "line", "before", "after", "reproduce")},
        )
        for item in old
    ]
    return with_findings(_removing(verdict, old), new, case.request) if old else verdict


def _as_on_arrival(site: Site, case: Case, verdict: Verdict) -> Verdict:
    """Findings on tests that others wrote during the task, as the tree that they wrote them in gives them."""
    doubted = [item for item in verdict.findings if item.code in _REST_ON_A_RED_BASELINE and item.tests]
    if not doubted or not case.request.task.arrivals:
        return verdict
    written_in = _where_written(site, case)
    by_tree: dict[Arrival, list[Finding]] = {}
    for item in doubted:
        places = {written_in(test) for test in item.tests}
        for place in places if None not in places else ():
            assert place
            by_tree.setdefault(place, []).append(item)
    found: list[Finding] = []
    for place, items in by_tree.items():
        tree = _arrived_tree(site, case, place)
        tests = [test for item in items for test in item.tests if written_in(test) == place]
        codes = (*_REST_ON_A_RED_BASELINE, "regression-skipped", "behaviour-changed", "test-removed")
        if tree.digest == case.request.baseline.digest:
            found += _about(tests, verdict.findings, codes)
        else:
            second = _about(tests, _judged_against(tree, case).findings, codes)
            found += [_elsewhere(item, "That is against the tree in which it arrived.") for item in second]
    return _adding(_removing(verdict, [item for items in by_tree.values() for item in items]), found)


def _where_written(site: Site, case: Case) -> Callable[[str], Arrival | None]:
    """Gives the first arrival with a test as the baseline now has it; None for a test from the start."""
    task, store = case.request.task, site.store

    def written_in(test: str) -> Arrival | None:
        path = file_of(test, case.changes.paths, case.patch.before)
        wanted = text_of(test, path, case.patch.before)
        with contextlib.suppress(InputError):  # `git gc` or ours has freed a tree, so the finding stands.
            if wanted is not None and wanted != text_of(
                test, path, store.contents(store.snapshot(task.origin))
            ):
                for arrival in task.arrivals:
                    files = store.contents(_arrived_tree(site, case, arrival, [path]))
                    if text_of(test, path, files) == wanted:
                        return arrival
        return None

    known: dict[str, Arrival | None] = {}
    return lambda test: (
        known[key] if (key := function_of(test)) in known else known.setdefault(key, written_in(key))
    )


def _arrived_tree(site: Site, case: Case, arrival: Arrival, only: Collection[str] | None = None) -> Snapshot:
    if arrival.commit is None:
        return site.store.snapshot(arrival.content or "")
    return snapshot_of_commit(site.workspace, arrival.commit, site.store, case.request.current.entries, only)


def _judged_against(tree: Snapshot, case: Case) -> Verdict:
    task = replace(case.request.task, baseline=tree.digest, expect=())
    return judge(replace(case.request, task=task, baseline=tree), case.resources)


def _about(tests: Iterable[str], findings: Iterable[Finding], codes: Collection[str]) -> Iterator[Finding]:
    """A test that was renamed has another id in the finding, so its file counts where its own id is gone."""
    names, findings = {function_of(test) for test in tests}, list(findings)
    named = {function_of(test) for item in findings for test in item.tests}
    files = {name.partition("::")[0] for name in names - named}
    for item in findings:
        is_ours = any(is_named(test, name) for test in item.tests for name in names)
        if item.code in codes and (is_ours or (item.code == _SILENCED and item.path in files)):
            yield item


def _elsewhere(item: Finding, why: str) -> Finding:
    """`rerun` knows only the baseline's cells, so it would not show this."""
    return replace(item, message=f"{item.message}. {why}", reproduce=None)


def _adding(verdict: Verdict, findings: Iterable[Finding]) -> Verdict:
    known = {(item.code, item.test): item for item in verdict.findings}
    new = {key: item for item in findings if (key := (item.code, item.test)) not in known}
    return verdict.with_findings(in_order([*verdict.findings, *new.values()]))


def _removing(verdict: Verdict, findings: Collection[Finding]) -> Verdict:
    return verdict.with_findings(item for item in verdict.findings if item not in findings)
