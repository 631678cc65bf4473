"""`seal`: freeze hold-outs for this repository and its work trees."""

import os
from pathlib import Path

from patchseal.holdouts.cohort import composition
from patchseal.holdouts.holdouts import Holdouts
from patchseal.holdouts.predicates import refuse_unparsable_fixtures, undefined_properties
from patchseal.holdouts.secrecy import overlap_findings, unrecognisable
from patchseal.model.errors import InputError
from patchseal.model.records import Sealed, SealedFiles, Task
from patchseal.model.results import Seal
from patchseal.model.text import encodable, listed
from patchseal.session.hiding import guard_holdouts
from patchseal.session.project import project_id
from patchseal.session.site import Folder, Site, open_site


def seal(path: str | os.PathLike[str], *, cwd: Folder = None) -> Seal:
    """Freezes the hold-outs at `path`: a folder that mirrors the repository, or a manifest.

    Raises:
        InputError: `inside-workspace`, `missing-file`, `invalid-manifest` or `invalid-json`.
    """
    with open_site(cwd) as site:
        return seal_for(site, path)


def seal_for(site: Site, path: str | os.PathLike[str], task: Task | None = None) -> Seal:
    """With a `task`, which must name its `sealed_under`, they are that task's alone."""
    place = Path(os.path.realpath(site.cwd / path))
    remedy = "The agent could read them there; move them outside."
    site.refuse_inside(place, "the place of the hold-outs", remedy)
    if site.workspace.root.is_relative_to(place) or site.state.path.is_relative_to(place):
        problem = f"{place} holds the workspace or the state folder."
        raise InputError("inside-workspace", f"{problem} Give the hold-outs a folder of their own.")
    holdouts = Holdouts.at(place)
    for name in holdouts.files:
        site.refuse_inside(holdouts.base / name, "a sealed file", remedy)
    refuse_unparsable_fixtures(holdouts)
    warnings = _warnings(site, holdouts, place)
    record = Sealed(seal=holdouts.seal, sealed=SealedFiles(encodable(str(place)), holdouts.digests))
    if task and task.sealed_under:
        site.ledger.append(record, scope=task.sealed_under, subject=task.worktree)
    else:
        site.ledger.append(record, scope=project_id(site), subject=site.clone)
        warnings += _on_the_open_task(site, record.seal)
    guard_holdouts(site, task or project_id(site))
    return Seal(
        seal=record.seal,
        tests=len(holdouts.tests),
        fixtures=len(holdouts.fixtures),
        properties=len(holdouts.properties),
        warnings=tuple(map(encodable, warnings)),
        files={
            encodable(os.path.normpath(holdouts.base / n)): digest for n, digest in holdouts.digests.items()
        },
    )


def _warnings(site: Site, holdouts: Holdouts, place: Path) -> list[str]:
    blocking = [*composition(holdouts.facts), *overlap_findings(holdouts)]
    warnings = [f"{item.message} `certify` will block with {item.code}." for item in blocking]
    if undefined := undefined_properties(holdouts):
        warnings.append(
            f"{holdouts.predicates} has no function for {listed(undefined)}, so that cannot pass."
        )
    if plain := unrecognisable(holdouts):
        warnings.append(
            f"Too small or plain to be recognised in part: {listed(plain)}. Only a whole copy would be "
            "found; add distinctive ids or text."
        )
    if place.is_file() and any(holdouts.base.glob("tests/**/test_*.py")):
        warnings.append("Tests lie beside the manifest and are not sealed. Seal the folder to take them in.")
    return warnings


def _on_the_open_task(site: Site, seal: str) -> list[str]:
    opened = site.latest_task()
    if opened is None or opened.record.seal == seal:
        return []
    if opened.record.sealed_under:
        return ["The open task keeps its own hold-outs. `start --keep-baseline --seal PATH` replaces them."]
    return ["The open task began before this seal. `patchseal start --keep-baseline` adopts it."]
