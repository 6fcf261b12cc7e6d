"""`atcontract verify`."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from atcontract.protocol.text import printable

if TYPE_CHECKING:
    from atcontract.offline.verification import Verification


@click.command()
@click.argument("file", metavar="FILE.car", type=click.Path(readable=False))
@click.option("--key", metavar="KEY", help="The signing key: a did:key or a publicKeyMultibase.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document instead.")
def command(file: str, key: str | None, as_json: bool) -> None:
    """Verify a repository export, offline.

    Checks every hash, the commit, the tree and each record. Exits with 1 if the export is invalid.
    """
    from atcontract.offline.verification import verify_export

    result = verify_export(file, key=key)
    if as_json:
        click.echo(json.dumps(result.to_json(), indent=2))
    else:
        click.echo("\n".join(map(printable, _lines(file, key, result))))
    raise SystemExit(0 if result.valid else 1)


def _lines(file: str, key: str | None, result: "Verification") -> Iterator[str]:
    if result.past_limits:
        yield f"{file}: refused, because it is past what atcontract will read"
    elif not result.valid:
        yield f"{file}: invalid"
    elif result.signature == "valid":
        yield f"{file}: valid"
    else:
        yield f"{file}: well formed, but the signature was not checked"
    if commit := result.commit:
        yield f"  account    {commit.did}"
        yield f"  revision   {commit.rev}"
        yield f"  commit     {commit.cid}"
        if result.records is not None:
            yield f"  records    {result.records:,}"
        if key is None:
            yield "  signature  not checked: no key was given (use --key)"
        else:
            yield f"  signature  {result.signature}"
    if result.problems:
        yield ""
    for problem in result.problems:
        yield f"{problem.rule}  {problem}"
    if result.commit and result.stopped_early:
        yield "Verification stopped here, so there may be more."
