"""Endpoint notes for someone's own lexicons, read from `--notes`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, JsonValue, ValidationError

from atcontract.protocol.errors import InputError
from atcontract.runner.contracts.contract import Contract
from atcontract.runner.contracts.note import Auth, Effect, Note, Setup
from atcontract.runner.contracts.request import RequestData, sample_request, substitute
from atcontract.toml_files import read_toml

_PLACEHOLDERS = ("did", "handle")


class _Table(BaseModel, strict=True, extra="forbid"):
    """One endpoint's table in the notes file."""

    effect: Effect | None = None
    auth: Auth = "none"
    params: dict[str, JsonValue] = {}
    body: dict[str, JsonValue] | str = {}
    live: dict[str, JsonValue] = {}
    free: list[str] = []


def read_notes(file: Path, contracts: Sequence[Contract]) -> dict[str, Note]:
    tables = read_toml(file, "the notes file")
    by_nsid = {contract.nsid: contract for contract in contracts}
    try:
        return {
            nsid: _note(by_nsid[nsid], _checked(by_nsid[nsid], table))
            for nsid, table in _by_nsid(tables, by_nsid).items()
        }
    except ValueError as problem:
        raise InputError(f"{file}: {problem}") from None


def _by_nsid(
    tables: dict[str, Any], known: dict[str, Contract], prefix: str = ""
) -> dict[str, Any]:
    """TOML nests an unquoted `[com.example.search]`. Both spellings mean the same."""
    found = {}
    for key, table in tables.items():
        name = prefix + key
        if name in known:
            found[name] = table
        elif isinstance(table, dict) and any(nsid.startswith(f"{name}.") for nsid in known):
            found |= _by_nsid(table, known, f"{name}.")
        else:
            raise ValueError(f"{name} is no endpoint of these lexicons")
    return found


def _checked(contract: Contract, raw: Any) -> _Table:
    try:
        table = _Table.model_validate(raw)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join([contract.nsid, *map(str, first["loc"][:1])])
        raise ValueError(f"{where}: {first['msg']}") from None
    if contract.type == "procedure" and table.effect in (None, "read"):
        raise ValueError(f"{contract.nsid} needs an `effect`: write, settings or lifecycle")
    known = {variant.path for variant in contract.variants}
    if unknown := sorted({*table.live, *table.free} - known):
        raise ValueError(f"{contract.nsid} has nothing at the path {unknown[0]}")
    if isinstance(table.body, str) and "body" in contract.sampled[""].detail:
        raise ValueError(f"{contract.nsid} takes a table as its `body`")
    return table


def _note(contract: Contract, table: _Table) -> Note:
    sample = sample_request(contract)
    fields = {} if isinstance(table.body, str) else table.body
    guessed = (
        sample.params.keys() - table.params.keys() or (sample.body or {}).keys() - fields.keys()
    )

    async def build(setup: Setup) -> RequestData:
        params, body, live = await substitute(
            [table.params, table.body, table.live], partial(_filled, setup)
        )
        body = body.encode() if isinstance(body, str) else {**(sample.body or {}), **body}
        return RequestData({**sample.params, **params}, body, live, guessed=bool(guessed))

    return Note(table.effect or "read", table.auth, build, role="service", free=table.free)


async def _filled(setup: Setup, value: Any) -> Any:
    """Put the run's account in place of `{did}` and `{handle}`."""
    for name in _PLACEHOLDERS:
        if isinstance(value, str) and f"{{{name}}}" in value:
            value = value.replace(f"{{{name}}}", getattr(await setup.account(), name))
    return value
