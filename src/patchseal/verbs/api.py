"""The Python API: what `import patchseal` offers."""

from patchseal.model.diff import Diff
from patchseal.model.errors import InputError
from patchseal.model.findings import Finding
from patchseal.model.grades import Grade, GradeReport, Mined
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
from patchseal.verbs.approve import approve
from patchseal.verbs.attest import attest, host_key
from patchseal.verbs.audit import audit
from patchseal.verbs.certify import certify
from patchseal.verbs.check import check
from patchseal.verbs.diff import diff
from patchseal.verbs.digest import digest
from patchseal.verbs.draft import draft
from patchseal.verbs.explain import explain
from patchseal.verbs.flake_note import flake_note
from patchseal.verbs.gc import gc
from patchseal.verbs.grade import grade, grade_commits
from patchseal.verbs.init import init
from patchseal.verbs.log import log
from patchseal.verbs.mine import mine
from patchseal.verbs.plan import plan
from patchseal.verbs.release import release
from patchseal.verbs.rerun import rerun
from patchseal.verbs.revoke import revoke
from patchseal.verbs.reward import grade_patch, reward, reward_async
from patchseal.verbs.seal import seal
from patchseal.verbs.start import start
from patchseal.verbs.status import status
from patchseal.verbs.verify import verify, verify_attestation
from patchseal.verbs.waive import waive

__all__ = [
    "Audit",
    "ChainReport",
    "Decision",
    "Diff",
    "Finding",
    "Grade",
    "GradeReport",
    "InputError",
    "Mined",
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
    "draft",
    "explain",
    "flake_note",
    "gc",
    "grade",
    "grade_commits",
    "grade_patch",
    "host_key",
    "init",
    "log",
    "mine",
    "plan",
    "release",
    "rerun",
    "revoke",
    "reward",
    "reward_async",
    "seal",
    "start",
    "status",
    "verify",
    "verify_attestation",
    "waive",
]
