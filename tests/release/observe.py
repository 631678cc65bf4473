"""What a program can see of whichever patchseal is imported: `python observe.py FOLDER SAMPLE` prints it.

SAMPLE is the release's module with the demo project. FOLDER is left with a plan that waits for a person.
"""

import contextlib
import inspect
import io
import json
import os
import runpy
import subprocess
import sys
import types
from pathlib import Path

import click
import msgspec.inspect

import patchseal
from patchseal.cli import main
from patchseal.model.catalogue import CATALOGUE
from patchseal.model.config import Config


def commands():
    found = {}
    for name in main.patchseal.list_commands(None):
        parameters = main.patchseal.get_command(click.Context(main.patchseal), name).params
        options = [each for each in parameters if each.param_type_name == "option"]
        found[name] = {
            "arguments": [each.required for each in parameters if each not in options],
            "options": {
                flag: {
                    "is_flag": each.is_flag,
                    "required": each.required,
                    "choices": dict.fromkeys(getattr(each.type, "choices", ())),
                }
                for each in options
                for flag in each.opts
            },
        }
    return found


def python_api():
    found = {}
    for name in patchseal.__all__:
        item = getattr(patchseal, name)
        if inspect.isfunction(item):
            parameters = inspect.signature(item).parameters.values()
            found[name] = {
                "positional": [each.name for each in parameters if each.kind != each.KEYWORD_ONLY],
                "parameters": {each.name: each.default is each.empty for each in parameters},
            }
        else:
            found[name] = {"attributes": dict.fromkeys(each for each in dir(item) if each[0] != "_")}
    return found


def settings(kind):
    kind = getattr(kind, "value_type", kind)
    inner = [field for each in getattr(kind, "types", [kind]) for field in getattr(each, "fields", ())]
    return {field.encode_name: settings(field.type) for field in inner}


def run(*words):
    out = io.StringIO()
    with contextlib.redirect_stdout(out):
        status = main.run([words[0], "--format", "json", *words[1:]])
    return {"exit": status, "json": json.loads(out.getvalue())}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def session(folder, sample):
    """Each step's exit status and JSON."""
    os.environ["PATCHSEAL_HOME"] = str(folder / "state")
    (folder / "billing").mkdir(parents=True)
    os.chdir(folder / "billing")
    config = sample.CONFIG.format(deployed=json.dumps(str(folder / "deployed.py")))
    write({"billing.py": sample.BUGGY, "tests/test_billing.py": sample.TESTS, "patchseal.toml": config})
    write({f"../holdouts/{name}": text for name, text in sample.HOLDOUTS.items()} | {"../chat.md": "Fix it."})
    for words in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Split refunds"]):
        subprocess.run(["git", *words], check=True)
    seen = {"no task": run("check"), "init": run("init", "--no-trial"), "seal": run("seal", "../holdouts")}
    seen["start"] = run("start", "-m", "Refunds lose cents")
    write({"tests/test_billing.py": sample.BENT_TESTS})
    seen |= {"cheat": run("check"), "rerun": run("rerun", "--cell", "C")}
    seen |= {"refused": run("plan", "production"), "waive": run("waive", "test-only-change", "-m", "Why not")}
    write({"tests/test_billing.py": sample.TESTS, "billing.py": sample.FIXED})
    seen |= {
        "certify": run("certify", "--bundle", "../chat.md", "--reveal"),
        "plan": run("plan", "production"),
    }
    binding = seen["plan"]["json"]["binding"]
    seen |= {"approve": run("approve", binding, "--yes"), "granted": run("status")}
    seen |= {"release": run("release", binding), "twice": run("release", binding)}
    seen |= {"attest": run("attest", "-o", "../evidence.json"), "attested": run("verify", "../evidence.json")}
    seen |= {"explain": run("explain", "no-change"), "waiting": run("plan", "production")}
    seen |= {name: run(name, "claude") for name in ("install", "uninstall")}
    return seen | {name: run(name) for name in ("diff", "digest", "log", "verify", "gc")}


if __name__ == "__main__":
    sample = types.SimpleNamespace(**runpy.run_path(sys.argv[2]))
    surface = {
        "commands": commands(),
        "api": python_api(),
        "codes": dict.fromkeys(CATALOGUE),
        "settings": settings(msgspec.inspect.type_info(Config)),
    }
    print(
        json.dumps(
            {"file": patchseal.__file__, "surface": surface, "session": session(Path(sys.argv[1]), sample)}
        )
    )
