"""Signup, and accounts that are deactivated or taken down."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from atcontract.client.endpoints import (
    ACTIVATE_ACCOUNT,
    CREATE_ACCOUNT,
    CREATE_RECORD,
    CREATE_SESSION,
    DEACTIVATE_ACCOUNT,
    GET_BLOB,
    GET_REPO,
    UPDATE_HANDLE,
    UPDATE_SUBJECT_STATUS,
)
from atcontract.client.event import Event
from atcontract.client.forms import repo_ref, takedown_status
from atcontract.handwritten.checks.comparison.scenario import scenario
from atcontract.handwritten.checks.comparison.sessions import restore_session
from atcontract.handwritten.checks.comparison.side import Side, Story
from atcontract.runner.dsl import Account, Exchange, Skip
from atcontract.target.signup import is_about_invites

_REPOSITORY_EVENTS = ("#commit", "#sync")


@Story
async def _resident(side: Side) -> Account:
    """A new account that scenarios leave as it is."""
    return await side.account("fresh")


@Story
async def _signup_events(side: Side) -> list[Event]:
    firehose = await side.firehose()
    mark = firehose.mark()
    alice = await side.account("fresh")
    return await firehose.follow(alice.did, since=mark).drain(alice)


async def _sign_up(side: Side, **fields: str) -> Exchange:
    factory = await side.factory()
    reply, _ = await factory.attempt({**await factory.signup.form(), **fields})
    if is_about_invites(reply):
        raise Skip("needs another invite code")
    return reply


async def _events_after(
    side: Side, act: Callable[[Account], Awaitable[Exchange]]
) -> tuple[Exchange, set[str | None]]:
    """Act on a new account. Its own first events may lag, so a sentinel fences them off."""
    firehose = await side.firehose()
    alice = await side.account("fresh")
    feed = firehose.follow(alice.did)
    await feed.drain(alice)
    reply = await act(alice)
    return reply, {event.type for event in await feed.drain(alice)}


@scenario(
    "signup.event-order",
    "lifecycle",
    why="A consumer that meets a commit first has to look up an account that it has not heard of.",
    endpoints=[CREATE_ACCOUNT],
)
async def event_order(side: Side) -> None:
    """A new account's #identity and #account events come before its repository's."""
    events = await side.use(_signup_events)
    types = [event.type for event in events]
    first = next((at for at, each in enumerate(types) if each in _REPOSITORY_EVENTS), None)
    if first is None or not {"#identity", "#account"} <= set(types):
        raise Skip("needs a signup to be announced with #identity, #account and its repository")
    in_order = {"#identity", "#account"} <= set(types[:first])
    side.see("they come first", in_order, events[0].handshake)


@scenario(
    "signup.identity-handle",
    "lifecycle",
    why="Simple consumers keep their table of handles from this field, without resolving DIDs.",
    endpoints=[CREATE_ACCOUNT],
)
async def identity_handle(side: Side) -> None:
    """A new account's #identity event carries its handle."""
    events = [event for event in await side.use(_signup_events) if event.type == "#identity"]
    if not events:
        raise Skip("needs a signup to be announced with #identity")
    side.see("has a handle", any(event.get("handle", str) for event in events), events[0].handshake)


@scenario(
    "signup.taken-handle",
    "lifecycle",
    why="Signup forms and scripts tell a taken handle from other refusals by one or the other.",
    endpoints=[CREATE_ACCOUNT],
)
async def taken_handle(side: Side) -> None:
    """A taken handle gets 'Handle already taken', or the declared error HandleNotAvailable."""
    reply = await _sign_up(side, handle=(await side.use(_resident)).handle)
    if reply.ok:
        raise Skip("the server accepts a handle that is taken")
    words = "says 'Handle already taken'"
    refusal = words if "Handle already taken" in reply.summary else reply.error or reply.outcome
    side.see("the refusal", refusal, reply, permitted=["HandleNotAvailable"])


@scenario(
    "signup.taken-email",
    "lifecycle",
    why="Signing in and resetting a password find the account by its address.",
    endpoints=[CREATE_ACCOUNT],
)
async def taken_email(side: Side) -> None:
    """Signup refuses another account's email address, even in other letter case."""
    reply = await _sign_up(side, email=((await side.use(_resident)).email or "").upper())
    side.see_outcome("the same address in capitals", reply)


@scenario(
    "handle.set-again",
    "lifecycle",
    why="It is how people make the network look again at a handle that shows as invalid.",
    endpoints=[UPDATE_HANDLE],
)
async def handle_set_again(side: Side) -> None:
    """Setting the handle that an account already has succeeds, and brings an #identity event."""

    async def set_handle(alice: Account) -> Exchange:
        reply = await alice.xrpc.procedure(UPDATE_HANDLE, {"handle": alice.handle})
        if not reply.ok:
            factory = await side.factory()
            other = factory.signup.new_handle()
            (await alice.xrpc.procedure(UPDATE_HANDLE, {"handle": other})).require()
            alice.handle = other
            factory.save(alice)
        return reply

    reply, types = await _events_after(side, set_handle)
    side.see_outcome("the same handle", reply)
    if reply.ok:
        side.see("an #identity follows", "#identity" in types, reply)


