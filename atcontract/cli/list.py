"""`atcontract list`"""

import json
from collections.abc import Sequence

import click

from atcontract.options import setting_options


@click.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print the checks as JSON.")
@setting_options(["only", "skip", "check_files"])
def command(
    as_json: bool, only: Sequence[str], skip: Sequence[str], check_files: Sequence[str]
) -> None:
    """List the checks."""
    from atcontract.selection import select
    from atcontract.suite import assemble

    checks = select(assemble(check_files).checks, only, skip)
    if as_json:
        fields = ("id", "title", "tier", "mode", "authority", "rationale", "expectations")
        listed = [{field: getattr(check, field) for field in fields} for check in checks]
        click.echo(json.dumps({"format": 1, "checks": listed}, default=vars))
        return
    width = max(len(check.id) for check in checks)
    click.echo(f"{'Check':{width}}  Tier  Mode       Authority  Title")
    for check in checks:
        about = f"{check.tier:<4}  {check.mode:9}  {check.authority:9}"
        click.echo(f"{check.id:{width}}  {about}  {check.title}")
