"""Calls that need a permission, and judging whether a token may make them."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from atcontract.client.endpoints import GET_SERVICE_AUTH, GET_SESSION
from atcontract.client.forms import batch_write
from atcontract.client.oauth.clients import fresh_name
from atcontract.client.oauth.grant import Grant
from atcontract.handwritten.blobs.samples import png
from atcontract.handwritten.oauth._user import User
from atcontract.runner.dsl import Account, Context, Exchange, Inconclusive, Skip

METHOD = "com.example.atcontract.getThing"
# A reserved name, for tokens that are never sent anywhere.
SERVICE = "did:web:atcontract.example.com"


@dataclass(frozen=True)
class Probe:
    # Probes of one kind differ only in the permission that they need.
    kind: str
    about: str
    send: Callable[[Account], Awaitable[Exchange]]


def create(collection: str) -> Probe:
    return _write("createRecord", collection, record={"$type": collection})


def _write(method: str, collection: str, kind: str | None = None, **fields: Any) -> Probe:
    kind = kind or method

    async def send(actor: Account) -> Exchange:
        return await actor.repo(method, collection=collection, **fields)

    return Probe(kind, f"{kind} in {collection}", send)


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
    return Probe(mime_type, f"uploading {mime_type}", lambda actor: actor.upload(body, mime_type))


def service_token(lxm: str | None = METHOD, aud: str = SERVICE) -> Probe:
    async def send(actor: Account) -> Exchange:
        return await actor.xrpc.query(GET_SERVICE_AUTH, {"aud": aud, "lxm": lxm})

    kind = f"token, {'#' in aud}, {lxm and lxm.partition('.')[0]}"
    return Probe(kind, f"getServiceAuth for {lxm or 'any method'} at {aud}", send)


def proxied(lxm: str, aud: str) -> Probe:
    async def send(actor: Account) -> Exchange:
        return await actor.xrpc.query(lxm, headers={"atproto-proxy": aud}, audited=False)

    return Probe(f"proxy, {lxm.partition('.')[0]}", f"proxying {lxm} to {aud}", send)


def procedure(nsid: str, json: Any = None) -> Probe:
    return Probe(nsid, nsid, lambda actor: actor.xrpc.procedure(nsid, json))


@dataclass
class Limits:
    """Judges what one token can do. The owner's password session shows that a call is valid."""

    ctx: Context
    app: Account
    # None where the run has only the token.
    owner: Account | None
    # What getSession answers the token.
    session: Exchange
    turn: asyncio.Lock
    controls: dict[str, Exchange] = field(default_factory=dict)

    async def may(self, id: str, *probes: Probe) -> None:
        for probe in probes:
            async with self.turn:
                reply = await probe.send(self.app)
            if reply.ok:
                self.controls[probe.kind] = reply
            elif not (control := await self._control(probe, reply)) or not control.ok:
                self.ctx.unevaluated(id, f"{probe.about} got {reply.outcome}, whatever the scope")
                continue
            self.ctx.expect_ok(id, reply, note=probe.about)

    async def may_not(self, id: str, *probes: Probe) -> None:
        async def refused(probe: Probe) -> None:
            reply = await probe.send(self.app)
            control = None if reply.ok else await self._control(probe, reply)
            self.ctx.expect_refused(id, reply, control=control, note=probe.about)

        await self.ctx.gather(*map(refused, probes))

    async def sees_email(self, id: str) -> None:
        owners_view = await (self.owner or self.app).xrpc.query(GET_SESSION)
        if not self.session.ok or not owners_view.get("email"):
            self.ctx.unevaluated(id, "getSession shows no address, or refuses the token")
            return
        for name in ("email", "emailConfirmed"):
            if (value := owners_view.get(name)) is not None:
                held = self.session.get(name) == value
                self.ctx.judge(id, held, expected=name, actual="none, or another", on=self.session)

    def sees_no_email(self, id: str) -> None:
        shown = [name for name in ("email", "emailConfirmed") if self.session.get(name)]
        self.ctx.expect(id, shown, equals=[], on=self.session, note="fields of getSession")

    async def _control(self, probe: Probe, refusal: Exchange) -> Exchange | None:
        if self.owner is None:
            # The token works, and this status puts the refusal down to what it is allowed.
            return self.session if refusal.status in (401, 403) else None
        async with self.turn:
            if probe.kind not in self.controls:
                self.controls[probe.kind] = await probe.send(self.owner)
        return self.controls[probe.kind]


async def limits_of(ctx: Context, alice: User, grant: Grant, like: Limits | None = None) -> Limits:
    """`like` lends the controls that it has found."""
    session = await grant.app().xrpc.query(GET_SESSION)
    owner = alice.account if alice.driven else None
    return Limits(ctx, grant.app(), owner, session, alice.writing, like.controls if like else {})


async def holding(ctx: Context, alice: User, *scopes: str, like: Limits | None = None) -> Limits:
    """A new token with all of these scopes."""
    grant = await alice.grant(*scopes)
    grant.need_scope(*scopes)
    return await limits_of(ctx, alice, grant, like)


def tidy_up(ctx: Context, app: Account) -> None:
    """The run cleans the accounts that it has a password for. For any other, the token has to."""

    async def purge() -> None:
        try:
            await app.purge(f"{ctx.run.namespace}.")
        except (Skip, Inconclusive) as problem:
            ctx.error = f"records under {ctx.run.namespace} may remain on {app.did}: {problem}"

    ctx.defer(purge)
