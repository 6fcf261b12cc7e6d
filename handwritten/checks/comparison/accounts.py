"""Signup, and accounts that are deactivated or taken down."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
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
    # Where the firehose stood before the signup.
    mark: int
    # Held by the scenario that is using the account.
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


@SharedSteps
async def _signed_up(server: ComparedServer) -> _SignedUp:
    """A new account that stays active."""
    mark = 0
    with suppress(Skip):
        mark = (await server.firehose()).mark()
    return _SignedUp(await server.account("fresh"), mark)


@SharedSteps
async def _signup_events(server: ComparedServer) -> list[Event]:
    firehose, new = await server.firehose(), await server.use(_signed_up)
    return await firehose.follow(new.alice.did, since=new.mark).drain(new.alice)


async def _sign_up(server: ComparedServer, **fields: str) -> Exchange:
    factory = await server.factory()
    reply, _ = await factory.attempt({**await factory.signup.form(), **fields})
    if is_about_invites(reply):
        raise NeedsOption("needs another invite code")
    return reply


async def _events_after(
    server: ComparedServer, act: Callable[[Account], Awaitable[Exchange]]
) -> tuple[Exchange, set[str | None]]:
    """Act on the shared account, or else on a disposable one that the user supplied.

    Returns the answer, and the types of the events that follow.
    """
    firehose = await server.firehose()
    try:
        shared = await server.use(_signed_up)
    except Skip:
        shared = _SignedUp(await server.account("dedicated"), firehose.mark())
        await firehose.follow(shared.alice.did).drain(shared.alice)
    else:
        await server.use(_signup_events)
    async with shared.turn:
        feed = firehose.follow(shared.alice.did)
        reply = await act(shared.alice)
        return reply, {event.type for event in await feed.drain(shared.alice)}


@scenario("signup.event-order", "lifecycle", endpoints.CREATE_ACCOUNT)
async def event_order(server: ComparedServer) -> None:
    """A new account's #identity and #account events come before its repository's.

    A consumer that meets a commit first has to look up an account that it has not heard of.
    """
    events = await server.use(_signup_events)
    types = [event.type for event in events]
    first = next((at for at, each in enumerate(types) if each in _REPOSITORY_EVENTS), None)
    if first is None or not {"#identity", "#account"} <= set(types):
        raise Skip("needs a signup to be announced with #identity, #account and its repository")
    in_order = {"#identity", "#account"} <= set(types[:first])
    server.compare("they come first", in_order, events[0].handshake)


@scenario("signup.identity-handle", "lifecycle", endpoints.CREATE_ACCOUNT)
async def identity_handle(server: ComparedServer) -> None:
    """A new account's #identity event carries its handle.

    Simple consumers keep their table of handles from this field, without resolving DIDs.
    """
    events = [event for event in await server.use(_signup_events) if event.type == "#identity"]
    if not events:
        raise Skip("needs a signup to be announced with #identity")
    server.compare(
        "has a handle", any(event.get("handle", str) for event in events), events[0].handshake
    )


@scenario("signup.taken-handle", "lifecycle", endpoints.CREATE_ACCOUNT)
async def taken_handle(server: ComparedServer) -> None:
    """A taken handle gets 'Handle already taken', or the declared error HandleNotAvailable.

    Signup forms and scripts tell a taken handle from other refusals by one or the other.
    """
    shared = await server.use(_signed_up)
    async with shared.turn:
        reply = await _sign_up(server, handle=shared.alice.handle)
    if reply.ok:
        raise Skip("the server accepts a handle that is taken")
    words = "says 'Handle already taken'"
    refusal = words if "Handle already taken" in reply.summary else reply.error or reply.outcome
    server.compare("the refusal", refusal, reply, permitted=["HandleNotAvailable"])


@scenario("signup.taken-email", "lifecycle", endpoints.CREATE_ACCOUNT)
async def taken_email(server: ComparedServer) -> None:
    """Signup refuses another account's email address, even in other letter case.

    Signing in and resetting a password find the account by its address.
    """
    reply = await _sign_up(server, email=((await server.use(_signed_up)).alice.email or "").upper())
    server.compare_outcome("the same address in capitals", reply)


@scenario("handle.set-again", "lifecycle", endpoints.UPDATE_HANDLE)
async def handle_set_again(server: ComparedServer) -> None:
    """Setting the handle that an account already has succeeds, and brings an #identity event.

    It is how people make the network look again at a handle that shows as invalid.
    """

    async def set_handle(alice: Account) -> Exchange:
        reply = await alice.xrpc.procedure(endpoints.UPDATE_HANDLE, {"handle": alice.handle})
        if not reply.ok and not alice.created:
            raise Skip("needs a new account: a supplied one could not return to its handle")
        if not reply.ok:
            factory = await server.factory()
            (await rename(factory, alice, factory.signup.new_handle())).require()
        return reply

    reply, types = await _events_after(server, set_handle)
    server.compare_outcome("the same handle", reply)
    if reply.ok:
        server.compare("an #identity follows", "#identity" in types, reply)


@scenario("activation.again", "lifecycle", endpoints.ACTIVATE_ACCOUNT)
async def activation_again(server: ComparedServer) -> None:
    """Activating an account that is active succeeds, and brings an #account event.

    Operators activate an account again when a relay has missed its migration.
    """

    async def activate_again(alice: Account) -> Exchange:
        reply = await activate(alice)
        if not reply.ok:
            (await deactivate(alice)).require()
            (await activate(alice)).require()
        return reply

    reply, types = await _events_after(server, activate_again)
    server.compare_outcome("activation", reply)
    if reply.ok:
        server.compare("an #account follows", "#account" in types, reply)


@SharedSteps
async def _deactivated(server: ComparedServer) -> dict[str, Exchange]:
    """What the owner of a deactivated account was told, by method."""
    alice = await server.account("dedicated")
    upload = await alice.upload(f"A file of {alice.did}\n".encode(), "text/plain")
    await alice.write({"file": upload.get("blob")}, collection=server.collection())
    did = {"did": alice.did}
    blob = did | {"cid": str(upload.get("blob", "ref", "$link"))}
    served = await server.xrpc.query(endpoints.GET_BLOB, blob)
    (await server.xrpc.query(endpoints.GET_REPO, did)).require()
    if not alice.created:
        server.defer(lambda: reactivate(alice))
    (await deactivate(alice)).require()
    await restore_session(server, alice)
    answers = {"deactivateAccount": await deactivate(alice)}
    await restore_session(server, alice)
    answers["getRepo"] = await alice.xrpc.query(endpoints.GET_REPO, did)
    if served.ok:
        answers["getBlob"] = await alice.xrpc.query(endpoints.GET_BLOB, blob)
    return answers | {"createRecord": await try_write(alice, server.collection())}


@scenario("deactivated.owner-export", "lifecycle", endpoints.DEACTIVATE_ACCOUNT, endpoints.GET_REPO)
async def owner_export(server: ComparedServer) -> None:
    """The owner of a deactivated account can still fetch its repository and blobs.

    People come back for missing blobs after a migration has deactivated the old account.
    """
    for method, reply in (await server.use(_deactivated)).items():
        if method in ("getRepo", "getBlob"):
            server.compare_outcome(method, reply)


@scenario(
    "deactivated.write-error", "lifecycle", endpoints.DEACTIVATE_ACCOUNT, endpoints.CREATE_RECORD
)
async def write_error(server: ComparedServer) -> None:
    """A deactivated account's write gets the error AccountDeactivated.

    On this error an app offers to reactivate. On another it may sign the person out.
    """
    reply = (await server.use(_deactivated))["createRecord"]
    if reply.error is None:
        raise Skip("needs a deactivated account's write to be refused with an error")
    server.compare("error", reply.error, reply)


@scenario("deactivated.again", "lifecycle", endpoints.DEACTIVATE_ACCOUNT)
async def deactivated_again(server: ComparedServer) -> None:
    """Deactivating an account that is deactivated succeeds.

    Migration tools that are run a second time repeat their last step.
    """
    again = (await server.use(_deactivated))["deactivateAccount"]
    server.compare_outcome("the second deactivation", again)


@scenario(
    "takedown.owner-export",
    "lifecycle",
    endpoints.UPDATE_SUBJECT_STATUS,
    endpoints.GET_REPO,
    options=["admin_password"],
)
async def takedown_export(server: ComparedServer) -> None:
    """With allowTakendown, the owner of a taken-down account can sign in and fetch its export.

    It is how someone who was taken down gets their data out, to move elsewhere.
    """
    admin, alice = (await server.factory()).signup.admin.xrpc, await server.account("fresh")
    (await server.xrpc.query(endpoints.GET_REPO, {"did": alice.did})).require()
    server.defer(partial(set_takedown, admin, repo_ref(alice.did), False))
    (await set_takedown(admin, repo_ref(alice.did), True)).require()
    login = {"identifier": alice.handle, "password": alice.password, "allowTakendown": True}
    session = await server.xrpc.procedure(endpoints.CREATE_SESSION, login)
    server.compare_outcome("signing in", session)
    if session.ok:
        owner = server.xrpc.bearer(session.need(str, "accessJwt"))
        server.compare_outcome("getRepo", await owner.query(endpoints.GET_REPO, {"did": alice.did}))
