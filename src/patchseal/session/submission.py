"""A submission: one task and the content that is offered for it, made into what `judge` takes."""

import functools
import os
import time
from collections.abc import Iterable

from msgspec.structs import replace

from patchseal.execution import bubblewrap
from patchseal.judge.case import Case
from patchseal.judge.pipeline import judge, with_findings
from patchseal.judge.request import Request, Resources
from patchseal.ledger.events import this_host, timestamp
from patchseal.model.attempts import Summary
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, TaskKind
from patchseal.model.records import Judged, Task
from patchseal.model.snapshot import Snapshot
from patchseal.model.verdict import Verdict
from patchseal.session.attempts import context_of
from patchseal.session.earlier_trees import with_earlier_trees
from patchseal.session.following import followed
from patchseal.session.hiding import hidden_paths
from patchseal.session.site import Site
from patchseal.session.tasks import expecting, record_task, refuse_unknown_kind, task_from_base
from patchseal.session.verdicts import store_verdict, task_environment_digest, waivers_on
from patchseal.tree.checkout import outside_sparse_checkout

BY_A_COMMIT = "commit"
"""The `opened_by` of a task whose content was an index, and not the work tree."""


class Submission:
    """Without `cached`, it trusts no earlier run and no kept copy."""

    def __init__(
        self, site: Site, task: Task, current: Snapshot, *, cached: bool = True, is_recorded: bool = True
    ) -> None:
        self._began = time.monotonic()
        self.site = site
        self.task = task
        self.current = current
        self.cached = cached
        self.is_recorded = is_recorded
        """False for a task from `--base`, which enters the ledger only with its verdict."""
        self.config = site.config(task.config)
        self.baseline = site.store.snapshot(task.baseline)

    @classmethod
    def open(
        cls,
        site: Site,
        base: str | None = None,
        kind: TaskKind | None = None,
        *,
        cached: bool,
        expect: Iterable[str] = (),
    ) -> "Submission":
        """The work here, with the patch's bytes stored so that later edits cannot reach them."""
        refuse_unknown_kind(kind)
        site.config({})  # Refuses a broken operator's file before anything is stored.
        if base is not None:
            task, current = task_from_base(site, base, kind, cached=cached, expect=expect)
        elif kind is not None:
            remedy = "To change the open task's kind, run `patchseal start --keep-baseline --task KIND`."
            raise InputError("usage", f"--task goes with --base. {remedy}")
        else:
            task = followed(site, opened := site.task(), cached=cached)
            if task is not opened:
                record_task(site, task)
            task = expecting(site, task, expect)  # For this verdict alone.
            site.progress("Hashing the tree")
            site.hold()
            current = site.content(task, cached=cached)
        latest = site.latest_task()
        is_recorded = latest is not None and latest.record.id == task.id
        submission = cls(site, task, current, cached=cached, is_recorded=is_recorded)
        changes = current.changes_since(submission.baseline)
        site.store.keep(current, changes.added + changes.modified)
        return submission

    @classmethod
    def under_review(cls, site: Site, *, cached: bool) -> "Submission":
        """As `open`, or what was staged if the task's last verdict was on a commit."""
        task = site.task()
        if task.opened_by == BY_A_COMMIT and (last := site.ledger.latest(Judged, scope=task.verdict_scope)):
            site.hold()
            return cls(site, task, site.store.snapshot(last.record.input), cached=cached)
        return cls.open(site, cached=cached)

    @functools.cached_property
    def request(self) -> Request:
        site, task, current = self.site, self.task, self.current
        # A person's `start` took the tree as it is, so only a task from `--base` can miss files.
        sparse = outside_sparse_checkout(site.workspace.git) if task.base is not None else ()
        left_out = tuple(path for path in sparse if path not in current.entries)
        waivers = waivers_on(site, task, current.digest)
        return Request(task, self.config, self.baseline, current, waivers, left_out, operator=site.operator)

    @functools.cached_property
    def resources(self) -> Resources:
        site = self.site
        return Resources(
            store=site.store,
            state=site.state,
            workspace=site.workspace,
            variables=dict(os.environ),
            mechanism="bubblewrap" if bubblewrap.available() else "finder",
            host=this_host(),
            now=timestamp,
            hidden=hidden_paths(site, self.task),
            kept_copy=(lambda: site.kept_copy) if self.cached else None,
            results_folder=site.state.path / "copies" / site.worktree / "results" if self.cached else None,
            records_folder=site.state.path / "records" / site.clone if self.cached else None,
            progress=site.progress,
        )

    @functools.cached_property
    def case(self) -> Case:
        """For work beside `judge` that needs the patch, or a run of the task's own suite."""
        return Case.of_task(self.request, self.resources)

    def judge(self, *, affected: bool = False) -> Verdict:
        """The verdict, which is not recorded."""
        request = replace(self.request, affected_only=affected)
        return with_earlier_trees(self.site, self.case, judge(request, self.resources))

    def check(self, further: Iterable[Finding] = (), *, affected: bool = False) -> Verdict:
        """Judges it, with `further` ungraded findings, and records the verdict."""
        verdict = with_findings(self.judge(affected=affected), further, self.request)
        judged = self.record_of(verdict)
        with self.site.ledger.transaction():
            if not self.is_recorded:
                record_task(self.site, self.task)
            self.site.ledger.append(judged, scope=self.task.verdict_scope, subject=judged.input)
        return verdict

    def record_of(self, verdict: Verdict) -> Judged:
        """The ledger's record of a verdict, which is stored as its attachment."""
        # A patch that holds a hold-out's bytes must not carry them into the ledger.
        role_of = None if "sealed-bytes-in-workspace" in verdict.reasons else self.case.role_of
        context = context_of(self.site, self.task, self.baseline, self.current, role_of)
        return Judged(
            task=self.task.id,
            kind=self.task.kind,
            input=self.current.digest,
            reasons=verdict.reasons,
            verdict=store_verdict(self.site, verdict),
            environment=task_environment_digest(self.site, self.task),
            summary=Summary.of(verdict),
            context=replace(context, seconds=round(time.monotonic() - self._began, 2)),
        )
