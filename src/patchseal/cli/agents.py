"""Commands that put the gate where agents work: their hooks, a wrapper and git's hook."""

import click

from patchseal.agents.protocols import AGENTS
from patchseal.cli.output import VERDICT_FORMATS, command, emit, present, tell, with_progress
from patchseal.model.findings import TASK_KINDS, TaskKind

agent_argument = click.argument("agent", type=click.Choice(list(AGENTS)))


@command("patchseal install claude")
@agent_argument
def install(agent: str, form: str) -> int:
    """Add patchseal's hooks to an agent's settings in this work tree.

    From then on a task opens when the agent starts, and is checked whenever it stops.
    """
    from patchseal.verbs.install import install

    return present(install(agent), form)


@command("patchseal uninstall claude")
@agent_argument
def uninstall(agent: str, form: str) -> int:
    """Take patchseal's hooks out of an agent's settings, and keep the rest."""
    from patchseal.verbs.install import uninstall

    return present(uninstall(agent), form)


@command("patchseal hook claude < payload.json", default=None)
@agent_argument
@click.option("--variables", metavar="FILE", hidden=True)
def hook(agent: str, variables: str | None) -> int:
    """Answer one of an agent's hooks. `install` sets it up.

    It reads the event on stdin and speaks the agent's protocol. An error of its own never blocks the agent.
    """
    from patchseal.hooks.main import serve

    return serve([agent, "--variables", variables] if variables else [agent])


@command(
    'patchseal run --bundle ../run.traj.json -- mini -t "Fix the rounding" -o ../run.traj.json',
    formats=VERDICT_FORMATS,
    allow_interspersed_args=False,
)
@click.option("--task", type=click.Choice(TASK_KINDS), help="The kind of work.  [default: fix]")
@click.option(
    "--bundle",
    "bundles",
    multiple=True,
    metavar="PATH",
    help="Where the agent writes its transcript. Repeatable.",
)
@click.option("--record", is_flag=True, help="Record the agent's requests to its model as the bundle.")
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def run(
    task: TaskKind | None, bundles: tuple[str, ...], record: bool, form: str, command: tuple[str, ...]
) -> int:
    """Open a task, run an agent with the hold-outs hidden, and judge its work.

    With a seal, and a bundle or recording, the verdict is that of `certify`. Otherwise it is that of `check`.
    """
    from patchseal.verbs.run import judge_run, run_agent

    ended = run_agent(command, task, bundles, record=record, keep_stdout_free=form != "text", tell=tell)
    return present(with_progress(judge_run, ended, tell=tell), form)


@command("patchseal pre-commit")
@click.option("--task", type=click.Choice(TASK_KINDS), help="The kind of work.  [default: change]")
def pre_commit(task: TaskKind | None, form: str) -> int:
    """Judge what is staged against HEAD, as a git hook.

    Run by hand with nothing staged, it judges the work tree.
    It lets an empty commit, a merge, the first commit and one of documentation alone pass unjudged. A
    task that is open stays as it is.
    """
    from patchseal.verbs.pre_commit import check_commit

    result = with_progress(check_commit, task)
    if not isinstance(result, str):
        return present(result, form)
    if form == "json":
        return present({"skipped": result}, form)
    emit(f"Nothing to judge: {result}.")
    return 0
