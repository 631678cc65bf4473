"""Small transcripts in the shapes that agents write."""

import json


def write(path, *records, indent=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (item if isinstance(item, str) else json.dumps(item, indent=indent) for item in records)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def claude(role, *content, **fields):
    message = {
        "role": role,
        "content": [{"type": "text", "text": c} if isinstance(c, str) else c for c in content],
    }
    return {"parentUuid": None, "cwd": "/w", "sessionId": "s1", "type": role, "message": message, **fields}


def use(name, id="t1", **arguments):
    return claude("assistant", {"type": "tool_use", "id": id, "name": name, "input": arguments})


def result(text="ok", id="t1", is_error=False, **fields):
    block = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}
    return claude("user", block, **fields)


def codex(kind, /, **payload):
    return {"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload}


def atif(session, *steps, **fields):
    return {"schema_version": "ATIF-v1.6", "session_id": session, "steps": list(steps), **fields}


def har(*calls):
    entries = [
        {
            "request": {"method": "POST", "url": "http://localhost/v1/responses", "postData": {"text": body}},
            "response": {"content": {"text": answer}},
        }
        for body, answer in calls
    ]
    return {"log": {"entries": entries}}


GEMINI = {"sessionId": "g1", "projectHash": "0b7d"}
