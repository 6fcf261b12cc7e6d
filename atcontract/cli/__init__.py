"""The command line. Each public module here is one subcommand, exposed as `command`.

Subcommands import their machinery inside the function, which keeps `--help` quick.
"""

import atexit
import gc
import os
from importlib import import_module
from typing import Any

import click

from atcontract import __version__
from atcontract.protocol.errors import InputError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        files = (name for name in os.listdir(__path__[0]) if name.endswith(".py"))
        return sorted(name[:-3].replace("_", "-") for name in files if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as problem:
            click.echo(f"Error: {problem}", err=True)
            ctx.exit(2)
        except click.NoSuchOption as problem:
            raise _with_remedy(problem) from None


def _with_remedy(problem: click.NoSuchOption) -> click.UsageError:
    """People look for an option such as --password, which is a variable on purpose."""
    from atcontract.settings import METADATA, variable

    name = problem.option_name.lstrip("-").replace("-", "_")
    if not METADATA.get(name, {}).get("secret"):
        return problem
    return click.UsageError(
        f"{problem.option_name} is no option, as command lines end up in logs. "
        f"Set {variable(name)}, or put it in an --env-file."
    )


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="atcontract")
def main() -> None:
    """Check an AT Protocol personal data server against the protocol."""
    # Most objects live to the end, so looking for garbage often, or at exit, is time wasted.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Looking for pydantic's plugins is slow, and one that traces would see every token.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
