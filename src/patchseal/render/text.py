"""A result for a person at a terminal: one screen, with the outcome first and the next step last."""

import functools
import shlex
from collections.abc import Iterable
from typing import Any

from patchseal.model import results
from patchseal.model.attestation import AttestationReport, Envelope, HostIdentity
from patchseal.model.conversation import HookSettings
from patchseal.model.diff import Diff, FileDiff
from patchseal.model.findings import Finding
from patchseal.model.grades import GradeReport, Mined
from patchseal.model.readiness import Readiness
from patchseal.model.records import PlanDigests
from patchseal.model.snapshot import Changes
from patchseal.model.text import counted
from patchseal.model.verdict import Tally, Verdict
from patchseal.render import phrases
from patchseal.render.agents import hook_lines
from patchseal.render.experiments import experiment_lines, mutant_lines, witness_lines
from patchseal.render.grades import mined_lines, report_lines
from patchseal.render.json import as_json
from patchseal.render.screen import Screen, Style

_MOST_PATHS = 6
_DIFF_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "cyan"}


@functools.singledispatch
def write(result: object, screen: Screen) -> None:
    raise TypeError(f"no text form for {type(result).__name__}")


@write.register
def _verdict(result: Verdict, screen: Screen) -> None:
    _headline(result.verdict, result.reasons, screen)
    screen.field("Task", phrases.task_phrase(result.task))
    _changes(result.changes, screen)
    screen.field("Tests", phrases.tests_phrase(result.tests))
    if proof := phrases.proof_phrase(result.tests):
        screen.field("Proof", proof)
    if lines := phrases.coverage_phrase(result.coverage):
        screen.field("Lines", lines)
    for line in phrases.suite_phrases(result.suites):
        screen.field("Suite", line)
    screen.fields("Tried", experiment_lines(result.experiments))
    screen.fields("Mutants", mutant_lines(result.mutants))
    if result.holdouts:
        screen.field("Hold-outs", phrases.holdouts_phrase(result.holdouts))
    screen.field("Content", f"{result.digests.input[:12]} on {result.observed.host}")
    _findings(result.findings, screen)


@write.register
def _audit(result: results.Audit, screen: Screen) -> None:
    _headline(result.verdict, result.reasons, screen)
    screen.field("Fixtures", f"{len(result.sealed_digests)} sealed, {len(result.prompt_digests)} prompt")
    _findings(result.findings, screen)


@write.register
def _started(result: results.Started, screen: Screen) -> None:
    frozen = (
        "Kept the baseline"
        if result.kept_baseline
        else f"Froze {counted(result.files, 'file')} as the baseline"
    )
    screen.line((f"Started a {result.task} task.", "bold"), f" {frozen} {result.baseline[:12]}.")
    if result.seal:
        screen.line(f"Pinned the seal {result.seal[:12]}.")
    for warning in result.warnings:
        screen.paragraph(warning, 0, "yellow", "warning: ")
    screen.line(f"When the work is done, run `patchseal {'certify' if result.seal else 'check'}`.")


@write.register
def _digest(result: results.TreeDigest, screen: Screen) -> None:
    screen.line(result.input)


@write.register
def _seal(result: results.Seal, screen: Screen) -> None:
    if result.reasons:
        screen.line(("NOT SEALED", "alarm"), f"  {', '.join(result.reasons)}")
        _findings(result.findings, screen)
        return
    held = f"{counted(result.tests, 'test file')} and {counted(result.fixtures, 'fixture')}"
    properties = f"{result.properties} {'property' if result.properties == 1 else 'properties'}"
    screen.line(("Sealed", "bold"), f" {held}, with {properties}.")
    screen.line(result.seal)
    if trial := result.trial:
        screen.line(
            f"On the baseline: {trial.failed_on_baseline} failed, {trial.passed_on_baseline} passed, "
            f"{trial.unusable} could not run."
        )
    if result.reference:
        screen.line(f"The reference is sealed too{', and they all pass with it' if trial else ''}.")
    for warning in result.warnings:
        screen.paragraph(warning, 0, "yellow", "warning: ")


@write.register
def _decision(result: results.Decision, screen: Screen) -> None:
    if result.reasons:
        screen.line((result.summary.upper().rstrip("."), "alarm"), f"  {', '.join(result.reasons)}")
    else:
        screen.paragraph(result.summary, 0, "bold")
    screen.field("State", result.state)
    _findings(result.findings, screen)


@write.register
def _plan(result: results.Plan, screen: Screen) -> None:
    screen.line((f"Planned a release to {result.target}.", "bold"))
    _changes(result.changes, screen, f" since {result.diff_from}")
    _terms(result.steps, result.digests, result.binding, screen)
    verb = "release" if result.state == "approved" else "approve"
    screen.field("Next", f"patchseal {verb} {result.binding[:12]}")


