"""Commands that set patchseal up for a project and a shell."""

import click

from patchseal.cli.output import emit, format_option, present, progress
from patchseal.model.readiness import RUNNER_NAMES, RunnerName


@click.command()
@click.option("--runner", type=click.Choice(RUNNER_NAMES), help="The test runner.  [default: detected]")
@click.option("--no-trial", is_flag=True, help="Write the file without running the tests.")
@format_option()
def init(runner: RunnerName | None, no_trial: bool, form: str) -> int:
    """Write patchseal.toml for this project, and try it once.

    The tests run in a private copy. A configuration that is already there is tried, and not changed.

    \b
    Example:
      patchseal init
    """
    from patchseal.verbs.init import init

    with progress() as report:
        result = init(runner, trial=not no_trial, progress=report)
    return present(result, form)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@format_option()
@click.pass_context
def completion(context: click.Context, shell: str, form: str) -> int:
    """Print the script that completes commands in a shell.

    \b
    Example:
      eval "$(patchseal completion bash)"    in ~/.bashrc
      eval "$(patchseal completion zsh)"     in ~/.zshrc, after compinit
      patchseal completion fish | source     in ~/.config/fish/config.fish
    """
    from patchseal.cli.completion import script_for

    script = script_for(shell, context.find_root().command)
    if form == "json":
        return present({"shell": shell, "script": script}, form)
    emit(script)
    return 0
