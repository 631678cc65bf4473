"""Lets `status` look at a large tree while the rest of patchseal is still being imported."""

import os

from patchseal.model.errors import InputError
from patchseal.tree import watch
from patchseal.tree.home import state_folders


def begin_looking() -> None:
    """Whatever goes wrong here goes wrong again in the verb, which tells of it."""
    try:
        folder = os.getcwd()
        while not os.path.lexists(f"{folder}/.git") and folder != "/":
            folder = os.path.dirname(folder)
        watch.begin(state_folders()[0], folder)
    except (OSError, InputError):
        return
