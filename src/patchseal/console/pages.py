"""Results as responses."""

import os
from typing import Any
from urllib.parse import quote, urlencode

from msgspec import Struct
from msgspec.structs import asdict
from starlette.responses import HTMLResponse, Response

from patchseal.console.changes import Changes
from patchseal.console.charts import DayChart
from patchseal.console.templating import rendered
from patchseal.model.findings import Finding
from patchseal.model.results import Proposal
from patchseal.session.site import current_user
from patchseal.views.queue import Item, Queue
from patchseal.views.reading import LiveReview
from patchseal.views.statistics import PERIODS, Statistics
from patchseal.views.task_review import TaskReview


class Refusal(Struct, frozen=True):
    """Why a form was refused, with what had been typed in it."""

    findings: tuple[Finding, ...]
    reason: str
    code: str


class Pages:
    def __init__(self, csrf: str) -> None:
        self._session = {
            "csrf": csrf,
            "user": current_user(),
            "has_operator_file": bool(os.environ.get("PATCHSEAL_CONFIG")),
            "url_of": self.url_of,
        }

    @staticmethod
    def url_of(item: Item) -> str:
        return f"/{'tasks' if item.target is None else 'plans'}/{quote(item.id, safe='')}"

    def queue(self, queue: Queue) -> Response:
        return self._queue("queue.html", queue)

    def queue_live(self, queue: Queue) -> Response:
        return self._queue("queue_live.html", queue)

    def charts(self, counts: Statistics) -> Response:
        return self._page("charts.html", counts=counts, chart=DayChart.of(counts.by_day), periods=PERIODS)

    def task(self, review: TaskReview, page: int, refusal: Refusal | None) -> Response:
        changes = _changes_of_task(review)
        page = changes.within(page) if changes else 1
        values = {"review": review, "verdict": review.verdict, "changes": changes, "page": page}
        return self._page("task.html", 409 if refusal else 200, refusal=refusal, **values)

    def task_live(self, review: TaskReview) -> Response:
        return self._page("task_status.html", review=review)

    def task_files(self, review: TaskReview, query: str) -> Response:
        if changes := _changes_of_task(review):
            return self._page("files.html", title=review.title, changes=changes, query=query)
        return self.message(404, "There is no such page", "This attempt has no stored diff.")

    def plan(
        self,
        proposal: Proposal,
        progress: LiveReview,
        title: str,
        project: str,
        page: int,
        refusal: Refusal | None,
    ) -> Response:
        changes = _changes_of_plan(proposal)
        return self._page(
            "plan.html",
            409 if refusal else 200,
            title=title,
            project=project,
            plan=proposal.plan,
            verdict=proposal.verdict,
            progress=progress,
            changes=changes,
            page=changes.within(page),
            refusal=refusal,
        )

    def plan_live(self, progress: LiveReview) -> Response:
        return self._page("plan_live.html", plan=progress.plan, progress=progress)

    def plan_files(self, proposal: Proposal, title: str, query: str) -> Response:
        return self._page("files.html", title=title, changes=_changes_of_plan(proposal), query=query)

    def message(self, status: int, title: str, advice: str) -> Response:
        """Also shown to those who have not logged in, so it is given nothing of the session."""
        return HTMLResponse(rendered("message.html", title=title, advice=advice), status)

    def _queue(self, name: str, queue: Queue) -> Response:
        filters = {key: value for key, value in asdict(queue.filters).items() if value}

        def query(**more: object) -> str:
            return urlencode(filters | more)

        return self._page(name, queue=queue, query=query, is_filtered=bool(filters))

    def _page(self, name: str, status: int = 200, **values: Any) -> Response:
        return HTMLResponse(rendered(name, **self._session, **values), status)


def _changes_of_plan(proposal: Proposal) -> Changes:
    return Changes(proposal.diff, proposal.verdict, f"/plans/{proposal.plan.binding}", may_exceed_task=True)


def _changes_of_task(review: TaskReview) -> Changes | None:
    if review.diff is None or review.verdict is None:
        return None
    # The attempt is named, so that a link still leads to the same lines after the next one.
    query = {"attempt": str(review.number)} | ({"since": "last"} if review.is_since_last else {})
    return Changes(review.diff, review.verdict, f"/tasks/{quote(review.task.lineage, safe='')}", query)
