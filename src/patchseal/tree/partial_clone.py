"""Fetching the objects that a partial clone has left on its remote.

git would fetch them by itself, but with the clone's own configuration, which can name programs to run and
which the agent can edit. So they are fetched into an empty repository, and its packs are added to the clone.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

from patchseal.model.errors import InputError
from patchseal.model.text import without_secrets
from patchseal.tree.git import Git, names

_PROMISOR = r"^(remote\..*\.promisor|extensions\.partialclone)$"
# actions/checkout keeps its token in a header. None of these settings runs a program.
_BORROWED_SETTINGS = r"^http\.(.*\.)?(extraheader|proxy|sslcainfo)$"


def fetch_missing(git: Git, commit: str, oids: Collection[str] | None = None) -> bool:
    """Fetches those of a commit's blobs `oids` that the clone lacks or, with none named, its trees.

    Returns:
        Whether this is a partial clone that lacked any.
    Raises:
        InputError: `missing-object` if the remote cannot be reached, or the clone cannot be written.
    """
    remote = _promisor(git)
    if remote is None:
        return False
    only = ["--filter=blob:none"] if oids is None else []
    listed = git.run(
        "rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=print", *only, commit
    )
    missing = set(re.findall(r"(?m)^\?(\w+)", listed.decode()))
    missing = missing if oids is None else missing.intersection(oids)
    if missing:
        _fetch(git, remote, missing)
    return bool(missing)


def fetch_object(git: Git, oid: str) -> bool:
    """As `fetch_missing`, for one object that is known to be missing."""
    if remote := _promisor(git):
        _fetch(git, remote, [oid])
    return remote is not None


def _promisor(git: Git) -> str | None:
    for key, value in _settings(git, _PROMISOR):
        if key.startswith("extensions.") or value == "true":
            return value if key.startswith("extensions.") else key[len("remote.") : -len(".promisor")]
    return None


def _settings(git: Git, pattern: str) -> list[tuple[str, str]]:
    found = git.ask("config", "--local", "--includes", "-z", "--get-regexp", pattern) or ""
    return [(key, value) for key, _, value in (each.partition("\n") for each in names(os.fsencode(found)))]


def _fetch(git: Git, remote: str, oids: Collection[str]) -> None:
    url = git.ask("ls-remote", "--get-url", "--", remote) or remote
    packs = git.root / (git.ask("rev-parse", "--git-path", "objects/pack") or "")
    settings = [("remote.origin.url", url), ("remote.origin.promisor", "true")]
    with tempfile.TemporaryDirectory(prefix="patchseal-fetch-") as folder:
        env = {"GIT_DIR": folder}
        try:
            hashes = "sha1" if len(next(iter(oids))) == 40 else "sha256"
            git.run("init", "-q", "--template=", f"--object-format={hashes}", env=env)
            # Through the environment, since other users can read a command line.
            number = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
            for key, value in (*settings, *_settings(git, _BORROWED_SETTINGS)):
                env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
                env["GIT_CONFIG_COUNT"] = str(number := number + 1)
            options = ("-q", "--no-tags", "--no-auto-gc", "--recurse-submodules=no", "--filter=blob:none")
            git.reach("fetch", *options, "--stdin", "origin", stdin="\n".join([*oids, ""]).encode(), env=env)
            # git takes a pack to be there once its index is.
            for file in sorted(
                Path(folder, "objects/pack").iterdir(), key=lambda file: file.suffix == ".idx"
            ):
                shutil.copy(file, partial := packs / f"tmp_{os.urandom(8).hex()}")
                partial.replace(packs / file.name)
        except (InputError, OSError) as error:
            raise InputError(
                "missing-object",
                f"This partial clone lacks objects that are needed, and fetching them from "
                f"{without_secrets(url)} failed: {str(error).rstrip('.')}. Keep the remote's "
                "credentials until patchseal has run, or clone without `--filter`.",
            ) from None
