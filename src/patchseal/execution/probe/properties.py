"""Runs each property on each fixture in a process of its own, and reports its status and error."""

from __future__ import annotations

import importlib.util
import inspect
import json
import os
import random
import select
import signal
import sys
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from .channel import NO_PREDICATE, Channel, take_settings


def main() -> None:
    settings = take_settings()
    assert settings is not None
    channel = Channel(settings["channel"])
    sys.path[:1] = [*settings["import_folders"], os.getcwd()]
    sys.path.append(os.path.dirname(settings["predicates"]))
    # If this hangs or dies, results are missing, and a missing result blocks.
    signal.setitimer(signal.ITIMER_REAL, max(settings["seconds_each"], 30))
    predicates = _load(settings["predicates"])
    signal.setitimer(signal.ITIMER_REAL, 0)
    for index, row in enumerate(settings["rows"]):
        if isinstance(predicates, str):
            channel.send(
                "row", index=index, status="error", touched=False, detail=predicates, is_whole_file=True
            )
        else:
            status, touched, detail = _in_own_process(predicates, row, settings, channel)
            channel.send("row", index=index, status=status, touched=touched, detail=detail)


def _load(path: str) -> ModuleType | str:
    """The module, or why it does not load."""
    spec = importlib.util.spec_from_file_location("patchseal_predicates", path)
    if spec is None or spec.loader is None:
        return "The predicates are not in a Python file."
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException as error:
        return _said(error)
    return module


def _said(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"[:300].encode(errors="replace").decode()


def _in_own_process(
    predicates: ModuleType, row: dict[str, Any], settings: dict[str, Any], channel: Channel
) -> tuple[str, bool, str]:
    reading, writing = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            channel.close()
            watch = _Watch(settings["root"], set(settings["not_project"]))
            status, detail = _status(getattr(predicates, row["function"], None), row, watch)
            os.write(writing, f"{status} {watch.touched:d} {detail}".encode())
        finally:
            os._exit(0)
    os.close(writing)
    answered = select.select([reading], [], [], settings["seconds_each"])[0]
    answer = os.read(reading, 2048).decode(errors="replace") if answered else "timeout"
    status, touched, detail = [*answer.split(" ", 2), "", ""][:3]
    os.close(reading)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    return status or "error", touched == "1", detail


def _status(predicate: Callable[..., Any] | None, row: dict[str, Any], watch: _Watch) -> tuple[str, str]:
    if predicate is None:
        return "error", NO_PREDICATE
    try:
        with open(row["file"], "rb") as file:
            fixture = json.load(file) if row["is_json"] else file.read()
        wants_seed = "seed" in inspect.signature(predicate).parameters
        random.seed(row["seed"])
        watch.begin()
        answer = predicate(fixture, seed=row["seed"]) if wants_seed else predicate(fixture)
        if inspect.iscoroutine(answer):
            import asyncio

            answer = asyncio.run(answer)
    except AssertionError as error:
        return "fail", _said(error)
    except BaseException as error:
        statuses = {"Skipped": "skip", "SkipTest": "skip", "Failed": "fail"}
        return statuses.get(type(error).__name__, "error"), _said(error)
    is_boolean = answer is True or (type(answer).__module__ == "numpy" and "bool" in type(answer).__name__)
    return "pass" if is_boolean and answer else "fail", ""


class _Watch:
    """Notes the first call into the project's code, then stops costing anything."""

    def __init__(self, root: str, not_project: set[str]) -> None:
        self.prefix = root + os.sep
        self.not_project = not_project
        self.touched = False

    def begin(self) -> None:
        import threading

        sys.addaudithook(self.on_audit)
        threading.setprofile(self.on_call)
        sys.setprofile(self.on_call)

    def on_audit(self, event: str, _: tuple[Any, ...]) -> None:
        # A predicate that starts a program cannot be followed, and gets the benefit of the doubt.
        if event in ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork"):
            self.touched = True

    def on_call(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "call" and frame.f_code.co_flags & inspect.CO_OPTIMIZED:
            file = frame.f_code.co_filename
        elif event == "c_call":
            module = sys.modules.get(getattr(function, "__module__", None) or "")
            file = getattr(module, "__file__", None) or ""
        else:
            return
        path = file[len(self.prefix) :]
        if file.startswith(self.prefix) and "site-packages" not in path and path not in self.not_project:
            self.touched = True
            sys.setprofile(None)
