"""A verdict as SARIF 2.1.0, with all that GitHub's code scanning requires."""

import json
import re
from collections import Counter
from typing import Any
from urllib.parse import quote

from patchseal.model.catalogue import CATALOGUE
from patchseal.model.digests import sha256
from patchseal.model.findings import Finding
from patchseal.model.verdict import Verdict
from patchseal.model.version import VERSION
from patchseal.render.phrases import place_in_diff, place_in_repository
from patchseal.render.quoting import advice, inert, prose

MOST_RESULTS = 1000
"""With the cut on messages, this keeps a log below GitHub's 10 MB however little it compresses."""
_LONGEST_MESSAGE = 1000
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def as_sarif(verdict: Verdict) -> str:
    findings = sorted(verdict.findings, key=lambda item: item.level != "block")[:MOST_RESULTS]
    codes = sorted({item.code for item in findings})
    seen: Counter[str] = Counter()
    results = []
    for item in findings:
        # Without the line, so that an edit above a finding does not make it a new alert.
        identity = sha256(ascii((item.code, item.path, item.test)).encode())[:32]
        seen[identity] += 1
        results.append(_result(item, verdict, codes.index(item.code), f"{identity}:{seen[identity]}"))
    run = {
        "tool": {"driver": {"name": "patchseal", "version": VERSION, "rules": list(map(_rule, codes))}},
        "results": results,
        "properties": {
            "verdict": verdict.verdict,
            "reasons": verdict.reasons,
            "baseline": verdict.digests.baseline,
            "input": verdict.digests.input,
            "omittedResults": len(verdict.findings) - len(findings),
        },
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _rule(code: str) -> dict[str, Any]:
    entry = CATALOGUE[code]
    return {
        "id": code,
        "shortDescription": {"text": _plain(entry.summary)},
        "fullDescription": {"text": _plain(entry.reason)},
        "help": {"text": _plain(entry.remedy)},
    }


def _result(item: Finding, verdict: Verdict, rule: int, fingerprint: str) -> dict[str, Any]:
    shown, own = place_in_diff(item, verdict), place_in_repository(item, verdict)
    label, after = ("Waived", item.waived) if item.waived else ("Next", item.remedy)
    marked_up = f"{prose(item.message, _LONGEST_MESSAGE)}\n\n**{label}:** {advice(inert(after, 500))}"
    return {
        "ruleId": item.code,
        "ruleIndex": rule,
        "level": "error" if item.level == "block" else "warning",
        "message": {
            "text": f"{_plain(item.message)} {label}: {_plain(after)}",
            "markdown": _without_placeholders(marked_up),
        },
        "locations": [_location(*shown)],
        "relatedLocations": [] if own == shown else [_location(*own)],
        # `primaryLocationLineHash` is for GitHub's upload to fill in, which warns of any other value.
        "partialFingerprints": {"patchseal/v1": fingerprint},
    }


def _location(path: str, line: int) -> dict[str, Any]:
    # GitHub requires columns. A verdict has none, so the region is the line's first character.
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2}
    return {"physicalLocation": {"artifactLocation": {"uri": quote(path)}, "region": region}}


def _plain(text: str) -> str:
    """Even plain text has links in SARIF, written `[text](target)`."""
    return _without_placeholders(re.sub(r"[\\\[\]]", r"\\\g<0>", inert(text, _LONGEST_MESSAGE)))


def _without_placeholders(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
