"""JUnit XML from any runner, read case by case. The totals that suites state are often wrong, and unused."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal
from xml.etree.ElementTree import Element

from msgspec import Struct

from patchseal.model.outcomes import XFAILED, CaseResult, Run
from patchseal.model.traces import trace_in
from patchseal.runners.junit_xml import parse_report

_DETAIL_LENGTH = 300
_NOT_RUN = ("notrun", "skipped", "skip", "disabled", "ignored", "pending", "todo")

_SCRIPT = re.compile(r"\S[^>\u203a]*\.[cm]?[jt]sx?")
_TEST_SCRIPT = re.compile(r"[._-](?:test|spec|cy)\.|(?:^|[/\\])(?:tests?|spec|__tests__)[/\\]")
_PANIC = re.compile(r"\Athread .{0,1000} panicked at .{0,1000}:\n(.*(?:\n *left: .*\n *right: .*)?)")
_POSITION = re.compile(r"(.+?):(\d{1,9})(?::\d+)?")


class Case(Struct, frozen=True):
    classname: str
    suites: tuple[str, ...]
    name: str
    result: CaseResult
    retried: bool = False
    unloadable: bool = False

    @property
    def id(self) -> str:
        # node --test calls every class "test".
        scope = self.suites if self.classname in ("", "test") else ()
        return "::".join(filter(None, (self.classname, *scope, self.name))) or "unnamed"


def read_cases(data: bytes, name: str, root: str = "") -> list[Case]:
    """The cases of the report `name`, with ids and paths free of `root`, the folder where the command ran."""
    prefix = _prefix_of(root)
    return [
        _read_case(element, suites, prefix) for element, suites in _cases_in(parse_report(data, name), ())
    ]


def run_of(cases: list[Case]) -> Run:
    by_id = dict(zip(_distinct_ids(cases), cases, strict=True))
    return Run(
        cases={key: case.result for key, case in by_id.items()},
        unloadable={key: case.result.detail for key, case in by_id.items() if case.unloadable},
        flaky=tuple(key for key, case in by_id.items() if case.retried),
    )


def _cases_in(parent: Element, suites: tuple[Element, ...]) -> Iterator[tuple[Element, tuple[Element, ...]]]:
    if parent.tag == "testsuite":
        suites = (*suites, parent)
    for child in parent:
        if child.tag == "testcase":
            yield child, suites
        if child.tag in ("testcase", "testsuite", "testsuites"):
            yield from _cases_in(child, suites)


def _prefix_of(root: str) -> re.Pattern[str]:
    """Matches the root as a path or a file URL, with either kind of slash."""
    from urllib.parse import quote

    root = root.replace("\\", "/").rstrip("/")
    if not root:
        return re.compile(r"(?!)")
    forms = "|".join(re.escape(form).replace("/", r"[/\\]") for form in (root, quote(root)))
    return re.compile(rf"(?:file://|(?<![\w.]))(?:{forms})(?:[/\\]|(?![\w.-]))")


def _read_case(element: Element, suites: tuple[Element, ...], prefix: re.Pattern[str]) -> Case:
    name, classname = (prefix.sub("", element.get(key, "")).strip() for key in ("name", "classname"))
    titles = tuple(filter(None, (prefix.sub("", suite.get("name", "")) for suite in suites)))
    outcome, cause = _outcome_of(element)
    body = prefix.sub("", "".join(cause.itertext())) if cause is not None else ""
    message = prefix.sub("", cause.get("message", "")) if cause is not None else ""
    unloadable = outcome == "fail" and _is_load_failure(classname, name, message, body)
    # A suite may be named after its file, and a `describe` after the source that it tests.
    files = [title for title in titles[:1] if _TEST_SCRIPT.search(title)]
    path, line = _place_of(element, suites, prefix, (classname, *files, name if unloadable else ""))
    is_expected = outcome == "skip" and cause is not None and cause.get("type") == "pytest.xfail"
    detail = XFAILED if is_expected else _detail_of(message, body)
    return Case(
        classname=classname,
        suites=titles,
        name=name.removeprefix("> "),  # jest, for a test outside any `describe`
        result=CaseResult(outcome, path, line, detail, trace_in(body) if outcome == "fail" else ()),
        retried=outcome == "pass" and any(child.tag.startswith(("flaky", "rerun")) for child in element),
        unloadable=unloadable,
    )


def _outcome_of(element: Element) -> tuple[Literal["pass", "fail", "skip"], Element | None]:
    failure = next((child for child in element if child.tag in ("failure", "error")), None)
    skipped = element.find("skipped")
    status = element.get("status", "").strip().lower()
    # node --test reports a test marked "todo" that throws as both, and exits 0.
    if failure is not None and (skipped is None or skipped.get("type") != "todo"):
        return "fail", failure
    if skipped is not None or status in _NOT_RUN:
        return "skip", skipped
    return ("fail" if status in ("failed", "fail", "failure", "error") else "pass"), None


def _is_load_failure(classname: str, name: str, message: str, body: str) -> bool:
    """Whether a failed case stands for a file or package whose tests never started."""
    if name == "TestMain":  # gotestsum
        return "[build failed]" in body or "[setup failed]" in body
    return (
        name in ("[build failed]", "[setup failed]")  # go-junit-report
        or message == "collection failure"  # pytest
        or classname.endswith("loader._FailedTest")  # unittest
        or "Test suite failed to run" in (classname, name)  # jest
        or classname == "vitest unhandled errors"
        or (classname in (name, "test") and _is_script(name))  # vitest, node --test
    )


def _is_script(name: str) -> bool:
    """A JavaScript file's path, not a test's title that ends in one, as "loads config.js" does."""
    return bool(_SCRIPT.fullmatch(name)) and (" " not in name or bool(re.search(r"\.(?:test|spec)\.", name)))


def _place_of(
    element: Element, suites: tuple[Element, ...], prefix: re.Pattern[str], names: tuple[str, ...]
) -> tuple[str | None, int | None]:
    stated = (holder.get("file") or holder.get("filepath") for holder in (element, *reversed(suites)))
    scripts = filter(_is_script, names)
    path = next(filter(None, stated), None) or next(scripts, "")
    path, line = prefix.sub("", path).replace("\\", "/").removeprefix("./"), element.get("line", "")
    if position := _POSITION.fullmatch(path):
        path, line = position.groups()
    if not re.fullmatch(r"\d{1,9}", line):
        return path or None, None
    counts_from_zero = bool(suites) and suites[-1].get("name") == "pytest"
    return path or None, int(line) + counts_from_zero or None


def _detail_of(message: str, body: str) -> str:
    if message == "collection failure":
        body = "\n".join(line[1:] for line in reversed(body.splitlines()) if line.startswith("E "))
    if panic := _PANIC.search(body):
        return " ".join(panic[1].split())[:_DETAIL_LENGTH]
    says_nothing = message in ("Failed", "Build error", "collection failure")
    text = f"{body}\n{message}" if says_nothing else f"{message}\n{body}"
    lines = (line.strip() for line in text.splitlines())
    telling = (line for line in lines if line and not line.startswith(("=== ", "# ", "● Test suite failed")))
    return next(telling, "")[:_DETAIL_LENGTH]


def _distinct_ids(cases: list[Case]) -> list[str]:
    """Repeats are numbered by file and suite first, since parallel runners report files in any order."""
    ids = [case.id for case in cases]
    taken = set(ids)
    seen: Counter[str] = Counter()
    for index in sorted(range(len(cases)), key=lambda at: (cases[at].result.path or "", cases[at].suites)):
        plain = cases[index].id
        seen[plain] += 1
        if seen[plain] > 1:
            while f"{plain} #{seen[plain]}" in taken:
                seen[plain] += 1
            ids[index] = f"{plain} #{seen[plain]}"
    return ids
