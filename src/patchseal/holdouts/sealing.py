"""Reading hold-outs to be sealed, and recording their seal."""

import os
from pathlib import Path

from msgspec.structs import replace

from patchseal.holdouts.cohort import composition
from patchseal.holdouts.holdouts import REFERENCE, Holdouts
from patchseal.holdouts.predicates import refuse_unparsable_fixtures, undefined_properties
from patchseal.holdouts.secrecy import overlap_findings, unrecognisable
from patchseal.model.errors import InputError
from patchseal.model.records import Sealed, SealedFiles, Task
from patchseal.model.results import Seal
from patchseal.model.text import encodable, listed
from patchseal.session.hiding import guard_holdouts
from patchseal.session.project import project_id
from patchseal.session.site import Site

_MOVE_THEM = "The agent could read them there; move them outside."


def seal_for(site: Site, path: str | os.PathLike[str], task: Task) -> Seal:
    """For this task alone, which must name its `sealed_under`. Nothing is run."""
    return recorded(site, path, *described(site, path), task)


def refuse_place(site: Site, place: Path) -> None:
    site.refuse_inside(place, "the place of the hold-outs", _MOVE_THEM)
    if site.workspace.root.is_relative_to(place) or site.state.path.is_relative_to(place):
        problem = f"{place} holds the workspace or the state folder."
        raise InputError("inside-workspace", f"{problem} Give the hold-outs a folder of their own.")


def described(site: Site, path: str | os.PathLike[str], answer: Path | None = None) -> tuple[Holdouts, Seal]:
    """The hold-outs, and what their files alone tell."""
    place = Path(os.path.realpath(site.cwd / path))
    refuse_place(site, place)
    if answer:
        site.refuse_inside(answer, "the reference", "The agent could read it there; move it outside.")
    holdouts = Holdouts.at(place, answer)
    for name in holdouts.files:
        site.refuse_inside(holdouts.base / name, "a sealed file", _MOVE_THEM)
    refuse_unparsable_fixtures(holdouts)
    places = {name: answer if name == REFERENCE else holdouts.base / name for name in holdouts.digests}
    return holdouts, Seal(
        seal=holdouts.seal,
        tests=len(holdouts.tests),
        fixtures=len(holdouts.fixtures),
        properties=len(holdouts.properties),
        warnings=tuple(map(encodable, _warnings(holdouts, place))),
        files={encodable(os.path.normpath(str(places[n]))): digest for n, digest in holdouts.digests.items()},
        reference=encodable(str(answer)) if answer else None,
    )


def recorded(
    site: Site, path: str | os.PathLike[str], holdouts: Holdouts, result: Seal, task: Task | None = None
) -> Seal:
    files = SealedFiles(encodable(os.path.realpath(site.cwd / path)), holdouts.digests, result.reference)
    record = Sealed(seal=result.seal, sealed=files)
    if task and task.sealed_under:
        site.ledger.append(record, scope=task.sealed_under, subject=task.worktree)
    else:
        site.ledger.append(record, scope=project_id(site), subject=site.clone)
        result = replace(result, warnings=(*result.warnings, *_on_the_open_task(site, record.seal)))
    guard_holdouts(site, task or project_id(site))
    return result


def _warnings(holdouts: Holdouts, place: Path) -> list[str]:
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
