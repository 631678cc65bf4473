import gzip
import json
import os
import tracemalloc

import pytest
import zstandard

from patchseal.agents.transcripts import source
from patchseal.agents.transcripts.bundle import gather
from patchseal.model.errors import InputError
from tests.support.transcripts import GEMINI, atif, claude, codex, har, result, use, write

SPILL = "<persisted-output>\nOutput too large (40KB). Full output saved to: {}\n\nPreview: ..."
REPORTED = result(toolUseResult={"agentId": "a1"})
SUBAGENT = claude("user", "look", isSidechain=True, agentId="a1")
THREAD = "019fc8be-3658-7ca3-9e29-000000000002"


def reasons(*paths):
    return [gap.reason for gap in gather(paths).gaps]


def test_only_the_real_samples_that_lack_something_have_gaps(shared_data):
    samples = sorted((shared_data / "transcripts").glob("[a-z]*/*"))
    lacking = [
        path for path in samples if path.parent.name in ("aider", "cursor") or "terminus2" in path.name
    ]
    assert len(samples) > len(lacking) == 7
    assert [path for path in samples if gather([path]).gaps] == lacking


def test_a_real_continuation_is_found_under_another_name(shared_data):
    files = gather([shared_data / "transcripts/atif/terminus2-continuation.json"]).files
    assert [path.name for path in files] == [
        "terminus2-continuation.json",
        "terminus2-continuation-cont1.json",
    ]


def subagent_step(**ref):
    return {"observation": {"results": [{"subagent_trajectory_ref": [ref]}]}}


@pytest.mark.parametrize(
    ("name", "records", "related_file", "content", "word"),
    [
        ("s1.jsonl", [REPORTED], "s1/subagents/agent-a1.jsonl", SUBAGENT, "subagent"),
        ("renamed.jsonl", [REPORTED], "s1/subagents/agent-a1.jsonl", SUBAGENT, "subagent"),
        ("s1.jsonl", [REPORTED], "agent-a1.jsonl", SUBAGENT, "subagent"),
        (
            "s1.jsonl",
            [use("Task", subagent_type="x"), result()],
            "s1/subagents/agent-a1.jsonl",
            SUBAGENT,
            "subagent",
        ),
        (
            "s1.jsonl",
            [use("Task", prompt="x"), result()],
            "s1/subagents/agent-a1.jsonl",
            SUBAGENT,
            "subagent",
        ),
        (
            "s1.jsonl",
            [result(SPILL.format("/gone/s1/tool-results/b.txt"))],
            "s1/tool-results/b.txt",
            "x",
            "spilled",
        ),
        (
            "s1.jsonl",
            [result(toolUseResult={"persistedOutputPath": "C:\\Users\\a b\\s0\\tool-results\\b.txt"})],
            "s0/tool-results/b.txt",
            "x",
            "spilled",
        ),
        (
            "2026/01/01/rollout-a.jsonl",
            [codex("session_meta", id="a"), codex("event_msg", new_thread_id=THREAD)],
            f"2026/01/02/rollout-b-{THREAD}.jsonl",
            codex("session_meta", id=THREAD),
            "subagent",
        ),
        (
            "rollout-a.jsonl",
            [codex("response_item", type="function_call_output", output=json.dumps({"agent_id": THREAD}))],
            f"rollout-b-{THREAD}.jsonl",
            codex("session_meta", id=THREAD),
            "subagent",
        ),
        (
            "chats/session-1.jsonl",
            [
                GEMINI,
                {"toolCalls": [{"result": "For full output see: /gone/tool-outputs/shell_1.txt\nmore"}]},
            ],
            "tool-outputs/shell_1.txt",
            "x",
            "spilled",
        ),
        (
            "chats/session-1.jsonl",
            [GEMINI, {"toolCalls": [{"agentId": "g2"}]}],
            "chats/g1/g2.jsonl",
            "{}",
            "subagent",
        ),
        ("t.json", [atif("r", continued_trajectory_ref="u.json")], "u.json", atif("r"), "continuation"),
        ("u.json", [atif("r-cont-1")], "t.json", atif("r"), "earlier part"),
        (
            "t.json",
            [atif("r", subagent_step(trajectory_path="sub/u.json"))],
            "sub/u.json",
            atif("s"),
            "subagent",
        ),
        (
            "chat.md",
            ["# aider chat started at 2026"],
            ".aider.llm.history",
            "TO LLM 2026-01-01",
            "--llm-history",
        ),
        (
            "events/event-00001-b.json",
            [{"kind": "MessageEvent", "source": "agent"}],
            "events/event-00000-a.json",
            {"kind": "MessageEvent", "source": "user"},
            "event before",
        ),
    ],
)
def test_a_related_file_is_added_and_its_absence_is_a_gap(
    tmp_path, name, records, related_file, content, word
):
    log = write(tmp_path / name, *records)
    [gap] = gather([log]).gaps
    assert gap.source == str(log)
    assert word in gap.reason
    beside = write(tmp_path / related_file, content)
    bundle = gather([log])
    assert (bundle.files, bundle.gaps) == ((log, beside), ())


