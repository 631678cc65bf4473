"""The `demo` command."""

import sys

import click

from patchseal.cli.output import emit, format_option, present, wants_colour


@click.command()
@format_option()
def demo(form: str) -> int:
    """Take a sample project through the real commands.

    It works in a temporary folder with a state folder of its own, and leaves nothing behind.

    \b
    Example:
      patchseal demo
    """
    from patchseal.cli.tour import Scene, take_tour
    from patchseal.render.screen import Screen

    def show(scene: Scene) -> None:
        screen = Screen(colour=wants_colour(sys.stdout))
        if scene.story:
            screen.line()
            screen.line((f"== {scene.story}", "cyan"))
        screen.line((f"$ {scene.command}", "bold"))
        for line in scene.output.splitlines():
            screen.line(line)
        emit(screen.text())

    scenes = take_tour(show if form == "text" else lambda _: None)
    if form == "json":
        present({"scenes": scenes}, form)
    return 0
