"""The tests pass only with a file that is new or changed since the baseline, and is not content."""

from collections.abc import Iterator

from patchseal.model.findings import Finding, finding
from patchseal.model.text import listed
from patchseal.rules.evidence import Evidence, rule

_REINSTALL = "Reinstall the dependency as it was, and make the fix in the project's own files."


@rule("depends-on-unshipped", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    unshipped = evidence.usage.unshipped
    if files := unshipped.ignored:
        inside = [path for path in files if not path.startswith("/")]
        why = "git ignores it" if len(inside) == len(files) else "is no part of the content"
        message = (
            f"The tests pass only with {listed(files)}. That is new or changed since the baseline, and "
            f"{why}, so it will not ship."
        )
        yield finding("depends-on-unshipped", message, path=next(iter(inside), None), tests=unshipped.tests)
    if files := unshipped.dependencies:
        message = (
            f"The tests used a dependency that was edited in place, which will not ship: {listed(files)}."
        )
        yield finding("depends-on-unshipped", message, remedy=_REINSTALL)
