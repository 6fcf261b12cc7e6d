"""Deactivation and takedown, and the way back from each."""

from functools import partial
from typing import Any

from atcontract.client import endpoints
from atcontract.client.account import create_session
from atcontract.client.event import Event
from atcontract.client.forms import BLOB_REF, OPAQUE, repo_ref, strong_ref
from atcontract.handwritten.kit.accounts import activate, deactivate, repo_status, set_takedown
from atcontract.handwritten.kit.sessions import refresh
from atcontract.runner.dsl import (
    Account,
    BrokenPrerequisite,
    Context,
    Exchange,
    Needs,
    Skip,
    divergence,
    must,
    should,
)

from . import lifecycle_check
from ._events import AccountEvents, describe, is_active
from ._shared import lexicon, reversibly
from ._visibility import (
    DEACTIVATED,
    HIDDEN,
    TAKEN_DOWN,
    PublishedSample,
    expect_hidden,
    expect_not_shown,
    expect_shown,
    publish_sample,
    try_writes,
)

_NEEDS_ADMIN = Needs(
    accounts=["alice"],
    kind="fresh",
    endpoints=[endpoints.UPDATE_SUBJECT_STATUS],
    options=["admin_password"],
)
_SERVED_AGAIN = "A reactivated account's content is served as before."
_RETURN = [
    should("no-commits", "No #commit is broadcast for an inactive account.", cites="ACCT-14"),
    should(
        "restored",
        "A deactivation or takedown can be undone.",
        cites=[lexicon("server.activateAccount"), lexicon("admin.updateSubjectStatus")],
    ),
    should(
        "reported-active",
        "getRepoStatus calls a reactivated account active, and drops its former status.",
        cites="ACCT-01",
    ),
    should("writes-again", "A reactivated account takes writes.", cites="ACCT-08"),
    should(
        "return-announced",
        "An #account event announces a reactivation.",
        cites=["ACCT-05", "ACCT-12"],
    ),
]


async def _prepare(ctx: Context, account: Account) -> tuple[AccountEvents, PublishedSample, str]:
    """The account's events, content of its to read, and a collection for `try_writes`."""
    watch = await AccountEvents.begin(ctx)
    watch.follow(account.did)
    collection = ctx.collection()
    await account.write(collection=collection, rkey="spare")
    return watch, await publish_sample(ctx, account), collection


def _remedy(account: Account) -> str:
    return f"{account.handle} may still be inactive: activate it by hand"


async def _expect_back(
    ctx: Context,
    sample: PublishedSample,
    writes: dict[str, Exchange],
    watch: AccountEvents,
    left: Event | None,
) -> None:
    """The counterpart of `expect_hidden`. `writes` are empty if the account is still inactive."""
    if not writes:
        raise BrokenPrerequisite("needs the account to be active again")
    # createRecord worked before. The other methods may be unserved.
    ctx.expect_ok("writes-again", writes["createRecord"])
    await ctx.gather(
        expect_shown(ctx, "served-again", sample.shown), _expect_active(ctx, sample.account.did)
    )
    wanted = "#account with active true"
    back = await watch.expect("return-announced", wanted, is_active(True), after=left)
    if left and back:
        during = [e for e in watch.feed.events if left.number < e.number < back.number]
        # The empty commit that may come with a reactivation has no fixed place.
        commits = [event for event in during if event.type == "#commit" and event.ops]
        actual = describe(commits)
        ctx.judge("no-commits", not commits, expected="none", actual=actual, on=back.handshake)


async def _expect_active(ctx: Context, did: str) -> None:
    await ctx.need_served(reply := await repo_status(ctx, did))
    if not ctx.expect_ok("reported-active", reply):
        return
    ctx.expect("reported-active", reply.get("active"), equals=True, on=reply)
    stale = reply.get("status") in (*DEACTIVATED.statuses, *TAKEN_DOWN.statuses)
    actual = f"the status {reply.get('status')}"
    ctx.judge("reported-active", not stale, expected="no status", actual=actual, on=reply)


async def _sign_in_anew(account: Account) -> Exchange:
    """A change of status may end sessions, so the account carries on with the new one."""
    session = await create_session(account.server, account.handle, account.password)
    if session.ok:
        if not account.created:
            await account.sign_out()
        account.adopt(session)
    return session


