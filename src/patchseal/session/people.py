"""Who is at the keyboard: a user name, which anyone can claim, or an SSH key."""

import getpass
import os
from pathlib import Path

from patchseal.model.errors import InputError
from patchseal.model.text import encodable
from patchseal.session.site import Site

KeyFile = str | os.PathLike[str] | None


def signing_key(site: Site, key: KeyFile) -> Path | None:
    file = None if key is None else site.cwd / os.path.expanduser(key)
    if file and not os.path.isfile(file):
        raise InputError("missing-file", f"{file}: there is no such key file. Check the path given to --key.")
    return file


def current_user() -> str:
    try:
        return encodable(getpass.getuser())
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
