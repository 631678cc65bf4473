"""The routes. Each reads its request, calls one workflow function and presents the answer."""

import re
import threading
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from patchseal.console.guard import Access, Guard
from patchseal.console.pages import Pages
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding, finding
from patchseal.model.results import Decision
from patchseal.verbs.decisions import approve_as_read, decline_as_read
from patchseal.views import reading
from patchseal.views.queue import queue, queue_since

_NO_SUCH_PLAN = ("unknown-binding", "ambiguous-binding")


def application(access: Access, cwd: str) -> ASGIApp:
    console = _Console(Pages(access.csrf), cwd)
    routes = [
        Route("/", console.queue),
        Route("/live", console.queue_live),
        Route("/plans/{binding}", console.plan),
        Route("/plans/{binding}/live", console.plan_live),
        Route("/plans/{binding}/files", console.files),
        Route("/plans/{binding}/approve", console.approve, methods=["POST"]),
        Route("/plans/{binding}/decline", console.decline, methods=["POST"]),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    handlers = dict.fromkeys((InputError, HTTPException, Exception), console.trouble)
    app = Starlette(routes=routes, exception_handlers=handlers)
    return Guard(app, access, console.pages.message)


class _Console:
    def __init__(self, pages: Pages, cwd: str) -> None:
        self.pages = pages
        self._cwd = cwd
        # The second request of a double click must see what the first recorded.
        self._deciding = threading.Lock()

    def queue(self, _: Request) -> Response:
        return self.pages.queue(queue(cwd=self._cwd))

    def queue_live(self, request: Request) -> Response:
        changed = queue_since(request.query_params.get("mark", ""), cwd=self._cwd)
        return self.pages.queue_live(changed) if changed else Response(status_code=204)

    def plan(self, request: Request) -> Response:
        proposal, progress = reading.review(request.path_params["binding"], cwd=self._cwd)
        return self.pages.plan(proposal, progress, _number(request.query_params.get("page")))

    def plan_live(self, request: Request) -> Response:
        mark = request.query_params.get("mark", "")
        progress = reading.progress_since(request.path_params["binding"], mark, cwd=self._cwd)
        return self.pages.plan_live(progress) if progress else Response(status_code=204)

    def files(self, request: Request) -> Response:
        proposal = reading.proposal(request.path_params["binding"], cwd=self._cwd)
        return self.pages.files(proposal, request.query_params.get("q", ""))

    def approve(self, request: Request) -> Response:
        binding, form = request.path_params["binding"], request.state.form
        if mismatch := _mismatch(binding, form):
            return self._refused(binding, (mismatch,))
        with self._deciding:
            decision = approve_as_read(binding, _number(form.get("seen")), cwd=self._cwd)
        return self._decided(binding, decision)

    def decline(self, request: Request) -> Response:
        binding, form = request.path_params["binding"], request.state.form
        if mismatch := _mismatch(binding, form):
            return self._refused(binding, (mismatch,))
        reason = " ".join(form.get("reason", "").split())
        with self._deciding:
            decision = decline_as_read(binding, _number(form.get("seen")), reason, cwd=self._cwd)
        return self._decided(binding, decision)

    def trouble(self, request: Request, error: Exception) -> Response:
        if isinstance(error, InputError) and error.code in _NO_SUCH_PLAN:
            return self.pages.message(404, "There is no such plan", error.message)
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

    def _decided(self, binding: str, decision: Decision) -> Response:
        if decision.reasons:
            return self._refused(binding, decision.findings)
        return RedirectResponse(f"/plans/{decision.binding}", 303)

    def _refused(self, binding: str, findings: tuple[Finding, ...]) -> Response:
        proposal, progress = reading.review(binding, cwd=self._cwd)
        return self.pages.plan(proposal, progress, 1, refusal=findings)


def _mismatch(binding: str, form: dict[str, str]) -> Finding | None:
    """Only a whole binding will do, since a prefix could come to name another plan."""
    if form.get("binding") == binding and re.fullmatch("[0-9a-f]{64}", binding):
        return None
    message = "The form does not carry this plan's binding."
    return finding("plan-drift", message, remedy="Read the plan as it stands now.")


def _number(text: str | None) -> int:
    return int(text) if text and re.fullmatch("[0-9]{1,18}", text) else 0
