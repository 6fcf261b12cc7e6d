"""Queries and procedures, from and to the models of a generated module."""

import re
from typing import Any, Protocol, TypeVar

from atcontract.client.exchange import Exchange
from atcontract.protocol.data_model import to_json
from atcontract.protocol.fields import Model
from atcontract.protocol.validation import Problems, dump_cbor, validate_cbor, validate_json
from atcontract.testing.bridge import PdsError
from atcontract.testing.records import InvalidRecord

Out = TypeVar("Out", covariant=True)


class HasOutput(Protocol[Out]):
    """The generated module of an endpoint that answers with JSON."""

    @property
    def Output(self) -> type[Out]: ...


def nsid_of(endpoint: object) -> str:
    __tracebackhide__ = True
    stated = re.match(r"Models of (\S+)\.", endpoint.__doc__ or "")
    if not stated:
        raise TypeError(f"{endpoint!r} is not an endpoint's module made by `atcontract generate`")
    return stated[1]


def wire_form(endpoint: object, part: str, given: object) -> dict[str, Any] | None:
    """An endpoint's `Params` or `Input` as JSON, validated afresh. None stands for no fields."""
    __tracebackhide__ = True
    model, nsid = getattr(endpoint, part, None), nsid_of(endpoint)
    if model is None and given is None:
        return None
    if model is None:
        raise TypeError(f"{nsid} takes no {part}")
    wrong_class = isinstance(model, type) and not isinstance(given, model)
    if given is not None and (wrong_class or not isinstance(given, Model)):
        raise TypeError(f"{nsid} takes its own {part}, not {type(given)!r}")
    value = dump_cbor(given) if isinstance(given, Model) else {}
    # A union's member needs its $type, which a model leaves out unless it was given.
    if not isinstance(model, type) and (named := getattr(given, "type_", None)):
        value["$type"] = named
    if isinstance(problems := validate_cbor(model, value), Problems):
        raise InvalidRecord(f"not a valid {part} of {nsid}: {problems}")
    wire: dict[str, Any] = to_json(value)
    return wire


def read_output(endpoint: object, reply: Exchange) -> Any:
    """The endpoint's `Output`, or the body's bytes if it has none."""
    __tracebackhide__ = True
    nsid = nsid_of(endpoint)
    if not reply.ok:
        raise PdsError(f"{nsid} got {reply.summary}", status=reply.status, error=reply.error)
    if not (model := getattr(endpoint, "Output", None)):
        return reply.body
    if isinstance(output := validate_json(model, reply.json), Problems):
        raise PdsError(f"the answer of {nsid} breaks its lexicon: {output}", status=reply.status)
    return output
