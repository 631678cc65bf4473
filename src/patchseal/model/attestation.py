"""Evidence that travels: what `attest` writes and `verify FILE` answers. Field names are the contract."""

from msgspec import Struct, field

from patchseal.model.findings import Finding
from patchseal.model.verdict import HoldoutCounts, Observed, TaskBrief, Word

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:patchseal:verdict:v1"


class Signature(Struct, frozen=True, kw_only=True):
    keyid: str | None = None
    sig: str


class Envelope(Struct, frozen=True, rename="camel"):
    payload: str
    payload_type: str
    signatures: tuple[Signature, ...]


class AttestedApproval(Struct, frozen=True):
    binding: str
    target: str
    state: str
    """Of the plan, when this was attested."""
    by: str
    nonce: str
    expires: str
    plan: str
    signature: str | None


class LedgerHead(Struct, frozen=True):
    rows: int
    head: str


class Predicate(Struct, frozen=True, kw_only=True):
    verdict: Word
    reasons: tuple[str, ...]
    findings: tuple[Finding, ...]
    tests: dict[str, int]
    holdouts: HoldoutCounts | None
    digests: dict[str, str | None]
    task: TaskBrief
    observed: Observed
    certifier: str | None
    """The public key whose signature the certification bears."""
    approvals: tuple[AttestedApproval, ...]
    ledger: LedgerHead
    attested: dict[str, str]


class Subject(Struct, frozen=True):
    name: str
    digest: dict[str, str]


class Statement(Struct, frozen=True, kw_only=True, rename="camel"):
    type: str = field(name="_type")
    subject: tuple[Subject, ...]
    predicate_type: str
    predicate: Predicate


class HostIdentity(Struct, frozen=True):
    keyid: str
    openssh: str
    pem: str


class AttestationReport(Struct, frozen=True):
    valid: bool
    reasons: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    keyid: str | None = None
    statement: Statement | None = None
    """Decoded from the very bytes that were verified, and None unless they were."""
