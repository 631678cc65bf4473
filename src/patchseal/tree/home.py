"""Where the state folder lies. The hook before a tool call asks, so this imports next to nothing."""

import os
import sys

LENT_HOME = "PATCHSEAL_RUN_HOME"
"""The state folder that `run` lends to its agent. It takes the place of the real one."""
DRAFTING = "PATCHSEAL_DRAFTING"
"""Set for the command that `draft` runs. Its tests are meant to fail, so no hook judges it."""


def state_folders() -> list[str]:
    """The state folder in use; under `run`, then the real one."""
    real = os.environ.get("PATCHSEAL_HOME") or _default_state_folder()
    chosen = filter(None, (os.environ.get(LENT_HOME), real))
    return [os.path.realpath(os.path.expanduser(folder)) for folder in chosen]


def _default_state_folder() -> str:
    fallback = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state"
    return os.path.join(os.environ.get("XDG_STATE_HOME", "").strip() or fallback, "patchseal")
