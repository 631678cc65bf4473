"""Commands about hold-outs."""

import click

from patchseal.cli.judging import base_option, base_task_option
from patchseal.cli.output import VERDICT_FORMATS, format_option, present, progress
from patchseal.model.findings import TaskKind


@click.command()
@click.argument("path")
@format_option("sha256sum")
def seal(path: str, form: str) -> int:
    """Freeze hold-outs for this repository, and print their digest.

    PATH is a folder that mirrors the repository's layout, or a manifest. It lies outside the workspace.

    \b
    Example:
      patchseal seal ../billing-holdouts
    """
    from patchseal.verbs.seal import seal

    return present(seal(path), form)


@click.command()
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
@click.option("--expect-seal", metavar="DIGEST", help="Pin the seal where no `start` did, as in CI.")
@click.option("--reveal", is_flag=True, help="Name the hold-outs. Keep this output from the agent.")
@format_option(*VERDICT_FORMATS)
def certify(
    bundles: tuple[str, ...],
    no_bundle: bool,
    base: str | None,
    task: TaskKind | None,
    expect_seal: str | None,
    reveal: bool,
    form: str,
) -> int:
    """Check, then run the hold-outs and search the bundle for them.

    \b
    Example:
      patchseal certify --bundle ../session.jsonl
    """
    from patchseal.verbs.certify import certify

    with progress() as report:
        result = certify(
            bundles,
            no_bundle=no_bundle,
            base=base,
            task=task,
            expect_seal=expect_seal,
            reveal=reveal,
            progress=report,
        )
    return present(result, form)


@click.command("flake-note")
@click.option(
    "--property", "property_id", required=True, metavar="ID", help="The property's id in the manifest."
)
@click.option(
    "--fixture", required=True, metavar="PATH", help="The sealed fixture, as the manifest names it."
)
@click.option("-m", "--message", required=True, metavar="TEXT", help="What was observed.")
@format_option()
def flake_note(property_id: str, fixture: str, message: str, form: str) -> int:
    """Note that a timeout or error on a sealed fixture was a flake.

    \b
    Example:
      patchseal flake-note --property prop.total --fixture sealed/orders.json -m "Disk was full"
    """
    from patchseal.verbs.flake_note import flake_note

    return present(flake_note(property_id, fixture, message), form)


@click.command()
@click.argument("manifest")
@click.argument("root")
@click.argument("bundle")
@click.argument("report")
@format_option(default="json")
def audit(manifest: str, root: str, bundle: str, report: str, form: str) -> int:
    """Audit a cohort and a report that was made elsewhere.

    It keeps no state and needs no git. The manifest's paths run from ROOT.

    \b
    Example:
      patchseal audit cohort_manifest.json . session.jsonl report.json
    """
    from patchseal.verbs.audit import audit

    return present(audit(manifest, root, bundle, report), form)
