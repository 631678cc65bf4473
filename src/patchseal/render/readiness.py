"""The text form of what `init` found."""

from patchseal.model.readiness import Readiness
from patchseal.render import phrases
from patchseal.render.screen import Screen
from patchseal.render.text import write


@write.register
def _readiness(result: Readiness, screen: Screen) -> None:
    if result.written:
        screen.line((f"Wrote {result.path}", "bold"), f" for {result.runner}.")
    else:
        screen.line((f"Kept {result.path}", "bold"), " as it is.")
    tried = f"{phrases.tests_phrase(result.tests)} in {result.seconds:g} s" if result.tests else "not tried"
    screen.field("Tests", tried)
    screen.field("Sandbox", "bubblewrap" if result.sandbox else "none")
    first = "commit it, then run" if result.written else "run"
    screen.field("Next", f"{first} `patchseal start` before the agent works")
    for snag in result.warnings:
        screen.line()
        screen.line(("warning", "yellow"), "  ", (snag.code, "bold"))
        screen.paragraph(snag.message, 2)
        screen.paragraph(snag.remedy, 2, label="Next: ")
