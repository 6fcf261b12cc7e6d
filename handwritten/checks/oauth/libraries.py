"""A whole session, as each of the makers' OAuth libraries has one."""

from functools import partial

from yarl import URL

from atcontract.client.identity import pds_endpoint, resolve_did
from atcontract.client.oauth.flow import Flow
from atcontract.client.oauth.grant import Grant
from atcontract.handwritten.kit.cors import expect_readable
from atcontract.handwritten.kit.oauth import OAuthUser, automated_user, oauth_check
from atcontract.handwritten.kit.oauth_clients import hosted_clients
from atcontract.handwritten.kit.oauth_flows import restarting
from atcontract.handwritten.kit.oauth_metadata import (
    RESOURCE_PATH,
    authorization_server,
    resource_metadata,
    web_url,
)
from atcontract.runner.dsl import BrokenPrerequisite, Context, Exchange, divergence

from ._libraries import LIBRARIES, Library, metadata_problems

_STEPS = {
    "discovers": "The makers' libraries take the metadata that an account's DID leads to.",
    "pushes": "Each library's pushed request is taken, after one demand for a nonce at most.",
    "returns": "Each library finds its code, state and issuer where it looks for them.",
    "exchanges": "Each library gets DPoP tokens for the account that it hinted at.",
    "calls": "Each library's access token works at the PDS.",
    "refreshes": "Each library renews its tokens.",
    "signs-out": "Each library's revocation is taken, and ends its session.",
}


@oauth_check(
    "oauth.client.libraries",
    authority="reference",
    rationale="Most apps are built on these libraries, which are stricter than the specification "
    "in some ways and looser in others.",
    expectations=[
        divergence(id, rule, cites="reference:oauth-libraries") for id, rule in _STEPS.items()
    ],
)
async def libraries(ctx: Context) -> None:
    """Apps on the TypeScript and Go libraries can sign in, stay signed in and sign out."""
    alice = await automated_user(ctx)

    async def session(library: Library) -> None:
        def step(id: str, reply: Exchange) -> None:
            ok = ctx.expect_ok(id, reply, note=library.name)
            if not ok or (library.in_browser and not expect_readable(ctx, id, reply)):
                raise BrokenPrerequisite(f"rests on {id}, which is broken")

        def expect(id: str, actual: object, wanted: object, on: Exchange | None) -> None:
            ctx.expect(id, actual, equals=wanted, on=on, note=library.name)

        flow = await _flow(ctx, alice, library)
        issuer, nonces = flow.provider.issuer, flow.provider.nonces
        step("pushes", pushed := await flow.push(login_hint=alice.account.handle, **library.pushes))
        tried = await alice.attempt(flow, url=flow.page_url(pushed), redeem=False)
        url = tried.callback.url if tried.callback else URL()
        found = (URL(f"?{url.raw_fragment}") if library.in_browser else url).query
        answer = {"code": "code" in found, "state": found.get("state"), "iss": found.get("iss")}
        expect("returns", answer, {"code": True, "state": flow.state, "iss": issuer}, tried.last)

        unused = {"refresh_token": ""} if library.go else {}
        step("exchanges", tokens := await flow.redeem(tried.code, **unused))
        expect("exchanges", tokens.get("sub"), alice.account.did, tokens)
        grant, at_pds = Grant(flow, alice.account, tokens), flow
        if library.go:
            # It keeps a nonce of its own for the PDS, and names the issuer in those proofs.
            nonces.clear()
            at_pds = flow.but(proof=lambda proof: flow.proof(proof.claiming(iss=issuer)))
        step("calls", await grant.get_session(at_pds))
        # By the time that it refreshes, its nonce is out of date.
        nonces.clear()
        step("refreshes", renewed := await grant.refresh())
        # They forget the old refresh token, whether or not another came.
        needed = {"refresh_token"} if library.go else {"refresh_token", "sub", "scope"}
        missing = sorted(name for name in needed if not renewed.get(name))
        ctx.judge("refreshes", not missing, expected=str(missing), actual="none", note=library.name)

        hint = {"token_type_hint": "access_token"} if library.go else {}
        step("signs-out", await flow.revoke(grant.access_token, **hint))
        if library.go:
            hint = {"token_type_hint": "refresh_token"}
            step("signs-out", await flow.revoke(grant.refresh_token, **hint))
        ctx.expect_refused("signs-out", await grant.refresh(), control=renewed, note=library.name)

    await ctx.gather(*(restarting(partial(session, library)) for library in LIBRARIES))

    resource, server = await ctx.use(resource_metadata), await ctx.use(authorization_server)
    problems = metadata_problems(resource, server.reply, ctx.own_origin)
    ctx.expect("discovers", problems, equals=[], on=server.reply)
    # Each library goes this way at the start, and again to verify the token's `sub`.
    with ctx.attempt():
        pds = web_url(pds_endpoint(await resolve_did(ctx.xrpc, alice.account.did, ctx.directory)))
        # A development server's public address may lead nowhere from here.
        if pds and str(pds.origin()) != ctx.own_origin and ctx.zone == "public":
            resource = await ctx.fetch("GET", f"{pds.origin()}{RESOURCE_PATH}")
        named = pds and resource.get("authorization_servers", 0)
        ctx.expect("discovers", named, equals=alice.clients.provider.issuer, on=resource)


async def _flow(ctx: Context, alice: OAuthUser, library: Library) -> Flow:
    clients = alice.clients
    if library.kind != "public":
        clients = await ctx.use(hosted_clients)
        # A site that the server cannot reach is no fault of the server's.
        (await clients.push()).require()
    return library.flow(clients, alice.first.flow.client.scope)
