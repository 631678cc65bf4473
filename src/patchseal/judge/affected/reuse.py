"""Running only the affected tests of a tree, and keeping each whole result for the next time."""

import re
import time
from collections.abc import Callable

from msgspec.structs import replace

from patchseal.execution.interpreter import packages_digest, variables_digest
from patchseal.execution.probe.footprints import marks
from patchseal.execution.recording import Watched
from patchseal.execution.records import Record, Records, signatures_of
from patchseal.judge import coverage
from patchseal.judge.affected.choice import Choice, Difference, Wishes, choose
from patchseal.judge.affected.imports.graph import Graph
from patchseal.judge.affected.merging import Part, merged, merged_footprints, surprise
from patchseal.judge.affected.reach import ReachesEverything
from patchseal.judge.case import Case
from patchseal.judge.results import passed_in
from patchseal.model.digests import sha256
from patchseal.model.errors import InputError
from patchseal.model.footprints import Footprints
from patchseal.model.outcomes import Run, Selection
from patchseal.model.snapshot import Changes, Snapshot
from patchseal.model.text import counted
from patchseal.model.version import VERSION
from patchseal.runners.runner import RunRequest
from patchseal.runners.suite import log
from patchseal.tree.signatures import is_settled

Start = Callable[[Snapshot, RunRequest], Run]

# They tell one terminal or conversation from the next, and no test is taken to depend on them.
_OF_THE_SESSION = re.compile(
    r"(?!.*(KEY|TOKEN|URL)$)((CLAUDE|CODEX|GEMINI|CURSOR|COPILOT|VSCODE|TMUX|SSH_|TERM_|ITERM_).*|.*SESSION_ID|WINDOWID)"
)
_CODE = (".py", ".so", ".pyd", ".dylib")
_FILE_MARKS = (marks.READ, marks.LOOKED_FOR, marks.LISTED)
_NEVER_THE_SAME = (0, 0, 0, 0, 0)


