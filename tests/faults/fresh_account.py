"""Sessions, service auth and identity. See benchmarks/detection.py for what fresh faults are."""

from atcontract.protocol.keys import PrivateKey
from tests.rig import Reply, error, fault
from tests.rig.backstage import caller, jwt_parts, note_account, select, signed_jwt, token_of


def fields(call):
    return call.json if isinstance(call.json, dict) else {}


@fault({}, on="server.createSession", mode="mutate")
async def email_login_fails(call):
    """Only a handle or a DID finds the account. cocoon@dec202b"""
    if "@" in str(fields(call).get("identifier")):
        return error(401, "AuthenticationRequired", "Invalid identifier or password")


@fault({}, on="server.deleteSession", mode="mutate")
async def logout_revokes_nothing(call):
    """Tokens are checked by signature alone, so logout leaves them working. millipds@a2cbc49"""
    if jwt_parts(token_of(call))[1].get("scope") == "com.atproto.refresh":
        return Reply(200)


@fault({}, on="server.createAppPassword", mode="mutate")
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


@fault({}, on="server.refreshSession", mode="mutate")
async def refresh_lifts_app_password_limits(call):
    """A refreshed app-password session comes back with full access. XRPC spec, app passwords"""
    session = (await call.success()).json
    if "appPass" in jwt_parts(session["accessJwt"])[1]["scope"] and session["did"] in call.state:
        session["accessJwt"] = call.state[session["did"]]["accessJwt"]


refresh_lifts_app_password_limits.also("server.createAccount")(note_account)


@fault({}, on="server.resetPassword", mode="lifecycle")
async def reset_token_works_twice(call):
    """A password reset does not use up its token. Lexicon of resetPassword"""
    token = str(fields(call).get("token")).upper()
    for did in select(call, "account", "select did from email_token where token = ?", token):
        call.state[token] = did
    if not (await call.forward()).ok and token in call.state:
        change = {"did": call.state[token], "password": call.json.get("password")}
        return await call.xrpc("admin.updateAccountPassword", change, admin=True)


@fault({}, on="server.deleteAccount", mode="lifecycle")
async def deletion_ignores_password(call):
    """The mailed token is checked and the password is not. Lexicon of deleteAccount"""
    account = call.state.get(str(fields(call).get("did")))
    if account and isinstance(call.json.get("password"), str):
        call.json["password"] = account["password"]


deletion_ignores_password.also("server.createAccount")(note_account)


@fault({}, on=["repo.uploadBlob", "server.createAccount"], mode="lifecycle")
async def service_token_audience_unchecked(call):
    """A service token that was made for another service is accepted. cocoon@69a2f47"""
    header, claims = jwt_parts(token_of(call))
    if (await call.forward()).status == 401 and call.reply.json["error"] == "BadJwtAudience":
        for file in call.stack.folder.glob(f"*/actors/*/{claims['iss']}/key"):
            claims["aud"] = (await call.xrpc("server.describeServer")).json["did"]
            token = signed_jwt(PrivateKey("k256", file.read_bytes()), header, claims)
            call.headers["Authorization"] = f"Bearer {token}"
            if (await call.forward()).ok:
                break


@fault({}, on="server.getServiceAuth", mode="mutate")
async def service_token_typ_in_lower_case(call):
    """The typ of a service token is "jwt". tranquil@7c248be"""
    answer = (await call.success()).json
    header, claims = jwt_parts(answer["token"])
    answer["token"] = signed_jwt(call.key(claims["iss"]), header | {"typ": "jwt"}, claims)


@fault({}, on="server.getServiceAuth", mode="mutate")
async def service_token_cached(call):
    """The same request gets the same token again, jti and all. XRPC spec, inter-service auth"""
    answer = (await call.success()).json
    answer["token"] = call.state.setdefault((caller(call), *call.query.items()), answer["token"])


@fault({}, mode="mutate")
async def proxied_post_becomes_get(call):
    """The proxy passes on the URL, without the method or the body. cirrus@5bf8917"""
    if "atproto-proxy" in call.headers and call.method == "POST" and "com.atproto" not in call.path:
        call.method, call.body = "GET", b""
        call.headers.popall("Content-Type", None)


@fault({}, mode="mutate")
async def proxy_collapses_repeated_parameters(call):
    """The proxied query is rebuilt from a map, so an array keeps one item. XRPC spec"""
    if "atproto-proxy" in call.headers:
        call.query = type(call.query)(dict(call.query))


@fault({}, on="app.bsky.actor.getPreferences", mode="mutate", stack={"appview": True})
async def preferences_lose_unknown_fields(call):
    """Preferences are read back through typed structures. pegasus@05aa5c6"""
    known = {"$type", "enabled", "label", "labelerDid", "visibility", "items", "tags", "birthDate"}
    for preference in (await call.success()).json["preferences"]:
        if preference["$type"].startswith("app.bsky.actor.defs#"):
            for name in preference.keys() - known:
                del preference[name]


@fault({}, on="repo.describeRepo", mode="lifecycle")
async def did_document_cached_past_handle_change(call):
    """describeRepo keeps giving the DID document that it first fetched. cocoon@b207120"""
    repo = (await call.success()).json
    repo["didDoc"] = call.state.setdefault(repo["did"], repo["didDoc"])


@did_document_cached_past_handle_change.also(["identity.submitPlcOperation"])
async def _(call):
    call.state.pop(caller(call), None)


@fault({}, on="identity.updateHandle", mode="lifecycle")
async def old_handle_still_resolves(call):
    """A handle change adds the new name and leaves the old one. Handle spec"""
    for handle in select(call, "account", "select handle from actor where did = ?", caller(call)):
        call.state[handle] = caller(call)


@old_handle_still_resolves.also("identity.resolveHandle")
async def _(call):
    if not (await call.forward()).ok and (did := call.state.get(call.query.get("handle"))):
        return Reply(200, {"did": did})


@old_handle_still_resolves.also("/.well-known/atproto-did")
async def _(call):
    if not (await call.forward()).ok and (did := call.state.get(call.headers["Host"])):
        return Reply(body=did, headers={"Content-Type": "text/plain"})


@fault({}, on="identity.signPlcOperation", mode="lifecycle")
async def plc_operation_refuses_other_services(call):
    """Only the PDS service type is known, so a labeler cannot be added. tranquil@3018a20"""
    services = fields(call).get("services")
    if isinstance(services, dict) and services.keys() - {"atproto_pds"}:
        return error(400, "InvalidRequest", "Unknown service type")
