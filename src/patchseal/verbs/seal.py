"""`seal`: try hold-outs on the baseline, and freeze them for this repository and its work trees."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from patchseal.holdouts.seal_trial import is_a_patch_under_ci, tried
from patchseal.holdouts.sealing import described, recorded
from patchseal.model.results import Seal
from patchseal.session.site import Folder, Progress, open_site


def seal(
    path: str | os.PathLike[str],
    *,
    reference: str | os.PathLike[str] | None = None,
    trial: bool = True,
    show: Callable[[str], None] | None = None,
    cwd: Folder = None,
    progress: Progress | None = None,
) -> Seal:
    """Freezes the hold-outs at `path`: a folder that mirrors the repository, or a manifest.

    Args:
        reference: A patch file with the known answer, which is sealed too. If the hold-outs do not pass
            with it, the result has `reasons` and nothing is sealed.
        trial: Run them on the baseline first. What that shows is only a warning.
        show: Gets what those runs print, which must be kept from the agent.
    Raises:
        InputError: `inside-workspace`, `missing-file`, `invalid-manifest`, `invalid-json` or `not-applied`.
    """
    with open_site(cwd, progress) as site:
        answer = None if reference is None else Path(os.path.realpath(site.cwd / reference))
        holdouts, result = described(site, path, answer)
        if trial and answer is None and is_a_patch_under_ci(site):
            skipped = (
                "They were not tried: this CI job is off the default branch, and its log could leak them."
            )
            trial, result = False, replace(result, warnings=(*result.warnings, skipped))
        result = tried(site, holdouts, result, runs=trial, show=show)
        return result if result.reasons else recorded(site, path, holdouts, result)
