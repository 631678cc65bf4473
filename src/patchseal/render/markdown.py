"""A verdict as Markdown, for a pull request's comment or a job's summary."""

from patchseal.model.findings import Finding
from patchseal.model.text import counted
from patchseal.model.verdict import CellRow, Verdict
from patchseal.render import phrases
from patchseal.render.experiments import experiment_lines, mutant_lines, witness_lines
from patchseal.render.quoting import advice, block, code, inert, prose

MOST_BYTES = 60_000
"""GitHub takes 65,536 characters in a comment."""
_MOST_ROWS = 20
_MOST_LINES = 12
_ROOM_FOR_THE_LAST_LINE = 200


def as_markdown(verdict: Verdict) -> str:
    findings = sorted(verdict.findings, key=lambda item: item.level != "block")
    parts = [_headline(verdict), _facts(verdict)]
    for title, lines in (
        ("Tried", experiment_lines(verdict.experiments)),
        ("Mutants", mutant_lines(verdict.mutants)),
    ):
        if lines:
            parts.append(f"**{title}:**\n\n{block([inert(line, 300) for line in lines], 'text')}")
    room = MOST_BYTES - _ROOM_FOR_THE_LAST_LINE - sum(map(_size, parts))
    for index, item in enumerate(findings):
        part = _finding(item)
        if (room := room - _size(part)) < 0:
            left_out = counted(len(findings) - index, "more finding")
            return "\n\n".join([*parts, f"And {left_out}, which `--format json` lists."])
        parts.append(part)
    if verdict.cells and _size(table := _cells(verdict.cells)) <= room:
        parts.append(table)
    return "\n\n".join(parts)


def _size(part: str) -> int:
    return len(part.encode()) + 2


def _headline(verdict: Verdict) -> str:
    why = ", ".join(map(code, verdict.reasons)) or "Nothing blocks it. A person decides."
    return f"## patchseal: {verdict.verdict}\n\n{why}"


def _facts(verdict: Verdict) -> str:
    facts = {
        "Task": prose(phrases.task_phrase(verdict.task)),
        "Changed": phrases.changes_phrase(verdict.changes),
        "Tests": phrases.tests_phrase(verdict.tests),
        "Proof": prose(phrases.proof_phrase(verdict.tests)),
        "Lines": prose(phrases.coverage_phrase(verdict.coverage)),
        "Suites": prose(". ".join(phrases.suite_phrases(verdict.suites))),
        "Hold-outs": phrases.holdouts_phrase(verdict.holdouts) if verdict.holdouts else "",
        "Content": f"{code(verdict.digests.input)} on {code(verdict.observed.host)}",
        "Seal": code(verdict.digests.seal) if verdict.digests.seal else "",
    }
    return "\n".join(f"- **{label}:** {fact}" for label, fact in facts.items() if fact)


def _finding(item: Finding) -> str:
    place = f" in {code(phrases.place_of(item))}" if item.path else ""
    parts = [f"### {item.level}: {code(item.code)}{place}", prose(item.message)]
    if lines := [*_excerpt("-", item.before), *_excerpt("+", item.after)]:
        parts.append(block(lines, "diff"))
    if item.witness:
        parts.append(block([inert(line, 500) for line in witness_lines(item.witness)], "text"))
    parts.append(f"**Waived:** {prose(item.waived)}" if item.waived else f"**Next:** {advice(item.remedy)}")
    if item.reproduce:
        parts.append(f"**See:** {code(item.reproduce, 600)}")
    return "\n\n".join(parts)


def _excerpt(sign: str, text: str | None) -> list[str]:
    lines = text.split("\n") if text else []
    shown = [f"{sign} {inert(line.removesuffix(chr(13)), 200)}" for line in lines[:_MOST_LINES]]
    return shown + ([f"{sign} ..."] if lines[_MOST_LINES:] else [])


def _cells(rows: tuple[CellRow, ...]) -> str:
    lines = [
        f"<details><summary>{counted(len(rows), 'affected test')}</summary>",
        "",
        "| Test | Old test, old code | New test, old code | Old test, new code | New test, new code |",
        "|---|---|---|---|---|",
    ]
    for row in rows[:_MOST_ROWS]:
        # A bar ends a cell even within code, and parsers disagree on how to escape one.
        cells = [
            code(row.test.replace("|", "<U+007C>")),
            *(cell or "" for cell in (row.a, row.b, row.c, row.d)),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    more = [f"And {len(rows) - _MOST_ROWS} more.", ""] if rows[_MOST_ROWS:] else []
    return "\n".join([*lines, "", *more, "</details>"])
