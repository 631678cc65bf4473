"""Every task and plan of a ledger, in memory. Each request reads only the rows that are new.

It is only ever used to list and to show. Every decision reads the ledger afresh.
"""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from patchseal.ledger.events import Recorded
from patchseal.model.attempts import Summary
from patchseal.model.errors import InputError
from patchseal.model.records import Certified, Dismissed, GaveUp, Judged, Planned, Record, Task
from patchseal.session.site import Folder, Site, open_site
from patchseal.session.verdicts import load_verdict
from patchseal.shipping.binding import is_what_it_names
from patchseal.shipping.grant import EVENTS
from patchseal.views.tasks import TaskStory, project_name

TASK_EVENTS: tuple[type[Record], ...] = (Judged, Certified, GaveUp, Dismissed)


class Index:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._clear()

    def _clear(self) -> None:
        self.seq, self._hash = 0, ""
        self.tasks: dict[str, TaskStory] = {}
        self.plans: dict[str, Planned] = {}
        """By binding, in the order in which they were last made."""
        self.histories: dict[str, list[Recorded[Record]]] = defaultdict(list)
        self.project_names: dict[str, str] = {}
        self.derived: dict[str, object] = {}
        """What others have worked out from these rows. They must check that it is still current."""
        self._shortest_roots: dict[str, int] = {}

    @contextlib.contextmanager
    def current(self, cwd: Folder = None) -> Iterator[Site]:
        """Brings it up to date, and keeps other threads out meanwhile."""
        with open_site(cwd) as site, self._lock:
            self._catch_up(site)
            yield site

    def story(self, lineage: str) -> TaskStory:
        """Raises InputError (`unknown-task`). A unique prefix is enough."""
        found = [lineage] if lineage in self.tasks else [key for key in self.tasks if key.startswith(lineage)]
        if len(found) != 1:
            raise InputError("unknown-task", f"No single task has the id `{lineage}`.")
        return self.tasks[found[0]]

    def _catch_up(self, site: Site) -> None:
        head = site.ledger.head()
        if self.seq and site.ledger.hash_of(self.seq) != self._hash:
            self._clear()  # A backup was restored.
        if head is None or head.seq == self.seq:
            return
        for item in site.ledger.find(Task, *TASK_EVENTS, *EVENTS, after=self.seq):
            if item.event.seq <= head.seq:
                self.take(site, item)
        self.seq, self._hash = head.seq, head.hash

    def take(self, site: Site, item: Recorded[Record]) -> None:
        event, record = item.event, item.record
        story = self.tasks.get(event.scope.rpartition("/")[2])
        if isinstance(record, Task):
            self._open(Recorded(event, record))
        elif isinstance(record, Judged):
            if story:
                story.judged(Recorded(event, record), record.summary or _summary(site, record))
                if record.context and record.context.repository:
                    self._name(story.task, 0, record.context.repository)
        elif isinstance(record, GaveUp | Dismissed):
            if story:
                story.ended(Recorded(event, record))  # type: ignore[arg-type]
        else:
            self.histories[event.subject].append(item)
            if isinstance(record, Planned) and is_what_it_names(record, event.subject):
                self.plans.pop(record.binding, None)
                self.plans[record.binding] = record
                self._name(record.task, len(record.task.root))

    def _open(self, item: Recorded[Task]) -> None:
        task = item.record
        if task.lineage in self.tasks:
            self.tasks[task.lineage].reopen(item)
        else:
            self.tasks[task.lineage] = TaskStory(item)
        self._name(task, len(task.root))

    def _name(self, task: Task, length: int, repository: str = "") -> None:
        """Until a verdict names the clone, the work tree with the shortest path stands for it."""
        if length < self._shortest_roots.get(task.project, length + 1):
            self._shortest_roots[task.project] = length
            self.project_names[task.project] = project_name(task, repository)


def _summary(site: Site, record: Judged) -> Summary:
    """For a row that the first release wrote."""
    try:
        return Summary.of(load_verdict(site, record.verdict))
    except (InputError, msgspec.DecodeError):  # The task's own page names the damage.
        return Summary(record.reasons)
