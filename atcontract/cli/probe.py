"""`atcontract probe`"""

import json
from typing import TYPE_CHECKING, Any

import click

from atcontract.options import CONNECTION_OPTIONS, setting_options, settings_from

if TYPE_CHECKING:
    from atcontract.lag import Lags

_OPTIONS = ("local", "plc_url", "handle_domain", "email", "yes", "state_dir", "mailbox")
_PERCENTILES = {"p50": 50, "p90": 90, "p99": 99, "max": 100}


@click.group("probe")
def command() -> None:
    """Measure a server."""


@command.command("lag")
@click.argument("target", required=False, metavar="[URL|HANDLE|DID]")
@click.option(
    "--count", type=click.IntRange(1, 1000), default=20, show_default=True, help="Writes to make."
)
@click.option(
    "--interval",
    type=click.FloatRange(0, 60),
    default=0.5,
    show_default=True,
    help="Mean seconds between writes.",
)
@click.option("--relay", metavar="URL", help="Also time this relay's firehose.")
@click.option("--backlinks", metavar="URL", help="Also time this Constellation server.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@setting_options((*_OPTIONS, *CONNECTION_OPTIONS))
def lag(
    target: str | None,
    count: int,
    interval: float,
    relay: str | None,
    backlinks: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Time writes on their way to the firehose, a relay and a backlink index.

    Writes to the account in ATCONTRACT_IDENTIFIER and ATCONTRACT_PASSWORD, or else to a new one,
    and removes what it made. Exit status 1 means that a write did not show within --timeout.
    """
    from atcontract.cli._console import Console, run_until_stopped, tell
    from atcontract.lag import Plan, measure_lag

    settings, plan = settings_from(target, options), Plan(count, interval, relay, backlinks)
    measured = run_until_stopped(measure_lag(settings, plan, Console().confirm, tell))
    rows = {lags.place: _figures(lags) for lags in measured}
    click.echo(json.dumps({"format": 1, "lag_ms": rows}, indent=2) if as_json else _table(rows))
    raise SystemExit(1 if any(lags.missing for lags in measured) else 0)


def _figures(lags: "Lags") -> dict[str, float | None]:
    figures: dict[str, float | None] = {"writes": len(lags.seconds), "missing": lags.missing}
    for name, percent in _PERCENTILES.items():
        seconds = lags.percentile(percent)
        figures[name] = seconds and round(seconds * 1000, 1)
    return figures


def _table(rows: dict[str, dict[str, float | None]]) -> str:
    lines = [["ms until", *rows["response"]]]
    for place, figures in rows.items():
        lines.append([place, *("-" if n is None else f"{n:.0f}" for n in figures.values())])
    return "\n".join(name.ljust(10) + "".join(c.rjust(9) for c in cells) for name, *cells in lines)
