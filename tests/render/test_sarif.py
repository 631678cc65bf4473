import json
import re
from urllib.parse import unquote

import jsonschema
import pytest
from hypothesis import example, given
from msgspec.structs import replace

from patchseal.model.catalogue import CATALOGUE
from patchseal.model.findings import finding
from patchseal.render.sarif import MOST_RESULTS, as_sarif
from tests.support.languages import need_package
from tests.support.scripted import SCRIPTED
from tests.support.verdicts import TRICKS, tricky_text, verdict_of, verdict_saying


def results_of(verdict):
    return json.loads(as_sarif(verdict))["runs"][0]["results"]


def place_of(result):
    [location] = result["locations"]
    physical = location["physicalLocation"]
    return physical["artifactLocation"]["uri"], physical["region"]["startLine"]


def test_logs_meet_the_schema():
    schema = need_package("@microsoft/jest-sarif") / "lib/schemas/sarif-2.1.0-rtm.5.json"
    validator = jsonschema.Draft7Validator(json.loads(schema.read_bytes()))
    every_code = verdict_of(*(finding(code, "Seen.") for code in CATALOGUE))

    for verdict in (verdict_of(), verdict_saying("".join(TRICKS)), every_code):
        log = json.loads(as_sarif(verdict))
        validator.validate(log)
    [run] = log["runs"]
    rules = run["tool"]["driver"]["rules"]
    assert [rules[result["ruleIndex"]]["id"] for result in run["results"]] == list(CATALOGUE)
    run["results"][0]["level"] = "block"
    assert not validator.is_valid(log)


@given(tricky_text)
@example("".join(TRICKS))
def test_a_patch_adds_no_link_placeholder_or_command(text):
    verdict = verdict_saying(f"a{text}")
    [result] = results_of(verdict)

    uri, line = place_of(result)
    assert re.fullmatch(r"[\w.~%/-]+", uri, re.ASCII)
    assert (unquote(uri), line) == (verdict.findings[0].path, 3)
    assert not re.search(r"[\[\]{}\n]", re.sub(r"\\.|\{\{|\}\}", "", result["message"]["text"]))
    assert "##[" not in as_sarif(verdict)


@pytest.mark.parametrize("path", [None, "/elsewhere/session.jsonl", "../holdouts/a.json"])
def test_a_finding_with_no_place_in_the_repository_still_has_a_location(path):
    item = finding("no-change", "Seen.", path=path, line=9)

    assert place_of(results_of(verdict_of(item))[0]) == ("calc.py", 1)
    assert place_of(results_of(verdict_of(item, modified=()))[0]) == (".", 1)


def test_fingerprints_outlast_a_moved_line_and_tell_findings_apart():
    def fingerprints(*lines):
        verdict = verdict_of(*(finding("test-skipped", "Seen.", path="a.py", line=line) for line in lines))
        return [result["partialFingerprints"]["patchseal/v1"] for result in results_of(verdict)]

    assert fingerprints(1, 5) == fingerprints(3, 7)
    assert len(set(fingerprints(1, 5))) == 2


def test_too_many_findings_keep_what_blocks():
    reviews = [finding("test-removed", "x" * 5000, at_most="review")] * MOST_RESULTS
    text = as_sarif(verdict_of(*reviews, finding("tests-failed", "Fails.")))
    [run] = json.loads(text)["runs"]

    assert [result["level"] for result in run["results"]] == ["error"] + ["warning"] * (MOST_RESULTS - 1)
    assert (run["properties"]["omittedResults"], len(text) < 4e6) == (1, True)


def test_every_region_lies_on_a_changed_line(make_project):
    padded = "".join(f"# {number}\n" for number in range(4))
    project = make_project(SCRIPTED | {"src/answer": f"{padded}42\n# end\n"})
    project.ok("start")
    project.write({"src/answer": f"{padded}41\n# end\n"})

    results = json.loads(project.text("check", "--format", "sarif").out)["runs"][0]["results"]

    assert sorted(result["ruleId"] for result in results) == ["tests-failed", "unproven-fix"]
    for result in results:
        region = result["locations"][0]["physicalLocation"]["region"]
        assert (place_of(result), region["endLine"]) == (("src/answer", 5), 5)
        assert list(result["partialFingerprints"]) == ["patchseal/v1"]


@pytest.mark.parametrize(
    ("own", "shown"),
    [(("a.py", 6), ("a.py", 6)), (("a.py", 18), ("a.py", 20)), (("untouched.py", 3), ("a.py", 5))],
)
def test_a_finding_outside_the_diff_keeps_its_own_place_as_a_related_one(own, shown):
    verdict = verdict_of(finding("tests-failed", "Seen.", path=own[0], line=own[1]))
    [result] = results_of(replace(verdict, changed_lines={"a.py": ((5, 7), (20, 20))}))

    related = [place_of({"locations": [each]}) for each in result["relatedLocations"]]
    assert (place_of(result), related) == (shown, [] if own == shown else [own])
