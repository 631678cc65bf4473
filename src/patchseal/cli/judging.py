"""Commands that judge a patch."""

import click

from patchseal.cli.output import VERDICT_FORMATS, emit, format_option, present, progress
from patchseal.model.findings import TASK_KINDS, TaskKind
from patchseal.model.outcomes import Cell

base_option = click.option("--base", metavar="REF", help="Judge everything since the merge base with REF.")
base_task_option = click.option(
    "--task", type=click.Choice(TASK_KINDS), help="With --base, the kind of work.  [default: change]"
)


@click.command()
@click.option("--task", type=click.Choice(TASK_KINDS), help="The kind of work.  [default: fix]")
@click.option("--expect", multiple=True, metavar="TEST_ID", help="A test that must pass. Repeatable.")
@click.option("--keep-baseline", is_flag=True, help="Adopt a new seal or kind without losing the patch.")
@click.option("-m", "--message", default="", metavar="TEXT", help="What the task is, for the reviewer.")
@format_option()
def start(
    task: TaskKind | None, expect: tuple[str, ...], keep_baseline: bool, message: str, form: str
) -> int:
    """Open a task: freeze the tree, the policy and the seal.

    \b
    Example:
      patchseal start -m "Round half up" --expect tests/test_billing.py::test_rounding
    """
    from patchseal.verbs.start import start

    with progress() as report:
        result = start(task, expect=expect, keep_baseline=keep_baseline, message=message, progress=report)
    return present(result, form)


@click.command()
@base_option
@base_task_option
@click.option(
    "--transcript",
    "transcripts",
    multiple=True,
    metavar="PATH",
    help="Hold its final message against the disk.",
)
@format_option(*VERDICT_FORMATS)
def check(base: str | None, task: TaskKind | None, transcripts: tuple[str, ...], form: str) -> int:
    """Judge the tree against the baseline.

    It touches nothing sealed, so an agent may read its output.

    \b
    Example:
      patchseal check
      patchseal check --base main --format json
    """
    from patchseal.verbs.check import check

    with progress() as report:
        result = check(base=base, task=task, transcripts=transcripts, progress=report)
    return present(result, form)


@click.command()
@format_option()
@click.option("--reveal", is_flag=True, help="Show the names and digests of hold-outs.")
def status(reveal: bool, form: str) -> int:
    """Show where the work stands, and whether a grant still holds.

    \b
    Example:
      patchseal status --format json
    """
    from patchseal.verbs.status import status

    present(status(reveal=reveal), form)
    return 0


@click.command()
@format_option()
def diff(form: str) -> int:
    """Show the task's diff, tests first.

    \b
    Example:
      patchseal diff
    """
    from patchseal.verbs.diff import diff

    return present(diff(), form)


@click.command()
@click.option(
    "--cell", type=click.Choice(["A", "B", "C", "D"], case_sensitive=False), default="D", show_default=True
)
@click.argument("test", required=False)
@format_option()
def rerun(cell: Cell, test: str | None, form: str) -> int:
    """Run one cell again, and show the runner's own output.

    \b
    A  frozen tests, baseline code     C  frozen tests, patched code
    B  patched tests, baseline code    D  patched tests, patched code

    It records nothing, and exits 1 if a test fails or does not load.

    \b
    Example:
      patchseal rerun --cell C tests/test_billing.py::test_rounding
    """
    from patchseal.verbs.rerun import rerun

    with progress() as report:
        result = rerun(cell, test, progress=report)
    present(result, form)
    return int(not result.outcomes or not {"fail", "unloadable"}.isdisjoint(result.outcomes.values()))


@click.command()
@click.argument("code", required=False)
@format_option()
def explain(code: str | None, form: str) -> int:
    """Show a finding code's entry in the manual, or list the codes.

    \b
    Example:
      patchseal explain failing-test-silenced
    """
    from patchseal.model.catalogue import CATALOGUE
    from patchseal.render.codes import codes_list
    from patchseal.verbs.explain import explain

    if code is not None:
        return present(explain(code), form)
    if form == "json":
        return present({"codes": list(CATALOGUE.values())}, form)
    emit(codes_list())
    return 0
