import contextlib
import json
from io import BytesIO
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchseal.agents.recording import body, recorder
from patchseal.agents.recording.frames import Recording
from patchseal.agents.transcripts.bundle import gather
from patchseal.agents.transcripts.final import events_in
from patchseal.agents.transcripts.reader import Call, Result, Said
from patchseal.leaks.scanner import Scanner
from patchseal.model.leaks import Secret
from tests.support import transcripts
from tests.support.leak_samples import fixture, prose


def record(path, *exchanges, credentials=()):
    """Each exchange is a request's body, or that and a reply's."""
    with contextlib.closing(recorder.Recorder(path)) as writer:
        writer.never_store(credentials)
        for number, exchange in enumerate(exchanges):
            sent, received = body.Body(path.parent), body.Body(path.parent)
            for each, data in zip(
                (sent, received), exchange if isinstance(exchange, tuple) else (exchange, b""), strict=True
            ):
                each.add(data if isinstance(data, bytes) else json.dumps(data).encode())
            writer.request(number, "POST", "/v1/messages", sent)
            writer.reply(number, 200, received)
    return path


def bodies(path):
    recording = Recording(BytesIO(path.read_bytes()))
    return list(map(recording.body, recording.requests))


def reasons(*paths):
    return [gap.reason for gap in gather(paths).gaps]


VALUES = st.recursive(
    st.text('a[,"', max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("m["), inner),
    max_leaves=8,
)
DOCUMENTS = st.builds(json.dumps, st.dictionaries(st.text("m["), VALUES), indent=st.sampled_from([None, 1]))


@given(st.lists(DOCUMENTS.map(str.encode) | st.binary(max_size=30), max_size=5))
def test_every_request_can_be_read_back_byte_for_byte(tmp_path_factory, sent):
    assert bodies(record(tmp_path_factory.mktemp("recording") / "file", *sent, *sent)) == sent + sent


@pytest.mark.parametrize("shape", [lambda turns: [{"role": "user", "content": t} for t in turns], "\n".join])
def test_a_conversation_is_stored_once_and_a_leak_in_it_is_found(tmp_path, shape):
    secret, random = fixture(1), Random(0)
    turns = [secret.decode() if number == 30 else prose(random, 2000) for number in range(60)]
    sent = [
        json.dumps(
            {"n": end, "messages": shape(turns[:end])}
            if shape(["a"]) != "a"
            else {"prompt": shape(turns[:end])}
        ).encode()
        for end in range(1, 61)
    ]

    path = record(tmp_path / "file", *sent)

    assert bodies(path) == sent
    assert path.stat().st_size < 1.5 * len(sent[-1]) < sum(map(len, sent)) / 15
    assert Scanner([Secret("sealed", secret)]).scan([("file", BytesIO(path.read_bytes()))]).leaks


def test_a_body_too_large_for_memory_is_stored_once_without_its_credential(tmp_path, monkeypatch):
    for module in (body, recorder):
        monkeypatch.setattr(module, "MAX_IN_MEMORY", 1000)
    key = b"sk-test-4f9Qm27LxW81"
    sent = b"a" * ((1 << 20) - 7) + key + b"z" * 50
    path = record(tmp_path / "file", sent, sent, credentials=[key])
    assert bodies(path) == [sent.replace(key, b"*" * len(key))] * 2
    assert path.stat().st_size < 1.1 * len(sent)


def test_a_recording_cut_anywhere_is_a_gap(tmp_path):
    whole = record(tmp_path / "file", ({"messages": [{"role": "user"}]}, b"Done.")).read_bytes()
    assert reasons(tmp_path / "file") == []
    for size in range(len(b"patchseal recording 1\n"), len(whole), 7):
        (tmp_path / "file").write_bytes(whole[:size])
        assert reasons(tmp_path / "file") == ["the recording was not written to its end"]


