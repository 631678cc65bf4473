"""Commands by which a person decides, and by which the decision is carried out."""

import sys

import click

from patchseal.cli.output import as_text, emit, format_option, present, progress
from patchseal.model.errors import InputError
from patchseal.model.results import Proposal

_key_option = click.option(
    "--key", metavar="FILE", help="Sign with this SSH key. A public key signs through ssh-agent."
)


@click.command()
@click.argument("code")
@click.option("-m", "--message", "reason", required=True, metavar="REASON", help="Why, for the approver.")
@_key_option
@format_option()
def waive(code: str, reason: str, key: str | None, form: str) -> int:
    """Lower one blocking code to review, for this content alone.

    \b
    Example:
      patchseal waive failing-test-silenced -m "The old test expected the wrong tax rate"
    """
    from patchseal.verbs.waive import waive

    with progress(animated=False) as report:
        result = waive(code, reason, key=key, progress=report)
    return present(result, form)


@click.command()
@click.argument("target")
@format_option()
def plan(target: str, form: str) -> int:
    """Bind the judged content, the steps and the target's state.

    \b
    Example:
      patchseal plan production
    """
    from patchseal.verbs.plan import plan

    with progress() as report:
        result = plan(target, progress=report)
    return present(result, form)


@click.command()
@click.argument("binding")
@_key_option
@click.option("--yes", is_flag=True, help="Do not ask.")
@format_option()
def approve(binding: str, key: str | None, yes: bool, form: str) -> int:
    """Show what would ship, ask, and issue a single-use grant.

    A unique prefix serves as BINDING.

    \b
    Example:
      patchseal approve 3f9a1c07
      patchseal approve 3f9a1c07 --key ~/.ssh/id_ed25519
    """
    from patchseal.verbs.approve import approve

    stream = sys.stderr if form == "json" else sys.stdout

    def confirm(proposal: Proposal) -> bool:
        emit(as_text(proposal, stream) + "\n", stream)
        return yes or _asked("Approve this release? [y/N] ")

    return present(approve(binding, confirm, key=key), form)


@click.command()
@click.argument("binding")
@click.option("-m", "--message", "reason", default="", metavar="REASON", help="Why, for the log.")
@format_option()
def revoke(binding: str, reason: str, form: str) -> int:
    """Decline a plan, withdraw a grant, or close a crashed release.

    \b
    Example:
      patchseal revoke 3f9a1c07 -m "Wait for the audit"
    """
    from patchseal.verbs.revoke import revoke

    return present(revoke(binding, reason), form)


@click.command()
@click.argument("binding")
@format_option()
def release(binding: str, form: str) -> int:
    """Recompute all three digests, spend the grant and run the steps.

    \b
    Example:
      patchseal release 3f9a1c07
    """
    from patchseal.verbs.release import release

    # A spinner would draw over what the steps print.
    with progress(animated=False) as report:
        result = release(binding, progress=report)
    return present(result, form)


def _asked(question: str) -> bool:
    click.echo(question, nl=False, err=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer:
        click.echo(err=True)
        raise InputError("usage", "There is nobody to ask. Run this at a terminal, or pass --yes.")
    return answer.strip().lower() in ("y", "yes")
