"""Commands about the ledger, attestations and the state folder."""

import sys
from pathlib import Path

import click
from click.core import ParameterSource

from patchseal.cli.output import as_text, command, emit, present, with_progress
from patchseal.model.errors import InputError


@command("patchseal log -n 20")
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
def log(last: int, every_project: bool, reveal: bool, form: str) -> int:
    """Show the ledger's events."""
    from patchseal.verbs.log import log

    return present(log(last=last, every_project=every_project, reveal=reveal), form)


@command("patchseal digest")
def digest(form: str) -> int:
    """Print the tree digest, freshly hashed."""
    from patchseal.verbs.digest import digest

    return present(digest(), form)


@command("patchseal gc")
@click.option("--to-budget", is_flag=True, help="Free only past attempts, and what the size budget requires.")
def gc(to_budget: bool, form: str) -> int:
    """Free copies, stored bytes and bundles that nothing needs.

    What an open task or a live grant needs is kept, and so is every ledger event.
    """
    from patchseal.verbs.gc import gc

    return present(gc(to_budget=to_budget), form)


@command("patchseal attest > ../evidence.json", "patchseal attest --public-key > ../host.pub", default="json")
@click.option("-o", "--output", metavar="FILE", help="Also write the envelope to this file.")
@click.option("--public-key", is_flag=True, help="Print this host's public key instead.")
def attest(output: str | None, public_key: bool, form: str) -> int:
    """Sign the verdict on this content, as evidence that travels.

    Prints an in-toto statement in a DSSE envelope.
    """
    from patchseal.model.attestation import Envelope
    from patchseal.render.json import as_json
    from patchseal.verbs.attest import attest, host_key

    is_chosen = click.get_current_context().get_parameter_source("form") != ParameterSource.DEFAULT
    if public_key:
        if output:
            raise InputError("usage", "--output is for the envelope. Redirect --public-key to a file.")
        return present(host_key(), form if is_chosen else "text")
    result = with_progress(attest)
    if not isinstance(result, Envelope) and not is_chosen:
        # stdout is on its way into a file that should hold an envelope or nothing.
        emit(as_text(result, sys.stderr), sys.stderr)
        return 1
    if output and isinstance(result, Envelope):
        try:
            Path(output).write_text(as_json(result) + "\n")
        except OSError as error:
            raise InputError("file-error", f"{output}: {error.strerror}. Name another file.") from None
    return present(result, form)


@command("patchseal verify", "patchseal verify evidence.json --key host.pub")
@click.argument("file", required=False)
@click.option(
    "--key", metavar="FILE", help="The signer's public key, as PEM or OpenSSH; default this host's."
)
@click.option("--head", metavar="HASH", help="A head kept elsewhere, which the ledger must still hold.")
def verify(file: str | None, key: str | None, head: str | None, form: str) -> int:
    """Verify an attestation or, with no FILE, the ledger's hash chain."""
    from patchseal.verbs.verify import verify, verify_attestation

    if (key if file is None else head) is not None:
        raise InputError("usage", "--key goes with a FILE, and --head with none. Leave one out.")
    return present(verify(head=head) if file is None else verify_attestation(file, key=key), form)
