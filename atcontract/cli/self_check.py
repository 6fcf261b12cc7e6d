"""`atcontract self-check`"""

import json

import click


@click.command("self-check")
@click.option(
    "--print",
    "document",
    type=click.Choice(["checks", "schema"]),
    help="Instead, print the check reference or the JSON report's schema.",
)
def command(document: str | None) -> None:
    """Check the suite: citations, coverage, notes and waivers."""
    from atcontract.codegen.read.lexicons import read_pin
    from atcontract.handwritten.catalogue import requirements
    from atcontract.handwritten.notes import NOTES
    from atcontract.profile_files.read import built_in, load_profile
    from atcontract.reports.document import schema
    from atcontract.reports.explain import check_reference
    from atcontract.self_check import flaws
    from atcontract.suite import assemble

    suite, catalogue = assemble(), requirements()
    if document == "checks":
        click.echo(check_reference(suite.checks), nl=False)
        return
    if document == "schema":
        click.echo(json.dumps(schema(), indent=2))
        return
    profiles = [load_profile(name) for name in built_in()]
    found = list(flaws(suite.checks, catalogue, read_pin(), suite.endpoints, NOTES, profiles))
    for flaw in found:
        click.echo(flaw)
    expectations = sum(len(check.expectations) for check in suite.checks)
    unchecked = sum(bool(row.unchecked) for row in catalogue.values())
    click.echo(
        f"{len(suite.checks)} checks, {expectations} expectations, {len(catalogue)} requirements "
        f"({unchecked} manual or optional), {len(found)} flaws"
    )
    raise SystemExit(1 if found else 0)
