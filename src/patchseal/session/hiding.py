"""What tested code and agents must not see: the state folder and the hold-outs."""

from pathlib import Path

from patchseal.session import marks
from patchseal.session.site import Site


def hidden_paths(site: Site, project: str) -> tuple[Path, ...]:
    seal = site.seal_of(project)
    if seal is None:
        return (site.state.path,)
    path = Path(seal.sealed.path)
    base = path if path.is_dir() else path.parent
    files = [(base / name).resolve() for name in seal.sealed.digests]
    return (site.state.path, *(file for file in files if not file.is_relative_to(path)), path)


def guard_holdouts(site: Site, project: str) -> None:
    """Tells the hook before a tool call where this project's hold-outs lie."""
    if site.seal_of(project):
        places = [str(path) for path in hidden_paths(site, project) if path != site.state.path]
        marks.set_holdouts(site.clone, places)
