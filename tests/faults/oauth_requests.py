"""Faults in pushed requests, and in how clients are identified."""

import time

from yarl import URL

from tests.live.oauth.wire import PAR, TOKEN, claims_of, forgiving, refusal
from tests.rig import Reply, fault, repair

INVALID, METADATA = "oauth.par.invalid-requests", "oauth.client.metadata"


@fault({"oauth.par.accepted": "accepted"}, on=PAR, bug="FB-55")
async def compares_htu_with_an_inner_address(call):
    return refusal("invalid_dpop_proof", like=await call.forward())


@fault({"oauth.par.accepted": "accepted"}, on=PAR)
async def offers_oauth_and_takes_no_push(call):
    """As millipds does."""
    return Reply(400, "400: Bad Request")


@fault({METADATA: "web"}, on=PAR)
async def reads_each_client_and_takes_none(call):
    await call.success()
    return refusal("invalid_client")


@fault({"oauth.par.required": ["other-browser", "independent"]}, on="/oauth/authorize")
async def keeps_poor_track_of_requests(call):
    """It forgets a visit by a browser that is not signed in, and clears all after a reuse."""
    if "Cookie" not in call.headers and call.state:
        return Reply(200, "Sign in")
    if call.state.get("reused"):
        return refusal()
    uri = call.query.get("request_uri")
    call.state |= {"reused": uri in call.state, uri: True}


@fault({"oauth.par.accepted": ["status", "expires-in"]}, on=PAR)
async def answers_a_push_loosely(call):
    reply = await call.success()
    reply.status, reply.json["expires_in"] = 200, str(reply.json["expires_in"])


@fault(
    {"oauth.par.accepted": "empty-parameters", "oauth.grant.client-variety": "empty-parameters"},
    on=[PAR, TOKEN],
    bug="FB-46",
)
async def reads_an_empty_assertion_as_real(call):
    if call.form.get("client_assertion") == "":
        return refusal("invalid_client")
    return None


@fault({INVALID: "redirect-uri", METADATA: "declared-redirect"}, on=PAR, bug="FB-44")
async def takes_any_redirect_uri(call):
    return await forgiving(call, "Invalid redirect_uri")


@fault({INVALID: ["no-pkce", "plain-pkce", "response-type"]}, on=PAR)
async def fills_in_what_a_push_got_wrong(call):
    call.form.setdefault("code_challenge", "x" * 43)
    call.form.update(code_challenge_method="S256", response_type="code")


@repair({INVALID: ["no-state", "request-uri"]}, on=PAR)
async def polices_state_and_request_uri(call):
    return refusal() if not call.form.get("state") or "request_uri" in call.form else None


@fault({INVALID: "dpop-jkt"}, on=PAR)
async def ignores_dpop_jkt(call):
    call.form.pop("dpop_jkt", None)


@fault({"oauth.par.accepted": "dpop-jkt"}, on=PAR)
async def refuses_dpop_jkt(call):
    return refusal() if "dpop_jkt" in call.form else None


@repair({"oauth.par.required": "inline"}, on="/oauth/authorize")
async def insists_on_a_push(call):
    return None if "request_uri" in call.query else refusal()


@fault({"oauth.par.required": "other-client"}, on=PAR)
async def ignores_the_client_id_in_the_address(call):
    pushed = (await call.success()).json
    call.state[pushed["request_uri"]] = call.form["client_id"]


@ignores_the_client_id_in_the_address.also("/oauth/authorize")
async def _(call):
    if pusher := call.state.get(call.query.get("request_uri")):
        call.query["client_id"] = pusher


@fault({"oauth.client.localhost": "accepted"}, on=PAR)
async def reads_no_localhost_parameters(call):
    return refusal() if call.form.get("client_id", "").startswith("http://localhost?") else None


@fault({"oauth.client.localhost": "any-port"}, on=PAR)
async def compares_loopback_ports(call):
    return refusal() if URL(call.form.get("redirect_uri", "")).explicit_port else None


@fault({"oauth.client.localhost": "exact"}, on=PAR)
async def takes_anything_like_localhost(call):
    if given := call.form.get("client_id"):
        call.form["client_id"] = f"http://localhost?{given.partition('?')[2]}"


@fault(
    {METADATA: ["https", "fetch", "own-id", "complete", "web-redirect", "native-scheme"]}, on=PAR
)
async def validates_no_metadata(call):
    return await forgiving(call, "invalid_client", "invalid_redirect_uri")


@fault(
    {
        "oauth.client.assertions": [
            *("missing", "signature", "subject", "expired", "audience", "no-jti", "replayed"),
            "no-kid",
        ]
    },
    on=PAR,
)
async def verifies_no_assertion(call):
    return await forgiving(call, "client_assertion", "jti reused")


@fault({"oauth.client.assertions": "aged"}, on=PAR)
async def wants_a_brand_new_assertion(call):
    assertion = call.form.get("client_assertion")
    return refusal() if assertion and claims_of(assertion)["iat"] < time.time() - 25 else None


@repair({"oauth.client.assertions": "clock-skew"}, on=PAR, bug="FB-60")
async def allows_for_clock_skew(call):
    return await forgiving(call, "should be in the past")


@fault({"oauth.client.confidential-session": ["exchange", "refresh", "same-key"]}, on=TOKEN)
async def authenticates_clients_at_the_push_only(call):
    return await forgiving(call, "client_assertion", "different key")
