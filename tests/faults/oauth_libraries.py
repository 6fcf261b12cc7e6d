"""Faults that the run's own client would not meet, and apps on the makers' libraries do."""

from tests.live.oauth.wire import PAR, REDIRECT, TOKEN, client_keys, refusal
from tests.rig import Reply, fault

LIBRARIES = "oauth.client.libraries"


@fault({LIBRARIES: "pushes"}, on=PAR)
async def spends_the_assertion_before_the_nonce(call):
    assertion = call.form.get("client_assertion")
    if assertion and assertion in call.state:
        return refusal("invalid_client")
    call.state[assertion] = True


@fault({LIBRARIES: "pushes"}, on=PAR)
async def refuses_a_key_with_further_uses(call):
    """Web Crypto imports no ECDSA key whose key_ops has encrypt. cirrus@127f3db"""
    if call.form.get("client_assertion"):
        keys = await client_keys(call)
        if "encrypt" in keys[0].get("key_ops", []):
            return refusal("invalid_client")


@fault(
    {LIBRARIES: ["discovers", "returns", "exchanges", "calls", "refreshes", "signs-out"]},
    on="/.well-known/oauth-protected-resource",
)
async def was_tried_with_one_client_only(call):
    """Each of these stops another library, so that one run shows them all."""
    (await call.success()).json["resource"] += "/"


@was_tried_with_one_client_only.also(REDIRECT)
async def _(call):
    call.query["redirect_mode"] = "query"


@was_tried_with_one_client_only.also(TOKEN)
async def _(call):
    if call.form.get("refresh_token") == "" and call.form.get("client_assertion"):
        return refusal()
    if call.form.get("grant_type") == "refresh_token":
        del (await call.success()).json["sub"]


@was_tried_with_one_client_only.also("server.getSession")
async def _(call):
    if b"use_dpop_nonce" in (reply := await call.forward()).body:
        reply.headers["WWW-Authenticate"] = "DPoP error=use_dpop_nonce"


@was_tried_with_one_client_only.also("/oauth/revoke")
async def _(call):
    return Reply(200, {}, headers={"Access-Control-Allow-Origin": "*"})
