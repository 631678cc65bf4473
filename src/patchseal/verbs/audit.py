"""`audit`: the cohort audit alone, on a report made elsewhere. It keeps no state and needs no git."""

import os
from pathlib import Path

from patchseal.agents.transcripts.bundle import gather
from patchseal.holdouts import secrecy
from patchseal.holdouts.cohort import composition, property_results
from patchseal.holdouts.holdouts import Holdouts
from patchseal.model.cohort import Report
from patchseal.model.documents import parse_json, typed
from patchseal.model.findings import reasons_of
from patchseal.model.leaks import gap_findings
from patchseal.model.results import Audit
from patchseal.model.verdict import word_for
from patchseal.rules.grading import graded
from patchseal.session.faults import machine_faults_as_input
from patchseal.tree.files import read_file

_Path = str | os.PathLike[str]


def audit(manifest: _Path, root: _Path, bundle: _Path, report: _Path) -> Audit:
    """Audits a cohort and a report that was made elsewhere.

    Args:
        manifest: The cohort's manifest, whose paths run from the folder `root`.
        bundle: The file or folder that the model saw.
        report: The JSON file of property results.
    Raises:
        InputError: `missing-file`, `missing-bundle`, `invalid-manifest` or `invalid-report`.
    """
    with machine_faults_as_input():
        holdouts = Holdouts.for_audit(Path(manifest), Path(root))
        name = os.fspath(report)
        claimed = typed(parse_json(read_file(report, "report"), name), Report, name, "invalid-report")
        gathered = gather([Path(bundle)])
        files = {str(path): path for path in gathered.files}
        scan, overlaps = secrecy.search_bundle(secrecy.secrets_of(holdouts), holdouts, files)
    facts = holdouts.facts
    found = [
        *composition(facts),
        *overlaps,
        *secrecy.leak_findings("sealed-bytes-in-prompt-bundle", scan.leaks),
        *gap_findings(gathered.gaps + scan.gaps),
        *property_results(facts, claimed.results, [claimed.flake_note] if claimed.flake_note else []),
    ]
    findings = graded(found, "fix", {})
    reasons = reasons_of(findings)
    return Audit(
        verdict=word_for(reasons),
        reasons=reasons,
        findings=tuple(findings),
        sealed_digests={name: known.digest for name, known in facts.sealed.items()},
        prompt_digests={name: known.digest for name, known in facts.prompt.items()},
        leaks=scan.leaks,
    )
