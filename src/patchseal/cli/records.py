"""Commands about the ledger and the state folder."""

import click

from patchseal.cli.output import format_option, present


@click.command()
@click.option(
    "-n",
    "--last",
    type=click.IntRange(1),
    default=200,
    show_default=True,
    help="How many of the newest events.",
)
@click.option("--all", "every_project", is_flag=True, help="Show the events of every project.")
@click.option("--reveal", is_flag=True, help="Show the names and digests of hold-outs.")
@format_option()
def log(last: int, every_project: bool, reveal: bool, form: str) -> int:
    """Show the ledger's events.

    \b
    Example:
      patchseal log -n 20
    """
    from patchseal.verbs.log import log

    return present(log(last=last, every_project=every_project, reveal=reveal), form)


@click.command()
@format_option()
def digest(form: str) -> int:
    """Print the tree digest, freshly hashed.

    \b
    Example:
      patchseal digest
    """
    from patchseal.verbs.digest import digest

    return present(digest(), form)


@click.command()
@format_option()
def gc(form: str) -> int:
    """Free copies, stored bytes and bundles that nothing needs.

    What an open task or a live grant needs is kept, and so is every ledger event.

    \b
    Example:
      patchseal gc
    """
    from patchseal.verbs.gc import gc

    return present(gc(), form)
