"""The relay's two listings, asked of the relay and through the target."""

from typing import Any

from atcontract.client.endpoints import LIST_HOSTS, LIST_REPOS_BY_COLLECTION
from atcontract.client.listing import read_listing
from atcontract.client.xrpc import Xrpc
from atcontract.generated.models.com.atproto.sync import list_hosts, list_repos_by_collection
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.handwritten.kit.relay import (
    NEEDS_RELAY,
    NO_CURSOR,
    crawl_request,
    host_status,
    hostname_of,
    relay_of,
)
from atcontract.protocol.validation import Problems, validate_json
from atcontract.runner.dsl import Context, Exchange, Expectation, Skip, check, should

# A relay lists the whole network, and a run reads only this much of it.
_PAGE, _MAX_PAGES = 1000, 5
# Each one's output, the field with its entries, and the field that names an entry.
_LISTINGS = {
    LIST_HOSTS: (list_hosts.Output, "hosts", "hostname"),
    LIST_REPOS_BY_COLLECTION: (list_repos_by_collection.Output, "repos", "did"),
}


def _expectations(nsid: str, listed: str) -> list[Expectation]:
    cites = f"lexicon:{nsid}#main"
    return [
        should("listed", f"The relay lists {listed}.", cites=cites),
        should(
            "passed-on",
            "A server that answers a relay's listing lists what the relay does.",
            cites=cites,
        ),
        should(
            "well-formed",
            "A server that answers a relay's listing keeps to its lexicon.",
            cites=cites,
        ),
    ]


async def _route_through_target(
    ctx: Context, nsid: str, params: dict[str, Any]
) -> tuple[Xrpc, Exchange]:
    """A PDS need not serve it. The reference passes it to its appview, for a signed-in caller."""
    caller = ctx.xrpc
    reply = await caller.query(nsid, params, audited=False)
    if not reply.ok and ctx.allows("mutate"):
        async with ctx.lease() as (account,):
            caller = account.xrpc
        reply = await caller.query(nsid, params, audited=False)
    if not reply.ok:
        more = "" if ctx.allows("mutate") else "; --mode mutate asks as a signed-in user"
        raise Skip(f"the target does not pass {nsid} on ({reply.outcome}){more}")
    return caller, reply


async def _compare(
    ctx: Context, nsid: str, params: dict[str, Any], wanted: str, remedy: str
) -> None:
    output, field, name = _LISTINGS[nsid]

    async def expect_listed(id: str, server: Xrpc, note: str) -> bool:
        paged = {**params, "limit": _PAGE}
        listing = await read_listing(server, nsid, paged, field, max_pages=_MAX_PAGES)
        found = any(isinstance(item, dict) and item.get(name) == wanted for item in listing.items)
        if not found and not listing.ended:
            raise Skip(f"{wanted} is not in the first {len(listing.items):,} entries of {nsid}")
        actual = f"{len(listing.items):,} entries without it"
        return ctx.judge(id, found, expected=wanted, actual=actual, on=listing.pages[-1], note=note)

    listed = False
    with ctx.attempt("listed"):
        listed = await expect_listed("listed", relay_of(ctx), remedy)
    caller, reply = await _route_through_target(ctx, nsid, {**params, "limit": 10})
    problems = validate_json(output, reply.json)
    held = not isinstance(problems, Problems)
    ctx.judge("well-formed", held, expected="its output schema", actual=str(problems), on=reply)
    if listed:
        await expect_listed("passed-on", caller, "see which service the target passes it to")


@check(
    "integration.listing.hosts",
    tier=2,
    authority="lexicon",
    rationale="Crawlers and new relays find servers in this list.",
    expectations=_expectations(LIST_HOSTS, "this host"),
    requires=NEEDS_RELAY,
)
async def hosts(ctx: Context) -> None:
    """listHosts has this server."""
    if isinstance(seq := (await host_status(ctx)).get("seq"), int) and seq <= 0:
        raise Skip(f"{NO_CURSOR}, and lists it only once it has")
    remedy = f"ask the relay to crawl: {crawl_request(ctx)}"
    await _compare(ctx, LIST_HOSTS, {}, hostname_of(ctx), remedy)


@check(
    "integration.listing.collection",
    tier=2,
    authority="lexicon",
    rationale="A new app finds the accounts that use its records in this list.",
    expectations=_expectations(
        LIST_REPOS_BY_COLLECTION, "the account under a collection that it uses"
    ),
    requires=NEEDS_RELAY,
)
async def collection(ctx: Context) -> None:
    """listReposByCollection has the account."""
    account = await ctx.use(hosted)
    params = {"collection": account.record_path[0]}
    remedy = "the relay has indexed no such record of the account: see integration.account.revision"
    await _compare(ctx, LIST_REPOS_BY_COLLECTION, params, account.did, remedy)
