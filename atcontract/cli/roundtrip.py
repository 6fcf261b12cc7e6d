"""`atcontract roundtrip`."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from atcontract.protocol.text import printable

if TYPE_CHECKING:
    from atcontract.offline.comparison import Comparison

_SHOWN = 20


@click.command()
@click.argument("before", metavar="A.car", type=click.Path(readable=False))
@click.argument("after", metavar="B.car", type=click.Path(readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print every difference, as JSON.")
def command(before: str, after: str, as_json: bool) -> None:
    """Compare two exports, as after a migration.

    Lists the records and blob references that B lost, gained or changed. Exits with 1 if there
    are any.
    """
    from atcontract.offline.comparison import compare_exports

    result = compare_exports(before, after)
    if as_json:
        click.echo(json.dumps(result.to_json(), indent=2))
    else:
        click.echo("\n".join(map(printable, _lines(result))))
    raise SystemExit(0 if result.same else 1)


def _lines(result: "Comparison") -> Iterator[str]:
    yield f"A  {result.before.did} at {result.before.rev}"
    yield f"B  {result.after.did} at {result.after.rev}"
    if result.before.did != result.after.did:
        yield "The exports belong to different accounts."
    records = {"lost": result.lost, "changed": result.changed, "gained": result.gained}
    blobs = {"lost": result.blobs_lost, "gained": result.blobs_gained}
    for how, changes in records.items():
        yield from _section(f"Records {how}", len(changes), [c.path for c in changes[:_SHOWN]])
    for how, references in blobs.items():
        shown = [f"{cid} in {_first_of(paths)}" for cid, paths in references[:_SHOWN]]
        yield from _section(f"Blob references {how}", len(references), shown)
    yield ""
    counts = ", ".join(f"{len(changes):,} {how}" for how, changes in records.items())
    yield f"{'Same' if result.same else 'Different'}: {result.unchanged:,} unchanged, {counts}."


def _first_of(paths: list[str]) -> str:
    return paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1:,} more"


def _section(title: str, count: int, shown: list[str]) -> Iterator[str]:
    if count:
        yield from ("", f"{title} ({count:,})", *(f"  {line}" for line in shown))
    if count > len(shown):
        yield f"  and {count - len(shown):,} more (--json lists them all)"
