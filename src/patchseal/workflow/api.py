"""The Python API: what `import patchseal` offers."""

from patchseal.model.diff import Diff
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding
from patchseal.model.readiness import Readiness
from patchseal.model.results import (
    Audit,
    ChainReport,
    Decision,
    Plan,
    Proposal,
    RevealedVerdict,
    Seal,
    Started,
    Status,
    TreeDigest,
)
from patchseal.model.verdict import Verdict
from patchseal.workflow.approve import approve
from patchseal.workflow.attest import attest, host_key
from patchseal.workflow.audit import audit
from patchseal.workflow.certify import certify
from patchseal.workflow.check import check
from patchseal.workflow.diff import diff
from patchseal.workflow.digest import digest
from patchseal.workflow.explain import explain
from patchseal.workflow.flake_note import flake_note
from patchseal.workflow.gc import gc
from patchseal.workflow.init import init
from patchseal.workflow.log import log
from patchseal.workflow.plan import plan
from patchseal.workflow.release import release
from patchseal.workflow.rerun import rerun
from patchseal.workflow.revoke import revoke
from patchseal.workflow.seal import seal
from patchseal.workflow.start import start
from patchseal.workflow.status import status
from patchseal.workflow.verify import verify
from patchseal.workflow.verify_attestation import verify_attestation
from patchseal.workflow.waive import waive

__all__ = [
    "Audit",
    "ChainReport",
    "Decision",
    "Diff",
    "Finding",
    "InputError",
    "Plan",
    "Proposal",
    "Readiness",
    "RevealedVerdict",
    "Seal",
    "Started",
    "Status",
    "TreeDigest",
    "Verdict",
    "approve",
    "attest",
    "audit",
    "certify",
    "check",
    "diff",
    "digest",
    "explain",
    "flake_note",
    "gc",
    "host_key",
    "init",
    "log",
    "plan",
    "release",
    "rerun",
    "revoke",
    "seal",
    "start",
    "status",
    "verify",
    "verify_attestation",
    "waive",
]
