"""New files that `python -m RUNNER` would import in the place of modules that the runner needs.

Our launchers import the runner before the tree is on the path, so that no file can stand in for it. Such a
file must break the run all the same, if it breaks the user's own.
"""

from __future__ import annotations

import os
import sys

from .channel import SETTINGS_VARIABLE, peek_settings

_OF_THE_RUNNER = ("pytest", "_pytest", "pluggy", "iniconfig", "unittest", "doctest", __package__)


def let_in(runner: str) -> None:
    """Call it once the runner is imported. It ends the process if `python -m runner` cannot start."""
    new = (peek_settings() or {}).get("new_modules", ())
    names = [name for name in new if name in sys.modules and name not in _OF_THE_RUNNER]
    if not names:
        return
    import subprocess

    # This process's own start has imported some of them, so only another can tell which the tree provides.
    script = (
        f"import runpy, sys, {runner}; "
        f"print(*(name for name in {names!a} if getattr(sys.modules.get(name), '__file__', '')"
        f".startswith(({os.getcwd()!a} + '/' + name))))"
    )
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)[1:]
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
    del variables[SETTINGS_VARIABLE]
    start = subprocess.run([sys.executable, "-c", script], env=variables, stdout=subprocess.PIPE, text=True)
    if start.returncode:
        sys.exit(
            f"`python -m {runner}` cannot start, since a new file hides the module {' or '.join(names)}."
        )
    hidden = set(start.stdout.split()).intersection(names)
    for name in [name for name in sys.modules if name.partition(".")[0] in hidden]:
        del sys.modules[name]
