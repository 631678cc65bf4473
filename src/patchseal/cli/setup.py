"""Commands that set patchseal up for a project and a shell, and the demo."""

import sys

import click

from patchseal.cli.output import command, emit, present, wants_colour, with_progress
from patchseal.model.config import RUNNER_NAMES, RunnerName


@command("patchseal init")
@click.option("--runner", type=click.Choice(RUNNER_NAMES), help="The test runner.  [default: detected]")
@click.option("--no-trial", is_flag=True, help="Write the file without running the tests.")
def init(runner: RunnerName | None, no_trial: bool, form: str) -> int:
    """Write patchseal.toml for this project, and try it once.

    The tests run in a private copy. A configuration that is already there is tried, and not changed.
    """
    from patchseal.verbs.init import init

    return present(with_progress(init, runner, trial=not no_trial), form)


@command(
    'eval "$(patchseal completion bash)"    in ~/.bashrc',
    'eval "$(patchseal completion zsh)"     in ~/.zshrc, after compinit',
    "patchseal completion fish | source     in ~/.config/fish/config.fish",
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str, form: str) -> int:
    """Print the script that completes commands in a shell."""
    from patchseal.cli.completion import script_for

    script = script_for(shell, context.find_root().command)
    if form == "json":
        return present({"shell": shell, "script": script}, form)
    emit(script)
    return 0


@command("patchseal demo")
def demo(form: str) -> int:
    """Take a sample project through the real commands.

    It works in a temporary folder with a state folder of its own, and leaves nothing behind.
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
