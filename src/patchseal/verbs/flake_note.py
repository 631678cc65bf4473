"""`flake-note`: a person's word that a timeout or error on one sealed fixture was not the patch's doing."""

import os

from patchseal.holdouts.holdouts import Holdouts
from patchseal.model.cohort import FlakeNote
from patchseal.model.errors import InputError
from patchseal.model.findings import finding
from patchseal.model.records import FlakeNoted
from patchseal.model.results import Decision, State, done, refused
from patchseal.model.text import encodable
from patchseal.session.project import project_id
from patchseal.session.site import Folder, Site, open_site
from patchseal.session.verdicts import clearance_of


def flake_note(
    property_id: str, fixture: str | os.PathLike[str], observation: str, *, cwd: Folder = None
) -> Decision:
    """Records the `observation` that a timeout or error of a property on one fixture was a flake.

    Args:
        property_id: The property's id in the manifest.
        fixture: A path as the manifest has it, or from the current folder.
    Raises:
        InputError: `no-seal`, `missing-file`, or `usage` for an empty observation.
    """
    if not observation.strip():
        raise InputError("usage", "A flake note needs an observation. Give one with -m.")
    with open_site(cwd) as site:
        opened = site.latest_task()
        project = opened.record.project if opened else project_id(site)
        state: State = (
            clearance_of(site, opened.record, site.content_digest(opened.record))[0] if opened else "started"
        )
        sealed = site.seal(site.seal_owner(project))
        holdouts = Holdouts.of(sealed.sealed)
        name = _listed_name(site, holdouts, os.fspath(fixture))
        problems = []
        if property_id not in holdouts.properties:
            problems.append(finding("unknown-property", f"The manifest does not declare {property_id}."))
        if name not in holdouts.fixtures:
            problems.append(finding("flake-note-not-sealed-keyed", f"{name} is not a sealed fixture."))
        if problems:
            return refused(state, problems)
        note = FlakeNote(property_id, "sealed", holdouts.facts.sealed[name].digest, encodable(observation))
        site.ledger.append(FlakeNoted(sealed=note), scope=project, subject=sealed.seal)
        return done(state, "Noted. It clears a timeout or error once `patchseal certify` sees a pass.")


def _listed_name(site: Site, holdouts: Holdouts, given: str) -> str:
    given = given.replace("\\", "/")
    meant = {os.path.realpath(holdouts.base / given), os.path.realpath(site.cwd / given)}
    for name in (*holdouts.fixtures, *holdouts.prompt):
        if os.path.realpath(holdouts.base / name) in meant:
            return name
    raise InputError(
        "missing-file", f"{given}: the manifest lists no such fixture. Give a path from its `sealed` list."
    )
