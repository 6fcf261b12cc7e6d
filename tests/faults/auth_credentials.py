"""Faults in signing in and out, app passwords and what a session may forward."""

from atcontract.protocol.jwt import read_jwt
from atcontract.protocol.keys import PrivateKey
from tests.faults.auth_kit import APPVIEW, act_as, bearer, claims, remember_session, signed
from tests.rig import Reply, error, fault
from tests.rig.backstage import caller, fields


@fault({"auth.session.login": "by-email"}, on="server.createSession")
async def email_login_fails(call):
    """Only a handle or a DID finds the account. cocoon@dec202b"""
    if "@" in str(fields(call).get("identifier")):
        return error(401, "AuthenticationRequired", "Invalid identifier or password")


@fault({"auth.session.refresh": "ends"}, on="server.deleteSession")
async def logout_revokes_nothing(call):
    """Tokens are checked by signature alone, so logout leaves them working. millipds@a2cbc49"""
    if claims(call).get("scope") == "com.atproto.refresh":
        return Reply(200)


@fault({"auth.app-password.revocation": "sessions-end"}, on="server.createAppPassword")
async def revoked_app_password_keeps_sessions(call):
    """Revoking an app password stops new logins only. XRPC spec, app passwords"""
    made = (await call.success()).json
    call.state[caller(call), made["name"]] = made["password"]


@revoked_app_password_keeps_sessions.also("server.revokeAppPassword")
async def _(call):
    name = str(fields(call).get("name"))
    if (caller(call), name) in call.state and (await call.xrpc("server.listAppPasswords")).ok:
        call.state.setdefault("revoked", []).append(call.state[caller(call), name])
        return Reply(200)


@revoked_app_password_keeps_sessions.also("server.listAppPasswords")
async def _(call):
    listed, revoked = (await call.success()).json["passwords"], call.state.get("revoked", [])
    listed[:] = [it for it in listed if call.state.get((caller(call), it["name"])) not in revoked]


@revoked_app_password_keeps_sessions.also("server.createSession")
async def _(call):
    if fields(call).get("password") in call.state.get("revoked", []):
        return error(401, "AuthenticationRequired", "Invalid identifier or password")


@fault({"auth.app-password.limits": "after-refresh"}, on="server.refreshSession")
async def refresh_lifts_app_password_limits(call):
    """A refreshed app-password session comes back with full access. XRPC spec, app passwords"""
    session = (await call.success()).json
    if "appPass" in read_jwt(session["accessJwt"]).claims["scope"] and session["did"] in call.state:
        session["accessJwt"] = call.state[session["did"]]["accessJwt"]


refresh_lifts_app_password_limits.also("server.createAccount")(remember_session)


@fault({"auth.inbound.upload": "aud"}, on=["repo.uploadBlob", "server.createAccount"])
async def service_token_audience_unchecked(call):
    """A service token that was made for another service is accepted. cocoon@69a2f47"""
    jwt = read_jwt(bearer(call))
    if (await call.forward()).status == 401 and call.reply.json["error"] == "BadJwtAudience":
        for file in call.stack.folder.glob(f"*/actors/*/{jwt.claims['iss']}/key"):
            ours = {"aud": (await call.xrpc("server.describeServer")).json["did"]}
            act_as(
                call, signed(PrivateKey("k256", file.read_bytes()), jwt.header, jwt.claims | ours)
            )
            if (await call.forward()).ok:
                break


@fault({"auth.service-token.claims": "jwt"}, on="server.getServiceAuth")
async def service_token_typ_in_lower_case(call):
    """The typ of a service token is "jwt". tranquil@7c248be"""
    answer = (await call.success()).json
    jwt = read_jwt(answer["token"])
    answer["token"] = signed(call.key(jwt.claims["iss"]), jwt.header | {"typ": "jwt"}, jwt.claims)


@fault({"auth.service-token.claims": "jti"}, on="server.getServiceAuth")
async def service_token_cached(call):
    """The same request gets the same token again, jti and all. XRPC spec, inter-service auth"""
    answer = (await call.success()).json
    answer["token"] = call.state.setdefault((caller(call), *call.query.items()), answer["token"])


@fault({"proxy.request.forwarded": "intact"})
async def proxied_post_becomes_get(call):
    """The proxy passes on the URL, without the method or the body. cirrus@5bf8917"""
    if "atproto-proxy" in call.headers and call.method == "POST" and "com.atproto" not in call.path:
        call.method, call.body = "GET", b""
        call.headers.popall("Content-Type", None)


@fault({"proxy.request.forwarded": "intact"})
async def proxy_collapses_repeated_parameters(call):
    """The proxied query is rebuilt from a map, so an array keeps one item. XRPC spec"""
    if "atproto-proxy" in call.headers:
        call.query = type(call.query)(dict(call.query))


@fault(
    {"auth.preferences.round-trip": "unknown-kept"},
    on="app.bsky.actor.getPreferences",
    stack=APPVIEW,
)
async def preferences_lose_unknown_fields(call):
    """Preferences are read back through typed structures. pegasus@05aa5c6"""
    known = {"$type", "enabled", "label", "labelerDid", "visibility", "items", "tags", "birthDate"}
    for preference in (await call.success()).json["preferences"]:
        if preference["$type"].startswith("app.bsky.actor.defs#"):
            for name in preference.keys() - known:
                del preference[name]
