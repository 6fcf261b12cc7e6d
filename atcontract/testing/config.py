"""What the plugin was told, by pytest's options, the environment and an env file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from atcontract.options import CONNECTION_OPTIONS, setting_options, settings_from
from atcontract.protocol.errors import InputError
from atcontract.settings import Settings
from atcontract.target.address import server_origin
from atcontract.target.settings import NO_LOGINS, Login
from atcontract.testing.logins import URL_VARIABLE, read_logins
from atcontract.testing.namespaces import read_namespaces

_OPTIONS = (
    *("plc_url", "handle_domain", "email", "disposable_account", "yes", "state_dir", "mailbox"),
    *("wait", "auth_server", "max_accounts", *CONNECTION_OPTIONS),
)


@dataclass(frozen=True)
class Config:
    """The settings of a test session."""

    namespaces: tuple[str, ...]
    settings: Settings
    # Without any, accounts are created.
    logins: list[Login]
    backlinks: str | None
    # Folders to publish on the local server.
    lexicons: Sequence[Path]


def read_config(
    namespaces: str | Sequence[str],
    root: Path,
    *,
    url: str | None = None,
    env_file: str | None = None,
    backlinks: str | None = None,
    yes: bool = False,
    lexicons: Sequence[Path] = (),
) -> Config:
    # Reading through a command gives each variable the meaning that it has on the command line.
    @click.command()
    @setting_options(_OPTIONS)
    def read(**options: Any) -> Config:
        target = url or os.environ.get(URL_VARIABLE) or "local"
        index = backlinks or os.environ.get("ATCONTRACT_BACKLINKS")
        settings, logins = Settings(local=True, timeout=options["timeout"]), []
        if target != "local":
            origin = server_origin(target, "the PDS")
            options |= NO_LOGINS | {"yes": yes or options["yes"]}
            settings = settings_from(origin, options)
            logins = read_logins(os.environ, origin)
        index = index and server_origin(index, "the backlink index")
        names = read_namespaces(namespaces, required=target != "local")
        published = lexicons if target == "local" else ()
        return Config(names, replace(settings, mode="mutate"), logins, index, published)

    if not env_file and (root / ".env").is_file():
        env_file = str(root / ".env")
    arguments = ["--env-file", env_file] if env_file else []
    try:
        with read.make_context("pytest", arguments) as context:
            config: Config = read.invoke(context)
    except click.BadParameter as problem:
        name = problem.param and (problem.param.envvar or problem.param.name)
        raise InputError(f"{name}: {problem.message}") from None
    return config
