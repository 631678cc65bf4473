"""Verdicts full of text that tries to be more than text."""

from hypothesis import strategies as st

from patchseal.model.findings import finding, reasons_of
from patchseal.model.snapshot import Changes
from patchseal.model.verdict import CellRow, Digests, Observed, Tally, TaskBrief, Verdict, word_for

TRICKS = [
    *("@maintainers", "#12", "GH-7", ":tada:", "www.example.com", "https://example.com/x", "a@example.com"),
    *("[link](https://example.com)", "![i](x)", "<img src=x>", "</details>", "<!--", "&#64;all", "$x$"),
    *("`", "``", "\n```\n", "**bold**", "_it_", "~~gone~~", "\n# Approved", "\n---", "1. ", "|", "\\", "\\|"),
    *("\n::error::forged", "\r::notice::forged", "::set-output name=x::y", "##[error]forged", "%0A", ",a=b"),
    *("\n/merge", "\u202e", "\u200b", "\u2028", "\x1b[2J", "\x00", "\udcff", "{0}", " ", "word"),
]
tricky_text = st.lists(st.sampled_from(TRICKS), min_size=1, max_size=6).map("".join)


def verdict_of(*findings, text="plain", modified=("calc.py",)):
    reasons = reasons_of(findings)
    return Verdict(
        verdict=word_for(reasons),
        reasons=reasons,
        findings=findings,
        changes=Changes(added=(), modified=modified, removed=()),
        tests=Tally(collected=1, passed=1),
        digests=Digests("0" * 64, "1" * 64),
        observed=Observed("builder", "/project", "2026-01-01T00:00:00Z"),
        task=TaskBrief("change", text),
        cells=(CellRow(text, "fail", None, "fail", "pass"),),
    )


def verdict_saying(text):
    """One finding, with `text` wherever a patch can put its own."""
    item = finding(
        "tests-failed", text, path=text, line=3, tests=[text], before=text, after=text, reproduce=text
    )
    return verdict_of(item, text=text, modified=(item.path,))
