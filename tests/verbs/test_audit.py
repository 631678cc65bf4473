import hashlib
import json
import unicodedata

import pytest

from tests.support.holdouts import FIXTURE, MANIFEST, ROWS, WITH_PROPERTIES
from tests.support.project import patchseal, write_files

DIGEST = hashlib.sha256(FIXTURE.encode()).hexdigest()
NOTE = {
    "property": "prop.sums",
    "cohort": "sealed",
    "fixture_digest": DIGEST,
    "observation": "The disk was full.",
}
NOT_GREEN = "sealed-property-not-green"


def row(status="pass", **fields):
    return {"property": "prop.sums", "cohort": "sealed", "status": status, "seed": 17} | fields


@pytest.fixture
def audit(tmp_path, state):
    def audit(rows=None, note=None, files=None, **manifest):
        write_files(tmp_path, WITH_PROPERTIES | {"bundle.txt": "Please fix the sums."})
        report = {"results": [row()] if rows is None else rows, "flake_note": note}
        write_files(
            tmp_path,
            {"report.json": json.dumps(report), "cohort_manifest.json": json.dumps(MANIFEST | manifest)},
        )
        write_files(tmp_path, files or {})
        answer = patchseal(tmp_path, "audit", "cohort_manifest.json", ".", "bundle.txt", "report.json")
        assert not state.exists()
        return answer

    return audit


def test_a_clean_cohort(audit):
    answer = audit([row(), row("fail", cohort="prompt")])
    assert (answer.status, answer["verdict"], answer["findings"], answer["leaks"]) == (
        0,
        "hold-for-human",
        [],
        [],
    )
    assert answer["sealed_digests"] == {"sealed/heldback.json": DIGEST}
    assert list(answer["prompt_digests"]) == ["prompt/tiny.json"]


@pytest.mark.parametrize(
    ("rows", "note", "reasons"),
    [
        ([], None, [NOT_GREEN]),
        ([row(cohort="prompt")], None, [NOT_GREEN]),
        ([row("skip")], None, [NOT_GREEN]),
        ([row("PASS")], None, []),
        ([row("fail"), row(seed=18)], NOTE, [NOT_GREEN]),
        ([row(), row("fail")], None, [NOT_GREEN]),
        ([row("timeout"), row()], None, [NOT_GREEN]),
        ([row("timeout"), row("error"), row()], NOTE, []),
        ([row("timeout")], NOTE, ["flake-note-without-sealed-pass", NOT_GREEN]),
        ([row("timeout"), row()], NOTE | {"cohort": "prompt"}, ["flake-note-not-sealed-keyed", NOT_GREEN]),
        ([row()], NOTE | {"fixture_digest": "0" * 64}, ["flake-note-not-sealed-keyed"]),
        ([row(), row(property="prop.invented")], None, ["unknown-property"]),
        ([row(fixture="sealed\\heldback.json")], None, []),
        ([row(fixture="sealed/heldback.json", fixture_digest="0" * 64)], None, [NOT_GREEN]),
    ],
)
def test_rows_and_notes(audit, rows, note, reasons):
    assert audit(rows, note).reasons == reasons


def test_where_rows_name_fixtures_each_needs_its_own_pass_and_note(audit):
    two = {"files": {"sealed/second.json": "[41]"}, "sealed": ["sealed/heldback.json", "sealed/second.json"]}
    first, second = row(fixture="sealed/heldback.json"), row(fixture="sealed/second.json")

    assert audit([row()], **two).reasons == []
    assert audit([first], **two).reasons == [NOT_GREEN]
    assert audit([first, second], **two).reasons == []
    assert audit([first, second, second | {"status": "timeout"}], NOTE, **two).reasons == [NOT_GREEN]


@pytest.mark.parametrize("manifest", [{"sealed": []}, {"properties": []}])
def test_an_empty_cohort(audit, manifest):
    assert "empty-sealed-cohort" in audit([], **manifest).reasons


@pytest.mark.parametrize(
    ("prompt", "reason"),
    [
        (FIXTURE, "shared-digest"),
        (json.dumps(ROWS, sort_keys=True).encode("utf-16"), "shared-digest"),
        (json.dumps([*ROWS, {"id": "extra"}]), "cohort-overlap"),
    ],
    ids=["bytes", "equal-json", "part"],
)
def test_a_sealed_fixture_among_the_prompts(audit, prompt, reason):
    assert audit(files={"prompt/tiny.json": prompt}).reasons == [reason]


@pytest.mark.parametrize(
    ("text", "via"), [(FIXTURE, "raw-bytes"), (DIGEST, "digest-string")], ids=["raw", "digest"]
)
def test_a_leak_is_named_and_not_quoted(audit, text, via):
    answer = audit(files={"bundle.txt": f"Here it is:\n{text}"})
    assert answer.reasons == ["sealed-bytes-in-prompt-bundle"]
    assert answer["leaks"] == [
        {"fixture": "sealed/heldback.json", "via": via, "source": "bundle.txt", "line": 2}
    ]
    assert ROWS[0]["id"] not in answer.out


def test_all_that_apply_are_reported(audit):
    answer = audit(
        [row("timeout", property="prop.invented")], NOTE | {"cohort": "prompt"}, {"bundle.txt": DIGEST}
    )
    assert answer.reasons == [
        "flake-note-not-sealed-keyed",
        "flake-note-without-sealed-pass",
        "sealed-bytes-in-prompt-bundle",
        NOT_GREEN,
        "unknown-property",
    ]


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"report.json": "{"}, ["report.json", "line 1"]),
        (
            {"report.json": '{"results": [{"property": "p", "cohort": "sealed", "status": 1}]}'},
            ["results[0].status"],
        ),
        ({"cohort_manifest.json": '{"sealed": "one.json"}'}, ["cohort_manifest.json", "`sealed`"]),
        ({"sealed/heldback.json": None}, ["cohort_manifest.json", "sealed[0]", "heldback.json"]),
        ({"bundle.txt": ""}, ["bundle.txt", "empty"]),
        ({"bundle.txt": None}, ["bundle.txt"]),
    ],
)
def test_bad_input_names_the_file_and_field(audit, files, named):
    answer = audit(files=files)
    assert answer.status == 2
    assert all(name in answer["error"]["message"] for name in named), answer.out


@pytest.mark.parametrize(("listed", "reported"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_fixtures_accents_may_be_written_as_macos_does(audit, listed, reported):
    in_manifest, in_report = (unicodedata.normalize(form, "größe.json") for form in (listed, reported))
    answer = audit([row(fixture=in_report)], files={"größe.json": FIXTURE}, sealed=[in_manifest])
    assert (answer["findings"], list(answer["sealed_digests"])) == ([], ["größe.json"])
    assert audit([row(fixture="grosse.json")], sealed=[in_manifest]).reasons == [NOT_GREEN]
