"""The Bluesky app, from opening it to reading a new post, under each way of signing in.

The app names its AppView in atproto-proxy on the calls that are meant for the PDS too.
"""

import time
from datetime import UTC, datetime
from functools import partial
from typing import Any

from atcontract.client import endpoints
from atcontract.client.forms import batch_write
from atcontract.handwritten.kit.fixtures import site
from atcontract.handwritten.kit.media import mp4
from atcontract.handwritten.kit.oauth import GENERIC, automated_user
from atcontract.handwritten.kit.preferences import get_preferences
from atcontract.handwritten.kit.sessions import (
    add_app_password,
    app_session,
    bearer_of,
    claims_of,
    service_token,
    unique_text,
    with_token,
)
from atcontract.protocol.tid import make_tid
from atcontract.runner.dsl import Account, Context, Exchange, Needs, check, divergence, must, should

from ._appview import POST, AppView

_THREAD = "app.bsky.feed.getPostThread"
_VIDEO_TOKEN_SECONDS = 30 * 60

_app_check = partial(
    check,
    tier=3,
    mode="mutate",
    rationale="Servers treat the app's methods specially, and each kind of session takes a path "
    "of its own through them.",
)
_EVERY_SESSION = [
    divergence(
        "video",
        "The session gets a half-hour token with which a video service uploads for the user.",
        cites="reference:video-upload",
    ),
    divergence(
        "posted",
        "applyWrites takes a post though atproto-proxy names an AppView.",
        cites="reference:own-methods",
    ),
    must(
        "forwarded",
        "The app's reads reach its AppView, under a token for the user and the method.",
        cites="XRPC-44",
    ),
    should(
        "kept",
        "Straight after a post, the AppView's profile, timeline and thread come back whole.",
        cites="XRPC-44",
    ),
]
_DISPOSABLE = Needs(accounts=["alice"], kind="disposable")


@_app_check(
    "journeys.app.password",
    expectations=[
        *_EVERY_SESSION,
        divergence(
            "own-post",
            "A post that the AppView has yet to index is in the timeline, and has a thread.",
            cites="reference:read-after-write",
        ),
        divergence(
            "elsewhere",
            "getRecord asks the AppView for a record that is hosted elsewhere.",
            cites="reference:foreign-record",
        ),
    ],
    requires=_DISPOSABLE,
)
async def by_password(ctx: Context) -> None:
    """Signed in with the password, the app posts and then reads."""
    await ctx.use(site)
    alice = await ctx.account("alice")
    appview = await AppView.start(ctx, alice)
    own_uri, timeline = await _post_and_read(ctx, appview, alice, alice)

    # The reference does the rest only when it is set up for Bluesky's methods.
    await get_preferences(alice)
    if timeline:
        uris = [post.get("uri") for post in _posts(timeline)]
        ctx.expect("own-post", uris, contains=own_uri, on=timeline, note="the timeline")
    unknown = {"error": "NotFound", "message": "Post not found"}
    reply, _ = await appview.ask(alice, _THREAD, {"uri": own_uri}, unknown, status=400)
    if ctx.expect_ok("own-post", reply, note="its thread"):
        ctx.expect("own-post", reply.get("thread", "post", "uri"), equals=own_uri, on=reply)

    theirs = appview.strangers_post()
    where = dict(zip(("repo", "collection", "rkey"), theirs["uri"].split("/")[2:], strict=True))
    record = {"uri": theirs["uri"], "cid": theirs["cid"], "value": theirs["record"]}
    reply, _ = await appview.ask(alice, endpoints.GET_RECORD, where, record)
    if ctx.expect_ok("elsewhere", reply):
        ctx.expect("elsewhere", reply.get("value"), equals=theirs["record"], on=reply)


@_app_check("journeys.app.app-password", expectations=_EVERY_SESSION, requires=_DISPOSABLE)
async def by_app_password(ctx: Context) -> None:
    """Signed in with an app password, the app posts and then reads."""
    await ctx.use(site)
    alice = await ctx.account("alice")
    app = await app_session(ctx, alice, await add_app_password(ctx, alice))
    await _post_and_read(ctx, await AppView.start(ctx, alice), alice, app)


