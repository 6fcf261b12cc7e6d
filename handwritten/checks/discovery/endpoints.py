"""Whether the endpoints that the rest of the network relies on are there at all."""

from atcontract.handwritten.kit.fixtures import hosted, hosted_with_blob
from atcontract.runner.dsl import Context, Skip, divergence, must, should

from . import discovery_check

_FEDERATION = {
    "sync.getRepo": (must, ["SYNC-04", "XRPC-01"]),
    "sync.subscribeRepos": (must, ["SYNC-08"]),
    "sync.getRepoStatus": (should, ["ACCT-01"]),
    "sync.getLatestCommit": (should, ["SYNC-05"]),
    "sync.listRepos": (should, ["SYNC-05"]),
    "sync.getBlob": (should, ["BLOB-08"]),
    "sync.listBlobs": (should, ["BLOB-19"]),
    "sync.getRecord": (should, ["SYNC-06"]),
    "repo.getRecord": (should, ["REPO-32"]),
}


@discovery_check(
    "discovery.endpoints.federation",
    rationale="Relays and appviews cannot follow a server that lacks these.",
    expectations=[
        level(name, f"com.atproto.{name} is served to anyone.", cites=cites)
        for name, (level, cites) in _FEDERATION.items()
    ],
)
async def federation(ctx: Context) -> None:
    """The endpoints that federation relies on are served."""

    async def judge(name: str) -> None:
        with ctx.attempt(name):
            served = await ctx.serves(f"com.atproto.{name}")
            if name == "sync.subscribeRepos" and served is None:
                raise Skip("the upgrade is refused: see deployment.websocket.upgrade")
            if name != "sync.subscribeRepos" and not served:
                served = await _serves_a_real_request(ctx, f"com.atproto.{name}")
            ctx.judge(name, bool(served), expected="served", actual="treated as an unknown method")

    await ctx.gather(*map(judge, _FEDERATION))


async def _serves_a_real_request(ctx: Context, nsid: str) -> bool:
    bare = await ctx.xrpc.query(nsid, audited=False)
    if await ctx.serves(nsid) is False or bare.status in (401, 403):
        return False
    account = await ctx.use(hosted_with_blob if nsid.endswith("getBlob") else hosted)
    params = {"repo" if ".repo." in nsid else "did": account.did}
    if nsid.endswith("getRecord"):
        params["collection"], params["rkey"] = account.record_path
    elif nsid.endswith("getBlob"):
        params["cid"] = account.blob
    reply = await ctx.xrpc.query(nsid, params, audited=False, max_body=2**12, truncate=True)
    return not await ctx.looks_unserved(reply)


@discovery_check(
    "discovery.server.health",
    authority="reference",
    rationale="Installers, uptime monitors and server directories poll this path.",
    expectations=[
        divergence("answers", "/xrpc/_health answers with success.", cites="reference:health")
    ],
)
async def health(ctx: Context) -> None:
    """The customary health endpoint answers."""
    ctx.expect_ok("answers", await ctx.xrpc.query("_health"))
