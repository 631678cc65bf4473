"""Commands about hold-outs."""

import sys
from typing import Any

import click

from patchseal.cli.judging import base_option, base_task_option, expect_option
from patchseal.cli.output import VERDICT_FORMATS, command, emit, present, tell, with_progress
from patchseal.model.text import visible


@command("patchseal seal ../billing-holdouts --reference ../fix.patch", formats=("sha256sum",))
@click.argument("path")
@click.option("--reference", metavar="PATCH_FILE", help="Seal the known answer too. They must pass with it.")
@click.option("--no-trial", is_flag=True, help="Do not run them first.")
@click.option("--show-output", is_flag=True, help="Print what those runs print. Keep it from the agent.")
def seal(path: str, reference: str | None, no_trial: bool, show_output: bool, form: str) -> int:
    """Try hold-outs on the baseline, freeze them, and print their digest.

    PATH is a folder that mirrors the repository's layout, or a manifest. It lies outside the workspace.
    """
    from patchseal.verbs.seal import seal

    outputs: list[str] = []
    show = outputs.append if show_output else None
    result = with_progress(seal, path, reference=reference, trial=not no_trial, show=show)
    for output in outputs:
        emit(visible(output, keep="\n\t"), sys.stderr)
    return present(result, form)


@command('patchseal draft ../billing-holdouts -- claude -p "Add test files for this issue: ..."')
@click.argument("folder")
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def draft(folder: str, command: tuple[str, ...], form: str) -> int:
    """Have a command write hold-outs in a throw-away copy, and seal them.

    The test files that COMMAND adds are moved to FOLDER, a new one outside the workspace. Put `--` before
    COMMAND.
    """
    from patchseal.verbs.draft import draft

    return present(draft(folder, command, keep_stdout_free=form != "text", tell=tell), form)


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
