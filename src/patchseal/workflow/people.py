"""Who is at the keyboard, as far as an unsigned record can tell."""

import getpass
import os

from patchseal.model.text import encodable


def current_user() -> str:
    try:
        return encodable(getpass.getuser())
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
