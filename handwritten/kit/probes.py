"""Calls that need a permission."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from atcontract.client.forms import batch_write
from atcontract.client.oauth.clients import fresh_name
from atcontract.handwritten.kit.media import png
from atcontract.handwritten.kit.sessions import NO_METHOD, NO_SERVICE, service_token
from atcontract.runner.dsl import Account, Exchange


@dataclass(frozen=True)
class Probe:
    """One call, which any holder of the account can be made to send."""

    # Probes of one kind differ only in the permission that they need.
    kind: str
    about: str
    send: Callable[[Account], Awaitable[Exchange]]
    # Whether a second call gets the same answer as one that worked.
    repeatable: bool = False


def create(collection: str) -> Probe:
    return _write("createRecord", collection, record={"$type": collection})


def _write(method: str, collection: str, kind: str | None = None, **fields: Any) -> Probe:
    about = f"{kind or method} in {collection}"

    async def send(actor: Account) -> Exchange:
        return await actor.repo(method, collection=collection, **fields)

    return Probe(kind or method, about, send, repeatable=method != "deleteRecord")


def operation(action: str, collection: str, rkey: str) -> dict[str, Any]:
    value = None if action == "delete" else {"$type": collection, "text": fresh_name()}
    return batch_write(action, collection, rkey, value)


def batch(kind: str, *writes: dict[str, Any]) -> Probe:
    about = f"applyWrites {kind} in {writes[-1]['collection']}"
    return Probe(kind, about, lambda actor: actor.repo("applyWrites", writes=list(writes)))


@dataclass(frozen=True)
class Writes:
    """Every way of writing to one collection. Each can be made once."""

    create: list[Probe]
    update: list[Probe]
    delete: list[Probe]
    # putRecord creates or updates, and a server may ask for both permissions before it looks.
    put_new: Probe
    put_over: Probe

    @property
    def every(self) -> list[Probe]:
        return [*self.create, *self.update, *self.delete, self.put_new, self.put_over]


async def writes_to(writer: Account, *collections: str) -> list[Writes]:
    """Put in place the records that the probes update and delete."""
    rkeys = ("updated", "overwritten", "deleted", "batch-deleted")
    seeds = [operation("create", name, rkey) for name in collections for rkey in rkeys]
    (await writer.repo("applyWrites", writes=seeds)).require()

    def probes(name: str) -> Writes:
        record = {"$type": name, "text": "put"}
        return Writes(
            [create(name), batch("create", operation("create", name, "created"))],
            [batch("update", operation("update", name, "updated"))],
            [
                _write("deleteRecord", name, rkey="deleted"),
                batch("delete", operation("delete", name, "batch-deleted")),
            ],
            _write("putRecord", name, "putRecord of a new key", rkey="put", record=record),
            _write("putRecord", name, "putRecord over a record", rkey="overwritten", record=record),
        )

    return [probes(name) for name in collections]


def upload(mime_type: str) -> Probe:
    """The bytes suit the type, for servers that sniff it."""
    data = {"image/png": png("atcontract").data, "text/html": b"<!DOCTYPE html><html></html>\n"}
    body = data.get(mime_type, b"atcontract\n")
    about = f"uploading {mime_type}"
    return Probe(mime_type, about, lambda actor: actor.upload(body, mime_type), repeatable=True)


def mint_token(lxm: str | None = NO_METHOD, aud: str = NO_SERVICE) -> Probe:
    kind = f"token, {'#' in aud}, {lxm and lxm.partition('.')[0]}"
    about = f"getServiceAuth for {lxm or 'any method'} at {aud}"
    return Probe(kind, about, partial(service_token, aud=aud, lxm=lxm))


def proxied(lxm: str, aud: str) -> Probe:
    async def send(actor: Account) -> Exchange:
        return await actor.xrpc.query(lxm, headers={"atproto-proxy": aud}, audited=False)

    return Probe(f"proxy, {lxm.partition('.')[0]}", f"proxying {lxm} to {aud}", send)


def procedure(nsid: str, json: Any = None) -> Probe:
    return Probe(nsid, nsid, lambda actor: actor.xrpc.procedure(nsid, json))


def query(nsid: str) -> Probe:
    return Probe(nsid, nsid, lambda actor: actor.xrpc.query(nsid))
