"""Signup, and accounts that are deactivated or taken down."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from atcontract.client import endpoints
from atcontract.client.event import Event
from atcontract.client.forms import repo_ref
from atcontract.handwritten.kit.accounts import (
    activate,
    deactivate,
    reactivate,
    rename,
    set_takedown,
    try_write,
)
from atcontract.runner.dsl import Account, Exchange, NeedsOption, Skip, is_about_invites

from .scenario import scenario
from .servers import ComparedServer, SharedSteps
from .sessions import restore_session

_REPOSITORY_EVENTS = ("#commit", "#sync")


@dataclass(frozen=True)
class _SignedUp:
    alice: Account
    events: list[Event] | Skip
    # Held by the scenario that is using the account.
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


@SharedSteps
async def _signed_up(server: ComparedServer) -> _SignedUp:
    """A new account that stays active, and the events that announced it."""
    try:
        firehose = await server.firehose()
    except Skip as missing:
        return _SignedUp(await server.account("fresh"), missing)
    mark = firehose.mark()
    alice = await server.account("fresh")
    try:
        return _SignedUp(alice, await firehose.follow(alice.did, since=mark).drain(alice))
    except Skip as missing:
        return _SignedUp(alice, missing)


async def _signup_events(server: ComparedServer) -> list[Event]:
    events = (await server.use(_signed_up)).events
    if isinstance(events, Skip):
        raise events
    return events


async def _sign_up(server: ComparedServer, **fields: str) -> Exchange:
    factory = await server.factory()
    reply, _ = await factory.attempt({**await factory.signup.form(), **fields})
    if is_about_invites(reply):
        raise NeedsOption("needs another invite code")
    return reply


async def _events_after(
    server: ComparedServer, act: Callable[[Account], Awaitable[Exchange]]
) -> tuple[Exchange, set[str | None]]:
    """Act on the shared account. Returns the answer, and the types of the events that follow."""
    await _signup_events(server)
    firehose, shared = await server.firehose(), await server.use(_signed_up)
    async with shared.turn:
        feed = firehose.follow(shared.alice.did)
        reply = await act(shared.alice)
        return reply, {event.type for event in await feed.drain(shared.alice)}


@scenario(
    "signup.event-order",
    "lifecycle",
    why="A consumer that meets a commit first has to look up an account that it has not heard of.",
    endpoints=[endpoints.CREATE_ACCOUNT],
)
async def event_order(server: ComparedServer) -> None:
    """A new account's #identity and #account events come before its repository's."""
    events = await _signup_events(server)
    types = [event.type for event in events]
    first = next((at for at, each in enumerate(types) if each in _REPOSITORY_EVENTS), None)
    if first is None or not {"#identity", "#account"} <= set(types):
        raise Skip("needs a signup to be announced with #identity, #account and its repository")
    in_order = {"#identity", "#account"} <= set(types[:first])
    server.see("they come first", in_order, events[0].handshake)


@scenario(
    "signup.identity-handle",
    "lifecycle",
    why="Simple consumers keep their table of handles from this field, without resolving DIDs.",
    endpoints=[endpoints.CREATE_ACCOUNT],
)
async def identity_handle(server: ComparedServer) -> None:
    """A new account's #identity event carries its handle."""
    events = [event for event in await _signup_events(server) if event.type == "#identity"]
    if not events:
        raise Skip("needs a signup to be announced with #identity")
    server.see(
        "has a handle", any(event.get("handle", str) for event in events), events[0].handshake
    )


@scenario(
    "signup.taken-handle",
    "lifecycle",
    why="Signup forms and scripts tell a taken handle from other refusals by one or the other.",
    endpoints=[endpoints.CREATE_ACCOUNT],
)
async def taken_handle(server: ComparedServer) -> None:
    """A taken handle gets 'Handle already taken', or the declared error HandleNotAvailable."""
    shared = await server.use(_signed_up)
    async with shared.turn:
        reply = await _sign_up(server, handle=shared.alice.handle)
    if reply.ok:
        raise Skip("the server accepts a handle that is taken")
    words = "says 'Handle already taken'"
    refusal = words if "Handle already taken" in reply.summary else reply.error or reply.outcome
    server.see("the refusal", refusal, reply, permitted=["HandleNotAvailable"])


@scenario(
    "signup.taken-email",
    "lifecycle",
    why="Signing in and resetting a password find the account by its address.",
    endpoints=[endpoints.CREATE_ACCOUNT],
)
async def taken_email(server: ComparedServer) -> None:
    """Signup refuses another account's email address, even in other letter case."""
    reply = await _sign_up(server, email=((await server.use(_signed_up)).alice.email or "").upper())
    server.see_outcome("the same address in capitals", reply)


