"""`atcontract check`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from atcontract.cli._output import files_option, json_option, publish, verbose_option
from atcontract.options import setting_options, settings_from


@click.command("check")
@click.argument("target", required=False, metavar="[URL|HANDLE|DID]")
@json_option
@files_option
@verbose_option
@click.option(
    "--write-profile",
    "baseline",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Add this run's findings to a profile, as waivers to be explained.",
)
@setting_options()
def command(
    target: str | None,
    as_json: bool,
    files: Sequence[Path],
    verbose: bool,
    baseline: Path | None,
    **options: Any,
) -> None:
    """Check a server against the protocol.

    Secrets come from the environment or --env-file: ATCONTRACT_INVITE_CODE,
    ATCONTRACT_ADMIN_PASSWORD, or ATCONTRACT_IDENTIFIER with ATCONTRACT_PASSWORD.

    Exit status: 0 nothing failed, 1 a must failed, 2 wrong usage or no PDS, 3 incomplete.
    """
    settings = settings_from(target, options)

    from atcontract.cli._console import Console
    from atcontract.reports.baseline import existing_profile, write_profile
    from atcontract.reports.files import refuse_unusable

    refuse_unusable(files)
    if baseline:
        existing_profile(baseline)
    report = Console().perform(settings)
    publish(report, files, as_json, verbose)
    if baseline:
        added = write_profile(report, baseline)
        click.echo(f"Added {added} waivers to {baseline}. Use it with --profile.", err=True)
    raise SystemExit(report.exit_status)
