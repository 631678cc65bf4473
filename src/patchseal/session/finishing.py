"""Nothing is planned or attested on reused results: the whole suite runs on that content first."""

from patchseal.model.records import Task
from patchseal.model.snapshot import Snapshot
from patchseal.session.site import Site
from patchseal.session.verdicts import clearance_of, load_verdict, own_verdicts

_FROM_THE_TRANSCRIPT = ("claimed-edit-missing", "answer-seen")


def finish_the_run(site: Site, task: Task, content: Snapshot) -> None:
    """Judges the content again, in full, if the verdict that stands for it has results that were reused."""
    own = own_verdicts(site, task, content.digest)
    standing = clearance_of(site, task, content.digest)[1] or next(reversed(own), None)
    verdict = standing and load_verdict(site, standing.verdict)
    if verdict and verdict.tests.reused:
        from patchseal.session.submission import Submission

        # No run can show again what the agent said.
        Submission(site, task, content).check(
            item for item in verdict.findings if item.code in _FROM_THE_TRANSCRIPT
        )
