"""Commands that write and verify evidence."""

import click

from patchseal.cli.output import format_option, present


@click.command()
@format_option()
def verify(form: str) -> int:
    """Verify the ledger's hash chain.

    \b
    Example:
      patchseal verify
    """
    from patchseal.workflow.verify import verify

    return present(verify(), form)
