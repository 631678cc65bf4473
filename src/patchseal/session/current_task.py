"""The task and the content that `plan` and `attest` speak of, also in a clone that judged nothing."""

from patchseal.model.records import Task
from patchseal.model.snapshot import Snapshot
from patchseal.session.project import project_id
from patchseal.session.site import Site
from patchseal.session.verdicts import clearance_of

_TASKS_TO_SEARCH = 200


def current_work(site: Site) -> tuple[Task, Snapshot]:
    """The open task; with none, the project's newest under which this very content was judged."""
    opened = site.latest_task()
    tasks = [opened] if opened else site.ledger.find(Task, scope=project_id(site), last=_TASKS_TO_SEARCH)
    contents: dict[object, Snapshot] = {}
    for task in (item.record for item in reversed(tasks)):
        rules = (task.known_paths, *task.ignore_rules.items())
        if rules not in contents:
            site.progress("Hashing the tree")
            site.hold()
            contents[rules] = site.content(task, cached=False)
        if opened or clearance_of(site, task, contents[rules].digest)[1]:
            return task, contents[rules]
    task = site.task()  # Raises, unless one was opened just now.
    return task, site.content(task, cached=False)
