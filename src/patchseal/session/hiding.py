"""What tested code and agents must not see: the state folder and the hold-outs."""

from pathlib import Path

from patchseal.model.records import Sealed, Task
from patchseal.session import marks
from patchseal.session.site import Site


def hidden_paths(site: Site, owner: Task | str) -> tuple[Path, ...]:
    """For a task, or a project by its id. A task with hold-outs of its own is kept from the project's too."""
    project = owner.project if isinstance(owner, Task) else owner
    places = (*_places(site.seal_of(project)), *_places(site.seal_of(owner)))
    return (site.state.path, *dict.fromkeys(places))


def guard_holdouts(site: Site, owner: Task | str) -> None:
    """Tells the hook before a tool call where these hold-outs lie."""
    owners: dict[str, Task | str] = {site.clone: owner.project if isinstance(owner, Task) else owner}
    if isinstance(owner, Task) and owner.sealed_under:
        owners[site.worktree] = owner
    for key, each in owners.items():
        if places := _places(site.seal_of(each)):
            marks.set_holdouts(key, list(map(str, places)))


def _places(seal: Sealed | None) -> tuple[Path, ...]:
    if seal is None:
        return ()
    path = Path(seal.sealed.path)
    base = path if path.is_dir() else path.parent
    files = [(base / name).resolve() for name in seal.sealed.digests]
    files += [Path(seal.sealed.reference)] if seal.sealed.reference else []
    return (*(file for file in files if not file.is_relative_to(path)), path)
