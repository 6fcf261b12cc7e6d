"""Applying a variant to a base request. Nothing here does I/O or changes its arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from atcontract.client.errors import Skip
from atcontract.runner.contracts import paths
from atcontract.runner.contracts.contract import Contract
from atcontract.runner.contracts.variants import ABSENT, Variant


@dataclass(frozen=True)
class Request:
    params: Mapping[str, Any] = field(default_factory=dict)
    body: Any = None
    """JSON data, raw bytes, or None for no body."""
    live: Mapping[str, Any] = field(default_factory=dict)
    """Real values for what the request leaves out, by path. They replace the lexicon's samples."""


def sample_request(contract: Contract) -> Request:
    """The least that the lexicon alone calls valid."""
    return Request(**contract.sampled[""].detail)


def apply(contract: Contract, variant: Variant, base: Request) -> Request:
    """`base` with all that leads to the variant's path present, and then the variant's edit."""
    request = base
    for path in paths.lineage(contract.control(variant).path):
        if path in contract.sampled:
            request = _supply(contract, request, path)
    if variant.kind.edit is None:
        return request
    return _update(contract, request, variant.path, variant.edited)


def _supply(contract: Contract, request: Request, path: str) -> Request:
    (sample,) = contract.sampled[path].constraint

    def supplied(present: Any) -> Any:
        other_member = paths.is_member(paths.last_step(path)) and (
            present is ABSENT or present.get("$type") != sample["$type"]
        )
        return request.live.get(path, sample) if present is ABSENT or other_member else present

    return _update(contract, request, path, supplied)


def _update(
    contract: Contract, request: Request, path: str, change: Callable[[Any], Any]
) -> Request:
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
