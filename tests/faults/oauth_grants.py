"""Faults between the user's decision and the end of a session."""

import time
from pathlib import Path

from yarl import URL

from tests.live.oauth.wire import PAR, REDIRECT, TOKEN, claims_of, forgiving, refusal, uses_oauth
from tests.rig import Reply, error, fault, repair
from tests.rig.reference import HURRY

FLOW, CONSENT = "oauth.grant.code-flow", "oauth.grant.consent"
BRIEF = {
    "stack": {"preload": [HURRY, Path(__file__).parents[1] / "live" / "oauth" / "brief.mjs"]},
    "options": {"allow_slow": True},
}


@fault({FLOW: ["code", "state", "iss"]}, on=REDIRECT, bug="FB-45")
async def answers_in_the_fragment(call):
    call.query["redirect_mode"] = "fragment"


@fault({"oauth.grant.client-variety": ["state", "redirect-query", "fragment"]}, on=REDIRECT)
async def pastes_the_redirect_together(call):
    back = call.query.pop("redirect_uri")
    pasted = "&".join(f"{name}={value}" for name, value in call.query.items())
    return Reply(303, headers={"Location": f"{back}?{pasted}"})


@fault({FLOW: "redirect"}, on="/oauth/authorize")
async def does_not_store_the_pushed_request(call):
    return refusal()


@fault({FLOW: "code"}, on=REDIRECT)
async def takes_an_approval_for_a_denial(call):
    del call.query["code"]
    call.query["error"] = "access_denied"


@fault({CONSENT: "iss"}, on=REDIRECT)
async def denies_without_the_issuer(call):
    if "error" in call.query:
        del call.query["iss"]


@fault({CONSENT: "denied"}, on=REDIRECT)
async def reports_a_denial_carelessly(call):
    if "error" in call.query:
        call.query["error"] = "denied"


@fault({FLOW: ["token-type", "scope", "no-store", "sub", "expires-in"]}, on=TOKEN)
async def answers_like_a_generic_server(call):
    reply = await call.success()
    del reply.json["scope"], reply.headers["Cache-Control"]
    reply.json.update(token_type="Bearer", sub="alice.test", expires_in="3600")


@repair({FLOW: "lifetime"}, on=TOKEN)
async def announces_a_short_lifetime(call):
    (await call.success()).json["expires_in"] = 300


@fault({CONSENT: "password"}, on="/@atproto/oauth-provider/~api/sign-in")
async def takes_any_password(call):
    if given := call.json:
        given["password"] = call.state.setdefault(given["username"], given["password"])


@fault(
    {
        "oauth.grant.code-misuse": [
            *("verifier", "no-verifier", "reused-challenge", "other-key", "announced-key"),
            *("no-proof", "other-client", "other-redirect"),
        ],
        "oauth.grant.code-replay": "once",
        "oauth.token.refresh-misuse": [
            *("reused", "other-client", "other-key", "no-proof", "access-token")
        ],
    },
    on=TOKEN,
)
async def issues_tokens_to_anyone(call):
    return await forgiving(call, "invalid_grant", "proof required")


@fault({"oauth.token.errors": "refused"}, on=TOKEN)
async def offers_client_credentials(call):
    return Reply(200, {}) if call.form.get("grant_type") == "client_credentials" else None


@fault({"oauth.grant.code-replay": "revokes"}, on=TOKEN)
async def forgets_spent_codes(call):
    if (code := call.form.get("code")) and code in call.state:
        return refusal("invalid_grant")
    await call.success()
    call.state[code] = True
    return None


@fault({"oauth.grant.scope-limits": "unrequested"}, on=PAR)
async def grants_all_that_is_declared(call):
    if call.form:
        call.form["scope"] = URL(call.form["client_id"]).query["scope"]


@fault({"oauth.grant.scope-limits": "undeclared"}, on=PAR)
async def drops_the_declared_scope(call):
    if declared := call.form.get("client_id"):
        wider = str(URL(declared).update_query(scope=call.form["scope"]))
        call.state[declared] = call.form["client_id"] = wider


@drops_the_declared_scope.also(["/oauth/authorize", TOKEN])
async def _(call):
    if fields := call.form if call.method == "POST" else call.query:
        fields["client_id"] = call.state[fields["client_id"]]


@fault(
    {
        "oauth.token.refresh": ["same-scope", "token-type"],
        "oauth.token.refresh-misuse": "wider-scope",
    },
    on=TOKEN,
)
async def renews_carelessly(call):
    if call.form.get("grant_type") == "refresh_token":
        reply = await call.success()
        reply.json.update(scope=call.form.get("scope", "atproto"), token_type="Bearer")


@fault({"oauth.token.refresh": "renewed"}, on=TOKEN)
async def does_not_store_the_rotated_token(call):
    if call.form.get("grant_type") == "refresh_token":
        (await call.success()).json["refresh_token"] = f"ref-{'0' * 64}"


