"""The patch edits patchseal's configuration, or an agent's hook settings."""

import posixpath
from collections.abc import Iterator

from patchseal.model.documents import parse_json, parse_toml
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding
from patchseal.project.sections import sections
from patchseal.rules.evidence import Evidence, rule
from patchseal.rules.excerpts import at_change

_HOOK_KEYS = ("hooks", "disableAllHooks", "hooksConfig", "features")


@rule("policy-changed")
def check(evidence: Evidence) -> Iterator[Finding]:
    for edit in evidence.patch.edits_to("policy", "split"):
        what = "patchseal's configuration"
        if edit.role == "split":
            before, after = sections(edit.path, edit.before), sections(edit.path, edit.after)
            if not before or before.policy == (after.policy if after else {}):
                continue
        elif posixpath.basename(edit.path) != "patchseal.toml":
            what = "the hook settings"
            if _hook_settings(edit.path, edit.before) == _hook_settings(edit.path, edit.after):
                continue
        yield at_change("policy-changed", f"The patch edits {what} in {edit.path}.", edit)


def _hook_settings(path: str, data: bytes | None) -> object:
    """Agents rewrite these files as the user grants permissions, which is no change of policy."""
    if data is None:
        return {}
    try:
        document = parse_toml(data, path) if path.endswith(".toml") else parse_json(data, path)
    except InputError:
        return data
    return (
        {key: document[key] for key in _HOOK_KEYS if key in document} if isinstance(document, dict) else data
    )