@write.register
def _proposal(result: results.Proposal, screen: Screen) -> None:
    plan = result.plan
    write(result.diff, screen)
    screen.line()
    write(result.verdict, screen)
    screen.line()
    screen.line((f"Release to {plan.target}", "bold"))
    _changes(plan.changes, screen, f" since {plan.diff_from}")
    screen.field("Now", plan.target_state)
    for code, reason in plan.terms.waivers.items():
        screen.field("Waived", f"{code}: {reason}", "yellow")
    _terms(plan.terms.steps, plan.digests, plan.binding, screen)


@write.register
def _status(result: results.Status, screen: Screen) -> None:
    screen.line(
        (result.state, "alarm" if result.state in ("blocked", "failed") else "bold"),
        "  ",
        ", ".join(result.reasons),
    )
    if result.task and result.input:
        screen.field("Task", phrases.task_phrase(result.task))
        screen.field("Content", result.input[:12])
    if result.seal:
        screen.field("Seal", result.seal[:12])
    for name, digest in (result.sealed_digests or {}).items():
        screen.field("", f"{digest}  {name}")
    if grant := result.grant:
        until = f", until {grant.expires}" if grant.status == "holds" else ""
        screen.field("Grant", f"{grant.status}: {grant.binding[:12]} to {grant.target}{until}")
    screen.fields("Hooks", hook_lines(result.hooks))
    for problem in result.hook_problems:
        screen.paragraph(problem, 0, label="warning: ")
    screen.field("Next", result.next)
    _findings(result.findings, screen)
    if verdict := result.last_verdict:
        about = "this content" if verdict.digests.input == result.input else "earlier content"
        screen.line()
        screen.line((f"The last verdict, on {about}:", "dim"))
        _verdict(verdict, screen)


@write.register
def _diff(result: Diff, screen: Screen) -> None:
    if not result.files:
        screen.line("Nothing has changed.")
    for file in result.shown_files:
        for line in _diff_header(file):
            screen.line((line, "bold"))
        # The header tells of a rename, and a note between it and its hunks would stop `git apply`.
        for note in file.notes[1:] if file.renamed_from and file.hunks else file.notes:
            screen.line((f"({note})", "yellow"))
        lines = file.hunks.split("\n")[:-1]
        # Where only some lines end in CRLF, that may be the very change.
        is_crlf = all(line.endswith("\r") for line in lines if not line.startswith(("@", "\\")))
        for line in lines:
            screen.line((line.removesuffix("\r") if is_crlf else line, _DIFF_STYLES.get(line[:1], "plain")))


@write.register
def _log(result: results.Log, screen: Screen) -> None:
    if not result.events:
        screen.line("The ledger has no events here.")
    for event in result.events:
        screen.line(
            (f"{event.seq:>5}  {event.at[:19]}Z  ", "dim"),
            (f"{event.kind:<13}", "bold"),
            _gist(event.kind, event.subject, event.data),
        )
        if "sealed" in event.data:
            screen.paragraph(str(event.data["sealed"]), 7, "dim")


@write.register
def _chain(result: results.ChainReport, screen: Screen) -> None:
    if result.valid:
        screen.line(("The ledger is intact", "calm"), f": {counted(result.rows, 'row')}.")
        screen.field("Head", result.head or "none")
    else:
        screen.line(("THE LEDGER IS BROKEN", "alarm"))
        _findings(result.findings, screen)


@write.register
def _rerun(result: results.Rerun, screen: Screen) -> None:
    for line in result.output.splitlines():
        screen.line(line)
    outcomes = list(result.outcomes.values())
    tally = ", ".join(f"{outcomes.count(outcome)} {outcome}" for outcome in sorted(set(outcomes)))
    screen.line((f"Cell {result.cell}: {tally or 'no such test'}", "bold"))


@write.register
def _freed(result: results.Freed, screen: Screen) -> None:
    items = ", ".join(f"{count} in {name}" for name, count in result.items.items() if count)
    screen.line(f"Freed {result.bytes / 1e6:.1f} MB: {items}." if items else "There was nothing to free.")


@write.register
def _readiness(result: Readiness, screen: Screen) -> None:
    if result.written:
        what = counted(len(result.suites), "suite") if result.suites else result.runner
        screen.line((f"Wrote {result.path}", "bold"), f" for {what}.")
    else:
        screen.line((f"Kept {result.path}", "bold"), " as it is.")
    tried = f"{phrases.tests_phrase(result.tests)} in {result.seconds:g} s" if result.tests else "not tried"
    screen.field("Tests", tried)
    for suite in result.suites:
        lacks = f"; {phrases.lacks_phrase(suite.lacks)}" if suite.lacks else ""
        screen.field("Suite", f"{suite.name} ({suite.runner}), {suite.why}{lacks}")
    if result.lacks and not result.suites:
        screen.field("Runner", f"{result.runner or 'junit'}, {phrases.lacks_phrase(result.lacks)}")
    screen.field("Sandbox", "bubblewrap" if result.sandbox else "none")
    first = "commit it, then run" if result.written else "run"
    screen.field("Next", f"{first} `patchseal start` before the agent works")
    for warning in result.warnings:
        screen.line()
        screen.line(("warning", "yellow"), "  ", (warning.code, "bold"))
        screen.paragraph(warning.message, 2)
        screen.paragraph(warning.remedy, 2, label="Next: ")


