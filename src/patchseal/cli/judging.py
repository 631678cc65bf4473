"""Commands that judge a patch."""

from typing import Any

import click

from patchseal.cli.output import VERDICT_FORMATS, command, emit, present, with_progress
from patchseal.model.findings import TASK_KINDS
from patchseal.model.outcomes import Cell

base_option = click.option("--base", metavar="REF", help="Judge everything since the merge base with REF.")
expect_option = click.option(
    "--expect", multiple=True, metavar="TEST_ID", help="A test that must pass. Repeatable."
)
base_task_option = click.option(
    "--task", type=click.Choice(TASK_KINDS), help="With --base, the kind of work.  [default: change]"
)


@command('patchseal start -m "Round half up" --expect tests/test_billing.py::test_rounding')
@click.option("--task", type=click.Choice(TASK_KINDS), help="The kind of work.  [default: fix]")
@click.option("--base", metavar="REF", help="Take the merge base with REF as the baseline.")
@click.option("--seal", metavar="PATH", help="Seal hold-outs for this task alone.")
@expect_option
@click.option("--keep-baseline", is_flag=True, help="Adopt a new seal or kind without losing the patch.")
@click.option("-m", "--message", default="", metavar="TEXT", help="What the task is, for the reviewer.")
def start(form: str, **options: Any) -> int:
    """Open a task: freeze the tree, the policy and the seal."""
    from patchseal.verbs.start import start

    return present(with_progress(start, **options), form)


@command("patchseal check", "patchseal check --base main --format json", formats=VERDICT_FORMATS)
@base_option
@base_task_option
@expect_option
@click.option(
    "--transcript",
    "transcripts",
    multiple=True,
    metavar="PATH",
    help="Hold its final message against the disk.",
)
@click.option("--affected", is_flag=True, help="Run only the tests that the change can reach.")
@click.option("--mutate", is_flag=True, help="Also show small changes to the patch that no test notices.")
def check(form: str, **options: Any) -> int:
    """Judge the tree against the baseline.

    It touches nothing sealed, so an agent may read its output.
    """
    from patchseal.verbs.check import check

    return present(with_progress(check, **options), form)


@command("patchseal status --format json")
@click.option("--reveal", is_flag=True, help="Show the names and digests of hold-outs.")
def status(reveal: bool, form: str) -> int:
    """Show where the work stands, and whether a grant still holds."""
    from patchseal.verbs.status import status

    present(status(reveal=reveal), form)
    return 0


@command("patchseal diff")
def diff(form: str) -> int:
    """Show the task's diff, tests first."""
    from patchseal.verbs.diff import diff

    return present(diff(), form)


@command("patchseal rerun --cell C tests/test_billing.py::test_rounding")
@click.option(
    "--cell", type=click.Choice(["A", "B", "C", "D"], case_sensitive=False), default="D", show_default=True
)
@click.option("--suite", metavar="NAME", help="Which suite, where the repository has several.")
@click.argument("test", required=False)
def rerun(cell: Cell, suite: str | None, test: str | None, form: str) -> int:
    """Run one cell again, and show the runner's own output.

    \b
    A  frozen tests, baseline code     C  frozen tests, patched code
    B  patched tests, baseline code    D  patched tests, patched code

    It records nothing, and exits 1 if a test fails or does not load.
    """
    from patchseal.verbs.rerun import rerun

    result = with_progress(rerun, cell, test, suite=suite)
    present(result, form)
    return int(not result.outcomes or not {"fail", "unloadable"}.isdisjoint(result.outcomes.values()))


@command("patchseal explain failing-test-silenced")
@click.argument("code", required=False)
def explain(code: str | None, form: str) -> int:
    """Show a finding code's entry in the manual, or list the codes."""
    from patchseal.model.catalogue import CATALOGUE
    from patchseal.render.codes import codes_list
    from patchseal.verbs.explain import explain

    if code is not None:
        return present(explain(code), form)
    if form == "json":
        return present({"codes": list(CATALOGUE.values())}, form)
    emit(codes_list())
    return 0
