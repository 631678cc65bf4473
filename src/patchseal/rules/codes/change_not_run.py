"""No test ran any of the changed code in a source file."""

import posixpath
from collections.abc import Iterator

from patchseal.model.findings import Finding, finding
from patchseal.model.text import counted
from patchseal.rules.evidence import Evidence, rule

# Tools run these, and no project tests them.
_RUN_BY_TOOLS = frozenset({"setup.py", "manage.py", "tasks.py", "hatch_build.py", "versioneer.py"})


@rule("change-not-run", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    run, usage = evidence.run, evidence.usage
    # A test that failed or did not load stopped short of what it would have run, which has its own finding.
    if run.ran_nothing or any(row.d in ("fail", "unloadable") and row.a != row.d for row in evidence.rows):
        return
    for path in usage.never_run:
        if posixpath.basename(path) not in _RUN_BY_TOOLS:
            lines = usage.coverage[path].not_run
            message = f"No test ran the changed code in {path} ({counted(len(lines), 'line')})."
            yield finding("change-not-run", message, path=path, line=lines[0])
