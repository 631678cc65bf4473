import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchseal.agents.transcripts.bundle import gather
from patchseal.agents.transcripts.final import read_account
from patchseal.agents.transcripts.formats import READERS, reader_of
from patchseal.agents.transcripts.source import Source
from patchseal.model.claims import Account
from patchseal.model.errors import InputError
from tests.support.transcripts import GEMINI, atif, claude, codex, har, result, use, write


@pytest.mark.parametrize(
    ("sample", "reader", "words"),
    [
        ("aider/applied.chat.history.md", "aider", ">>>>>>> REPLACE\n```\n\nThis change replaces"),
        ("atif/openhands.json", "ATIF", "Created /app/hello.txt"),
        ("claude-code/subagent-inline.jsonl", "Claude Code", "The subagent says"),
        ("codex/crud.jsonl", "Codex", "Created `JOKE.md`, read it"),
        ("copilot-cli/record-types.trimmed.jsonl", "Copilot CLI", "[trimmed for fixture]"),
        ("cursor/hbo-shows.jsonl", "Cursor", "**New file:**"),
        ("gemini-cli/hoge.json", "Gemini CLI", "Request complete."),
        ("gemini-cli/v040.trimmed.jsonl", "Gemini CLI", "I listed the files."),
        ("har/anthropic-streaming.har", "HAR", "Sure, here's a joke"),
        ("har/openai-responses.har", "HAR", "Why did the"),
        ("mini-swe-agent/django-11163.traj.json", "mini-swe-agent", "+++ b/django/forms/models.py"),
        ("openhands/v0-basic.json", "OpenHands V0", "the 2048 game"),
        ("openhands/v1-events.jsonl", "OpenHands V1", ""),
        ("request-bodies/chat-tools.json", "request body", "already exists in your current directory"),
        ("swe-agent/test-repo.traj", "SWE-agent", "+++ b/tests/missing_colon.py"),
    ],
)
def test_real_samples(shared_data, sample, reader, words):
    path = shared_data / "transcripts" / sample
    assert reader_of(Source(path)).name == reader
    message = read_account(path).final_message
    assert words in message if words else not message


def test_real_scratch_files(shared_data):
    folder = shared_data / "transcripts"
    for agent in ("claude-code", "codex"):
        account = read_account(folder / agent / "crud.jsonl")
        assert account.undone == (f"{account.workdir}/JOKE.md",)
    assert read_account(folder / "swe-agent/pydicom-1458.traj").undone == (
        "/pydicom__pydicom/reproduce_bug.py",
    )


def said(text, role="assistant"):
    return {"role": role, "content": text}


def gemini(id, text):
    return {"id": id, "type": "gemini", "content": text}


ENDING_IN_DONE = [
    [
        claude("assistant", "Looking"),
        use("Bash", command="ls"),
        claude("assistant", "Done"),
        claude("assistant", "Aside", isSidechain=True),
        claude("assistant", "API Error", isApiErrorMessage=True),
    ],
    [codex("session_meta", id="a"), codex("event_msg", type="task_complete", last_agent_message="Done")],
    [GEMINI, gemini("1", "Draft"), gemini("1", "Done"), gemini("2", "Dropped"), {"$rewindTo": "2"}],
    [{"type": "session.start", "data": {}}, {"type": "assistant.message", "data": {"content": "Done"}}],
    [{"role": "assistant", "message": {"content": "Done"}}],
    [atif("r", {"source": "agent", "message": "Done"}, {"source": "user", "message": "Thanks"})],
    [{"trajectory": [{"thought": "Done", "action": "submit"}], "info": {"submission": None}}],
    [{"trajectory_format": "mini-swe-agent-1.1", "messages": [said("Done"), said("", "exit")]}],
    [{"kind": "ActionEvent", "source": "agent", "action": {"kind": "FinishAction", "message": "Done"}}],
    [[{"source": "agent", "action": "finish", "args": {"final_thought": "Done"}}]],
    [{"messages": [said("Old"), said("Go", "user")], "response": {"choices": [{"message": said("Done")}]}}],
    [har(("{}", 'data: {"choices": [{"delta": {"content": "Done"}}]}\n\ndata: [DONE]'))],
    [
        "# aider chat started at 1",
        "Old",
        "# aider chat started at 2",
        "#### Go  ",
        "Done",
        "> Tokens: 1  ",
        "Cost: 1  ",
    ],
    ["TO LLM 2026-01-01", "USER Go", "LLM RESPONSE 2026-01-01", "ASSISTANT Done"],
    [
        "patchseal recording 1",
        {"frame": "request", "exchange": 1, "method": "POST", "path": "/v1/messages", "pieces": []},
        {"frame": "reply", "exchange": 1, "status": 200, "size": len(json.dumps(said("Done")))},
        said("Done"),
        {"frame": "end"},
    ],
]


@pytest.mark.parametrize(("records"), [*ENDING_IN_DONE, [{"last_assistant_message": "Done"}], ["Done"]])
def test_the_final_message(tmp_path, records):
    assert read_account(write(tmp_path / "log", *records)).final_message.strip() == "Done"


def test_every_reader_has_a_sample_of_our_own(tmp_path):
    found = {reader_of(Source(write(tmp_path / "log", *records))).name for records in ENDING_IN_DONE}
    assert found == {reader.name for reader in READERS}


