"""From a record of an earlier run and the tree as it is now, to the tests that must run again."""

import fnmatch
import functools
import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from msgspec import Struct

from patchseal.execution.probe.footprints import marks
from patchseal.judge.affected.own_tests import is_made_from
from patchseal.judge.affected.reach import Reach
from patchseal.judge.affected.sources import ReachesEverything, Sources, outline_of
from patchseal.model.footprints import Footprints
from patchseal.model.outcomes import Run
from patchseal.model.patch import Role
from patchseal.model.paths import folders_above, prefix_of, stem_of
from patchseal.model.snapshot import Changes
from patchseal.project.roles import RUNNER_SETTINGS, SPLIT_FILES, TASK_FILES
from patchseal.project.sections import sections

_NEARLY_ALL = 0.9
_FEW_TESTS = 50
"""An edited file with no more runs whole, since starting the runner costs about as much."""
_UNKNOWN = {
    marks.PROCESS: "it starts a process that cannot be followed",
    marks.TEXT_TOOL: "it starts a process that cannot be followed",
    marks.ALWAYS: "it is marked `always_run`",
}


class Difference(Struct, frozen=True):
    """Between the tree of a record and the tree to be tested."""

    changes: Changes
    before: Mapping[str, bytes]
    after: Mapping[str, bytes]
    role_of: Callable[[str], Role]
    not_content: Collection[str] = ()
    """Other changed files: ignored ones, and those outside the tree that tests have read."""
    unmeasured: Collection[str] = ()
    """Marks of code whose lines are wanted now, and were not watched then."""
    left_in: Collection[str] = ()
    """Scopes in which the affected tests have been seen to leave a value since."""
    run_whole: Collection[str] = ()
    """Edited test files in which a test has since been seen to fail without the others."""
    is_wrapped: bool = False
    """Whether the command is more than the runner, as `make test` and `uv run pytest` are."""
    compiles: Callable[[bytes], bool] = lambda _: False

    @property
    def is_of_documents(self) -> bool:
        return bool(self.changes.paths) and all(self.role_of(path) == "docs" for path in self.changes.paths)


class Wishes(Struct, frozen=True):
    """What the configuration adds. A pattern for tests is a glob of an id, or the start of one."""

    always_run: Collection[str] = ()
    inputs: Mapping[str, Collection[str]] = {}
    folder: str = ""
    """Patterns run from the root, or from this folder."""


class Choice(Struct, frozen=True):
    tests: dict[str, str]
    """The known tests that must run, each with the reason."""
    whole_files: dict[str, str]
    """Files whose tests all run, whatever their ids are now."""
    to_collect: frozenset[str]
    """Further files whose collection imports a module of `to_load`."""
    to_load: frozenset[str]
    """Modules that the run must import without an error."""
    relisted: frozenset[str] = frozenset()
    """Files that are collected anew. Their new tests run too, and some of the known ones may be gone."""


def choose(run: Run, footprints: Footprints, difference: Difference, wishes: Wishes) -> Choice:
    """`run` and `footprints` are those of the earlier tree.

    Raises ReachesEverything if no result can be reused.
    """
    try:
        return _Chooser(run, footprints, difference).choose(wishes)
    except RecursionError:
        raise ReachesEverything("the changed code is nested too deeply to follow") from None


def matches(test: str, pattern: str) -> bool:
    pattern = pattern.removeprefix("./").rstrip("/")
    within = test.startswith((f"{pattern}::", f"{pattern}[", f"{pattern}/"))
    return within or test == pattern or fnmatch.fnmatchcase(test, pattern.replace("**/", "*"))


def wished(run: Run, difference: Difference, wishes: Wishes) -> dict[str, str]:
    def fits(name: str, pattern: str) -> bool:
        return matches(name, pattern) or matches(name.removeprefix(prefix_of(wishes.folder)), pattern)

    reasons = dict.fromkeys(wishes.always_run, "it is in `tests.always_run`")
    changed = (*difference.changes.paths, *difference.not_content)
    for pattern, inputs in wishes.inputs.items():
        for path in (path for path in changed for glob in inputs if fits(path, glob)):
            reasons.setdefault(pattern, f"{path} changed, which `tests.inputs` declares")
    return {test: why for pattern, why in reasons.items() for test in run.cases if fits(test, pattern)}


