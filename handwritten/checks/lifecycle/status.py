"""Deactivation and takedown, and the way back from each."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from atcontract.client import endpoints
from atcontract.client.account import create_session
from atcontract.client.event import Event
from atcontract.client.forms import batch_write, repo_ref, takedown_status
from atcontract.handwritten.kit.accounts import (
    activate,
    deactivate,
    reactivate,
    repo_status,
    set_takedown,
    sign_in_anew,
)
from atcontract.handwritten.kit.sessions import refresh, unique_text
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
from ._events import AccountEvents, describe
from ._inactive import DEACTIVATED, HIDDEN, TAKEN_DOWN, stays_hidden
from ._shared import lexicon, reversibly
from ._visibility import CONTENT, PublishedSample, publish_sample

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


async def _comes_back(
    ctx: Context,
    sample: PublishedSample,
    resume: Callable[[], Awaitable[bool]],
    watch: AccountEvents,
    left: Event | None,
) -> None:
    """The part that both round trips end with: writes are refused until `resume`, and no longer."""
    refusals = await _try_writes(sample)
    controls = await _try_writes(sample) if await resume() else {}
    for method, refusal in refusals.items():
        ctx.expect_refused("writes-refused", refusal, control=controls.get(method), note=method)
    if not controls:
        raise BrokenPrerequisite("needs the account to be active again")
    # createRecord worked before. The other methods may be unserved.
    ctx.expect_ok("writes-again", controls["createRecord"])
    for read, reply in await sample.read(ctx):
        ctx.expect("served-again", read.result(reply), equals=CONTENT, on=reply, note=read.method)
    with ctx.attempt("reported-active"):
        await ctx.need_served(status := await repo_status(ctx, sample.account.did))
        if ctx.expect_ok("reported-active", status):
            ctx.expect("reported-active", status.get("active"), equals=True)
            for stale in (*DEACTIVATED.statuses, *TAKEN_DOWN.statuses):
                ctx.expect("reported-active", status.get("status"), differs_from=stale)
    back = await watch.expect("return-announced", "#account", active=[True], after=left)
    if left and back:
        during = [e for e in watch.feed.events if left.number < e.number < back.number]
        # The empty commit that may come with a reactivation has no fixed place.
        commits = [event for event in during if event.type == "#commit" and event.ops]
        actual = describe(commits)
        ctx.judge("no-commits", not commits, expected="none", actual=actual, on=back.handshake)


async def _prepare(ctx: Context, account: Account) -> tuple[AccountEvents, PublishedSample]:
    watch, sample = await AccountEvents.begin(ctx, account.did), await publish_sample(ctx, account)
    await account.write(collection=sample.record.collection, rkey="spare")
    return watch, sample


async def _try_writes(sample: PublishedSample) -> dict[str, Exchange]:
    """One write by each method, away from the sample record. They can be repeated."""
    account, collection = sample.account, sample.record.collection
    record = {"$type": collection, "text": unique_text()}
    inputs: dict[str, dict[str, Any]] = {
        "deleteRecord": {"collection": collection, "rkey": "spare"},
        "putRecord": {"collection": collection, "rkey": "spare", "record": record},
        "createRecord": {"collection": collection, "record": record},
        "applyWrites": {"writes": [batch_write("create", collection, value=record)]},
    }
    return {method: await account.repo(method, **fields) for method, fields in inputs.items()}


def _remedy(account: Account) -> str:
    return f"{account.handle} may still be inactive: activate it by hand"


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
    watch, sample = await _prepare(ctx, alice)
    change, undo = partial(deactivate, alice), partial(reactivate, alice)
    resume = await reversibly(ctx, "restored", change, undo, remedy=_remedy(alice))
    left = await stays_hidden(ctx, sample, DEACTIVATED, watch)
    login = await sign_in_anew(alice, alice.handle)
    ctx.expect_ok("signs-in", login)
    session = await alice.xrpc.query(endpoints.GET_SESSION)
    status = await alice.xrpc.query(endpoints.CHECK_ACCOUNT_STATUS)
    for reply, name in ((login, "active"), (session, "active"), (status, "activated")):
        if reply.ok:
            ctx.expect("owner-told", reply.get(name), differs_from=True, on=reply, note=name)
    await _comes_back(ctx, sample, resume, watch, left)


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
        divergence(
            "refresh-error",
            "Refreshing a taken-down account's session gets AccountTakedown.",
            cites="reference:takedown-refresh",
        ),
        should(
            "no-way-out", "The owner cannot lift a takedown with activateAccount.", cites="ACCT-02"
        ),
        should(
            "ref-optional",
            "A takedown takes effect without the optional ref.",
            cites=lexicon("admin.updateSubjectStatus"),
        ),
        # Nothing promises that a takedown leaves the content in place.
        should("served-again", _SERVED_AGAIN, cites="ACCT-25"),
        *_RETURN,
    ],
    requires=Needs(
        accounts=["alice"],
        kind="fresh",
        endpoints=[endpoints.UPDATE_SUBJECT_STATUS],
        options=["admin_password"],
    ),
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
            control = await sign_in_anew(alice, alice.handle)
            ctx.expect_refused("sign-in-refused", refused, control=control, error="AccountTakedown")
        return reply

    watch, sample = await _prepare(ctx, alice)
    begin = partial(take_down, True)
    resume = await reversibly(ctx, "restored", begin, lift, remedy=_remedy(alice))
    left = await stays_hidden(ctx, sample, TAKEN_DOWN, watch)
    refused = await create_session(ctx.xrpc, alice.handle, alice.password)
    await activate(alice)
    late = await refresh(ctx, alice.refresh_token)
    if ctx.expect_refused("no-refresh", late, control=renewed):
        ctx.expect("refresh-error", late.error, equals="AccountTakedown")
    if (status := await repo_status(ctx, alice.did)).ok:
        ctx.expect("no-way-out", status.get("active"), differs_from=True, on=status)
    await _comes_back(ctx, sample, resume, watch, left)

    # The account stays taken down, until the run deletes it.
    bare = takedown_status(repo_ref(alice.did), True)
    if ctx.expect_ok(
        "ref-optional", await ctx.admin.procedure(endpoints.UPDATE_SUBJECT_STATUS, bare)
    ):
        ctx.expect(
            "ref-optional", (await repo_status(ctx, alice.did)).get("active"), differs_from=True
        )
