"""Options and environment variables, made from the fields of `Settings`."""

import os
from collections.abc import Callable, Collection
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from atcontract.protocol.errors import InputError
from atcontract.settings import METADATA, Settings, spelling, variable
from atcontract.target.modes import MODES

F = TypeVar("F", bound=Callable[..., Any])
CONNECTION_OPTIONS = ("timeout", "headers", "ca_file", "proxy", "dns_server", "connect_to")


def user_path(typed: str) -> Path:
    """A shell leaves `~` as it is after `=`, within quotes and in a variable."""
    return Path(os.path.expanduser(typed))


def read_env_file(path: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream

    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = list(parse_stream(file))
    except OSError as problem:
        raise InputError(f"cannot read {path}: {problem.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    for line in lines:
        # An app's own .env may name a variable of its own without a value.
        if line.error or (line.value is None and (line.key or "").startswith("ATCONTRACT_")):
            # The line itself may hold a password, so only its number is shown.
            raise InputError(f"line {line.original.line} of {path} is not of the form NAME=value")
    return {line.key: line.value for line in lines if line.key and line.value}


def _load_env_file(context: click.Context, _option: object, path: Path | None) -> None:
    for name, value in (read_env_file(path) if path else {}).items():
        if name.startswith("ATCONTRACT_") and not os.environ.get(name):
            os.environ[name] = value
            context.call_on_close(partial(os.environ.pop, name))


def complete_check_ids(_context: object, _option: object, typed: str) -> list[str]:
    from atcontract.suite import assemble

    return [check.id for check in assemble().checks if check.id.startswith(typed)]


def setting_options(names: Collection[str] = METADATA) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for each in reversed(fields(Settings)):
            if each.name not in names or "help" not in each.metadata:
                continue
            default = each.default
            shape: dict[str, Any] = {"default": default, "metavar": each.metadata["metavar"]}
            if isinstance(default, bool):
                shape["is_flag"] = True
            elif isinstance(default, tuple):
                shape |= {"multiple": True, "type": _Lines()}
            elif each.name == "mode":
                shape = {"default": default, "type": click.Choice(MODES, case_sensitive=False)}
            function = click.option(
                spelling(each.name),
                each.name,
                envvar=variable(each.name),
                help=each.metadata["help"],
                shell_complete=complete_check_ids if each.name in ("only", "skip") else None,
                show_default=bool(default),
                **shape,
            )(function)
        return click.option(
            "--env-file",
            type=user_path,
            metavar="FILE",
            is_eager=True,
            expose_value=False,
            callback=_load_env_file,
            help="Read ATCONTRACT_* variables from this file.",
        )(function)

    return decorate


def settings_from(target: str | None, options: dict[str, Any]) -> Settings:
    secret = [name for name, about in METADATA.items() if about.get("secret")]
    given: dict[str, Any] = {name: os.environ.get(variable(name)) or None for name in secret}
    return Settings(target, **(given | options))


class _Lines(click.types.StringParamType):
    """In a variable, repeated values take a line each, since a header contains spaces."""

    envvar_list_splitter = "\n"
