"""No test ran any of the changed code in a source file."""

import re
from collections.abc import Iterator

from patchseal.model.findings import Finding, finding
from patchseal.model.paths import prefix_of
from patchseal.model.text import counted
from patchseal.rules.evidence import Evidence, rule

# Tools and people run these, and few projects test them.
_RUN_BY_TOOLS = re.compile(
    r"(.*/)?(setup|manage|hatch_build|versioneer)\.py|tasks\.py"
    r"|(\.\w+|bench(marks?)?|examples?|fuzz(er|ing)?|profil(er|ing))/.*"
)


@rule("change-not-run", needs_whole_run=True)
def check(evidence: Evidence) -> Iterator[Finding]:
    run, usage = evidence.run, evidence.usage
    # A test that failed or did not load stopped short of what it would have run, which has its own finding.
    if run.ran_nothing or any(row.d in ("fail", "unloadable") and row.a != row.d for row in evidence.rows):
        return
    for path in usage.never_run:
        if not _RUN_BY_TOOLS.fullmatch(path.removeprefix(prefix_of(evidence.folder))):
            lines = usage.coverage[path].not_run
            message = f"No test ran the changed code in {path} ({counted(len(lines), 'line')})."
            yield finding("change-not-run", message, path=path, line=lines[0])