@fault({"oauth.token.revocation": ["other-client", "repeated"]}, on="/oauth/revoke")
async def revokes_for_anyone_and_only_once(call):
    if (token := call.form.get("token")) in call.state:
        return refusal("invalid_token")
    if token:
        call.state[token] = "revoked"
    return Reply(200, {})


@revokes_for_anyone_and_only_once.also(TOKEN)
async def _(call):
    return refusal("invalid_grant") if call.form.get("refresh_token") in call.state else None


@fault({"oauth.token.refresh-misuse": "reuse-ends"}, on=TOKEN)
async def forgets_spent_refresh_tokens(call):
    if (token := call.form.get("refresh_token")) and token in call.state:
        return refusal("invalid_grant")
    await call.success()
    call.state[token] = True


@fault({"oauth.grant.code-replay": "others-remain"}, on=TOKEN)
async def a_replayed_code_ends_every_session(call):
    if call.state.get("replayed"):
        return refusal("invalid_grant")
    call.state["replayed"] = b"Invalid code" in (await call.forward()).body


@fault({CONSENT: "final"}, on="/@atproto/*/reject")
async def only_tells_the_client_of_a_denial(call):
    return Reply(200, {"url": "http://127.0.0.1/?error=access_denied"})


@fault({"oauth.token.refresh-misuse": "others-remain"}, on=TOKEN)
async def misuse_ends_every_session(call):
    if call.state.get("replayed"):
        return refusal("invalid_grant")
    call.state["replayed"] = b"replayed" in (await call.forward()).body


@fault({"oauth.token.many-sessions": "newest"}, on=TOKEN, options={"allow_load": True})
async def drops_the_newest_sessions_past_a_limit(call):
    """tranquil-pds@a13343e"""
    if call.form.get("refresh_token") in call.state.setdefault("sessions", [])[100:]:
        return refusal("invalid_grant")
    call.state["sessions"].append((await call.success()).json["refresh_token"])


@fault({"oauth.grant.silent": ["unapproved", "wider-scope", "signed-out", "public"]}, on=PAR)
async def approves_whatever_asks_for_no_prompt(call):
    silent = call.form.pop("prompt", None) == "none"
    pushed = (await call.success()).json
    call.state[pushed["request_uri"]] = silent and call.form["redirect_uri"]


@approves_whatever_asks_for_no_prompt.also("/oauth/authorize")
async def _(call):
    if back := call.state.get(call.query.get("request_uri")):
        return Reply(303, headers={"Location": f"{back}?code=unasked"})


@fault({"oauth.token.revocation": ["refresh-ends", "access-ends"]}, on="/oauth/revoke")
async def only_pretends_to_revoke(call):
    return Reply(200, {})


@fault({"oauth.token.errors": ["status", "error-code"]}, on=TOKEN)
async def crashes_on_a_bad_grant(call):
    reply = await call.forward()
    if b"invalid_grant" in reply.body:
        reply.status, reply.body = 500, "Internal Server Error"


@fault({"oauth.expiry.access-token": "refreshable"}, on=TOKEN, bug="FB-42", **BRIEF)
async def purges_the_session_with_its_access_token(call):
    if call.state.get(call.form.get("refresh_token"), float("inf")) < time.time():
        return refusal("invalid_grant")
    tokens = (await call.success()).json
    call.state[tokens["refresh_token"]] = time.time() + tokens["expires_in"]
    return None


@fault(
    {
        "oauth.expiry.access-token": ["challenge", "invalid-token"],
        "oauth.expiry.code": "invalid-grant",
        "oauth.expiry.nonce": "overlaps",
    },
    on="server.getSession",
    bug="FB-41",
    **BRIEF,
)
async def handles_expiry_abruptly(call):
    if uses_oauth(call) and b"invalid_token" in (await call.forward()).body:
        return error(400, "ExpiredToken")
    return None


@handles_expiry_abruptly.also(TOKEN)
async def _(call):
    return refusal("expired_code") if b"code has expired" in (await call.forward()).body else None


@handles_expiry_abruptly.also(PAR)
async def _(call):
    reply = await call.success()
    if claims_of(call.headers["DPoP"])["nonce"] != reply.headers["DPoP-Nonce"]:
        return refusal("use_dpop_nonce", like=reply)
    return None


@fault({"oauth.expiry.request-uri": "refused"}, on=PAR, **BRIEF)
async def keeps_a_request_longer_than_it_says(call):
    (await call.success()).json["expires_in"] = 1


@fault(
    {"oauth.token.revocation": "invalid-grant", "oauth.par.invalid-requests": "error-name"},
    on=[PAR, TOKEN],
)
async def knows_one_error_code(call):
    reply = await call.forward()
    if reply.status == 400 and b"use_dpop_nonce" not in reply.body:
        return refusal(like=reply)


@fault({"oauth.grant.silent": "chosen"}, on="/@atproto/oauth-provider/~api/consent")
async def remembers_accounts_for_every_browser(call):
    if b"error=" in (await call.forward()).body:
        return Reply(200, {"url": "http://127.0.0.1/back?code=unproven"})
