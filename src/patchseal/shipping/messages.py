"""The exact bytes that are signed. Each kind has its own namespace, so none can pass for another."""

from patchseal.model.digests import canonical
from patchseal.model.records import Approved, Certified, Waived
from patchseal.shipping.dsse import pae

APPROVAL = "patchseal-approval"
WAIVER = "patchseal-waiver"
_CERTIFICATION = "application/vnd.patchseal.certification+json"


def of_approval(binding: str, approval: Approved) -> bytes:
    """The row of the plan is signed too: it holds what the person read, and ties this to one ledger."""
    fields = {"binding": binding, "nonce": approval.nonce, "expires": approval.expires, "plan": approval.plan}
    return canonical({"version": 1, **fields})


def of_waiver(project: str, waiver: Waived) -> bytes:
    fields = {"project": project, "input": waiver.input, "code": waiver.code, "reason": waiver.reason}
    return canonical({"version": 1, **fields})


def of_certification(project: str, record: Certified) -> bytes:
    """The verdict's digest covers its findings, baseline, bundle, host and time."""
    fields = {"project": project, "input": record.input, "kind": record.kind, "seal": record.seal}
    return pae(_CERTIFICATION, canonical({"version": 1, "verdict": record.verdict, **fields}))
