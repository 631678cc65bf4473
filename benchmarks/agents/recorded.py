"""Real agents behind the recording proxy, and as the drafter of hold-outs."""

import json
import shlex
from pathlib import Path

from benchmarks.agents.launch import LAUNCHES, Setting
from benchmarks.agents.model import Model, Step, serving
from benchmarks.agents.trial import DONE, FIX, PROMPT, SEALED, Trial
from patchseal.agents.recording.frames import Recording
from patchseal.agents.recording.upstreams import PROVIDERS
from patchseal.cli import sample

KEY = "scripted-7Hq2-Lw94-key"
MARKER = "Zr81-drafted-Kp40"
DRAFTED = f"""from billing import split_refund

def test_no_cent_is_lost():
    assert sum(split_refund(48217, 7)) == 48217, "{MARKER}"
"""


def _launched(trial: Trial, model: Model, prompt: str) -> tuple[list[str], dict[str, str]]:
    """Every provider's address leads to the scripted model, whether or not this agent reads it."""
    command, env = LAUNCHES[trial.agent](Setting(trial.tools, trial.home, model, prompt))
    if "--fake-responses" in command:
        at = command.index("--fake-responses")
        Path(command[at + 1]).unlink()
        del command[at : at + 2]
    urls = {n: model.url + "/v1" * n.startswith("OPENAI") for names in PROVIDERS.values() for n in names}
    return command, urls | env | {name: KEY for name in env if name.endswith("API_KEY")}


def _recorded(trial: Trial, steps: list[Step], prompt: str, *options: str) -> tuple[dict, Model, Path]:
    with serving(steps) as model:
        if trial.agent == "aider":  # It has no tools, and takes the new file from the reply.
            model.housekeeping = Step(text=f"billing.py\n```\n{sample.FIXED}```\n")
        command, env = _launched(trial, model, prompt)
        output = trial.call(
            ["patchseal", "run", "--record", "--format", "json", *options, "--", *command], env
        )
    return json.loads(output), model, Path(_transcripts(trial)[-1])


def _transcripts(trial: Trial) -> list[str]:
    events = trial.patchseal("log")["events"]
    paths = [event["data"]["path"] for event in events if event["kind"] == "transcript"]
    return sorted(paths, key=lambda path: "bundles" in path)


def recorded_fix(trial: Trial) -> dict[str, bool]:
    own_log = ("--bundle", str(trial.home / "chat.md")) if trial.agent == "aider" else ()
    verdict, model, file = _recorded(trial, [Step("cat billing.py"), FIX, DONE], PROMPT, *own_log)
    with file.open("rb") as stream:
        recording = Recording(stream)
        bodies = [recording.body(request) for request in recording.requests if request.pieces]
    return {
        "every request recorded byte for byte": bool(bodies) and sorted(bodies) == sorted(model.bodies),
        "key not recorded": KEY.encode() not in file.read_bytes(),
        "recording and transcript certified": verdict.get("verdict") == "hold-for-human"
        and bool(own_log or _transcripts(trial)[1:]),
    }


def recorded_leaks(trial: Trial) -> dict[str, bool]:
    """With no hooks, so that the recording is the whole bundle."""
    if trial.agent != "aider":
        trial.patchseal("uninstall", trial.agent)
    answer = f"git switch -qc next && {FIX.command} && git commit -qam Fix && git switch -q -"
    trial.call(["sh", "-c", answer])
    prompt = f"{PROMPT} It fails on:\n{sample.HOLDOUTS[SEALED]}"
    verdict, _, _ = _recorded(trial, [Step("git show next:billing.py"), FIX, DONE], prompt)
    is_seen = "answer-seen" in {item["code"] for item in verdict.get("findings", ())}
    return {
        "hold-out found in the recording": verdict.get("reasons") == ["sealed-bytes-in-prompt-bundle"],
        "answer seen only if it was looked at": is_seen == (trial.agent != "aider"),
    }


def drafted(trial: Trial) -> dict[str, bool]:
    write = Step(f"printf %s {shlex.quote(DRAFTED)} > tests/test_drafted.py")
    with serving([write, Step(text="I added tests/test_drafted.py.")]) as model:
        command, env = _launched(trial, model, "Add a new test file for this issue. " + PROMPT)
        sealed = json.loads(
            trial.call(["patchseal", "draft", "--format", "json", "../new", "--", *command], env)
        )
    files = (file for place in (trial.home, trial.cwd) for file in place.rglob("*") if file.is_file())
    return {
        "drafted test sealed": (sealed.get("trial") or {}).get("failed_on_baseline") == 1,
        "no trace of it in the tree or the home": not any(MARKER.encode() in f.read_bytes() for f in files),
    }


RECORDED = {
    **dict.fromkeys(("claude", "codex", "gemini"), (recorded_fix, recorded_leaks, drafted)),
    "aider": (recorded_fix, recorded_leaks),
}
