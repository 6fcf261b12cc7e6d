"""`atcontract check`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from atcontract.cli._output import files_option, json_option, publish, verbose_option
from atcontract.options import setting_options, settings_from, user_path

# An option that is in none of these comes last, under a heading of its own.
_OPTION_GROUPS = {
    "Most runs need only these": "mode only report verbose env-file profile local help",
    "Choosing checks": (
        "skip allow-load allow-slow quiet-time checks interop lexicons exclude notes seed"
    ),
    "In CI": "json strict write-profile wait max-time",
    "Accounts": "plc-url yes max-accounts disposable-account handle-domain email mailbox state-dir",
    "OAuth": "interactive token token-scopes auth-server",
    "Other services": "other upstream oracle fixture-url fixture-listen lexicon-authority",
    "Connecting": "ca-file connect-to dns-server proxy header timeout idle-window concurrency",
}


class _GroupedHelp(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (each for each in self.get_params(ctx) if isinstance(each, click.Option))
        records = ((each.opts[-1], each.get_help_record(ctx)) for each in options)
        left = {flag.removeprefix("--"): record for flag, record in records if record}
        groups = {
            title: [left.pop(name) for name in names.split() if name in left]
            for title, names in _OPTION_GROUPS.items()
        }
        for title, rows in (groups | {"Other options": list(left.values())}).items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


@click.command("check", cls=_GroupedHelp)
@click.argument("target", required=False, metavar="[URL|HANDLE|DID]")
@json_option
@files_option
@verbose_option
@click.option(
    "--write-profile",
    "baseline",
    type=user_path,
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

    from atcontract.cli._console import Console, tell
    from atcontract.reports.files import refuse_unusable

    refuse_unusable(files)
    if baseline:
        from atcontract.profile_files.write import existing_profile, write_profile

        existing_profile(baseline)
    report = Console().perform(settings)
    publish(report, files, as_json, verbose)
    if baseline:
        added = write_profile(report, baseline)
        click.echo(f"Added {added} waivers to {baseline}. Use it with --profile.", err=True)
        if unknown := ",".join(each.id for each in report.results if each.verdict == "error"):
            tell(f"No waiver covers a check without a result. If these recur: --skip {unknown}")
    raise SystemExit(report.exit_status)
