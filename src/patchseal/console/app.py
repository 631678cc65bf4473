"""The routes. Each reads its request, calls one verb or view, and presents the answer."""

import re
import secrets
import threading
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from patchseal.console.guard import Access, Guard
from patchseal.console.pages import Pages, Refusal
from patchseal.console.probing import Prober
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.results import Decision
from patchseal.verbs.decisions import approve_as_read, decline_as_read
from patchseal.verbs.task_decisions import dismiss, waive_as_read
from patchseal.views import reading
from patchseal.views.index import Index
from patchseal.views.queue import Filters, Queue, has_moved, next_waiting, plan_title, queue
from patchseal.views.statistics import statistics_of
from patchseal.views.task_review import TaskReview, task_review

_MISSING = {"unknown-binding": "plan", "ambiguous-binding": "plan", "unknown-task": "task"}
_MOST_REFUSALS_KEPT = 100


class Patience(Struct, frozen=True):
    """How many seconds a request waits for a target's probe."""

    page: float = 2.5
    refresh: float = 10.0


def application(access: Access, cwd: str, index: Index, patience: Patience | None = None) -> ASGIApp:
    console = _Console(Pages(access.csrf), cwd, index, patience or Patience())
    routes = [
        Route("/", console.queue),
        Route("/live", console.queue_live),
        Route("/next", console.next),
        Route("/charts", console.charts),
        Route("/tasks/{lineage}", console.task),
        Route("/tasks/{lineage}/live", console.task_live),
        Route("/tasks/{lineage}/files", console.task_files),
        Route("/tasks/{lineage}/waive", console.waive, methods=["POST"]),
        Route("/tasks/{lineage}/dismiss", console.dismiss, methods=["POST"]),
        Route("/plans/{binding}", console.plan),
        Route("/plans/{binding}/live", console.plan_live),
        Route("/plans/{binding}/files", console.plan_files),
        Route("/plans/{binding}/approve", console.approve, methods=["POST"]),
        Route("/plans/{binding}/decline", console.decline, methods=["POST"]),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    handlers = dict.fromkeys((InputError, HTTPException, Exception), console.trouble)
    app = Starlette(routes=routes, exception_handlers=handlers)
    return Guard(app, access, console.pages.message)


class _Console:
    def __init__(self, pages: Pages, cwd: str, index: Index, patience: Patience) -> None:
        self.pages = pages
        self._cwd = cwd
        self._index = index
        self._patience = patience
        self._prober = Prober(cwd)
        # The second request of a double click must see what the first recorded.
        self._deciding = threading.Lock()
        self._refusals: dict[str, Refusal] = {}

    def queue(self, request: Request) -> Response:
        return self.pages.queue(self._queue(request))

    def queue_live(self, request: Request) -> Response:
        if has_moved(request.query_params.get("mark", ""), cwd=self._cwd):
            return self.pages.queue_live(self._queue(request))
        return Response(status_code=204)

    def next(self, request: Request) -> Response:
        item = next_waiting(self._index, request.query_params.get("after", ""), cwd=self._cwd)
        return RedirectResponse(self.pages.url_of(item) if item else "/", 303)

    def charts(self, request: Request) -> Response:
        asked = request.query_params
        filters = _number(asked.get("days")), asked.get("project", ""), asked.get("agent", "")
        return self.pages.charts(statistics_of(self._index, *filters, cwd=self._cwd))

    def task(self, request: Request) -> Response:
        page = _number(request.query_params.get("page"))
        return self.pages.task(self._task(request), page, self._refusal(request))

    def task_live(self, request: Request) -> Response:
        with self._index.current(self._cwd):
            seq = self._index.story(request.path_params["lineage"]).seq
        is_same = request.query_params.get("mark") == str(seq)
        return Response(status_code=204) if is_same else self.pages.task_live(self._task(request))

    def task_files(self, request: Request) -> Response:
        return self.pages.task_files(self._task(request), request.query_params.get("q", ""))

    def waive(self, request: Request) -> Response:
        lineage, form = request.path_params["lineage"], request.state.form
        given = form.get("input", ""), form.get("code", ""), _reason(form)

        def decide() -> tuple[Finding, ...]:
            if not _reason(form):
                return (
                    finding("policy-unmet", "A waiver needs a reason.", remedy="Say why, for the approver."),
                )
            return _objections(waive_as_read(self._index, lineage, *given, cwd=self._cwd))

        return self._decide(f"/tasks/{quote(lineage)}", form, decide)

    def dismiss(self, request: Request) -> Response:
        lineage, form = request.path_params["lineage"], request.state.form

        def decide() -> tuple[Finding, ...]:
            is_done = dismiss(self._index, lineage, _number(form.get("seen")), cwd=self._cwd)
            message = "The task has moved on since the page was read."
            return () if is_done else (finding("input-drift", message, remedy="Read it as it stands now."),)

        return self._decide(f"/tasks/{quote(lineage)}", form, decide)

    def plan(self, request: Request) -> Response:
        proposal = reading.proposal(request.path_params["binding"], cwd=self._cwd)
        progress = self._prober.progress(proposal.plan.binding, self._patience.page)
        title, project = plan_title(self._index, proposal.plan, cwd=self._cwd)
        page = _number(request.query_params.get("page"))
        return self.pages.plan(proposal, progress, title, project, page, self._refusal(request))

    def plan_live(self, request: Request) -> Response:
        """Where nothing has moved the target is spared a probe. A live grant is always recomputed."""
        binding = request.path_params["binding"]
        mark, is_granted = reading.current_mark(binding, cwd=self._cwd)
        if not is_granted and mark == request.query_params.get("mark"):
            return Response(status_code=204)
        return self.pages.plan_live(self._prober.progress(binding, self._patience.refresh))

    def plan_files(self, request: Request) -> Response:
        proposal = reading.proposal(request.path_params["binding"], cwd=self._cwd)
        title, _ = plan_title(self._index, proposal.plan, cwd=self._cwd)
        return self.pages.plan_files(proposal, title, request.query_params.get("q", ""))

    def approve(self, request: Request) -> Response:
        return self._decide_on_plan(request, approve_as_read)

    def decline(self, request: Request) -> Response:
        return self._decide_on_plan(request, decline_as_read)

    def trouble(self, request: Request, error: Exception) -> Response:
        if isinstance(error, InputError) and error.code in _MISSING:
            return self.pages.message(404, f"There is no such {_MISSING[error.code]}", error.message)
        if isinstance(error, InputError):
            title = "Nothing was recorded" if request.method == "POST" else "The console cannot show this"
            return self.pages.message(503, title, error.message)
        if isinstance(error, HTTPException):
            title = "There is no such page" if error.status_code == 404 else error.detail
            response = self.pages.message(error.status_code, title, "Go back to the queue.")
            response.headers.update(error.headers or {})
            return response
        return self.pages.message(
            500, "This is a bug in patchseal", "The console's terminal has the details."
        )

    def _queue(self, request: Request) -> Queue:
        asked = request.query_params
        filters = Filters(*(asked.get(name, "")[:200] for name in Filters.__struct_fields__))
        return queue(self._index, filters, _number(asked.get("page")), cwd=self._cwd)

    def _task(self, request: Request) -> TaskReview:
        lineage, asked = request.path_params["lineage"], request.query_params
        number, since_last = _number(asked.get("attempt")), asked.get("since") == "last"
        return task_review(self._index, lineage, number, since_last=since_last, cwd=self._cwd)

    def _decide_on_plan(self, request: Request, verb: Callable[..., Decision]) -> Response:
        binding, form = request.path_params["binding"], request.state.form

        def decide() -> tuple[Finding, ...]:
            # Only a whole binding will do, since a prefix could come to name another plan.
            if form.get("binding") != binding or not re.fullmatch("[0-9a-f]{64}", binding):
                message = "The form does not carry this plan's binding."
                return (finding("plan-drift", message, remedy="Read the plan as it stands now."),)
            return _objections(verb(binding, _number(form.get("seen")), _reason(form), cwd=self._cwd))

        return self._decide(f"/plans/{quote(binding)}", form, decide)

    def _decide(self, url: str, form: dict[str, str], decide: Callable[[], tuple[Finding, ...]]) -> Response:
        """Every form ends in a redirect, so that reloading the answer never sends it again."""
        with self._deciding:
            try:
                objections = decide()
            except InputError as error:
                if error.code in _MISSING or error.code.startswith("ledger"):
                    raise
                objections = (Finding(error.code, "block", error.message, ""),)
            if objections:
                key = secrets.token_hex(8)
                self._refusals = dict(list(self._refusals.items())[-_MOST_REFUSALS_KEPT:])
                self._refusals[key] = Refusal(objections, _reason(form), form.get("code", ""))
                url += f"?refused={key}"
        return RedirectResponse(url, 303)

    def _refusal(self, request: Request) -> Refusal | None:
        """It is shown once: after a reload it may no longer be true."""
        return self._refusals.pop(request.query_params.get("refused", ""), None)


def _objections(decision: Decision | None) -> tuple[Finding, ...]:
    return decision.findings if decision and decision.reasons else ()


def _reason(form: dict[str, str]) -> str:
    return " ".join(form.get("reason", "").split())


def _number(text: str | None) -> int:
    return int(text) if text and re.fullmatch("[0-9]{1,18}", text) else 0
