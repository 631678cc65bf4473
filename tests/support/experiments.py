"""The experiments on a patch made from text: the real recorder and sandbox, without the cost of pytest."""

import os
import sys
import tempfile
from pathlib import Path

from patchseal.execution.interpreter import Installation
from patchseal.execution.stage import Project, Stage
from patchseal.judge.experiments.recording import Recording
from patchseal.judge.experiments.replay import replay
from patchseal.model.measurements import Measurements
from patchseal.model.outcomes import CaseResult
from patchseal.project.layout import layout_of
from patchseal.rules.evidence import findings_from
from patchseal.tree.workspace import Workspace
from tests.support.cells import cells_of, evidence_of
from tests.support.patches import patch_of
from tests.support.project import write_files

FILE = "tests/test_shop.py"
_RUNNER = f"""
import os, sys
from patchseal_probe import calls, channel
recorder = calls.install(channel.take_settings())
sys.path[0] = os.getcwd()
scope = {{"__name__": "test_shop"}}
exec(compile(open({FILE!r}).read(), os.path.abspath({FILE!r}), "exec"), scope)
for name in [name for name in scope if name.startswith("test")]:
    recorder and recorder.begin("{FILE}::" + name)
    scope[name]()
"""


def measure(patch, *, compares=False, seconds=5.0, python=sys.executable):
    """Runs the tests in `FILE`, which must pass. Returns the measurements, replay and recording."""
    with tempfile.TemporaryDirectory() as folder:
        root, first, second = (Path(folder, name).resolve() for name in ("tree", "first", "second"))
        for each in (root, first, second):
            each.mkdir()
        write_files(root, dict(patch.after))
        layout = layout_of(patch.before, patch.after, "")
        project = Project(
            Workspace(root, root / ".git"), "", layout, python, (), frozenset(), (), dict(os.environ)
        )
        installation = Installation(python, (sys.prefix, sys.base_prefix), "")
        recording = Recording(patch, is_refactor=compares)
        with recording.during(first):
            stage = Stage(project, root, first, "bubblewrap", installation)
            ending = stage.run([python, "-c", _RUNNER], 60, settings={})
        assert ending.status == 0, ending.output.decode()
        stage = Stage(project, root, second, "bubblewrap", installation)
        replayed = replay(stage, patch, recording, recording.calls(()), seconds, compares=compares)
    functions, handlers = tuple(recording.functions), tuple(recording.handlers)
    measured = Measurements(functions, handlers, replayed.surveys, replayed.differences, recording.caught)
    return measured, replayed, recording


def shop(old, new, *lines, others=None):
    """A patch of `shop.py`, whose tests have one of `lines` each."""
    tests = "".join(f"def test_{number}():\n    {line}\n" for number, line in enumerate(lines))
    before = {"shop.py": old, FILE: f"from shop import *\n{tests}"}
    return patch_of(before | (others or {}), {"shop.py": new})


def found_by_running(patch, code, *, failure="", **options):
    """The findings with this code, where the tests failed on the baseline with `failure`."""
    measured, _, _ = measure(patch, **options)
    tests = {each.test for each in (*measured.surveys, *measured.caught)} - {""} or {f"{FILE}::test_0"}
    cells = cells_of(dict.fromkeys(sorted(tests), "FFPP"))
    cells["A"].run.cases.update({test: CaseResult("fail", FILE, detail=failure) for test in tests})
    return [item for item in findings_from(evidence_of(patch, cells, measured=measured)) if item.code == code]