@pytest.mark.parametrize(
    "records",
    [
        [use("Task", subagent_type="x"), result("denied", is_error=True)],
        [use("Task", subagent_type="x"), claude("user", "look", isSidechain=True), result()],
        [SUBAGENT, REPORTED],
        [result("notes.md: " + SPILL.format("/a/tool-results/b.txt") + json.dumps(REPORTED))],
        [use("mcp__crm__get", agentId="a1"), result("… 900 tokens truncated …")],
        [claude("user", "hi"), {"type": "never-seen-before"}],
        [claude("user", "cut inside a pair: \ud83d")],
        [{"unknown": "format"}, '{"cut": "o'],
        ["plain text that names previous_response_id"],
        [atif("r", subagent_step(trajectory_id="s"), subagent_trajectories=[{"trajectory_id": "s"}])],
        [{"model": "m", "input": "hi", "previous_response_id": None}],
        [
            {"model": "m", "input": "hi", "response": {"id": "resp_1"}},
            {"model": "m", "input": "more", "previous_response_id": "resp_1"},
        ],
        [har(('{"input": "a"}', '{"id": "resp_1"}'), ('{"previous_response_id": "resp_1"}', "{}"))],
    ],
)
def test_look_alikes_are_no_gap(tmp_path, records):
    assert reasons(write(tmp_path / "s1.jsonl", *records)) == []


@pytest.mark.parametrize(
    ("record", "word"),
    [
        ({"role": "user", "message": {"content": []}}, "no tool results"),
        ({"model": "m", "input": "hi", "previous_response_id": "resp_1"}, "earlier turns"),
        ({"model": "m", "input": "hi", "conversation": {"id": "conv_1"}}, "earlier turns"),
        (har(('{"previous_response_id": "resp_1"}', "{}")), "earlier turns"),
        (har(("", "{}")), "without its request body"),
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_formats_that_lack_what_the_model_saw(tmp_path, record, word, indent):
    [reason] = reasons(write(tmp_path / "log", record, indent=indent))
    assert word in reason


FORMS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "zstd": zstandard.compress,
    "utf-16": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "bom": lambda data: data.decode().encode("utf-8-sig"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("indent", [None, 1, 0])
def test_a_cut_off_record_is_a_gap_in_any_stored_form(tmp_path, form, indent):
    records = (
        [claude("user", "hi")] * 2 if indent is None else [{**GEMINI, "messages": [{"id": "1"}, {"id": "2"}]}]
    )
    log = write(tmp_path / "log", *records, indent=indent)
    data = log.read_bytes()
    for text, expected in ((data, []), (data.rstrip(), []), (data[:-5], ["its last record is cut off"])):
        log.write_bytes(FORMS[form](text))
        assert reasons(log) == expected


def test_a_spilled_result_is_not_read_as_a_transcript(tmp_path):
    write(tmp_path / "s1/tool-results/b.txt", '{"messages": ["cut')
    bundle = gather([write(tmp_path / "s1.jsonl", result())])
    assert (len(bundle.files), bundle.gaps) == (2, ())


def test_damaged_compression_is_a_gap(tmp_path):
    log = write(tmp_path / "s1.jsonl.gz", claude("user", "hi"))
    log.write_bytes(gzip.compress(log.read_bytes())[:-12])
    assert reasons(log) == ["its compressed data is damaged or cut off"]


def test_a_related_file_given_by_hand_closes_the_gap(tmp_path):
    log = write(tmp_path / "a/s1.jsonl", REPORTED)
    assert reasons(log, write(tmp_path / "b/agent-a1.jsonl", SUBAGENT)) == []


def test_another_runs_continuation_does_not_close_the_gap(tmp_path):
    for run in "ab":
        write(tmp_path / run / "t.json", atif(run, continued_trajectory_ref="u.json"))
    write(tmp_path / "a/u.json", atif("a-cont-1"))
    assert [gap.source for gap in gather([tmp_path]).gaps] == [str(tmp_path / "b/t.json")]


@pytest.mark.parametrize(
    "named", ["../private.json", "{}/private.json", "link.json", "a\0b", "x" * 5000], ids=range(5)
)
def test_a_named_path_never_leads_out_of_the_folder(tmp_path, named):
    private = write(tmp_path / "private.json", "{}")
    log = write(tmp_path / "run/t.json", atif("r", continued_trajectory_ref=named.format(tmp_path)))
    (log.parent / "link.json").symlink_to(private)
    bundle = gather([log])
    assert (bundle.files, len(bundle.gaps)) == ((log,), 1)


def test_folders_give_each_file_once_in_order_and_never_hang(tmp_path):
    files = (write(tmp_path / "a/x.txt", "x"), write(tmp_path / "b.txt", "y"))
    (tmp_path / "a/z-loop").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to("self")
    os.mkfifo(tmp_path / "pipe")
    bundle = gather([tmp_path, files[1]])
    assert bundle.files == files
    assert [gap.source for gap in bundle.gaps] == [str(tmp_path / "pipe"), str(tmp_path / "self")]


def test_a_missing_or_empty_bundle_is_an_error(tmp_path):
    (tmp_path / "empty").touch()
    for path, code in ((tmp_path / "no", "missing-bundle"), (tmp_path, "empty-bundle")):
        with pytest.raises(InputError) as caught:
            gather([path])
        assert caught.value.code == code


@pytest.mark.parametrize("lines", [1, 4000])
def test_memory_does_not_follow_the_size_of_the_log(tmp_path, monkeypatch, lines):
    monkeypatch.setattr(source, "CHUNK", 1 << 15)
    monkeypatch.setattr(source, "MAX_RECORD", 1 << 16)
    log = write(tmp_path / "s1.jsonl", *[result("x" * (8_000_000 // lines))] * lines, REPORTED)
    tracemalloc.start()
    try:
        assert reasons(log) == ["it ran a subagent whose log is not there"]
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()
