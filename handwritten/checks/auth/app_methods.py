"""Proxying the Bluesky app's own methods, which servers often treat specially."""

import json
from functools import partial
from typing import Any

from atcontract.runner.dsl import Context, Needs, must

from . import auth_check
from ._service import FORWARDED, proxied_service

_PROFILE = {"collection": "app.bsky.actor.profile", "rkey": "self"}


@auth_check(
    "proxy.request.app-methods",
    rationale="The app sends video and chat to services of their own, and people choose AppViews.",
    expectations=[
        must(
            "honoured",
            "A call to an app.bsky or chat.bsky method goes where atproto-proxy says.",
            cites="XRPC-44",
        ),
        must("answered", "A proxied call of an app's method does not hang.", cites="XRPC-44"),
    ],
    requires=Needs(accounts=["alice"], kind="login"),
)
async def app_methods(ctx: Context) -> None:
    """The header wins over a server's default service for a method."""
    service, alice = await ctx.use(proxied_service), await ctx.account("alice")
    await service.control(alice.xrpc)
    methods = ["app.bsky.video.getUploadLimits", "app.bsky.feed.getActorLikes"]
    # A supplied password may be an app password with no access to chat.
    for nsid in [*methods, "chat.bsky.convo.getLog"] if alice.created else methods:
        route = service.route(nsid)
        call = partial(service.query, alice.xrpc, route, {"actor": alice.did})
        await service.expect_answer(ctx, "answered", call, nsid)
        ctx.expect("honoured", route.fate, equals=FORWARDED, note=nsid)


@auth_check(
    "proxy.response.after-write",
    rationale="Servers mix their newest records into these answers, and apps parse the result.",
    expectations=[
        must(
            "shape",
            "A proxied answer keeps its lexicon's fields after a local write.",
            cites="XRPC-44",
        )
    ],
    requires=Needs(accounts=["alice"], kind="disposable"),
)
async def after_write(ctx: Context) -> None:
    """An AppView that is behind the repository is still understood."""
    service, alice = await ctx.use(proxied_service), await ctx.account("alice")
    await service.control(alice.xrpc)
    behind = {"atproto-repo-rev": (await alice.write(collection=ctx.collection())).rev}
    await alice.write(collection=ctx.collection())
    if alice.created:
        ctx.defer(lambda: alice.repo("deleteRecord", **_PROFILE))
        record = {"$type": _PROFILE["collection"], "displayName": "atcontract"}
        await alice.repo("putRecord", **_PROFILE, record=record)
    actor = {"actor": alice.did}
    calls: list[tuple[str, dict[str, str], dict[str, Any]]] = [
        ("app.bsky.actor.getProfile", actor, {"did": alice.did, "handle": alice.handle}),
        ("app.bsky.feed.getAuthorFeed", actor, {"feed": []}),
        ("app.bsky.feed.getTimeline", {}, {"feed": []}),
    ]
    for nsid, params, answer in calls:
        route = service.route(nsid, json.dumps(answer).encode(), headers=behind)
        reply = await service.query(alice.xrpc, route, params)
        if not route.visits:
            ctx.unevaluated("shape", f"{nsid} was not forwarded: see proxy.request.app-methods")
        elif ctx.expect_ok("shape", reply, note=nsid):
            for name, value in answer.items():
                found = type(reply.get(name)).__name__
                ctx.expect(
                    "shape", found, equals=type(value).__name__, on=reply, note=f"{name} of {nsid}"
                )
