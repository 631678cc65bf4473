"""Commands by which a person decides, and by which the decision is carried out."""

import sys

import click

from patchseal.cli.output import as_text, command, emit, present, progress, with_progress
from patchseal.model.errors import InputError
from patchseal.model.results import Proposal

_key_option = click.option(
    "--key", metavar="FILE", help="Sign with this SSH key. A public key signs through ssh-agent."
)


@command('patchseal waive failing-test-silenced -m "The old test expected the wrong tax rate"')
@click.argument("code")
@click.option("-m", "--message", "reason", required=True, metavar="REASON", help="Why, for the approver.")
@_key_option
def waive(code: str, reason: str, key: str | None, form: str) -> int:
    """Lower one blocking code to review, for this content alone."""
    from patchseal.verbs.waive import waive

    with progress(animated=False) as report:
        result = waive(code, reason, key=key, progress=report)
    return present(result, form)


@command("patchseal plan production")
@click.argument("target")
def plan(target: str, form: str) -> int:
    """Bind the judged content, the steps and the target's state."""
    from patchseal.verbs.plan import plan

    return present(with_progress(plan, target), form)


@command("patchseal approve 3f9a1c07", "patchseal approve 3f9a1c07 --key ~/.ssh/id_ed25519")
@click.argument("binding")
@_key_option
@click.option("--yes", is_flag=True, help="Do not ask.")
def approve(binding: str, key: str | None, yes: bool, form: str) -> int:
    """Show what would ship, ask, and issue a single-use grant.

    A unique prefix serves as BINDING.
    """
    from patchseal.verbs.approve import approve

    stream = sys.stderr if form == "json" else sys.stdout

    def confirm(proposal: Proposal) -> bool:
        emit(as_text(proposal, stream) + "\n", stream)
        return yes or _asked("Approve this release? [y/N] ")

    return present(approve(binding, confirm, key=key), form)


@command('patchseal revoke 3f9a1c07 -m "Wait for the audit"')
@click.argument("binding")
@click.option("-m", "--message", "reason", default="", metavar="REASON", help="Why, for the log.")
def revoke(binding: str, reason: str, form: str) -> int:
    """Decline a plan, withdraw a grant, or close a crashed release."""
    from patchseal.verbs.revoke import revoke

    return present(revoke(binding, reason), form)


@command("patchseal release 3f9a1c07")
@click.argument("binding")
def release(binding: str, form: str) -> int:
    """Recompute all three digests, spend the grant and run the steps."""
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


@command("patchseal serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address or name to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="The port; 0 takes any free one.  [default: 7325, or any free one if that is taken]",
)
@click.option(
    "--public-url",
    metavar="URL",
    help="The address that browsers use, where a proxy or a tunnel changes it.",
)
def serve(host: str, port: int | None, public_url: str | None, form: str) -> int:
    """Open the review console, to read and approve plans in a browser.

    It prints a login link, and runs until Ctrl-C. Whoever has the link can approve as you.
    """
    import msgspec

    from patchseal.console.server import Serving, serve

    def announce(serving: Serving) -> None:
        if form == "json":
            # One line, so that a script can read it while the console runs.
            emit(msgspec.json.encode(serving).decode())
        else:
            emit(f"The review console is at {serving.url}")
            emit("Whoever has this link can approve as you. Ctrl-C stops the console and ends the link.")
        for warning in serving.warnings:
            click.echo(f"patchseal: warning: {warning}", err=True)

    serve(host, port, public_url, announce)
    return 0
