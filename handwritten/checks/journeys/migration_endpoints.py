"""Whether the endpoints that a migration tool calls are there at all."""

from atcontract.handwritten.kit.accounts import bystander
from atcontract.runner.dsl import Context, Skip, check, should

# In the order of `goat account migrate`. discovery.endpoints.federation has the public reads.
_STEPS = {
    "server.getServiceAuth": ("out", "ACCT-15"),
    "server.createAccount": ("in", "ACCT-15"),
    "repo.importRepo": ("in", "ACCT-17"),
    "repo.listMissingBlobs": ("in", "ACCT-18"),
    "server.checkAccountStatus": ("in", "ACCT-26"),
    "identity.getRecommendedDidCredentials": ("in", "ACCT-26"),
    "identity.requestPlcOperationSignature": ("out", "ACCT-23"),
    "identity.signPlcOperation": ("out", "ACCT-23"),
    "identity.submitPlcOperation": ("in", "ACCT-26"),
    "server.activateAccount": ("in", "ACCT-26"),
    "server.deactivateAccount": ("out", "ACCT-26"),
}
_QUERIES = (
    "repo.listMissingBlobs",
    "server.checkAccountStatus",
    "identity.getRecommendedDidCredentials",
)


@check(
    "journeys.migration.endpoints",
    tier=1,
    mode="readonly",
    rationale="A migration tool stops at the first of these that is missing, with the account "
    "half moved.",
    expectations=[
        should(name, f"com.atproto.{name} is served, for moving {way}.", cites=cites)
        for name, (way, cites) in _STEPS.items()
    ],
)
async def migration_endpoints(ctx: Context) -> None:
    """The endpoints that moving in and out rely on are served."""

    async def judge(name: str) -> None:
        with ctx.attempt(name):
            served = await ctx.serves(nsid := f"com.atproto.{name}")
            if served is None and name in _QUERIES:
                # These take no parameters, so only a session tells them from an unknown method.
                reply = await (await ctx.use(bystander)).xrpc.query(nsid, audited=False)
                served = not await ctx.looks_unserved(reply)
            if served is None:
                ctx.need_mode("mutate")
                raise Skip("the server answers alike whether or not it serves this method")
            ctx.judge(name, served, expected="served", actual="treated as an unknown method")

    await ctx.gather(*map(judge, _STEPS))
