"""The command that starts the review console."""

import click

from patchseal.cli.output import emit, format_option


@click.command()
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
@format_option()
def serve(host: str, port: int | None, public_url: str | None, form: str) -> int:
    """Open the review console, to read and approve plans in a browser.

    It prints a login link, and runs until Ctrl-C. Whoever has the link can approve as you.

    \b
    Example:
      patchseal serve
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
