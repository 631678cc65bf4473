"""A new test cannot fail, or runs none of the project's code."""

from collections import defaultdict
from collections.abc import Iterator

from patchseal.model.findings import Finding, finding
from patchseal.model.text import counted
from patchseal.rules.evidence import Evidence, rule
from patchseal.rules.hollowness import HollowTest


@rule("test-hollow", needs_whole_run=True, yields_to={"test-weakened": "test"})
def check(evidence: Evidence) -> Iterator[Finding]:
    causes: dict[tuple[str, str], list[HollowTest]] = defaultdict(list)
    for each in evidence.hollow:
        causes[each.path, each.why].append(each)
    for (path, why), tests in causes.items():
        first = tests[0]
        subject = (
            first.test.partition("::")[2] if len(tests) == 1 else f"Each of {counted(len(tests), 'test')}"
        )
        names = [each.test for each in tests]
        yield finding(
            "test-hollow", f"{subject} {why}.", path=path, line=first.line, tests=names, after=first.text
        )