@scenario(
    "handle.set-again",
    "lifecycle",
    why="It is how people make the network look again at a handle that shows as invalid.",
    endpoints=[endpoints.UPDATE_HANDLE],
)
async def handle_set_again(server: ComparedServer) -> None:
    """Setting the handle that an account already has succeeds, and brings an #identity event."""

    async def set_handle(alice: Account) -> Exchange:
        reply = await alice.xrpc.procedure(endpoints.UPDATE_HANDLE, {"handle": alice.handle})
        if not reply.ok:
            factory = await server.factory()
            (await rename(factory, alice, factory.signup.new_handle())).require()
        return reply

    reply, types = await _events_after(server, set_handle)
    server.see_outcome("the same handle", reply)
    if reply.ok:
        server.see("an #identity follows", "#identity" in types, reply)


@scenario(
    "activation.again",
    "lifecycle",
    why="Operators activate an account again when a relay has missed its migration.",
    endpoints=[endpoints.ACTIVATE_ACCOUNT],
)
async def activation_again(server: ComparedServer) -> None:
    """Activating an account that is active succeeds, and brings an #account event."""

    async def activate_again(alice: Account) -> Exchange:
        reply = await activate(alice)
        if not reply.ok:
            (await deactivate(alice)).require()
            (await activate(alice)).require()
        return reply

    reply, types = await _events_after(server, activate_again)
    server.see_outcome("activation", reply)
    if reply.ok:
        server.see("an #account follows", "#account" in types, reply)


@dataclass(frozen=True)
class _Deactivated:
    """What the owner of a deactivated account was told."""

    export: Exchange
    blob: Exchange | None
    write: Exchange
    again: Exchange


@SharedSteps
async def _deactivated(server: ComparedServer) -> _Deactivated:
    alice = await server.account("dedicated")
    upload = await alice.upload(f"A file of {alice.did}\n".encode(), "text/plain")
    await alice.write({"file": upload.get("blob")}, collection=server.collection())
    blob = upload.get("blob", "ref", "$link")
    served = await server.xrpc.query(endpoints.GET_BLOB, {"did": alice.did, "cid": str(blob)})
    (await server.xrpc.query(endpoints.GET_REPO, {"did": alice.did})).require()
    if not alice.created:
        server.defer(lambda: reactivate(alice))
    (await deactivate(alice)).require()
    await restore_session(server, alice)
    again = await deactivate(alice)
    await restore_session(server, alice)
    ask, did = alice.xrpc.query, alice.did
    return _Deactivated(
        await ask(endpoints.GET_REPO, {"did": did}),
        await ask(endpoints.GET_BLOB, {"did": did, "cid": blob}) if served.ok else None,
        await try_write(alice, server.collection()),
        again,
    )


@scenario(
    "deactivated.owner-export",
    "lifecycle",
    why="People come back for missing blobs after a migration has deactivated the old account.",
    endpoints=[endpoints.DEACTIVATE_ACCOUNT, endpoints.GET_REPO],
)
async def owner_export(server: ComparedServer) -> None:
    """The owner of a deactivated account can still fetch its repository and blobs."""
    steps = await server.use(_deactivated)
    server.see_outcome("getRepo", steps.export)
    if steps.blob:
        server.see_outcome("getBlob", steps.blob)


@scenario(
    "deactivated.write-error",
    "lifecycle",
    why="On this error an app offers to reactivate. On another it may sign the person out.",
    endpoints=[endpoints.DEACTIVATE_ACCOUNT, endpoints.CREATE_RECORD],
)
async def write_error(server: ComparedServer) -> None:
    """A deactivated account's write gets the error AccountDeactivated."""
    reply = (await server.use(_deactivated)).write
    if reply.error is None:
        raise Skip("needs a deactivated account's write to be refused with an error")
    server.see("error", reply.error, reply)


@scenario(
    "deactivated.again",
    "lifecycle",
    why="Migration tools that are run a second time repeat their last step.",
    endpoints=[endpoints.DEACTIVATE_ACCOUNT],
)
async def deactivated_again(server: ComparedServer) -> None:
    """Deactivating an account that is deactivated succeeds."""
    server.see_outcome("the second deactivation", (await server.use(_deactivated)).again)


@scenario(
    "takedown.owner-export",
    "lifecycle",
    why="It is how someone who was taken down gets their data out, to move elsewhere.",
    endpoints=[endpoints.UPDATE_SUBJECT_STATUS, endpoints.GET_REPO],
    options=["admin_password"],
)
async def takedown_export(server: ComparedServer) -> None:
    """With allowTakendown, the owner of a taken-down account can sign in and fetch its export."""
    admin, alice = await server.admin(), await server.account("fresh")
    (await server.xrpc.query(endpoints.GET_REPO, {"did": alice.did})).require()
    server.defer(partial(set_takedown, admin, repo_ref(alice.did), False))
    (await set_takedown(admin, repo_ref(alice.did), True)).require()
    login = {"identifier": alice.handle, "password": alice.password, "allowTakendown": True}
    session = await server.xrpc.procedure(endpoints.CREATE_SESSION, login)
    server.see_outcome("signing in", session)
    if session.ok:
        owner = server.xrpc.bearer(session.need(str, "accessJwt"))
        server.see_outcome("getRepo", await owner.query(endpoints.GET_REPO, {"did": alice.did}))
