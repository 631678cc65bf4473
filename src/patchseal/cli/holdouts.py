"""Commands about hold-outs."""

from typing import Any

import click

from patchseal.cli.judging import base_option, base_task_option, expect_option
from patchseal.cli.output import VERDICT_FORMATS, command, present, with_progress


@command("patchseal seal ../billing-holdouts", formats=("sha256sum",))
@click.argument("path")
def seal(path: str, form: str) -> int:
    """Freeze hold-outs for this repository, and print their digest.

    PATH is a folder that mirrors the repository's layout, or a manifest. It lies outside the workspace.
    """
    from patchseal.verbs.seal import seal

    return present(seal(path), form)


@command("patchseal certify --bundle ../session.jsonl", formats=VERDICT_FORMATS)
@click.option(
    "--bundle",
    "bundles",
    multiple=True,
    metavar="PATH",
    help="What the model saw: a file or folder. Repeatable.",
)
@click.option(
    "--no-bundle", is_flag=True, help="Run the hold-outs all the same, and raise bundle-incomplete."
)
@base_option
@base_task_option
@expect_option
@click.option("--expect-seal", metavar="DIGEST", help="Pin the seal where no `start` did, as in CI.")
@click.option("--reveal", is_flag=True, help="Name the hold-outs. Keep this output from the agent.")
def certify(form: str, **options: Any) -> int:
    """Check, then run the hold-outs and search the bundle for them."""
    from patchseal.verbs.certify import certify

    return present(with_progress(certify, **options), form)


@command('patchseal flake-note --property prop.total --fixture sealed/orders.json -m "Disk was full"')
@click.option(
    "--property", "property_id", required=True, metavar="ID", help="The property's id in the manifest."
)
@click.option(
    "--fixture", required=True, metavar="PATH", help="The sealed fixture, as the manifest names it."
)
@click.option("-m", "--message", required=True, metavar="TEXT", help="What was observed.")
def flake_note(property_id: str, fixture: str, message: str, form: str) -> int:
    """Note that a timeout or error on a sealed fixture was a flake."""
    from patchseal.verbs.flake_note import flake_note

    return present(flake_note(property_id, fixture, message), form)


@command("patchseal audit cohort_manifest.json . session.jsonl report.json", default="json")
@click.argument("manifest")
@click.argument("root")
@click.argument("bundle")
@click.argument("report")
def audit(manifest: str, root: str, bundle: str, report: str, form: str) -> int:
    """Audit a cohort and a report that was made elsewhere.

    It keeps no state and needs no git. The manifest's paths run from ROOT.
    """
    from patchseal.verbs.audit import audit

    return present(audit(manifest, root, bundle, report), form)
