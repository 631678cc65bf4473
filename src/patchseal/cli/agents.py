"""Commands that put the gate where agents work."""

import sys

import click

from patchseal.agents.protocols import AGENTS
from patchseal.cli.output import VERDICT_FORMATS, emit, format_option, present, progress
from patchseal.model.findings import TASK_KINDS, TaskKind
from patchseal.model.text import visible

agent_argument = click.argument("agent", type=click.Choice(list(AGENTS)))


@click.command()
@agent_argument
@format_option()
def install(agent: str, form: str) -> int:
    """Add patchseal's hooks to an agent's settings in this work tree.

    From then on a task opens when the agent starts, and is checked whenever it stops.

    \b
    Example:
      patchseal install claude
    """
    from patchseal.verbs.install import install

    return present(install(agent), form)


@click.command()
@agent_argument
@format_option()
def uninstall(agent: str, form: str) -> int:
    """Take patchseal's hooks out of an agent's settings, and keep the rest.

    \b
    Example:
      patchseal uninstall claude
    """
    from patchseal.verbs.install import uninstall

    return present(uninstall(agent), form)


@click.command()
@agent_argument
def hook(agent: str) -> int:
    """Answer one of an agent's hooks. `install` sets it up.

    It reads the event on stdin and speaks the agent's protocol. An error of its own never blocks the agent.

    \b
    Example:
      patchseal hook claude < payload.json
    """
    from patchseal.hooks.main import serve

    return serve([agent])


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--task", type=click.Choice(TASK_KINDS), help="The kind of work.  [default: fix]")
@click.option(
    "--bundle",
    "bundles",
    multiple=True,
    metavar="PATH",
    help="Where the agent writes its transcript. Repeatable.",
)
@format_option(*VERDICT_FORMATS)
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def run(task: TaskKind | None, bundles: tuple[str, ...], form: str, command: tuple[str, ...]) -> int:
    """Open a task, run an agent with the hold-outs hidden, and judge its work.

    The verdict is that of `certify` where there is a seal and a bundle, and else that of `check`.

    \b
    Example:
      patchseal run --bundle ../run.traj.json -- mini -t "Fix the rounding" -o ../run.traj.json
    """
    from patchseal.verbs.run import judge_run, run_agent

    ended = run_agent(command, task, bundles, keep_stdout_free=form != "text", tell=_tell)
    with progress() as report:
        result = judge_run(ended, tell=_tell, progress=report)
    return present(result, form)


def _tell(note: str) -> None:
    emit(f"patchseal: {visible(note)}", sys.stderr)
