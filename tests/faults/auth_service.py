"""Faults of service tokens and of proxying."""

import time

from atcontract.protocol.jwt import read_jwt
from atcontract.protocol.keys import PrivateKey
from tests.faults.auth_kit import (
    APPVIEW,
    LOGINS,
    act_as,
    bearer,
    claims,
    owner,
    remember_session,
    signed,
    visit_upstream,
)
from tests.rig import Reply, error, fault, repair

CLAIMS, LIMITS = "auth.service-token.claims", "auth.service-token.limits"
UPLOAD, CREATION = "auth.inbound.upload", "auth.inbound.create-account"
FORWARDED, RELAYED = "proxy.request.forwarded", "proxy.response.relayed"
REFUSED = "proxy.request.refused"
MINT, ECHO = "server.getServiceAuth", "com.example.atcontract.*"


def reminted(name, trips, *, header=None, payload=lambda _: {}, bug=(), key=None, **how):
    """getServiceAuth's token with some fields changed, and properly signed again."""

    async def handler(call):
        reply = await call.success()
        jwt = read_jwt(reply.json["token"])
        fields = jwt.header | (header or {}), jwt.claims | payload(jwt.claims)
        reply.json["token"] = signed(key or call.key(jwt.claims["iss"]), *fields, **how)

    declared = fault(trips, on=MINT, bug=bug)(handler)
    declared.name = f"auth_service-{name}"
    return declared


TOKENS = [
    reminted(
        "wrong_header",
        {CLAIMS: ["jwt", "alg", "kid"]},
        header={"typ": None, "alg": "ES256", "kid": "atproto"},
    ),
    reminted(
        "issuer_with_a_fragment", {CLAIMS: "iss"}, payload=lambda c: {"iss": c["iss"] + "#atproto"}
    ),
    reminted(
        "audience_stripped",
        {CLAIMS: "aud-fragment"},
        payload=lambda c: {"aud": c["aud"].partition("#")[0]},
    ),
    reminted(
        "fixed_claims",
        {CLAIMS: ["aud", "lxm", "jti"]},
        payload=lambda _: {"aud": "did:web:appview.test", "lxm": None, "jti": "1"},
    ),
    reminted(
        "exp_in_milliseconds",
        {CLAIMS: "times", LIMITS: "exp-honoured"},
        payload=lambda c: {"exp": c["exp"] * 1000},
        bug="FB-37",
    ),
    reminted(
        "day_long_tokens", {CLAIMS: "short-lived"}, payload=lambda c: {"exp": c["iat"] + 86400}
    ),
    reminted(
        "asterisk_for_no_method",
        {CLAIMS: "no-lxm"},
        payload=lambda c: {"lxm": c.get("lxm", "*")},
        bug="FB-38",
    ),
    reminted(
        "slow_clock",
        {CLAIMS: "current"},
        payload=lambda c: {"iat": c["iat"] - 120, "exp": c["exp"] - 120},
        bug="FB-59",
    ),
    reminted("signed_by_another_key", {CLAIMS: "signature"}, key=PrivateKey.generate()),
    reminted("high_s_tokens", {CLAIMS: "low-s"}, high_s=True),
]


@fault({LIMITS: ["exp-honoured", "past"]}, on=MINT, bug="FB-37")
async def requested_exp_dropped(call):
    call.query.popall("exp", None)


@fault({LIMITS: ["distant", "account-methods"]}, on=MINT)
async def mints_whatever_is_asked(call):
    if not claims(call):
        return None
    did, now = claims(call)["sub"], int(time.time())
    payload = {**call.query, "iss": did, "iat": now, "exp": int(call.query.get("exp", now + 60))}
    return Reply(200, {"token": signed(call.key(did), {"alg": "ES256K"}, payload)})


@fault({UPLOAD: ["aud", "lxm", "signature"]}, on="repo.uploadBlob")
async def upload_trusts_the_issuer(call):
    if owner(call):
        act_as(call, owner(call)["accessJwt"])


upload_trusts_the_issuer.also(LOGINS)(remember_session)


@fault({UPLOAD: "accepted"}, on="repo.uploadBlob")
async def upload_takes_sessions_only(call):
    if "lxm" in claims(call):
        return error(400, "InvalidToken")


@repair({UPLOAD: "replay"}, on="repo.uploadBlob")
async def remembers_nonces(call):
    if claims(call).get("jti") in call.state:
        return error(401, "BadJwt")
    await call.success()
    call.state[claims(call)["jti"]] = True


def _created(call):
    return Reply(200, {"did": call.json["did"], "handle": "x.test", "accessJwt": "x"})


def overlooks(expectation, refusal):
    """createAccount goes ahead where the reference gives this error."""

    async def handler(call):
        if claims(call) and (await call.forward()).json.get("error") == refusal:
            return _created(call)

    declared = fault({CREATION: expectation}, on="server.createAccount")(handler)
    declared.name = f"auth_service-overlooks_{expectation}"
    return declared


OVERLOOKED = [
    overlooks("aud", "BadJwtAudience"),
    overlooks("lxm", "BadJwtLexiconMethod"),
    overlooks("expired", "JwtExpired"),
    overlooks("signature", "BadJwtSignature"),
]


