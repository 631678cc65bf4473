"""`explain`: a code's entry in the manual."""

import difflib

from patchseal.model.catalogue import CATALOGUE, Entry
from patchseal.model.errors import InputError


def explain(code: str) -> Entry:
    """The manual's entry for the finding `code`. Raises `InputError` (`unknown-code`) if there is none."""
    if code not in CATALOGUE:
        near = difflib.get_close_matches(code, CATALOGUE, 1)
        remedy = f"Did you mean `{near[0]}`?" if near else "`patchseal explain` lists the codes."
        raise InputError("unknown-code", f"`{code}` is not a finding code. {remedy}")
    return CATALOGUE[code]
