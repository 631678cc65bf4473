"""A verdict for the log of a GitHub Actions step: annotations, then the text form."""

import secrets

from patchseal.model.findings import Finding
from patchseal.model.text import counted
from patchseal.model.verdict import Verdict
from patchseal.render.phrases import place_in_repository
from patchseal.render.quoting import inert
from patchseal.render.screen import Screen
from patchseal.render.text import write

MOST_ANNOTATIONS = 10
"""For each severity in one step. GitHub drops the rest without a word."""
_SEVERITIES = {"block": "error", "review": "warning"}


def as_github(verdict: Verdict) -> str:
    lines = []
    for level, severity in _SEVERITIES.items():
        findings = [item for item in verdict.findings if item.level == level]
        shown = findings if len(findings) <= MOST_ANNOTATIONS else findings[: MOST_ANNOTATIONS - 1]
        lines += [_annotation(severity, item, verdict) for item in shown]
        if rest := findings[len(shown) :]:
            codes = ", ".join(sorted({item.code for item in rest}))
            lines.append(
                _command(severity, f"{counted(len(rest), 'more finding')}: {codes}", title="patchseal")
            )
    if not verdict.reasons:
        lines.append(
            _command("notice", "Nothing blocks it. A person decides.", title="patchseal: hold-for-human")
        )
    screen, token = Screen(), secrets.token_hex(16)
    write(verdict, screen)
    return "\n".join([*lines, f"::stop-commands::{token}", screen.text(), f"::{token}::"])


def _annotation(severity: str, item: Finding, verdict: Verdict) -> str:
    path, line = place_in_repository(item, verdict)
    # Together these stay below the 4,096 characters that an annotation holds.
    lines = [inert(item.message, 2000)]
    lines.append(
        f"Waived: {inert(item.waived, 1000)}" if item.waived else f"Next: {inert(item.remedy, 1000)}"
    )
    lines += [f"See: {inert(item.reproduce, 1000)}"] if item.reproduce else []
    place = {"file": inert(path, 1000), "line": str(line)} if path != "." else {}
    return _command(severity, "\n".join(lines), **place, title=f"patchseal: {item.code}")


def _command(name: str, message: str, **properties: str) -> str:
    listed = (
        f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{name} {','.join(listed)}::{_escaped(message)}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
