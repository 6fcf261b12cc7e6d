"""`atcontract explain`"""

from collections.abc import Sequence

import click

from atcontract.options import complete_check_ids, setting_options


@click.command("explain")
@click.argument("id", shell_complete=complete_check_ids)
@setting_options(["check_files"])
def command(id: str, check_files: Sequence[str]) -> None:
    """Explain a check, or a requirement such as SYNC-30."""
    from atcontract.reports.explain import explain
    from atcontract.suite import assemble

    click.echo(explain(id, assemble(check_files).checks))
