"""The files that a target's `approvers` and `certifiers` name. None is ever read from the patch.

The operator's are read afresh, relative to the operator's file. One in the repository comes from the
committed baseline: the plan digest covers its bytes, and the ledger holds them for other machines.
"""

import os
import posixpath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from patchseal.model.config import TargetConfig
from patchseal.model.errors import InputError
from patchseal.model.records import PlanTerms, Task
from patchseal.session.site import Site
from patchseal.tree.files import read_file
from patchseal.tree.git import ObjectReader

if TYPE_CHECKING:
    from patchseal.shipping.keys import PublicKey

_MAX_BYTES = 8 << 20


def committed_key_files(
    site: Site, task: Task, target: str, rules: TargetConfig, folder: str
) -> dict[str, bytes]:
    """The bytes of each file that the repository's configuration names in the repository."""
    found = {}
    for key, name in _named_files(rules):
        path = None if key in _operators(site, target) else _in_repository(site, folder, name)
        if path is not None:
            found[name] = _committed(site, task, path, f"targets.{target}.{key}")
    return found


def approvers_of(site: Site, target: str, terms: PlanTerms) -> bytes | None:
    """The allowed_signers file; None if the target has none, or if it is on another machine."""
    name = terms.rules.approvers
    return _read(site, target, terms, "approvers", name) if name else None


def certifiers_of(site: Site, target: str, terms: PlanTerms) -> "list[PublicKey] | None":
    """None if one of the files is on another machine."""
    from patchseal.shipping.keys import public_keys

    keys = []
    for name in terms.rules.certifiers:
        data = name.encode() if _is_inline(name) else _read(site, target, terms, "certifiers", name)
        if data is None:
            return None
        keys += public_keys(data, f"`targets.{target}.certifiers`" if _is_inline(name) else name)
    return keys


def refuse_absent_key_files(site: Site, target: str, terms: PlanTerms) -> None:
    """The machine that releases must have every key file, though other machines need not."""
    for key, name in _named_files(terms.rules):
        if _read(site, target, terms, key, name) is None:
            raise InputError(
                "missing-file",
                f"{name}: the file of `targets.{target}.{key}` does not exist. Check the path.",
            )


def _read(site: Site, target: str, terms: PlanTerms, key: str, name: str) -> bytes | None:
    what = f"file of `targets.{target}.{key}`"
    path = Path(os.path.expanduser(name))
    if name in terms.key_files:
        return site.ledger.attachment(terms.key_files[name])
    if site.operator_file and (named := _operators(site, target).get(key)):
        if name not in ([named] if isinstance(named, str) else named):
            return None  # The plan has drifted.
        path = site.operator_file.parent / path
    elif not path.is_absolute() or not os.path.isfile(path):
        return None
    if site.has_workspace:
        site.refuse_inside(path, f"the {what}", "A patch could edit it there; move it outside.")
    return read_file(path, what, _MAX_BYTES)


def _named_files(rules: TargetConfig) -> list[tuple[str, str]]:
    files = [("certifiers", name) for name in rules.certifiers if not _is_inline(name)]
    return [("approvers", rules.approvers), *files] if rules.approvers else files


def _is_inline(name: str) -> bool:
    return name.lstrip().startswith(("ssh-ed25519 ", "-----BEGIN "))


def _operators(site: Site, target: str) -> dict[str, Any]:
    return dict(site.operator.get("targets", {}).get(target, {}))


def _in_repository(site: Site, folder: str, name: str) -> str | None:
    path = os.path.expanduser(name)
    if not os.path.isabs(path):
        return posixpath.normpath(posixpath.join(folder, path))
    inside = Path(os.path.normpath(path))
    root = site.workspace.root
    return inside.relative_to(root).as_posix() if inside.is_relative_to(root) else None


def _committed(site: Site, task: Task, path: str, field: str) -> bytes:
    git = site.workspace.git
    asked = ("ls-tree", "--full-tree", task.commit or "HEAD", "--", f":(literal){path}")
    fields = (git.ask(*asked) or "").split() if path != "." else []
    if fields[:1] not in (["100644"], ["100755"]):
        raise InputError(
            "missing-file",
            f"{path}: `{field}` names it, and it is no file of the committed baseline. "
            "Commit it before the task begins, or give an absolute path.",
        )
    with ObjectReader(git) as objects:
        return objects.read(fields[2])
