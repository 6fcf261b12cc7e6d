"""`atcontract check`"""

from typing import Any

import click

from atcontract.cli._options import setting_options, settings_from


@click.command("check")
@click.argument("target", required=False, metavar="[URL|HANDLE|DID]")
@setting_options()
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def command(target: str | None, as_json: bool, **options: Any) -> None:
    """Check a server against the protocol.

    Secrets come from the environment or --env-file: ATCONTRACT_INVITE_CODE,
    ATCONTRACT_ADMIN_PASSWORD, or ATCONTRACT_IDENTIFIER with ATCONTRACT_PASSWORD.

    Exit status: 0 nothing failed, 1 a must failed, 2 wrong usage or no PDS, 3 incomplete.
    """
    import asyncio
    import dataclasses
    import json

    from atcontract.api import run

    report = asyncio.run(run(settings_from(target, options)))
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(report), indent=1))
    else:
        for result in report.results:
            click.echo(f"{result.verdict:5} {result.id} {result.reason or ''}")
            for each in result.broken:
                for finding in each.findings:
                    waived = "waived " if each.waiver else ""
                    click.echo(f"        {waived}{each.level} {each.id}: {ascii(finding)[:600]}")
        click.echo(f"{dict(report.counts)} {report.problems} {report.leftovers} {report.seconds}")
    raise SystemExit(report.exit_status)
