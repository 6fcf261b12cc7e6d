"""Errors that belong to no one endpoint. Each contract audits its own."""

from atcontract.client.endpoints import GET_SESSION
from atcontract.client.envelope import envelope_problem
from atcontract.runner.dsl import NO_SUCH_METHOD, Context, Needs, should

from . import discovery_check


@discovery_check(
    "xrpc.errors.unknown-method",
    rationale="Clients probe for optional endpoints, and have to be able to read the answer.",
    expectations=[
        should("refused", "A method that cannot exist does not succeed.", cites="XRPC-19"),
        should("status", "An unknown method gets status 404 or 501, or 401.", cites="XRPC-19"),
        should(
            "json",
            "The refusal of an unknown method is application/json.",
            cites=["XRPC-11", "XRPC-07"],
        ),
        should(
            "envelope",
            "The refusal of an unknown method names an error, and any message is a string.",
            cites="XRPC-08",
        ),
        should(
            "name", "An unknown method's error name is ASCII without whitespace.", cites="XRPC-09"
        ),
    ],
)
async def unknown_method(ctx: Context) -> None:
    """An unknown method gets an XRPC error."""

    async def call(method: str, name: str) -> None:
        reply = await ctx.fetch(method, f"/xrpc/{name}", audited=False)
        if not ctx.judge("refused", not reply.ok, expected="a refusal", actual=reply.outcome):
            return
        if name == NO_SUCH_METHOD:
            # A PDS that would forward the call rightly asks for credentials first.
            ctx.expect("status", reply.status, one_of=(401, 404, 501))
        faulty, problem = envelope_problem(reply) or (None, "")
        for id in ("json", "envelope", "name"):
            if not ctx.judge(id, id != faulty, expected="JSON {error, message?}", actual=problem):
                return

    await call("GET", NO_SUCH_METHOD)
    await call("GET", "not-an-nsid")
    if ctx.allows("mutate"):
        await call("POST", NO_SUCH_METHOD)


@discovery_check(
    "xrpc.errors.challenge",
    rationale="HTTP clients learn from the status and the challenge that they have to sign in.",
    expectations=[
        should("status", "A protected call without credentials gets 401.", cites="XRPC-16"),
        should("header", "A 401 carries WWW-Authenticate.", cites="XRPC-17"),
    ],
    requires=Needs(endpoints=[GET_SESSION]),
)
async def challenge(ctx: Context) -> None:
    """A demand for credentials says which kind."""
    reply = await ctx.xrpc.query(GET_SESSION)
    # The contract of getSession reports a success. A server that refuses every call proves nothing.
    if not reply.ok and ctx.description.ok:
        ctx.expect("status", reply.status, equals=401)
    if reply.status == 401:
        header = reply.headers.get("WWW-Authenticate")
        ctx.expect("header", header, satisfies=(bool, "a challenge, such as Bearer or DPoP"))
    else:
        ctx.unevaluated("header", f"getSession without credentials got {reply.outcome}, not 401")
