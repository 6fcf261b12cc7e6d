"""Whether a cache stands in front of the API.

A cache is told from a faulty server by asking the same thing at an address that it has not seen.
"""

import asyncio
import secrets

from atcontract.client.endpoints import GET_LATEST_COMMIT, GET_SESSION, LIST_RECORDS
from atcontract.runner.dsl import Context, Exchange, Needs, divergence, must

from . import deployment_check


def _unseen() -> dict[str, str]:
    """A parameter that means nothing to the server, and makes the address a new one."""
    return {"atcontract": secrets.token_hex(16)}


@deployment_check(
    "deployment.cache.fresh",
    authority="reference",
    rationale="The specification lets queries be cached, but apps read back what they wrote, and "
    "relays fetch a repository when they hear that it changed.",
    expectations=[
        divergence(
            "current",
            "A query that is repeated after a write does not get its earlier answer from a cache.",
            cites="reference:no-cache",
        )
    ],
    requires=Needs(accounts=["alice"]),
)
async def fresh(ctx: Context) -> None:
    """No cache hides a write."""
    alice, collection = await ctx.account("alice"), ctx.collection()
    queries = {
        LIST_RECORDS: {"repo": alice.did, "collection": collection},
        # A new address here too, so that the outdated answer is one that nobody else will get.
        GET_LATEST_COMMIT: {"did": alice.did, **_unseen()},
    }

    async def ask(nsid: str, **more: str) -> Exchange:
        return await ctx.xrpc.query(nsid, queries[nsid] | more, audited=False)

    async def compare(nsid: str, before: Exchange) -> None:
        # The new address comes first, so that a server that is merely slow has caught up.
        current, again = await ask(nsid, **_unseen()), await ask(nsid)
        if before.ok and again.ok and again.json != before.json:
            ctx.holds("current")
        elif before.ok and again.ok and current.ok and current.json != before.json:
            actual = "the answer from before the write, while a new address shows it"
            ctx.judge("current", False, expected="the write", actual=actual, on=again)
        else:
            ctx.unevaluated("current", f"{nsid} does not show the write at any address")

    # Some caches keep only what is asked for twice.
    await asyncio.gather(*map(ask, queries))
    earlier = await asyncio.gather(*map(ask, queries))
    await alice.write(collection=collection)
    await ctx.gather(*map(compare, queries, earlier))


@deployment_check(
    "deployment.cache.private",
    rationale="A cache that overlooks credentials hands one person's email address, preferences "
    "and service tokens to whoever asks next.",
    expectations=[
        must("not-shared", "A signed-in answer is not repeated to a stranger.", cites="HOST-02")
    ],
    requires=Needs(accounts=["alice"], kind="login", endpoints=[GET_SESSION]),
)
async def private(ctx: Context) -> None:
    """No cache keeps an answer that took credentials."""
    # Nobody can guess this address, so what a cache keeps there stays private.
    alice, params = await ctx.account("alice"), _unseen()
    for _ in range(2):
        own = (await alice.xrpc.query(GET_SESSION, params, audited=False)).require()
    reply = await ctx.xrpc.query(GET_SESSION, params, audited=False)
    if reply.ok and (await ctx.xrpc.query(GET_SESSION, _unseen(), audited=False)).ok:
        ctx.unevaluated("not-shared", "getSession needs no credentials at any address")
    else:
        note = "asked without credentials, after asking with them"
        ctx.expect_refused("not-shared", reply, control=own, note=note)