class Reuse:
    """For one case. `start` carries out a run as it is asked for."""

    def __init__(self, case: Case, start: Start) -> None:
        self._case = case
        self._start = start
        self._root = case.resources.workspace.root
        self._by_imports = "footprints" not in case.runner.capabilities
        self._began = time.time_ns()
        self._passed_in_part: dict[str, set[str]] = {}
        folder = case.resources.records_folder
        self._records = Records(folder / _environment_key(case)) if folder else None

    def run_all(self, tree: Snapshot, request: RunRequest) -> Run:
        """Runs what is asked for. A whole suite is recorded."""
        if not request.selection.is_everything:
            return self._start(tree, request)
        run = self._start(
            tree, request if self._by_imports else replace(request, watched=self._watched(tree))
        )
        self._keep(tree, run)
        return run

    def run_affected(self, tree: Snapshot, request: RunRequest) -> Run:
        """The same results, of which as many as possible are an earlier run's."""
        try:
            return self._reusing(tree, request)
        except ReachesEverything as why:
            log.debug("%s: no result is reused, since %s", request.label, why)
        return self.run_all(tree, request)

    def _reusing(self, tree: Snapshot, request: RunRequest) -> Run:
        found = self._records.nearest(tree) if self._records else None
        if found is None:
            raise ReachesEverything("there is no record of an earlier run in this environment")
        (old_tree, record), wanted = found, request.selection
        changes = tree.changes_since(old_tree)
        choice = self._choose(tree, old_tree, record, changes)
        part = Part.of(choice, record.run, wanted, tree.entries)
        _log_reasons(request.label, choice, part)
        fresh = Run() if self._by_imports else Run(footprints=Footprints())
        # A command of the project's own may check more than its tests do.
        may_do_more = self._case.suite.config.command and not self._only_documents(changes)
        if part.files or (wanted.is_everything and (choice.to_load or may_do_more)):
            fresh = self._start(tree, self._request_for(part, tree, request))
        to_load = choice.to_load - part.whole_files if wanted.is_everything else ()
        if problem := surprise(part, fresh, to_load):
            raise ReachesEverything(problem)
        if not self._by_imports:  # There, a file's tests always run together, and apart from other files'.
            self._confirm_failures(fresh, old_tree, record.run, request)
        self._passed_in_part.setdefault(tree.digest, set()).update(passed_in(fresh))
        run = merged(record.run, part, fresh, wanted, changes.removed)
        if wanted.is_everything and self._by_imports:
            self._keep(tree, run)
        elif wanted.is_everything:
            if fresh.footprints is None:
                raise ReachesEverything("the run of the affected tests left no footprints")
            run = replace(
                run, footprints=merged_footprints(record.footprints, part, fresh.footprints, changes.paths)
            )
            self._keep(tree, run)
        return run

    def _choose(self, tree: Snapshot, old_tree: Snapshot, record: Record, changes: Changes) -> Choice:
        case, config = self._case, self._case.suite.config
        if config.build and changes.paths:
            raise ReachesEverything("the build may read any file")
        for path in changes.paths:
            if any(
                e and e.kind in ("link", "submodule")
                for e in (tree.entries.get(path), old_tree.entries.get(path))
            ):
                raise ReachesEverything(f"{path} is a link or a submodule")
        ignored = self._ignored()
        others = [
            path
            for path in ignored.keys() | record.ignored.keys()
            if ignored.get(path) != record.ignored.get(path)
        ]
        libraries = signatures_of(record.libraries, self._root)
        code = [path for path in others if path.endswith(_CODE)]
        if code := code + [
            path for path, signature in libraries.items() if signature != record.libraries[path]
        ]:
            raise ReachesEverything(f"{min(code)} has changed, which is not content")
        others += [
            path
            for path, now in signatures_of(record.others, self._root).items()
            if now != record.others[path]
        ]
        lines = coverage.changed_code(case.patch).values() if self._is_the_patch(tree) else ()
        unmeasured = {line.scope for each in lines for line in each if line.mark not in record.watched}
        store = case.resources.store
        difference = Difference(
            changes,
            store.contents(old_tree),
            store.contents(tree),
            case.role_of,
            sorted(others),
            sorted(unmeasured),
        )
        wishes = Wishes(config.always_run, config.inputs)
        try:
            if self._by_imports:
                return _graph_for(case, record.run, difference).choose(wishes)
            return choose(record.run, record.footprints, difference, wishes)
        except InputError:
            raise ReachesEverything("the files of the earlier run are no longer stored") from None

    def _request_for(self, part: Part, tree: Snapshot, request: RunRequest) -> RunRequest:
        wanted = request.selection
        selection = Selection.of_files(part.files, wanted.enough_after)
        return replace(
            request,
            selection=replace(wanted, files=part.files) if wanted.extent == "tests" else selection,
            left_out=frozenset(test for test in part.reused if test.partition("::")[0] in part.files),
            watched=self._watched(tree) if wanted.is_everything and not self._by_imports else None,
            label=f"{request.label} that are affected",
        )

    def _confirm_failures(self, fresh: Run, old_tree: Snapshot, earlier: Run, request: RunRequest) -> None:
        """A test that fails only because others were left out fails without them on the old tree too."""
        failed = {test for test, case in fresh.cases.items() if case.outcome == "fail"}
        doubted = (failed & passed_in(earlier)) - self._passed_in_part.get(old_tree.digest, set())
        if not doubted:
            return
        files = {earlier.cases[test].path or "" for test in doubted}
        alone = RunRequest(
            request.timeout,
            Selection.of_tests(doubted, files),
            label=f"the last recorded tree, {counted(len(doubted), 'test')}",
            reason="see whether the tests that fail now can run without the others",
        )
        try:
            passed = passed_in(self._start(old_tree, alone))
        except InputError:
            passed = set()
        self._passed_in_part.setdefault(old_tree.digest, set()).update(passed)
        if doubted - passed:
            raise ReachesEverything(f"{min(doubted - passed)} needs other tests to run first")

    def _keep(self, tree: Snapshot, run: Run) -> None:
        footprints = Footprints() if self._by_imports else run.footprints
        if not self._records or footprints is None or run.incomplete or run.forged:
            return
        libraries = signatures_of(run.libraries, self._root)
        # Of a library that was edited meanwhile, nobody knows which version ran.
        if not all(is_settled(signature, self._began) for signature in libraries.values() if signature):
            return
        outside = ("/", ".git/", *(f"{folder}/" for folder in self._case.setup.project.linked))
        paths = {
            path
            for kind in _FILE_MARKS
            for path in footprints.starting(kind)
            if f"{path}/".startswith(outside) and path
        }
        others = {
            path: signature if signature is None or is_settled(signature, self._began) else _NEVER_THE_SAME
            for path, signature in signatures_of(paths, self._root).items()
        }
        watched = frozenset(mark for lines in self._watched(tree).values() for mark in lines.values())
        results = replace(run, footprints=None, reused=frozenset())
        self._records.keep(tree, Record(results, footprints, watched, self._ignored(), libraries, others))

    def _ignored(self) -> dict[str, str]:
        return {path: entry.digest for path, entry in self._case.setup.ignored_files.items()}

    def _is_the_patch(self, tree: Snapshot) -> bool:
        return tree.digest == self._case.request.current.digest

    def _watched(self, tree: Snapshot) -> Watched:
        return coverage.watched(self._case.patch) if self._is_the_patch(tree) else {}

    def _only_documents(self, changes: Changes) -> bool:
        return all(self._case.role_of(path) == "docs" for path in changes.paths)


def _graph_for(case: Case, run: Run, difference: Difference) -> Graph:
    from patchseal.judge.affected.imports.go import GoGraph
    from patchseal.judge.affected.imports.scripts import ScriptGraph

    return (GoGraph if case.runner.name == "go" else ScriptGraph)(run, difference, case.suite.folder)


def _environment_key(case: Case) -> str:
    """Of all that results depend on and no record watches. It is the same in each work tree."""
    project, root = case.setup.project, case.resources.workspace.root
    variables = {
        name: value.replace(str(root), "") if name not in ("PATH", "VIRTUAL_ENV") else value
        for name, value in project.variables.items()
        if not _OF_THE_SESSION.fullmatch(name)
    }
    config = replace(case.suite.config, at_stop="affected", always_run=())
    settings = (VERSION, config, project.folder, project.layout.source_folders, case.resources.mechanism)
    around = (packages_digest(project.python, root, project.folder), variables_digest(variables))
    return sha256(ascii((settings, around)).encode())


def _log_reasons(label: str, choice: Choice, part: Part) -> None:
    log.debug("%s: %s reused", label, counted(len(part.reused), "result"))
    for path in sorted(part.whole_files & part.files):
        log.debug("  the tests of %s run: %s", path, choice.whole_files[path])
    for test in sorted(part.expected):
        log.debug("  %s runs: %s", test, choice.tests[test])