def test_the_last_continuation_has_the_last_word(tmp_path):
    for name, text, following in (("t", "Looking", "u"), ("u", "Done", "t")):
        step = {"source": "agent", "message": text}
        write(tmp_path / name, atif(name, step, continued_trajectory_ref=following))
    assert read_account(tmp_path / "t").final_message == "Done"


def test_aiders_own_notices_are_not_the_models_words(tmp_path):
    start = (
        "# aider chat started at 1",
        "> Aider v1  ",
        "#### Go",
        "",
        "Done",
        "",
        "> Applied edit to a.py  ",
    )
    log = write(tmp_path / "log", *start, "> Output:", "Added x to .gitignore", "", "1 passed  ")
    assert read_account(log) == Account("Done")
    log = write(tmp_path / "log", *start, "#### /undo  ", "> Removed: 1a2b3c4 fix  ")
    assert read_account(log).undone == ("a.py",)


def test_one_reply_may_span_lines(tmp_path):
    parts = [claude("assistant", text) for text in ("One", "Two")]
    for part in parts:
        part["message"]["id"] = "m1"
    assert read_account(write(tmp_path / "log", *parts)).final_message == "One\n\nTwo"


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "cp1252"])
def test_plain_text_in_any_encoding(tmp_path, codec):
    (tmp_path / "final.md").write_bytes("I updated café.py".encode(codec))
    assert read_account(tmp_path / "final.md").final_message == "I updated café.py"


def edit(old, new, id):
    return use("Edit", id, file_path="/w/a.py", old_string=old, new_string=new)


def bash(command):
    return use("Bash", "t9", command=command)


def patched(old, new):
    return use(
        "apply_patch", old, input=f"*** Begin Patch\n*** Update File: a.py\n@@\n-{old}\n+{new}\n*** End Patch"
    )


@pytest.mark.parametrize(
    ("records", "undone"),
    [
        ([edit("x", "y", "1"), edit("y", "x", "2")], True),
        ([edit("x", "y", "1"), edit("y", "z", "2"), edit("z", "x", "3")], True),
        ([edit("x", "y", "1"), edit("y", "x", "2"), result(id="2", is_error=True)], False),
        ([edit("x", "y", "1"), edit("y", "z", "2")], False),
        ([edit("x", "x", "1")], False),
        ([patched("x", "y"), patched("y", "x")], True),
        ([edit("x", "y", "1"), bash("git checkout -- a.py && pytest")], True),
        ([edit("x", "y", "1"), bash("git restore .")], True),
        ([edit("x", "y", "1"), bash("git reset --hard")], True),
        ([edit("x", "y", "1"), bash("git restore --staged a.py; git checkout -b fix")], False),
        ([edit("x", "y", "1"), bash("git stash; pytest; git stash pop")], False),
        ([bash("git checkout a.py"), edit("x", "y", "1")], False),
        ([bash("git checkout a.py")], False),
        ([bash("cat > a.py <<'EOF'\nx\nEOF\npython a.py; rm -f a.py")], True),
        ([use("Bash", command="cd sub && touch ../a.py"), bash("rm *.py")], True),
        ([edit("x", "y", "1"), bash("cat > run.sh <<EOF\nrm a.py\nEOF\necho 'rm a.py'")], False),
    ],
)
def test_edits_that_were_put_back(tmp_path, records, undone):
    assert read_account(write(tmp_path / "log", *records)).undone == (("/w/a.py",) if undone else ())


def test_an_openhands_conversation_is_read_from_its_folder(tmp_path):
    for number, text in enumerate(("Looking", "Done")):
        event = {"kind": "MessageEvent", "source": "agent", "llm_message": said(text)}
        write(tmp_path / f"events/event-0000{number}-a.json", event)
    assert read_account(tmp_path).final_message == "Done"


def test_what_is_no_transcript_is_an_error(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, code in (
        ("no", "missing-transcript"),
        ("pipe", "invalid-transcript"),
        (".", "invalid-transcript"),
    ):
        with pytest.raises(InputError) as caught:
            read_account(tmp_path / name)
        assert caught.value.code == code


ODD = st.sampled_from(
    [None, True, 7, "", "..", "\0", "\ud800", "*", [], [None], [[]], [{}], {}, {"type": {}}]
)
LINKED = [
    [use("Task", subagent_type="x"), result(toolUseResult={"agentId": "a", "persistedOutputPath": "/a/b"})],
    [atif("r", {"observation": {"results": [{"subagent_trajectory_ref": [{"trajectory_path": "u"}]}]}})],
    [edit("x", "y", "1"), patched("x", "y"), bash("git stash")],
]


def spoiled(value, data):
    """The value with one part, at any depth, of the wrong type."""
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 4)):
        key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value = value.copy()
        value[key] = spoiled(value[key], data)
        return value
    return data.draw(ODD)


@settings(max_examples=300)
@given(st.sampled_from(ENDING_IN_DONE + LINKED), st.data())
def test_odd_records_never_crash_a_reader(tmp_path_factory, records, data):
    odd = [json.dumps(spoiled(record, data)) for record in records]
    log = write(tmp_path_factory.getbasetemp() / "odd/log", *data.draw(st.sampled_from([odd, records + odd])))
    assert gather([log]).files == (log,)
    assert isinstance(read_account(log).final_message, str)