@scenario(
    "activation.again",
    "lifecycle",
    why="Operators activate an account again when a relay has missed its migration.",
    endpoints=[ACTIVATE_ACCOUNT],
)
async def activation_again(side: Side) -> None:
    """Activating an account that is active succeeds, and brings an #account event."""

    async def activate(alice: Account) -> Exchange:
        reply = await alice.xrpc.procedure(ACTIVATE_ACCOUNT)
        if not reply.ok:
            (await alice.xrpc.procedure(DEACTIVATE_ACCOUNT, {})).require()
            (await alice.xrpc.procedure(ACTIVATE_ACCOUNT)).require()
        return reply

    reply, types = await _events_after(side, activate)
    side.see_outcome("activation", reply)
    if reply.ok:
        side.see("an #account follows", "#account" in types, reply)


@dataclass(frozen=True)
class _Deactivated:
    alice: Account
    blob: str | None
    again: Exchange


@Story
async def _deactivated(side: Side) -> _Deactivated:
    alice = await side.account("fresh")
    upload = await alice.upload(f"A file of {alice.did}\n".encode(), "text/plain")
    await alice.write({"file": upload.get("blob")}, collection=side.collection())
    blob = upload.get("blob", "ref", "$link")
    served = await side.xrpc.query(GET_BLOB, {"did": alice.did, "cid": str(blob)})
    (await side.xrpc.query(GET_REPO, {"did": alice.did})).require()
    (await alice.xrpc.procedure(DEACTIVATE_ACCOUNT, {})).require()
    await restore_session(side, alice)
    again = await alice.xrpc.procedure(DEACTIVATE_ACCOUNT, {})
    await restore_session(side, alice)
    return _Deactivated(alice, blob if served.ok else None, again)


@scenario(
    "deactivated.owner-export",
    "lifecycle",
    why="People come back for missing blobs after a migration has deactivated the old account.",
    endpoints=[DEACTIVATE_ACCOUNT, GET_REPO],
)
async def owner_export(side: Side) -> None:
    """The owner of a deactivated account can still fetch its repository and blobs."""
    story = await side.use(_deactivated)
    ask, did = story.alice.xrpc.query, story.alice.did
    side.see_outcome("getRepo", await ask(GET_REPO, {"did": did}))
    if story.blob:
        side.see_outcome("getBlob", await ask(GET_BLOB, {"did": did, "cid": story.blob}))


@scenario(
    "deactivated.write-error",
    "lifecycle",
    why="On this error an app offers to reactivate. On another it may sign the person out.",
    endpoints=[DEACTIVATE_ACCOUNT, CREATE_RECORD],
)
async def write_error(side: Side) -> None:
    """A deactivated account's write gets the error AccountDeactivated."""
    alice, collection = (await side.use(_deactivated)).alice, side.collection()
    reply = await alice.repo("createRecord", collection=collection, record={"$type": collection})
    if reply.error is None:
        raise Skip("needs a deactivated account's write to be refused with an error")
    side.see("error", reply.error, reply)


@scenario(
    "deactivated.again",
    "lifecycle",
    why="Migration tools that are run a second time repeat their last step.",
    endpoints=[DEACTIVATE_ACCOUNT],
)
async def deactivated_again(side: Side) -> None:
    """Deactivating an account that is deactivated succeeds."""
    side.see_outcome("the second deactivation", (await side.use(_deactivated)).again)


@scenario(
    "takedown.owner-export",
    "lifecycle",
    why="It is how someone who was taken down gets their data out, to move elsewhere.",
    endpoints=[UPDATE_SUBJECT_STATUS, GET_REPO],
    options=["admin_password"],
)
async def takedown_export(side: Side) -> None:
    """With allowTakendown, the owner of a taken-down account can sign in and fetch its export."""
    admin, alice = await side.admin(), await side.account("fresh")
    (await side.xrpc.query(GET_REPO, {"did": alice.did})).require()

    def set_takedown(applied: bool) -> Awaitable[Exchange]:
        return admin.procedure(UPDATE_SUBJECT_STATUS, takedown_status(repo_ref(alice.did), applied))

    side.defer(partial(set_takedown, False))
    (await set_takedown(True)).require()
    login = {"identifier": alice.handle, "password": alice.password, "allowTakendown": True}
    session = await side.xrpc.procedure(CREATE_SESSION, login)
    side.see_outcome("signing in", session)
    if session.ok:
        owner = side.xrpc.bearer(session.need(str, "accessJwt"))
        side.see_outcome("getRepo", await owner.query(GET_REPO, {"did": alice.did}))
