"""Deactivation and takedown, and the way back from each."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from atcontract.client.account import create_session
from atcontract.client.endpoints import (
    ACTIVATE_ACCOUNT,
    CHECK_ACCOUNT_STATUS,
    DEACTIVATE_ACCOUNT,
    GET_REPO_STATUS,
    GET_SESSION,
    UPDATE_SUBJECT_STATUS,
)
from atcontract.client.forms import BLOB_REF, repo_ref, strong_ref, takedown_status
from atcontract.handwritten.checks.lifecycle._surfaces import (
    DEACTIVATED,
    HIDDEN,
    TAKEN_DOWN,
    State,
    expect_hidden,
    expect_shown,
    stock,
    try_writes,
)
from atcontract.handwritten.checks.lifecycle._watch import Watch, describe, is_active
from atcontract.handwritten.kit.lifecycle import Step, lexicon, reversibly
from atcontract.runner.dsl import (
    Account,
    Context,
    Exchange,
    Needs,
    Skip,
    check,
    divergence,
    must,
    should,
)

_RETURN = [
    should("no-commits", "No #commit is broadcast for an inactive account.", cites="ACCT-14"),
    should(
        "restored",
        "A deactivation or takedown can be undone.",
        cites=[lexicon("server.activateAccount"), lexicon("admin.updateSubjectStatus")],
    ),
    must("served-again", "A reactivated account's content is served as before.", cites="SYNC-04"),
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


@dataclass
class _Pause:
    """A spell of inactivity."""

    state: State
    begin: Step
    end: Step
    # Judges signing in during the spell.
    sign_in: Callable[[], Awaitable[None]]


async def _go_through(ctx: Context, account: Account, pause: _Pause) -> None:
    watch = await Watch.begin(ctx)
    watch.follow(account.did)
    collection = ctx.collection()
    await account.write(collection=collection, rkey="spare")
    stocked = await stock(ctx, account)
    remedy = f"{account.handle} may still be inactive: activate it by hand"
    resume = await reversibly(ctx, "restored", pause.begin, pause.end, remedy=remedy)
    left = await expect_hidden(ctx, stocked, pause.state, watch)
    await pause.sign_in()
    refusals = await try_writes(account, collection)
    resumed = await resume()
    controls = await try_writes(account, collection) if resumed else {}
    for method, refusal in refusals.items():
        ctx.expect_refused("writes-refused", refusal, control=controls.get(method), note=method)
    if not resumed:
        raise Skip("needs the account to be active again")
    # It worked before the pause. The other methods may be unserved.
    ctx.expect_ok("writes-again", controls["createRecord"])
    await ctx.gather(
        expect_shown(ctx, "served-again", stocked, stocked.shown), _expect_active(ctx, account.did)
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
    reply = (await ctx.xrpc.query(GET_REPO_STATUS, {"did": did})).require()
    ctx.expect("reported-active", reply.get("active"), equals=True, on=reply)
    stale = reply.get("status") in (*DEACTIVATED.statuses, *TAKEN_DOWN.statuses)
    actual = f"the status {reply.get('status')}"
    ctx.judge("reported-active", not stale, expected="no status", actual=actual, on=reply)


async def _sign_in_anew(account: Account) -> Exchange:
    """A change of status may end sessions, so the account carries on with the new one."""
    session = await create_session(account.server, account.did, account.password)
    if session.ok:
        if not account.created:
            await account.sign_out()
        account.adopt(session)
    return session


@check(
    "account.deactivation.round-trip",
    tier=1,
    mode="lifecycle",
    authority="spec",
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
        *_RETURN,
    ],
    requires=Needs(
        accounts=["alice"],
        kind="dedicated",
        endpoints=[DEACTIVATE_ACCOUNT, ACTIVATE_ACCOUNT],
    ),
)
async def deactivation(ctx: Context) -> None:
    """A deactivated account is hidden and frozen until it is activated."""
    alice = await ctx.account("alice")
    if not alice.created:
        status = await alice.xrpc.query(CHECK_ACCOUNT_STATUS)
        if status.get("validDid") is False:
            raise Skip("the server doubts the supplied account's DID, so may not activate it again")

    async def activate() -> Exchange:
        reply = await alice.xrpc.procedure(ACTIVATE_ACCOUNT)
        if not reply.ok and (await _sign_in_anew(alice)).ok:
            return await alice.xrpc.procedure(ACTIVATE_ACCOUNT)
        return reply

    async def sign_in() -> None:
        login = await _sign_in_anew(alice)
        ctx.expect_ok("signs-in", login)
        session = await alice.xrpc.query(GET_SESSION)
        status = await alice.xrpc.query(CHECK_ACCOUNT_STATUS)
        for reply, name in ((login, "active"), (session, "active"), (status, "activated")):
            if reply.ok:
                ctx.expect("owner-told", reply.get(name), differs_from=True, on=reply, note=name)

    def deactivate() -> Awaitable[Exchange]:
        return alice.xrpc.procedure(DEACTIVATE_ACCOUNT, {})

    await _go_through(ctx, alice, _Pause(DEACTIVATED, deactivate, activate, sign_in))


def _take_down(ctx: Context, subject: dict[str, Any], applied: bool) -> Awaitable[Exchange]:
    return ctx.admin.procedure(UPDATE_SUBJECT_STATUS, takedown_status(subject, applied))


@check(
    "account.takedown.round-trip",
    tier=1,
    mode="lifecycle",
    authority="spec",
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
            "no-way-out", "The owner cannot lift a takedown with activateAccount.", cites="ACCT-02"
        ),
        *_RETURN,
    ],
    requires=Needs(
        accounts=["alice"],
        kind="fresh",
        endpoints=[UPDATE_SUBJECT_STATUS],
        options=["admin_password"],
    ),
)
async def takedown(ctx: Context) -> None:
    """A taken-down account is hidden and locked until the takedown is lifted."""
    alice = await ctx.account("alice")
    subject = repo_ref(alice.did)
    refused: list[Exchange] = []

    async def sign_in() -> None:
        refused.append(await create_session(ctx.xrpc, alice.did, alice.password))
        await alice.xrpc.procedure(ACTIVATE_ACCOUNT)
        status = await ctx.xrpc.query(GET_REPO_STATUS, {"did": alice.did})
        if status.ok:
            ctx.expect("no-way-out", status.get("active"), differs_from=True, on=status)

    async def lift() -> Exchange:
        reply = await _take_down(ctx, subject, False)
        if reply.ok and refused:
            control = await _sign_in_anew(alice)
            ctx.expect_refused(
                "sign-in-refused", refused[0], control=control, error="AccountTakedown"
            )
        return reply

    pause = _Pause(TAKEN_DOWN, lambda: _take_down(ctx, subject, True), lift, sign_in)
    await _go_through(ctx, alice, pause)


@check(
    "account.takedown.content",
    tier=1,
    mode="lifecycle",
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
    requires=Needs(
        accounts=["alice"],
        kind="fresh",
        endpoints=[UPDATE_SUBJECT_STATUS],
        options=["admin_password"],
    ),
)
async def content_takedown(ctx: Context) -> None:
    """A single record or blob can be taken down, and put back."""
    alice = await ctx.account("alice")
    stocked = await stock(ctx, alice)

    async def round_trip(subject: dict[str, Any], *methods: str) -> None:
        surfaces = stocked.showing(*methods)
        (await _take_down(ctx, subject, True)).require()
        for surface, reply in await stocked.read(ctx, surfaces):
            hidden = not surface.shows(reply)
            ctx.judge("hidden", hidden, expected="a refusal", actual="the content", on=reply)
        (await _take_down(ctx, subject, False)).require()
        await expect_shown(ctx, "lifted", stocked, surfaces)

    for surface in stocked.showing("sync.getBlob"):
        with ctx.attempt():
            blob = {"$type": BLOB_REF, **surface.params}
            await round_trip(blob, "sync.getBlob")
    written = stocked.record
    await round_trip(strong_ref(written.uri, written.cid), "repo.getRecord", "repo.listRecords")