class _Chooser:
    def __init__(self, run: Run, footprints: Footprints, difference: Difference) -> None:
        self.run = run
        self.footprints = footprints
        self.difference = difference
        self.known = set(footprints.marks)
        self.modules = set(footprints.starting(marks.MODULE))
        self.collected = {scope[2:] for scope in footprints.scopes if scope.startswith(marks.COLLECTED)}
        loaded = self.modules | self.collected | set(footprints.starting(marks.SCRIPT))
        self.tests_in: dict[str, list[str]] = defaultdict(list)
        for test, case in run.cases.items():
            self.tests_in[case.path or ""].append(test)
        self.sources = Sources(difference.after, loaded)
        self.reach = Reach(self.sources, footprints, self.is_test, functools.cache(self.has_examples))
        self.direct: set[str] = set()
        """The scopes that ran changed code, or used a scope that did."""
        self.unmarked = set(run.imported.values()) - loaded

    def is_test(self, path: str) -> bool:
        return path in self.collected and self.difference.role_of(path) == "test"

    def has_examples(self, path: str) -> bool:
        """Whether the runner may take doctests from the module."""
        if b">>>" not in self.difference.after[path]:
            return False
        names = {test.partition("[")[0].partition("::")[2] for test in self.tests_in[path]}
        return not self.is_test(path) or any("." in name or name == stem_of(path) for name in names)

    def choose(self, wishes: Wishes) -> Choice:
        reach, changes = self.reach, self.difference.changes
        reach.changed |= _UNKNOWN
        for scope in self.difference.unmeasured:
            if scope.startswith(marks.FUNCTION):
                reach.through_state[scope] = f"the changed lines of {scope[2:]} are yet to be measured"
            if scope.startswith(marks.MODULE):
                reach.to_load.add(scope[2:])
            elif self.holders([scope], marks.SESSION):
                reach.to_load.add(scope[2:].rpartition(":")[0])
        for path in changes.paths:
            self.add_file(path)
        for path in self.difference.not_content:
            self.add_marks(path, f"{path} changed", is_new_or_gone=True)
        if changes.added or changes.removed:
            self.add_folders()
        tests = self.reached_tests()
        # A test whose course may differ may leave other values behind than before.
        touched = {test for test, why in tests.items() if why not in _UNKNOWN.values()}
        touched.update(test for path in reach.test_files for test in self.tests_in[path])
        if left_in := {*self.footprints.among(touched, marks.LEFT_IN), *self.difference.left_in}:
            for scope in sorted(left_in):
                self.add_scope(scope, f"an affected test leaves a value in {scope[2:]}")
            tests = self.reached_tests() | tests
        tests = self.inspecting_tests() | tests
        files = {
            path: why
            for path, why in reach.test_files.items()
            if path in self.collected or path in changes.added
        }
        is_running = any(why not in _UNKNOWN.values() for why in tests.values())
        unsure = (
            path
            for path in reach.to_compile - reach.to_load
            if is_running or not self.difference.compiles(self.difference.after[path])
        )
        to_load = self.modules.intersection((*reach.to_load, *unsure))
        tests = self.importing_tests(to_load) | tests
        tests = wished(self.run, self.difference, wishes) | tests
        tests |= {test: "it has no footprint" for test in self.run.cases if test not in self.footprints.tests}
        if tests or files or not self.difference.is_of_documents:
            failed = (test for test, case in self.run.cases.items() if case.outcome == "fail")
            tests = dict.fromkeys(failed, "it failed last time") | tests
        to_collect = frozenset(scope[2:] for scope in self.holders(self.loaders_of(to_load), marks.COLLECTED))
        relisted = frozenset(self.collected.intersection(reach.named_tests) - files.keys())
        return Choice(tests, files, to_collect, frozenset(to_load), relisted)

    def reached_tests(self) -> dict[str, str]:
        reasons, footprints = self.settled(), self.footprints
        found = footprints.holding(reasons, footprints.tests)
        always = {test: footprints.tests[test] for test, mark in found.items() if mark in _UNKNOWN}
        found |= footprints.holding(reasons.keys() - _UNKNOWN.keys(), always)
        named = {
            test: why
            for path, names in self.reach.named_tests.items()
            for name, why in names.items()
            for test in self.tests_in[path]
            if is_made_from(test, name)
        }
        return {test: reasons[mark] for test, mark in found.items()} | named

    def inspecting_tests(self) -> dict[str, str]:
        """What they see may be cached for other tests, and changes nothing else."""
        reasons, footprints = dict(self.reach.inspecting), self.footprints
        scopes = {scope: each for scope, each in footprints.scopes.items() if self.is_for_some_tests(scope)}
        while reached := footprints.holding(reasons, scopes):
            for scope, mark in reached.items():
                del scopes[scope]
                reasons.setdefault(scope, reasons[mark])
                if not scope.startswith(marks.SHARED_SCOPES):
                    self.reach.test_files.setdefault(scope[2:], reasons[mark])
        return {test: reasons[mark] for test, mark in footprints.holding(reasons, footprints.tests).items()}

    def add_file(self, path: str) -> None:
        before, after, name = self.difference.before, self.difference.after, posixpath.basename(path)
        is_new, is_gone = path not in before, path not in after
        why = f"{path} {'is new' if is_new else 'is gone' if is_gone else 'changed'}"
        is_new_package = name == "__init__.py" and (is_new or is_gone) and self.had_files(path)
        if is_new_package or self.steers_the_runner(path):
            raise ReachesEverything(f"{why}, which steers the runner")
        if path in self.unmarked:
            raise ReachesEverything(f"{why}, and what ran of it was not recorded")
        # With the same bytes, its mode has changed.
        self.add_marks(path, why, is_new_or_gone=is_new or is_gone or before[path] == after[path])
        if not is_gone and self.is_worth_splitting(path):
            self.reach.named_tests.setdefault(path, {})
        elif path in self.collected or (is_new and self.may_hold_tests(path)):
            self.reach.test_files[path] = why
        if not path.endswith(".py"):
            self.add_unread(path, why)
        elif is_new:
            self.refuse_shadowing(path)
            if self.difference.role_of(path) == "test":
                self.reach.add_test_file(self.sources.outline(path), why)
        elif is_gone:
            self.refuse_removal(path)
            if path in self.modules:
                self.reach.add_test_file(outline_of(path, before[path]), why)
        elif path in self.modules:
            self.reach.add_edit(path, before[path])

    def steers_the_runner(self, path: str) -> bool:
        difference, name = self.difference, posixpath.basename(path)
        if name in SPLIT_FILES:
            if difference.is_wrapped or path not in difference.before or path not in difference.after:
                return True
            # Whoever reads another section, be it a plugin, has the file in its footprint.
            old, new = (sections(path, side[path]) for side in (difference.before, difference.after))
            return not old or not new or (old.harness, old.policy) != (new.harness, new.policy)
        if name == "noxfile.py" or any(name in names for names in TASK_FILES.values()):
            return difference.is_wrapped
        return name == "conftest.py" or bool(RUNNER_SETTINGS.fullmatch(name))

    def is_worth_splitting(self, path: str) -> bool:
        """Whether to run only some tests of this edited file."""
        is_module = self.is_test(path) and path in self.modules and path not in self.difference.run_whole
        return is_module and len(self.tests_in[path]) > _FEW_TESTS and not self.has_examples(path)

    def add_marks(self, path: str, why: str, *, is_new_or_gone: bool) -> None:
        changed = [marks.READ + path, marks.SCRIPT + path]
        if is_new_or_gone:
            changed += [marks.LOOKED_FOR + path, marks.LISTED + path, marks.LISTED + posixpath.dirname(path)]
        self.reach.changed |= dict.fromkeys(changed, why)

    def add_folders(self) -> None:
        """A folder comes with its first file, and goes with its last."""
        difference = self.difference
        before, after = (
            {
                folder
                for parent in {posixpath.dirname(path) for path in side}
                for folder in folders_above(f"{parent}/-")
            }
            for side in (difference.before, difference.after)
        )
        for folder in sorted(before ^ after):
            self.refuse_namespace(folder, is_new=folder in after)
            self.add_marks(
                folder, f"{folder}/ is {'new' if folder in after else 'gone'}", is_new_or_gone=True
            )

    def add_unread(self, path: str, why: str) -> None:
        """Compiled code opens files without Python's help."""
        if self.difference.role_of(path) in ("docs", "meta", "policy") or path.endswith(".pyi"):
            return
        if marks.READ + path in self.known or path in self.collected:
            return
        name = posixpath.basename(path)
        if (marks.NATIVE in self.known and name not in SPLIT_FILES) or self.sources.holding([name]):
            raise ReachesEverything(f"{why}, and compiled code may read it unseen")

    def had_files(self, init: str) -> bool:
        folder = init.removesuffix("__init__.py")
        return any(path.startswith(folder) for path in (*self.modules, *self.collected))

    def may_hold_tests(self, path: str) -> bool:
        ending = posixpath.splitext(path)[1]
        if ending == ".py" or any(each.endswith(ending) for each in self.collected if ending):
            return True
        return self.difference.role_of(path) in ("test", "harness") or b">>>" in self.difference.after[path]

    def refuse_shadowing(self, path: str) -> None:
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        names = {".".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end)}
        new = {
            name for name in names if name.rpartition(".")[2] == parts[-1] or not self.was_folder(parts, name)
        }
        namesakes = (each for each in self.modules if stem_of(each) == parts[-1] and self.is_test(each))
        if any(marks.IMPORT + name in self.known for name in new) or any(namesakes):
            raise ReachesEverything(f"{path} is new, and an import may find it in place of another module")

    def refuse_namespace(self, folder: str, *, is_new: bool) -> None:
        """A folder without `__init__.py` can be imported too."""
        parts = folder.split("/")
        if any(marks.IMPORT + ".".join(parts[start:]) in self.known for start in range(len(parts))):
            raise ReachesEverything(f"{folder}/ is {'new' if is_new else 'gone'}, and a module has its name")

    def was_folder(self, parts: list[str], name: str) -> bool:
        folder = "/".join(parts[: parts.index(name.rpartition(".")[2]) + 1]) + "/"
        return any(path.startswith(folder) for path in self.difference.before)

    def refuse_removal(self, path: str) -> None:
        if path in self.modules and (not self.is_test(path) or self.sources.holding([stem_of(path)])):
            raise ReachesEverything(f"{path} is gone, and was imported")

    def settled(self) -> dict[str, str]:
        """Every changed mark, once the change has spread through the scopes that tests share."""
        reach, footprints = self.reach, self.footprints
        scopes: dict[str, dict[str, int]] = defaultdict(dict)
        for scope, number in footprints.scopes.items():
            scopes["some" if self.is_for_some_tests(scope) else "all"][scope] = number
        done: set[str] = set()
        while True:
            reach.spread()
            for scope, mark in footprints.holding(reach.changed, scopes["all"]).items():
                during = f"the import of {scope[2:]}" if scope else "the start of the run"
                raise ReachesEverything(f"{during} is affected: {reach.changed[mark]}")
            reasons = reach.through_state | reach.changed
            reached = footprints.holding(reasons, scopes["some"])
            for path in reach.named_tests:
                # To collect a module, the runner reads it.
                if reached.pop(scope := marks.COLLECTED + path, None):
                    others = reasons.keys() - {marks.READ + path}
                    reached |= footprints.holding(others, {scope: footprints.scopes[scope]})
            direct = footprints.holding(
                reach.changed.keys() | self.direct, {s: scopes["some"][s] for s in reached}
            )
            if not (new := (reached.keys() - done) | (direct.keys() - self.direct)):
                return reasons
            self.refuse_nearly_all(reasons)
            for scope in sorted(new):
                self.add_scope(scope, reasons[reached[scope]], is_direct=scope in direct)
            done |= reached.keys()

    def refuse_nearly_all(self, reasons: Mapping[str, str]) -> None:
        """To follow the change further would take longer than to run the few tests that are left."""
        tests = self.footprints.tests
        found = self.footprints.holding(reasons.keys() - _UNKNOWN.keys(), tests)
        if len(found) > max(_FEW_TESTS, _NEARLY_ALL * len(tests)):
            raise ReachesEverything(f"nearly all tests are affected: {reasons[min(found.values())]}")

    def is_for_some_tests(self, scope: str) -> bool:
        is_test_module = scope.startswith(marks.MODULE) and self.is_test(scope[2:])
        return is_test_module or scope.startswith((*marks.SHARED_SCOPES, marks.COLLECTED))

    def add_scope(self, scope: str, why: str, *, is_direct: bool = True) -> None:
        self.direct.update([scope] if is_direct else ())
        reach, (path, _, name) = self.reach, scope[2:].rpartition(":")
        if scope.startswith(marks.COLLECTED):
            reach.test_files.setdefault(scope[2:], why)
        elif scope.startswith(marks.MODULE):
            if scope[2:] in self.difference.after:
                reach.add_module(scope[2:], why)
        else:
            reach.through_state.setdefault(scope, why)
            if scope.startswith(marks.FUNCTION) and path in self.difference.after:
                reach.add_state(outline := self.sources.outline(path), name, why, is_direct=is_direct)
                # An import may have found a value in its cache, without running what computed that.
                reach.changed |= {scope: why} if name in outline.kept_by(name).lasting else {}

    def importing_tests(self, modules: Iterable[str]) -> dict[str, str]:
        """The tests that show whether those modules still load. Mostly the start of the run shows it."""
        found: dict[str, str] = {}
        for path in sorted(modules):
            loaders = self.loaders_of([path])
            tests = list(self.footprints.holding(loaders, self.footprints.tests))
            if tests and path not in self.reach.to_load_everywhere:
                others = self.holders(loaders, marks.SESSION).keys() - loaders
                is_loaded = any(scope == marks.SESSION or scope[:2] == marks.COLLECTED for scope in others)
                tests = [] if is_loaded else tests[:1]
            found |= dict.fromkeys(tests, f"it imports {path}")
        return found

    def loaders_of(self, modules: Iterable[str]) -> set[str]:
        """The marks of those modules, and of all whose import led to theirs."""
        found = {marks.MODULE + path for path in modules}
        while more := self.holders(found, marks.MODULE).keys() - found:
            found |= more
        return found

    def holders(self, wanted: Collection[str], kind: str) -> dict[str, str]:
        scopes = {scope: each for scope, each in self.footprints.scopes.items() if scope.startswith(kind)}
        return self.footprints.holding(wanted, scopes)
