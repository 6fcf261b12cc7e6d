"""The options that the lexicon commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

FOLDER = click.Path(file_okay=False, path_type=Path)

folders_option = click.option(
    "--lexicons",
    "folders",
    required=True,
    multiple=True,
    type=FOLDER,
    help="A folder of lexicon JSON files. May be repeated.",
)
exclude_option = click.option(
    "--exclude",
    metavar="PATTERN",
    multiple=True,
    help="Leave out the files, folders or NSIDs that match a glob pattern. May be repeated.",
)


def resolution_options(function: F) -> F:
    for name, metavar, text in (
        ("dns-server", "ADDRESS[:PORT]", "Ask this DNS server for published lexicons."),
        ("plc-url", "URL", "The PLC directory of their publishers, if not the public one."),
    ):
        variable = f"ATCONTRACT_{name.upper().replace('-', '_')}"
        function = click.option(f"--{name}", metavar=metavar, envvar=variable, help=text)(function)
    return function
