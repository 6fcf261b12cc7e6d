"""The data of a request, and how a variant edits and serialises it. Nothing here does I/O."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from atcontract.client.errors import Skip
from atcontract.client.exchange import Exchange
from atcontract.client.xrpc import query_string
from atcontract.runner.contracts import paths, values
from atcontract.runner.contracts import variants as v
from atcontract.runner.contracts.contract import JSON, Contract
from atcontract.runner.contracts.variants import ABSENT, Variant

Send = Callable[[], Awaitable[Exchange]]
Around = Callable[[Send], Awaitable[Exchange]]


@dataclass(frozen=True)
class RequestData:
    """The parameters and body of a request. A note builds a valid one, the base of all variants."""

    params: Mapping[str, Any] = field(default_factory=dict)
    body: Any = None
    """JSON data, raw bytes, or None for no body."""
    live: Mapping[str, Any] = field(default_factory=dict)
    """Real values for what the request leaves out, by path. They replace the lexicon's samples."""
    content_type: str | None = None
    """The type of a body for which the lexicon allows several."""
    bearer: str | None = field(default=None, repr=False)
    """A token to send in place of the caller's usual credentials."""
    around: Around = field(default=lambda send: send())
    """Wraps the sending of every variant, to keep track of whatever one of them makes."""
    guessed: bool = False
    """Its values may refer to nothing, so the server is free to refuse it."""


@dataclass(frozen=True)
class Serialised:
    """A variant as it goes over HTTP."""

    method: str
    query: str
    body: bytes | None = None
    content_type: str | None = None


def sample_request(contract: Contract) -> RequestData:
    """The least that the lexicon alone calls valid."""
    return RequestData(**contract.sampled[""].detail)


def apply(contract: Contract, variant: Variant, base: RequestData) -> RequestData:
    """`base` with all that leads to the variant's path present, and then the variant's edit."""
    request = base
    for path in paths.lineage(contract.control(variant).path):
        if path in contract.sampled:
            request = _supply(contract, request, path)
    if variant.kind.edit is None:
        return request
    return _update(contract, request, variant.path, variant.edited)


def serialise(contract: Contract, variant: Variant, base: RequestData) -> Serialised:
    request = apply(contract, variant, base)
    posts = (contract.type == "procedure") != (variant.kind is v.wrong_method)
    method, query, body = "POST" if posts else "GET", query_string(request.params), request.body
    if contract.input is None or variant.kind is v.missing_body:
        return Serialised(method, query)
    if not isinstance(body, bytes):
        body = json.dumps({} if body is None else body, ensure_ascii=False).encode(errors="replace")
    if variant.kind is v.malformed_json:
        body = body[:-1]
    content_type = request.content_type or values.concrete_mime_type(contract.input)
    if variant.kind is v.wrong_content_type:
        content_type = JSON if content_type.startswith("text/") else "text/plain"
    return Serialised(method, query, body, content_type)


async def substitute(value: Any, change: Callable[[Any], Awaitable[Any]]) -> Any:
    """A copy of JSON data in which `change` has replaced each value, innermost first."""
    if isinstance(value, list):
        value = [await substitute(item, change) for item in value]
    elif isinstance(value, dict):
        value = {name: await substitute(item, change) for name, item in value.items()}
    return await change(value)


def _supply(contract: Contract, request: RequestData, path: str) -> RequestData:
    (sample,) = contract.sampled[path].constraint

    def supplied(present: Any) -> Any:
        other_member = paths.is_member(paths.last_step(path)) and (
            present is ABSENT or present.get("$type") != sample["$type"]
        )
        return request.live.get(path, sample) if present is ABSENT or other_member else present

    return _update(contract, request, path, supplied)


def _update(
    contract: Contract, request: RequestData, path: str, change: Callable[[Any], Any]
) -> RequestData:
    steps = [paths.last_step(step) for step in paths.lineage(path)]
    steps = [step for step in steps if not paths.is_member(step)]
    try:
        if contract.type in ("query", "subscription") or path.startswith(paths.PARAMETER):
            return replace(request, params=_changed(request.params, steps, change))
        return replace(request, body=_changed(request.body, steps, change))
    except (TypeError, LookupError, AttributeError):
        # Live values come from the server, or from the user's notes.
        raise Skip(f"needs a live value of the lexicon's type at {path}") from None


def _changed(value: Any, steps: list[str], change: Callable[[Any], Any]) -> Any:
    if not steps:
        return change(value)
    step, *rest = steps
    if step == paths.ITEM:
        return [_changed(value[0] if value else ABSENT, rest, change), *value[1:]]
    name = unquote(step)
    fields = {**value, name: _changed(value.get(name, ABSENT), rest, change)}
    return {key: each for key, each in fields.items() if each is not ABSENT}