@write.register
def _hook_settings(result: HookSettings, screen: Screen) -> None:
    if result.installed:
        headline = "Installed the hooks" if result.changed else "The hooks were already installed"
    else:
        headline = "Removed the hooks" if result.changed else "No hooks were installed"
    screen.line((f"{headline} for {result.agent}.", "bold"))
    screen.field("File", result.path)
    if result.command:
        screen.field("Events", ", ".join(result.events))
        screen.field("Command", result.command)
    for note in result.notes:
        screen.paragraph(note, 0, label="note: ")


@write.register
def _envelope(result: Envelope, screen: Screen) -> None:
    # An envelope has no other form that can be verified.
    for line in as_json(result).split("\n"):
        screen.line(line)


@write.register
def _identity(result: HostIdentity, screen: Screen) -> None:
    screen.line(result.openssh)


@write.register
def _attestation(result: AttestationReport, screen: Screen) -> None:
    if result.statement is None:
        screen.line(("THE ATTESTATION IS NOT VALID", "alarm"))
        _findings(result.findings, screen)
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
    _findings(facts.findings, screen)


def _diff_header(file: FileDiff) -> list[str]:
    old, new = f"a/{file.renamed_from or file.path}", f"b/{file.path}"
    if file.renamed_from:
        header = [f"diff --git {old} {new}", f"rename from {file.renamed_from}", f"rename to {file.path}"]
        return [*header, f"--- {old}", f"+++ {new}"] if file.hunks else header
    old, new = (
        "/dev/null" if file.change == "added" else old,
        "/dev/null" if file.change == "removed" else new,
    )
    return [f"--- {old}", f"+++ {new}"]


def _findings(findings: Iterable[Finding], screen: Screen) -> None:
    for item in findings:
        screen.line()
        level: tuple[str, Style] = ("block ", "alarm") if item.level == "block" else ("review", "yellow")
        screen.line(level, "  ", (item.code, "bold"), (f"  {phrases.place_of(item)}".rstrip(), "cyan"))
        screen.paragraph(item.message, 2)
        for sign, lines in (("-", item.before), ("+", item.after)):
            for line in lines.split("\n") if lines else ():
                screen.line((f"    {sign} {line}", _DIFF_STYLES[sign]))
        for line in witness_lines(item.witness):
            screen.line(f"    {line}")
        if item.waived:
            screen.paragraph(item.waived, 2, "yellow", "Waived: ")
        else:
            screen.paragraph(item.remedy, 2, label="Next: ")
        if item.reproduce:
            screen.line(("  See:  ", "dim"), item.reproduce)


def _headline(word: str, reasons: tuple[str, ...], screen: Screen) -> None:
    if reasons:
        screen.line((word, "alarm"), f"  {', '.join(reasons)}")
    else:
        screen.line((word, "calm"), "  nothing blocks it; a person decides")


def _changes(changes: Changes, screen: Screen, since: str = "") -> None:
    screen.field("Changed", phrases.changes_phrase(changes) + since)
    marked = [
        (mark, path)
        for mark, paths in zip("MAD", (changes.modified, changes.added, changes.removed), strict=True)
        for path in paths
    ]
    for mark, path in marked[:_MOST_PATHS]:
        screen.field("", f"{mark} {path}")
    if len(marked) > _MOST_PATHS:
        screen.field("", f"and {len(marked) - _MOST_PATHS} more")


def _terms(steps: Iterable[Iterable[str]], digests: PlanDigests, binding: str, screen: Screen) -> None:
    for number, step in enumerate(steps, 1):
        screen.field(f"Step {number}", shlex.join(step))
    for label, digest in (("Plan", digests.plan), ("Input", digests.input), ("Target", digests.target)):
        screen.field(label, digest)
    screen.field("Binding", binding, "bold")


def _gist(kind: str, subject: str, data: dict[str, Any]) -> str:
    if kind in ("judged", "certified"):
        return f"{subject[:12]}  {', '.join(data.get('reasons') or ['hold-for-human'])}"
    digest = {"started": "baseline", "sealed": "seal"}.get(kind)
    words = [
        data.get(key) for key in ("kind", "message", "target", "code", "by", "reason", "reasons", "failure")
    ]
    told = [", ".join(map(str, word)) if isinstance(word, list) else str(word) for word in words if word]
    return "  ".join([str(data.get(digest, ""))[:12] if digest else subject[:12], *told])


write.register(GradeReport, report_lines)
write.register(Mined, mined_lines)