def test_turns_that_the_server_kept_are_a_gap_unless_they_were_recorded(tmp_path):
    later = {"previous_response_id": "resp_1", "input": []}
    assert reasons(record(tmp_path / "both", ({"input": []}, {"id": "resp_1"}), later)) == []
    assert "the server kept" in reasons(record(tmp_path / "one", later))[0]


def stream(*chunks):
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks).encode()


START, END = '{"command": "c', 'at calc.py"}'
REPLIES = {
    "Anthropic": stream(
        *({"index": 0, "delta": {"text": text}} for text in ("Let me ", "look.")),
        {"index": 1, "content_block": {"type": "tool_use", "id": "t1", "name": "Bash"}},
        *({"index": 1, "delta": {"partial_json": part}} for part in (START, END)),
    ),
    "Chat Completions": stream(
        *({"choices": [{"delta": {"content": text}}]} for text in ("Let me ", "look.")),
        {
            "choices": [
                {
                    "delta": {
                        "tool_calls": [
                            {"index": 0, "id": "t1", "function": {"name": "Bash", "arguments": START}}
                        ]
                    }
                }
            ]
        },
        {"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": END}}]}}]},
    ),
    "Responses": stream(
        {"type": "response.output_text.delta", "delta": "Let me look."},
        {"type": "response.output_item.done", "item": {"role": "assistant", "content": "Let me look."}},
        {
            "type": "response.output_item.done",
            "item": {"type": "function_call", "name": "Bash", "arguments": START + END},
        },
    ),
    "Gemini": stream(
        *({"candidates": [{"content": {"parts": [{"text": text}]}}]} for text in ("Let me ", "look.")),
        {
            "candidates": [
                {
                    "content": {
                        "parts": [{"functionCall": {"name": "Bash", "args": {"command": "cat calc.py"}}}]
                    }
                }
            ]
        },
    ),
}


@pytest.mark.parametrize("api", REPLIES)
def test_a_turn_that_went_round_the_proxy_is_a_gap(tmp_path, api):
    path = record(tmp_path / "file", ({"messages": []}, REPLIES[api]))
    said, called = events_in(path)
    assert (said, called.arguments) == (Said("Let me look."), {"command": "cat calc.py"})

    turns = [transcripts.claude("assistant", "Let me look."), transcripts.use("Bash", command="cat calc.py")]
    assert reasons(path, transcripts.write(tmp_path / "log", *turns)) == []
    for turn in (
        transcripts.claude("assistant", "Now the fix."),
        transcripts.use("Bash", "t2", command="ls -la"),
    ):
        log = transcripts.write(tmp_path / "log", *turns, turn)
        assert reasons(path, log) == ["the recording lacks 1 model turn that it shows"]


def test_a_reply_in_an_unknown_api_holds_its_turn_all_the_same(tmp_path):
    path = record(tmp_path / "file", ({"prompt": "Go"}, {"completion": "Let me look."}))
    assert (
        reasons(path, transcripts.write(tmp_path / "a", transcripts.claude("assistant", "Let me look.")))
        == []
    )
    assert reasons(path, transcripts.write(tmp_path / "b", transcripts.claude("assistant", "The fix."))) != []


def test_each_message_is_read_once_and_a_tool_definition_is_no_call(tmp_path):
    tools = [{"type": "function", "function": {"name": "bash"}}]
    first = {"tools": tools, "messages": [{"role": "tool", "tool_call_id": "t1", "content": "one"}]}
    second = first | {
        "messages": [*first["messages"], {"role": "tool", "tool_call_id": "t2", "content": "two"}]
    }
    events = [e for e in events_in(record(tmp_path / "file", first, second)) if isinstance(e, Call | Result)]
    assert events == [Result("t1", False, "one"), Result("t2", False, "two")]


def test_a_recording_of_the_first_format_opens_whole():
    sample = Path(__file__).parents[2] / "stored" / "recording-1"
    assert [len(json.loads(body)["messages"]) for body in bodies(sample)] == [1, 3]
    assert (reasons(sample), list(events_in(sample))[-1]) == ([], Said("Done."))
