"""Pushed authorization requests."""

import time
from typing import Any

from yarl import URL

from atcontract.client.oauth.jose import Key
from atcontract.handwritten.kit.oauth import automated_user, oauth_check
from atcontract.handwritten.kit.oauth_clients import (
    first_push,
    may_refuse_the_client,
    public_clients,
)
from atcontract.handwritten.kit.oauth_flows import expect_grant, expect_no_grant, restarting
from atcontract.runner.dsl import Context, divergence, must, should

from ._libraries import NO_ASSERTION

_PROXY = "behind a reverse proxy, the server has to know its public address, scheme included"


@oauth_check(
    "oauth.par.accepted",
    rationale="Every sign-in starts with this request, so when it fails no app can sign in.",
    expectations=[
        must("accepted", "A valid push with an ES256 proof succeeds.", cites="OAUTH-67"),
        must("status", "A valid push gets status 201.", cites="OAUTH-45"),
        must("request-uri", "Each valid push gets a request_uri of its own.", cites="OAUTH-45"),
        must("expires-in", "A valid push gets expires_in as a positive integer.", cites="OAUTH-45"),
        must(
            "empty-parameters",
            "An empty parameter of a pushed request counts as absent.",
            cites="OAUTH-89",
        ),
        must(
            "unknown-parameters",
            "An unknown parameter of a pushed request is ignored.",
            cites="OAUTH-89",
        ),
        must("dpop-jkt", "A push may name its proof's key in dpop_jkt.", cites="OAUTH-105"),
    ],
)
async def accepted(ctx: Context) -> None:
    """A valid pushed request is accepted."""
    clients, reply = await ctx.use(first_push)
    # A server need not take localhost clients. If it takes no other, oauth.client.metadata says so.
    if reply.ok or not may_refuse_the_client(reply):
        ctx.expect_ok("accepted", reply, note=_PROXY if "dpop" in reply.summary.lower() else None)
    await public_clients(ctx)
    ctx.expect("status", reply.status, equals=201, on=reply)
    text = (lambda value: isinstance(value, str) and value, "a string")
    ctx.expect("request-uri", reply.get("request_uri"), satisfies=text, on=reply)
    integer = (lambda value: type(value) is int, "an integer")
    ctx.expect("expires-in", reply.get("expires_in"), above=0, satisfies=integer, on=reply)
    ctx.expect_ok("empty-parameters", await clients.flow().push(**NO_ASSERTION))
    flow = clients.flow()
    ctx.expect_ok("dpop-jkt", await flow.push(dpop_jkt=flow.key.thumbprint))
    second = await clients.flow().push(atcontract_extension="1")
    if ctx.expect_ok("unknown-parameters", second):
        ctx.expect("request-uri", second.get("request_uri"), differs_from=reply.get("request_uri"))


@oauth_check(
    "oauth.par.invalid-requests",
    rationale="Each of these lets an attacker steal a code, or use a stolen one.",
    expectations=[
        must("response-type", "Only the response type code is taken.", cites="OAUTH-28"),
        should("no-state", "A push without state is refused.", cites="OAUTH-29"),
        must("redirect-uri", "An undeclared redirect_uri is refused.", cites="OAUTH-31"),
        must("no-pkce", "A push without a PKCE challenge is refused.", cites="OAUTH-37"),
        must("plain-pkce", "The PKCE method plain is refused.", cites="OAUTH-38"),
        must("request-uri", "A push that holds a request_uri is refused.", cites="OAUTH-44"),
        must("dpop-jkt", "A dpop_jkt that is not the proof's key is refused.", cites="OAUTH-105"),
        must("error-form", "A refused push gets 400 or 401 with an error code.", cites="OAUTH-52"),
        should("error-name", "A refused response type is named as the reason.", cites="OAUTH-118"),
    ],
)
async def invalid_requests(ctx: Context) -> None:
    """A pushed request that breaks a rule is refused."""
    clients, control = await public_clients(ctx)
    flow = clients.flow()
    declared = URL(flow.client.redirect_uri)

    async def refused(id: str, note: str, **fields: Any) -> None:
        reply = await restarting(lambda: flow.again().push(**fields))
        if ctx.expect_refused(id, reply, control=control, note=note):
            ctx.expect("error-form", reply.status, one_of=(400, 401), note=note)
            ctx.expect("error-form", reply.error, differs_from=None, note=note)
            if fields.get("response_type") == "token" and reply.error:
                # The client has not declared that type either.
                names = "unsupported_response_type", "unauthorized_client"
                ctx.expect("error-name", reply.error, one_of=names)

    elsewhere = {
        "another host": f"https://atcontract.example.com{declared.path}",
        "another path": str(declared.with_path("/elsewhere")),
        "a longer path": f"{declared}/more",
    }
    await ctx.gather(
        refused("response-type", "token", response_type="token"),
        refused("response-type", "code and token", response_type="code token"),
        refused("no-state", "no state", state=None),
        *(refused("redirect-uri", case, redirect_uri=uri) for case, uri in elsewhere.items()),
        refused("no-pkce", "neither field", code_challenge=None, code_challenge_method=None),
        refused("no-pkce", "only the method", code_challenge=None),
        refused("dpop-jkt", "another key's thumbprint", dpop_jkt=Key().thumbprint),
        refused("plain-pkce", "named", code_challenge_method="plain"),
        refused("request-uri", "a real one", request_uri=control.get("request_uri")),
    )


@oauth_check(
    "oauth.par.required",
    rationale="Parameters in the address can be forged, and skip the client's authentication.",
    expectations=[
        must("inline", "Parameters that were never pushed lead to no tokens.", cites="OAUTH-43"),
        must("other-client", "A request_uri works only for its own client.", cites="OAUTH-46"),
        should("single-use", "A request_uri does not work again once approved.", cites="OAUTH-100"),
        divergence(
            "other-browser",
            "A request that one browser has opened cannot be approved in another.",
            cites="reference:request-bound-to-browser",
        ),
        must("independent", "Ending one pushed request leaves another pending.", cites="OAUTH-83"),
    ],
)
async def required(ctx: Context) -> None:
    """Only what a client pushed can be authorized."""
    alice = await automated_user(ctx)
    pushed = await (pending := alice.flow()).push()

    flow = alice.flow()
    url = ctx.xrpc.url(flow.provider.endpoint("authorization"), flow.parameters)
    with ctx.attempt("inline"):
        expect_no_grant(ctx, "inline", await alice.attempt(flow, url=url))

    url = alice.flow().page_url(await (flow := alice.flow()).push())
    with ctx.attempt("other-client"):
        expect_no_grant(ctx, "other-client", await alice.attempt(flow, url=url))

    url = (flow := alice.flow()).page_url(await flow.push())
    await alice.in_new_browser(ctx).browser.open(url)
    with ctx.attempt("other-browser"):
        expect_no_grant(ctx, "other-browser", await alice.attempt(flow, url=url))

    url = (flow := alice.flow()).page_url(await flow.push())
    await alice.grant(flow=flow, url=url)
    # The second code is not exchanged: a server may take that for theft, and sign the user out.
    again = await alice.attempt(flow, url=url, redeem=False)
    ctx.judge("single-use", bool(again.stopped), expected="a refusal", actual="another code")

    # On a slow link, the first request may have expired by now.
    if time.time() - pushed.received_at < pushed.need(int, "expires_in") / 2:
        expect_grant(ctx, "independent", await alice.attempt(pending, url=pending.page_url(pushed)))
