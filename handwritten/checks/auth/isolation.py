"""Two accounts on one server: neither reaches what is the other's."""

import asyncio
from typing import Any

from atcontract.client import endpoints
from atcontract.client.forms import batch_write
from atcontract.handwritten.kit.preferences import (
    label_preference,
    put_preferences,
    restore_preferences_later,
)
from atcontract.handwritten.kit.sessions import add_app_password, log_in, unique_text
from atcontract.runner.dsl import Account, Context, Needs, Skip, divergence, must, should

from . import auth_check

_TWO = Needs(accounts=["alice", "bob"], kind="disposable")
_PRIVATE = "reference:private-state"


@auth_check(
    "auth.isolation.writes",
    rationale="A server that trusts the repo field lets any user post and delete as any other.",
    expectations=[
        must(
            "refused",
            "A write to another account's repository is refused.",
            cites="REPO-37",
            kind="foreign write taken",
        ),
        must(
            "untouched",
            "One account's writes leave another's repository unchanged.",
            cites="REPO-37",
            kind="foreign write applied",
        ),
        should(
            "status", "A write to another account's repository gets status 403.", cites="XRPC-18"
        ),
    ],
    requires=_TWO,
)
async def writes(ctx: Context) -> None:
    """No write method lets one account change another's repository."""
    alice, bob = await ctx.account("alice"), await ctx.account("bob")
    collection = ctx.collection()
    target = {"collection": collection, "rkey": (await alice.write(collection=collection)).rkey}
    record = {"$type": collection, "text": unique_text()}
    calls: dict[str, dict[str, Any]] = {
        "createRecord": {"collection": collection, "record": record},
        "putRecord": {**target, "record": record},
        "applyWrites": {"writes": [batch_write("create", collection, value=record)]},
        "deleteRecord": target,
    }
    before = await alice.head()
    attempts = [
        (method, await bob.repo(method, repo=name, **fields))
        for method, fields in calls.items()
        for name in (alice.did, alice.handle)
    ]
    ctx.expect("untouched", await alice.head(), equals=before)
    controls = {method: await alice.repo(method, **fields) for method, fields in calls.items()}
    for method, reply in attempts:
        if ctx.expect_refused("refused", reply, control=controls[method], note=method):
            ctx.expect("status", reply.status, equals=403, on=reply, note=method)


@auth_check(
    "auth.isolation.private-state",
    rationale="A query that forgets whose rows it reads hands one person's secrets to another.",
    expectations=[
        must("own-passwords", "An account's passwords log in to no other.", cites="XRPC-52"),
        must(
            "own-revocation", "One account cannot revoke another's app password.", cites="XRPC-26"
        ),
        divergence(
            "hidden-from-users",
            "No user sees another's email address, app passwords or preferences.",
            cites=_PRIVATE,
        ),
        divergence(
            "hidden-from-public",
            "No public answer holds an email address, app password or preference.",
            cites=_PRIVATE,
        ),
    ],
    requires=_TWO,
)
async def private_state(ctx: Context) -> None:
    """Passwords, email addresses and preferences stay with their account."""
    alice, bob = await ctx.account("alice"), await ctx.account("bob")
    private_texts = {"email address": alice.email} if alice.email else {}
    with ctx.attempt():
        await restore_preferences_later(ctx, alice)
        label = unique_text()
        (await put_preferences(alice, [label_preference(label)])).require()
        private_texts["preference"] = label
    created = await add_app_password(ctx, alice)
    if isinstance(name := created.get("name"), str):
        private_texts["app password's name"] = name

    # Parameters that no lexicon has, in case a handler reads them anyway.
    about = {"did": alice.did, "actor": alice.did, "repo": alice.did}
    private = (
        endpoints.GET_SESSION,
        endpoints.LIST_APP_PASSWORDS,
        endpoints.GET_PREFERENCES,
        endpoints.CHECK_ACCOUNT_STATUS,
    )
    calls = [("hidden-from-users", bob.xrpc, nsid, about) for nsid in private]
    calls += [("hidden-from-public", ctx.xrpc, *each) for each in _public_queries(alice).items()]
    for id, caller, nsid, params in calls:
        reply = await caller.query(nsid, params, audited=False, truncate=True)
        shown = [what for what, text in private_texts.items() if text.lower() in reply.text.lower()]
        # A refusal that hides everything shows nothing about the server.
        if private_texts and (shown or reply.ok):
            ctx.expect(id, shown, equals=[], note="what it shows of the account")

    password = alice.password
    if created.ok:
        await bob.xrpc.procedure(endpoints.REVOKE_APP_PASSWORD, {"name": created.need(str, "name")})
        password = created.need(str, "password")
    own, *crossed = await asyncio.gather(
        log_in(ctx, alice.handle, password),
        *(log_in(ctx, bob.handle, each) for each in {alice.password, password}),
    )
    for reply in crossed:
        ctx.expect_refused("own-passwords", reply, control=own)
    if not own.ok:
        # Only a server whose app passwords work at all can be blamed for losing this one.
        spare = (await add_app_password(ctx, alice)).need(str, "password")
        if not (await log_in(ctx, alice.handle, spare)).ok:
            raise Skip("needs app passwords that log in")
    created.require()
    ctx.expect_ok("own-revocation", own, note="after another account revoked one of that name")


def _public_queries(alice: Account) -> dict[str, dict[str, Any]]:
    return {
        endpoints.DESCRIBE_REPO: {"repo": alice.did},
        endpoints.GET_REPO_STATUS: {"did": alice.did},
        endpoints.GET_REPO: {"did": alice.did},
        endpoints.LIST_REPOS: {"limit": 100},
        endpoints.RESOLVE_HANDLE: {"handle": alice.handle},
        endpoints.RESOLVE_IDENTITY: {"identifier": alice.did},
        endpoints.GET_PREFERENCES: {"did": alice.did},
    }
