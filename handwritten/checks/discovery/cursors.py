"""Cursors that the server never gave."""

import re
from typing import Any

from atcontract.client.endpoints import CREATE_INVITE_CODE, LIST_BLOBS, LIST_RECORDS, LIST_REPOS
from atcontract.client.listing import cursor_of
from atcontract.client.xrpc import Xrpc
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.runner.dsl import Context, Skip, should

from . import discovery_check

_INVITE_CODES = "com.atproto.admin.getInviteCodes"


@discovery_check(
    "xrpc.errors.cursor",
    rationale="Crawlers keep cursors across a server's upgrades, and retry a 500 for ever.",
    expectations=[
        should("answered", "A listing gives no 500 for a malformed cursor.", cites="XRPC-15")
    ],
)
async def malformed_cursor(ctx: Context) -> None:
    """A malformed cursor gets a refusal or a page, and does not crash the server."""

    async def spoil(caller: Xrpc, nsid: str, **params: Any) -> None:
        params["limit"] = 1
        if not (cursor := cursor_of((await caller.query(nsid, params)).require())):
            raise Skip("needs a listing that has a second page")
        # Its punctuation stays, so that it gets as far as the code that reads its parts.
        params["cursor"] = re.sub("[A-Za-z0-9]", "x", cursor)
        reply = await caller.query(nsid, params, audited=False)
        ctx.expect("answered", reply.status, differs_from=500, on=reply, note=nsid)

    async def of_an_account() -> None:
        account = await ctx.use(hosted)
        if account.blobs:
            with ctx.attempt():
                await spoil(ctx.xrpc, LIST_BLOBS, did=account.did)
        await spoil(ctx.xrpc, LIST_RECORDS, repo=account.did, collection=account.record_path[0])

    async def of_invite_codes() -> None:
        if not (await ctx.admin.query(_INVITE_CODES, {"limit": 1})).need(list, "codes"):
            # The run disables it when it ends.
            (await ctx.admin.procedure(CREATE_INVITE_CODE, {"useCount": 1})).require()
        for order in ("recent", "usage"):
            await spoil(ctx.admin, _INVITE_CODES, sort=order)

    await ctx.gather(spoil(ctx.xrpc, LIST_REPOS), of_an_account(), of_invite_codes())
