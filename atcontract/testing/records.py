"""Generated record models, on their way to a server and back."""

import re
from dataclasses import dataclass
from typing import Any

from atcontract.protocol.fields import RecordModel
from atcontract.protocol.syntax import is_nsid, is_record_key, is_tid
from atcontract.protocol.validation import Problems, dump_cbor, dump_json, validate_cbor


class InvalidRecord(ValueError):
    """A record or a call breaks its lexicon, or lies outside the app's namespaces."""


@dataclass(frozen=True, order=True)
class Backlink:
    """A record that links to some subject."""

    did: str
    collection: str
    rkey: str

    @property
    def uri(self) -> str:
        return f"at://{self.did}/{self.collection}/{self.rkey}"


@dataclass(frozen=True)
class Ref:
    """One version of a record."""

    uri: str
    cid: str

    @property
    def rkey(self) -> str:
        return self.uri.rpartition("/")[2]


def collection_of(model: object) -> str:
    __tracebackhide__ = True
    is_record = isinstance(model, type) and issubclass(model, RecordModel)
    name = model.model_fields["type_"].default if is_record else ""  # type: ignore[attr-defined]
    if not is_nsid(name):
        raise TypeError(f"{model!r} is not a `Record` class made by `atcontract generate`")
    return str(name)


def write_fields(record: RecordModel, rkey: str | None) -> dict[str, Any]:
    """The collection, key and value to send.

    The record is validated afresh, as assignment and `model_construct` bypass pydantic's checks.
    """
    __tracebackhide__ = True
    model = type(record)
    collection = collection_of(model)
    if isinstance(problems := validate_cbor(model, dump_cbor(record)), Problems):
        raise InvalidRecord(f"not a valid {collection}: {problems}")
    return {"collection": collection, "rkey": _key(model, rkey), "record": dump_json(record)}


def _key(model: type[RecordModel], rkey: str | None) -> str | None:
    """None leaves it to the server, which picks a TID."""
    __tracebackhide__ = True
    stated = re.search(r"Record key: '([^']+)'", model.__doc__ or "")
    kind = stated[1] if stated else "any"
    literal = kind.removeprefix("literal:") if kind.startswith("literal:") else None
    if rkey is None and kind != "nsid":
        return literal
    suits = {"tid": is_tid, "nsid": is_nsid, "any": is_record_key}.get(kind, [literal].__contains__)
    if rkey is None or not suits(rkey):
        raise InvalidRecord(f"{collection_of(model)} takes a key of the type {kind}, not {rkey!r}")
    return rkey
