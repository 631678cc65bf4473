"""Attestations and keys for a person at a terminal."""

from patchseal.model.attestation import AttestationReport, Envelope, HostIdentity
from patchseal.model.verdict import Tally
from patchseal.render import phrases
from patchseal.render.json import as_json
from patchseal.render.screen import Screen
from patchseal.render.text import write, write_findings


@write.register
def _envelope(result: Envelope, screen: Screen) -> None:
    # An envelope has no other form that can be verified.
    for line in as_json(result).split("\n"):
        screen.line(line)


@write.register
def _identity(result: HostIdentity, screen: Screen) -> None:
    screen.line(result.openssh)


@write.register
def _report(result: AttestationReport, screen: Screen) -> None:
    if result.statement is None:
        screen.line(("THE ATTESTATION IS NOT VALID", "alarm"))
        write_findings(result.findings, screen)
        return
    facts = result.statement.predicate
    signer = f"{facts.attested.get('host')} at {facts.attested.get('at')}, key {(result.keyid or '')[:12]}"
    screen.line(("The signature is valid", "calm"), f": {signer}.")
    for subject in result.statement.subject:
        screen.field("Content", f"{subject.digest.get('sha256')} of {subject.name}")
    screen.field("Verdict", "  ".join([facts.verdict, *facts.reasons]), "alarm" if facts.reasons else "plain")
    counts = [facts.tests.get(name, 0) for name in ("collected", "passed", "failed", "skipped")]
    screen.field("Tests", phrases.tests_phrase(Tally(counts[0], counts[1], counts[2], counts[3])))
    if facts.holdouts:
        screen.field("Hold-outs", phrases.holdouts_phrase(facts.holdouts))
    for approval in facts.approvals:
        unsigned = "" if approval.signature else ", unsigned"
        screen.field("Approved", f"by {approval.by} for {approval.target} ({approval.state}{unsigned})")
    screen.field("Head", facts.ledger.head)
    write_findings(facts.findings, screen)