@fault({CREATION: "both-curves"}, on="server.createAccount")
async def k256_only(call):
    if claims(call) and read_jwt(bearer(call)).header.get("alg") == "ES256":
        return error(401, "BadJwtSignature")


@repair({CREATION: "high-s"}, on="server.createAccount")
async def refuses_high_s(call):
    if claims(call) and read_jwt(bearer(call)).signature[32:33] >= b"\x80":
        return error(401, "BadJwtSignature")


@fault({FORWARDED: "arrives"}, on=ECHO)
async def proxies_queries_only(call):
    if call.method == "POST":
        return error(501, "MethodNotImplemented")


@fault({FORWARDED: ["intact", "labelers", "language"]}, on=ECHO)
async def request_rebuilt_from_a_dictionary(call):
    call.query = dict(call.query)
    for name in ("atproto-accept-labelers", "Accept-Language"):
        call.headers.popall(name, None)


@fault({FORWARDED: ["session-kept", "iss"]}, on=ECHO)
async def users_token_passed_on(call):
    return await visit_upstream(call, headers={"Authorization": call.headers["Authorization"]})


@repair({FORWARDED: "aud-fragment"}, on=ECHO)
async def audience_keeps_its_fragment(call):
    minted = await call.xrpc(MINT, aud=call.headers["atproto-proxy"], lxm=call.nsid)
    return await visit_upstream(call, headers={"Authorization": f"Bearer {minted.json['token']}"})


@fault({RELAYED: "cors"}, on=ECHO, bug="FB-02")
async def upstream_cors_replaces_our_own(call):
    (await call.success()).headers["Access-Control-Allow-Origin"] = "https://service.example.com"


@fault({RELAYED: "cors"}, on=ECHO)
async def cors_header_twice(call):
    (await call.success()).headers.add("Access-Control-Allow-Origin", "*")


@fault({RELAYED: ["labelers", "errors"]}, on=ECHO)
async def answer_rebuilt(call):
    reply = await call.forward()
    reply.headers.popall("atproto-content-labelers", None)
    return reply if reply.ok else error(502, "UpstreamFailure")


@fault({RELAYED: "body"}, on=ECHO)
async def answer_read_as_text(call):
    reply = await call.success()
    reply.body = reply.body.decode(errors="replace")


@fault({REFUSED: "no-session"}, on=ECHO)
async def proxies_for_strangers(call):
    if not bearer(call):
        return await visit_upstream(call)


@fault({REFUSED: "no-service"}, on=ECHO)
async def service_id_ignored(call):
    did = call.headers["atproto-proxy"].partition("#")[0]
    call.headers["atproto-proxy"] = f"{did}#atcontract_echo"


@fault({REFUSED: "not-xrpc"}, on="/com.example.*")
async def proxies_any_path(call):
    return await visit_upstream(call)


@repair({REFUSED: "not-nsid"}, on="/xrpc/com-example-*")
async def method_must_be_an_nsid(call):
    return error()


@fault({"proxy.request.own-methods": "answered"}, on=MINT, bug="FB-40")
async def header_forwards_everything(call):
    if "atproto-proxy" in call.headers:
        return await visit_upstream(call)


@repair({"proxy.account.inactive": "refused"}, on=ECHO)
async def proxy_checks_the_status(call):
    if (await call.xrpc("server.getSession")).json.get("active") is False:
        return error(401, "AccountDeactivated")


@fault({"proxy.feed.audience": "generator"}, on="app.bsky.feed.getFeed", bug="FB-39", stack=APPVIEW)
async def feed_token_for_the_appview(call):
    minted = await call.xrpc(MINT, aud=call.headers["atproto-proxy"], lxm=call.nsid)
    return await visit_upstream(call, headers={"Authorization": f"Bearer {minted.json['token']}"})


@fault({CREATION: "aud"}, on="server.createAccount")
async def ignores_the_service_in_aud(call):
    if "#" in claims(call).get("aud", ""):
        return _created(call)


@fault({CREATION: "kid"}, on="server.createAccount")
async def takes_any_key_of_the_issuer(call):
    if claims(call) and "kid" in read_jwt(bearer(call)).header:
        return _created(call)


@fault({CREATION: "no-lxm"}, on="server.createAccount")
async def token_for_no_method_opens_all(call):
    if claims(call) and "lxm" not in claims(call):
        return _created(call)


@fault({CLAIMS: "aud-fragment"}, on=MINT)
async def aud_must_be_a_bare_did(call):
    return error() if "#" in call.query.get("aud", "") else None


@fault({"proxy.request.app-methods": "honoured"}, on=["app.bsky.*", "chat.bsky.*"], bug="FB-65")
async def app_methods_go_to_the_default_service(call):
    return Reply(200, {})


@fault({"proxy.response.after-write": "shape"}, on="app.bsky.actor.getProfile", bug="FB-66")
async def overlaid_answers_keep_their_wrapper(call):
    reply = await call.success()
    if "atproto-repo-rev" in reply.headers:
        reply.json = {"encoding": "application/json", "body": reply.json}