@lifecycle_check(
    "account.deactivation.round-trip",
    rationale="People deactivate to take their content off the network, and expect it all back.",
    expectations=[
        *HIDDEN,
        must(
            "writes-refused",
            "Every kind of write to a deactivated account is refused.",
            cites="ACCT-08",
        ),
        should("signs-in", "The owner of a deactivated account can sign in.", cites="ACCT-24"),
        should(
            "owner-told",
            "The session and checkAccountStatus do not call a deactivated account active.",
            cites=["ACCT-02", lexicon("server.createSession")],
        ),
        must("served-again", _SERVED_AGAIN, cites="ACCT-08"),
        *_RETURN,
    ],
    requires=Needs(
        accounts=["alice"],
        kind="dedicated",
        endpoints=[endpoints.DEACTIVATE_ACCOUNT, endpoints.ACTIVATE_ACCOUNT],
    ),
)
async def deactivation(ctx: Context) -> None:
    """A deactivated account is hidden and frozen until it is activated."""
    alice = await ctx.account("alice")
    if not alice.created:
        status = await alice.xrpc.query(endpoints.CHECK_ACCOUNT_STATUS)
        if status.get("validDid") is False:
            raise Skip("the server doubts the supplied account's DID, so may not activate it again")

    async def reactivate() -> Exchange:
        reply = await activate(alice)
        if not reply.ok and (await _sign_in_anew(alice)).ok:
            return await activate(alice)
        return reply

    watch, sample, collection = await _prepare(ctx, alice)
    begin = partial(deactivate, alice)
    resume = await reversibly(ctx, "restored", begin, reactivate, remedy=_remedy(alice))
    left = await expect_hidden(ctx, sample, DEACTIVATED, watch)
    login = await _sign_in_anew(alice)
    ctx.expect_ok("signs-in", login)
    session = await alice.xrpc.query(endpoints.GET_SESSION)
    status = await alice.xrpc.query(endpoints.CHECK_ACCOUNT_STATUS)
    for reply, name in ((login, "active"), (session, "active"), (status, "activated")):
        if reply.ok:
            ctx.expect("owner-told", reply.get(name), differs_from=True, on=reply, note=name)
    refusals = await try_writes(alice, collection)
    controls = await try_writes(alice, collection) if await resume() else {}
    for method, refusal in refusals.items():
        ctx.expect_refused("writes-refused", refusal, control=controls.get(method), note=method)
    await _expect_back(ctx, sample, controls, watch, left)


@lifecycle_check(
    "account.takedown.round-trip",
    rationale="An operator who must remove an account needs every route to its content closed.",
    expectations=[
        *HIDDEN,
        divergence(
            "writes-refused",
            "Writes to a taken-down account are refused.",
            cites="reference:takedown-writes",
        ),
        should(
            "sign-in-refused",
            "Signing in to a taken-down account is refused with AccountTakedown.",
            cites=lexicon("server.createSession"),
        ),
        should(
            "no-refresh",
            "A taken-down account's session cannot be refreshed.",
            cites=lexicon("server.refreshSession"),
        ),
        should(
            "no-way-out", "The owner cannot lift a takedown with activateAccount.", cites="ACCT-02"
        ),
        # Nothing promises that a takedown leaves the content in place.
        should("served-again", _SERVED_AGAIN, cites="ACCT-25"),
        *_RETURN,
    ],
    requires=_NEEDS_ADMIN,
)
async def takedown(ctx: Context) -> None:
    """A taken-down account is hidden and locked until the takedown is lifted."""
    alice = await ctx.account("alice")
    take_down = partial(set_takedown, ctx.admin, repo_ref(alice.did))
    refused: Exchange | None = None
    renewed = await refresh(ctx, alice.refresh_token)
    if renewed.ok:
        alice.adopt(renewed)

    async def lift() -> Exchange:
        reply = await take_down(False)
        if reply.ok and refused:
            control = await _sign_in_anew(alice)
            ctx.expect_refused("sign-in-refused", refused, control=control, error="AccountTakedown")
        return reply

    watch, sample, collection = await _prepare(ctx, alice)
    begin = partial(take_down, True)
    resume = await reversibly(ctx, "restored", begin, lift, remedy=_remedy(alice))
    left = await expect_hidden(ctx, sample, TAKEN_DOWN, watch)
    refused = await create_session(ctx.xrpc, alice.handle, alice.password)
    await activate(alice)
    ctx.expect_refused("no-refresh", await refresh(ctx, alice.refresh_token), control=renewed)
    if (status := await repo_status(ctx, alice.did)).ok:
        ctx.expect("no-way-out", status.get("active"), differs_from=True, on=status)
    refusals = await try_writes(alice, collection)
    controls = await try_writes(alice, collection) if await resume() else {}
    for method, refusal in refusals.items():
        ctx.expect_refused("writes-refused", refusal, control=controls.get(method), note=method)
    await _expect_back(ctx, sample, controls, watch, left)


@lifecycle_check(
    "account.takedown.content",
    authority="reference",
    rationale="Operators take down one image or record far more often than a whole account.",
    expectations=[
        divergence(
            "hidden",
            "A record or blob that is taken down is not served.",
            cites="reference:content-takedown",
        ),
        divergence(
            "lifted",
            "A record or blob is served again once its takedown is lifted.",
            cites="reference:content-takedown",
        ),
    ],
    requires=_NEEDS_ADMIN,
)
async def content_takedown(ctx: Context) -> None:
    """A single record or blob can be taken down, and put back."""
    alice = await ctx.account("alice")
    sample = await publish_sample(ctx, alice)

    async def round_trip(subject: dict[str, Any], *methods: str) -> None:
        reads = sample.showing(*methods)
        (await set_takedown(ctx.admin, subject, True)).require()
        await expect_not_shown(ctx, "hidden", reads)
        if subject["$type"] == BLOB_REF:
            # Uploading the same bytes again must not bring it back.
            await alice.upload(sample.text.encode(), OPAQUE)
            await expect_not_shown(ctx, "hidden", reads)
        (await set_takedown(ctx.admin, subject, False)).require()
        await expect_shown(ctx, "lifted", reads)

    for read in sample.showing("sync.getBlob"):
        with ctx.attempt():
            blob = {"$type": BLOB_REF, **read.params}
            await round_trip(blob, "sync.getBlob")
    written = sample.record
    await round_trip(strong_ref(written.uri, written.cid), "repo.getRecord", "repo.listRecords")
