"""`log`: the ledger's events."""

import itertools

from patchseal.model.results import Log
from patchseal.session.project import project_id
from patchseal.session.site import Folder, open_site
from patchseal.views.events import logged


def log(*, last: int = 200, every_project: bool = False, reveal: bool = False, cwd: Folder = None) -> Log:
    """The `last` events of this project, or of `every_project`, oldest first.

    Outside a work tree it shows all projects. With `reveal`, the names and digests of hold-outs are included.
    """
    with open_site(cwd) as site:
        events = site.ledger.events(newest_first=True)
        if site.has_workspace and not every_project:
            opened = site.latest_task()
            projects = (opened.record.project if opened else project_id(site), site.clone)
            scopes = tuple(f"{project}/" for project in projects)
            events = (
                each for each in events if f"{each.scope}/".startswith(scopes) or each.subject == site.clone
            )
        return Log(
            tuple(logged(event, reveal=reveal) for event in reversed(list(itertools.islice(events, last))))
        )
