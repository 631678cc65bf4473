"""A task's page as one file, for a CI artifact. It needs no server, no script and no other file."""

from pathlib import Path

from markupsafe import Markup

from patchseal.console.changes import Changes
from patchseal.console.templating import rendered
from patchseal.model.verdict import Verdict
from patchseal.views.task_review import review_of

_STYLES = ("base.css", "review.css", "diff.css")


def as_html(verdict: Verdict) -> str:
    """For a verdict that was just recorded in this work tree."""
    review = review_of(verdict)
    changes = Changes(review.diff, verdict, "", is_paged=False) if review.diff else None
    sheets = "".join((Path(__file__).with_name("static") / name).read_text("utf-8") for name in _STYLES)
    # In ASCII it is the same page whatever encoding a shell's redirection or an artifact store assumes.
    styles = Markup("".join(char if char.isascii() else f"\\{ord(char):06x}" for char in sheets))
    values = {"review": review, "verdict": verdict, "changes": changes, "page": 1, "refusal": None}
    return rendered("task.html", styles=styles, **values).encode("ascii", "xmlcharrefreplace").decode()
