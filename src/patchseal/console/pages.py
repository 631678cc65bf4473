"""Results as HTML. Whatever a template prints is escaped, and its unseen characters are spelled out."""

import functools
import os
import shlex
import time
from typing import Any

import jinja2
from markupsafe import Markup
from starlette.responses import HTMLResponse, Response

from patchseal.console import markup, wording
from patchseal.console.changes import Changes
from patchseal.model.findings import Finding
from patchseal.model.results import Proposal
from patchseal.model.text import counted, visible
from patchseal.render import phrases
from patchseal.render.experiments import witness_lines
from patchseal.session.site import current_user
from patchseal.views.queue import Queue
from patchseal.views.reading import LiveReview


class Pages:
    def __init__(self, csrf: str) -> None:
        self._session = {
            "csrf": csrf,
            "user": current_user(),
            "has_operator_file": bool(os.environ.get("PATCHSEAL_CONFIG")),
        }

    def queue(self, queue: Queue) -> Response:
        return self._page("queue.html", queue=queue)

    def queue_live(self, queue: Queue) -> Response:
        return self._page("queue_live.html", queue=queue)

    def plan(
        self, proposal: Proposal, progress: LiveReview, page: int, refusal: tuple[Finding, ...] = ()
    ) -> Response:
        changes = Changes(proposal)
        page = min(max(page, 1), changes.paging.pages)
        return self._page(
            "plan.html",
            409 if refusal else 200,
            plan=proposal.plan,
            verdict=proposal.verdict,
            progress=progress,
            changes=changes,
            page=page,
            shown=changes.on_page(page),
            refusal=refusal,
        )

    def plan_live(self, progress: LiveReview) -> Response:
        return self._page("plan_live.html", plan=progress.plan, progress=progress)

    def files(self, proposal: Proposal, query: str) -> Response:
        return self._page("files.html", plan=proposal.plan, changes=Changes(proposal), query=query)

    def message(self, status: int, title: str, advice: str) -> Response:
        """Also shown to those who have not logged in, so it is given nothing of the session."""
        page = _templates().get_template("message.html").render(title=title, advice=advice, user=None)
        return HTMLResponse(page, status)

    def _page(self, name: str, status: int = 200, **values: Any) -> Response:
        now = time.strftime("%H:%M:%S UTC", time.gmtime())
        return HTMLResponse(_templates().get_template(name).render(self._session, now=now, **values), status)


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("patchseal.console"),
        autoescape=True,
        finalize=_spelled,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "text": markup.text,
        "lines": markup.lines,
        "prose": markup.prose,
        "command": shlex.join,
        "counted": counted,
        "thousands": "{:,}".format,
    }
    templates.globals |= {"wording": wording, "phrases": phrases, "witness_lines": witness_lines}
    return templates


def _spelled(value: object) -> object:
    return visible(value, keep="\t") if isinstance(value, str) and not isinstance(value, Markup) else value
