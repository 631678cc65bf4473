"""Commands that write and verify evidence."""

from pathlib import Path

import click
from click.core import ParameterSource

from patchseal.cli.output import format_option, present, progress
from patchseal.model.errors import InputError


@click.command()
@click.option("-o", "--output", metavar="FILE", help="Also write the envelope to this file.")
@click.option("--public-key", is_flag=True, help="Print this host's public key instead.")
@format_option(default="json")
def attest(output: str | None, public_key: bool, form: str) -> int:
    """Sign the verdict on this content, as evidence that travels.

    Prints an in-toto statement in a DSSE envelope.

    \b
    Example:
      patchseal attest > ../evidence.json
      patchseal attest --public-key > ../host.pub
    """
    from patchseal.model.attestation import Envelope
    from patchseal.render.json import as_json
    from patchseal.verbs.attest import attest, host_key

    if public_key:
        if output:
            raise InputError("usage", "--output is for the envelope. Redirect --public-key to a file.")
        is_chosen = click.get_current_context().get_parameter_source("form") != ParameterSource.DEFAULT
        return present(host_key(), form if is_chosen else "text")
    with progress() as report:
        result = attest(progress=report)
    if output and isinstance(result, Envelope):
        try:
            Path(output).write_text(as_json(result) + "\n")
        except OSError as error:
            raise InputError("file-error", f"{output}: {error.strerror}. Name another file.") from None
    return present(result, form)


@click.command()
@click.argument("file", required=False)
@click.option(
    "--key", metavar="FILE", help="The signer's public key, as PEM or OpenSSH; default this host's."
)
@click.option("--head", metavar="HASH", help="A head kept elsewhere, which the ledger must still hold.")
@format_option()
def verify(file: str | None, key: str | None, head: str | None, form: str) -> int:
    """Verify an attestation or, with no FILE, the ledger's hash chain.

    \b
    Example:
      patchseal verify
      patchseal verify evidence.json --key host.pub
    """
    from patchseal.verbs.verify import verify
    from patchseal.verbs.verify_attestation import verify_attestation

    if (key if file is None else head) is not None:
        raise InputError("usage", "--key goes with a FILE, and --head with none. Leave one out.")
    return present(verify(head=head) if file is None else verify_attestation(file, key=key), form)
