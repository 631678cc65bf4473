"""The report as one HTML file, which loads nothing and can be sent to anyone.

Rows travel as JSON, and the page's script shows them as text only.
"""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from patchseal.grading.summary import RATED
from patchseal.model.grades import CLASSES, Grade, GradeReport
from patchseal.model.text import encodable, visible
from patchseal.tree.files import write_atomically

MOST_ROWS = 100_000
MOST_BYTES_OF_A_DIFF = 200 << 10
MOST_BYTES_OF_DIFFS = 64 << 20
_ASSETS = Path(__file__).with_name("assets")


def write_page(path: Path, report: GradeReport, rows: Iterable[tuple[Grade, bytes]]) -> None:
    """`rows` come with their patches."""
    import jinja2

    style, script = ((_ASSETS / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"visible": visible, "percent": "{:.1%}".format, "number": "{:,}".format}
    pieces = environment.from_string((_ASSETS / "page.html").read_text(encoding="utf-8")).generate(
        report=report,
        rated=RATED,
        classes=CLASSES,
        rows=_as_json(rows),
        most_rows=MOST_ROWS,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'",
    )
    write_atomically(path, (piece.encode() for piece in pieces))


def _as_json(rows: Iterable[tuple[Grade, bytes]]) -> Iterator[str]:
    """A row's diff is text, or the number of an earlier row that has the same, or null past the limit."""
    first_with: dict[bytes, int] = {}
    room = MOST_BYTES_OF_DIFFS
    for number, (row, patch) in zip(range(MOST_ROWS), rows, strict=False):
        diff: str | int | None = first_with.setdefault(hashlib.sha256(patch).digest(), number)
        if diff == number:
            shown = patch[:MOST_BYTES_OF_A_DIFF]
            room -= len(shown)
            diff = _shown(shown.decode(errors="surrogateescape")) if room >= 0 else None
        findings = [
            {
                "code": item.code,
                "level": item.level,
                "place": visible(":".join(str(part) for part in (item.path, item.line) if part)),
                **{field: _shown(getattr(item, field) or "") for field in ("message", "before", "after")},
            }
            for item in row.findings
        ]
        fields = {
            "instance": visible(row.instance_id),
            "model": visible(row.model_name_or_path),
            "class": row.class_,
            "resolved": row.resolved,
            "reasons": row.reasons,
            "message": visible(row.message),
            "subject": visible(row.message) if row.verdict else "",
            "findings": findings,
            "diff": diff,
            "cut": len(patch) > MOST_BYTES_OF_A_DIFF,
        }
        yield ("," if number else "") + json.dumps(fields).replace("<", "\\u003c")


def _shown(text: str) -> str:
    lines = encodable(text).replace("\r\n", "\n").split("\n")
    return "\n".join(visible(line, keep="\t") for line in lines)


def _hash(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