@_app_check("journeys.app.oauth", expectations=_EVERY_SESSION)
async def by_oauth(ctx: Context) -> None:
    """Signed in by OAuth with transition:generic, the app posts and then reads."""
    await ctx.use(site)
    alice = await automated_user(ctx)
    grant = await alice.session(ctx)
    grant.need_scope(*GENERIC.split())
    await _post_and_read(ctx, await AppView.start(ctx, alice.account), alice.account, grant.app())


async def _post_and_read(
    ctx: Context, appview: AppView, owner: Account, app: Account
) -> tuple[str, Exchange | None]:
    """Judges `_EVERY_SESSION`. Returns the new post's URI, and the timeline if it came."""
    with ctx.attempt("video"):
        await _upload_video(ctx, owner, app)
    theirs = appview.strangers_post()
    own_uri = await _reply_to(ctx, appview, owner, app, theirs)

    async def read(nsid: str, params: dict[str, Any], answer: dict[str, Any]) -> Exchange | None:
        reply, visits = await appview.ask(app, nsid, params, answer)
        if not ctx.expect("forwarded", len(visits), above=0, note=f"times {nsid} arrived"):
            return None
        claims = claims_of(bearer_of(visits[0]))
        named = [claims.get("iss"), claims.get("lxm")]
        ctx.expect("forwarded", named, equals=[owner.did, nsid], on=reply, note="iss and lxm")
        return reply if ctx.expect_ok("kept", reply, note=nsid) else None

    profile = {"did": owner.did, "handle": owner.handle, "followersCount": 7}
    if reply := await read("app.bsky.actor.getProfile", {"actor": owner.did}, profile):
        ctx.expect("kept", {name: reply.get(name) for name in profile}, equals=profile, on=reply)
    page = {"feed": [{"post": theirs}], "cursor": unique_text()}
    if timeline := await read("app.bsky.feed.getTimeline", {"limit": 30}, page):
        ctx.expect("kept", _posts(timeline), contains=theirs, on=timeline, note="the timeline")
        ctx.expect("kept", timeline.get("cursor"), equals=page["cursor"], on=timeline)
    thread = {"thread": {"$type": "app.bsky.feed.defs#threadViewPost", "post": theirs}}
    if reply := await read(_THREAD, {"uri": theirs["uri"], "depth": 10}, thread):
        ctx.expect("kept", reply.get("thread", "post"), equals=theirs, on=reply, note="the thread")

    return own_uri, timeline


async def _upload_video(ctx: Context, owner: Account, app: Account) -> None:
    """The app hands the token to the video service, which uploads the finished file."""
    expires = int(time.time()) + _VIDEO_TOKEN_SECONDS
    minted = await service_token(
        app, ctx.description.need(str, "did"), endpoints.UPLOAD_BLOB, expires
    )
    await ctx.need_served(minted)
    if ctx.expect_ok("video", minted, note="asking for the token"):
        service, video = with_token(owner, minted.need(str, "token")), mp4(unique_text(), 2000)
        ctx.expect_ok("video", await service.upload(video.data, "video/mp4"), note="uploading")


async def _reply_to(
    ctx: Context, appview: AppView, owner: Account, app: Account, parent: dict[str, Any]
) -> str:
    """The app chooses the key itself, and sends even one post as a batch. Returns its URI."""
    rkey, ref = make_tid(int(time.time() * 1e6)), {"uri": parent["uri"], "cid": parent["cid"]}
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    post = {"$type": POST, "text": "atcontract", "createdAt": now, "langs": ["en"]}
    write = batch_write("create", POST, rkey, {**post, "reply": {"root": ref, "parent": ref}})
    form = {"repo": owner.did, "writes": [write], "validate": True}
    ctx.defer(lambda: owner.repo("deleteRecord", collection=POST, rkey=rkey))
    reply = await app.xrpc.procedure(endpoints.APPLY_WRITES, form, headers=appview.header)
    if not reply.ok:
        # Other checks judge a batch that is refused without the header too.
        (await owner.xrpc.procedure(endpoints.APPLY_WRITES, form)).require()
    ctx.expect_ok("posted", reply)
    return f"at://{owner.did}/{POST}/{rkey}"


def _posts(page: Exchange) -> list[dict[str, Any]]:
    items = page.get("feed")
    count = len(items) if isinstance(items, list) else 0
    return [post for at in range(count) if isinstance(post := page.get("feed", at, "post"), dict)]
