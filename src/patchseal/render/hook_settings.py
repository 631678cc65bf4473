"""The text form of what `install` and `uninstall` did."""

from patchseal.model.conversation import HookSettings
from patchseal.render.screen import Screen
from patchseal.render.text import write


@write.register
def write_settings(result: HookSettings, screen: Screen) -> None:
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
