"""The operator's variables, for an agent that keeps them from its hooks. `install` saves them in a file.

The file lies in the state folder, since a ledger's address may hold a password.
"""

import json
import os
import sys

_ENVIRONMENT = "VIRTUAL_ENV"


def restore(file: str) -> None:
    """Sets those that are missing."""
    try:
        with open(file, "rb") as stream:
            saved = {name: value for name, value in json.load(stream).items() if name not in os.environ}
    except (OSError, ValueError, AttributeError):
        print(f"patchseal: cannot read {file!a}. Run `patchseal install` again.", file=sys.stderr)
        return
    # An agent may rightly be started with no virtual environment, so that needs a sign of having been taken.
    is_active = os.path.join(saved.get(_ENVIRONMENT, ""), "bin") in os.environ.get("PATH", "").split(
        os.pathsep
    )
    if is_active or saved.keys() - {_ENVIRONMENT}:
        os.environ.update(saved)
