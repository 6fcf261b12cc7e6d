"""Faults of passwords, sessions, app passwords and the walls between accounts."""

from pathlib import Path

import aiohttp

from tests.faults.auth_kit import APPVIEW, LOGINS, act_as, bearer, claims, owner, remember_session
from tests.rig import Reply, error, fault, repair
from tests.rig.reference import HURRY

LOGIN, REFRESH = "auth.session.login", "auth.session.refresh"
FORGED, KINDS = "auth.token.forged", "auth.token.kinds"
REVOCATION, LIMITS = "auth.app-password.revocation", "auth.app-password.limits"
PRIVATE, PREFERENCES = "auth.isolation.private-state", "auth.preferences.round-trip"
SHORT_SESSIONS = Path(__file__).with_name("auth_short_sessions.mjs")
PUT_PREFERENCES, GET_PREFERENCES = "app.bsky.actor.putPreferences", "app.bsky.actor.getPreferences"


def remembering(declared):
    return declared.also(LOGINS)(remember_session)


def is_app_session(call):
    return claims(call).get("scope", "").startswith("com.atproto.appPass")


@fault({LOGIN: ["any-case", "by-did", "by-email"]}, on="server.createSession")
async def login_by_exact_handle_only(call):
    if call.json and not call.json["identifier"].endswith(".test"):
        return error(401, "AuthenticationRequired")


@remembering
@fault({LOGIN: "wrong-password"}, on="server.createSession")
async def password_compared_by_prefix(call):
    known = call.json and call.state.get(call.json["identifier"])
    if known and call.json["password"].startswith(known["password"]):
        call.json["password"] = known["password"]


@fault({LOGIN: "lowercase"}, on="server.createSession")
async def login_echoes_the_handle_as_typed(call):
    reply = await call.success()
    if call.json["identifier"].isupper():
        reply.json["handle"] = call.json["identifier"]


@fault({LOGIN: "token-works", REFRESH: "renews"}, on=["server.*Session"])
async def session_tokens_swapped(call):
    session = (await call.success()).json or {}
    if "accessJwt" in session:
        session["accessJwt"] = session["refreshJwt"]


@fault({REFRESH: "renews-again"}, on="server.refreshSession")
async def new_refresh_token_never_stored(call):
    reply = await call.success()
    await call.xrpc("server.deleteSession", {})
    reply.json["refreshJwt"] += "x"


@fault({REFRESH: "ends"}, on="server.deleteSession")
async def logout_does_nothing(call):
    return Reply(200)


@fault({REFRESH: "ended-error"}, on="server.refreshSession")
async def ended_session_gets_a_vague_error(call):
    if not (await call.forward()).ok:
        return error()


@fault(
    {"auth.session.expiry": "signalled"},
    on=["server.getSession", "/xrpc/com.example.*"],
    bug="FB-35",
    stack={"second_pds": False, "preload": [HURRY, SHORT_SESSIONS]},
)
async def expired_token_called_invalid(call):
    if (await call.forward()).json.get("error") == "ExpiredToken":
        return error(400, "InvalidToken")


@remembering
@fault({FORGED: "access"}, on="repo.createRecord")
async def writes_take_unsigned_tokens(call):
    if bearer(call).endswith(".") and owner(call):
        act_as(call, owner(call)["accessJwt"])


@remembering
@fault({FORGED: "refresh"}, on="server.refreshSession")
async def refresh_token_decoded_but_not_verified(call):
    if session := call.state.get(("latest", claims(call).get("sub"))):
        act_as(call, session["refreshJwt"])


@remembering
@fault({KINDS: ["refresh-as-access", "service-as-access"]}, on="server.getSession")
async def any_signed_token_is_a_session(call):
    if owner(call):
        act_as(call, owner(call)["accessJwt"])


@remembering
@fault({KINDS: "access-as-refresh"}, on="server.refreshSession")
async def access_token_refreshes(call):
    if claims(call).get("scope") == "com.atproto.access":
        act_as(call, owner(call)["refreshJwt"])


@fault({REVOCATION: ["revoked", "sessions-end", "listed"]}, on="server.revokeAppPassword")
async def revocation_does_nothing(call):
    return Reply(200)


@fault({REVOCATION: "others-kept"}, on="server.revokeAppPassword")
async def revocation_takes_all(call):
    for each in (await call.xrpc("server.listAppPasswords")).json["passwords"]:
        await call.xrpc("server.revokeAppPassword", {"name": each["name"]})


@fault({REVOCATION: "logs-in"}, on="repo.createRecord")
async def app_passwords_cannot_write(call):
    if is_app_session(call):
        return error(400, "InvalidToken")


async def _as_the_owner(call):
    if is_app_session(call):
        act_as(call, owner(call)["accessJwt"])


@remembering
@fault({LIMITS: "no-creating"}, on="server.createAppPassword")
async def privileged_means_everything(call):
    if claims(call).get("scope") == "com.atproto.appPassPrivileged":
        await _as_the_owner(call)


@remembering
@fault({LIMITS: "after-refresh"}, on="server.refreshSession")
async def refresh_forgets_the_app_password(call):
    (await call.success()).json["accessJwt"] = owner(call)["accessJwt"]


@remembering
@fault({LIMITS: "unprivileged"}, on="server.getServiceAuth", bug="FB-36")
async def any_app_password_gets_a_chat_token(call):
    await _as_the_owner(call)


@remembering
@fault({"proxy.chat.privilege": "withheld"}, on="chat.bsky.*", bug="FB-36")
async def any_app_password_reaches_chat(call):
    await _as_the_owner(call)


@repair(
    {LIMITS: ["no-revoking", "status"]}, on=["server.revokeAppPassword", "server.createAppPassword"]
)
async def app_passwords_manage_none(call):
    if is_app_session(call):
        return error(403, "Forbidden")


@remembering
@fault(
    {
        "auth.app-password.account-safe": [
            "no-email-change",
            "no-identity-change",
            "no-deactivation",
            "no-requests",
        ]
    },
    on=["server.*Account*", "server.updateEmail", "identity.*"],
)
async def app_password_is_a_full_session(call):
    if call.nsid.endswith("createAccount"):
        await remember_session(call)
    await _as_the_owner(call)


@remembering
@fault({"auth.app-password.account-safe": "no-deletion"}, on="server.deleteAccount")
async def any_password_deletes(call):
    if call.json and call.json["did"] in call.state:
        call.json["password"] = call.state[call.json["did"]]["password"]


def _as_admin(call):
    call.headers["Authorization"] = aiohttp.encode_basic_auth("admin", call.stack.admin_password)


@fault({"auth.admin.reads": "user-token"}, on="admin.getInviteCodes")
async def one_admin_query_takes_any_session(call):
    if claims(call):
        _as_admin(call)


@fault({"auth.admin.reads": "other-password"}, on="admin.*")
async def empty_admin_password_works(call):
    if call.headers.get("Authorization") == aiohttp.encode_basic_auth("admin", ""):
        _as_admin(call)


@fault({"auth.admin.writes": "user-token"}, on="server.createInviteCodes")
async def users_mint_invites(call):
    _as_admin(call)


@remembering
@fault({"auth.isolation.writes": ["refused", "untouched"]}, on="repo.deleteRecord")
async def owner_unchecked_for_a_handle(call):
    if call.json and not call.json["repo"].startswith("did:"):
        act_as(call, call.state[call.json["repo"]]["accessJwt"])


@repair({"auth.isolation.writes": "status"}, on=["repo.*Record", "repo.applyWrites"])
async def foreign_write_is_forbidden(call):
    if (await call.forward()).status == 401:
        return error(403, "Forbidden")


@fault({PRIVATE: "hidden-from-public"}, on="repo.describeRepo")
async def description_shows_the_email(call):
    reply = await call.success()
    account = await call.xrpc("admin.getAccountInfo", admin=True, did=reply.json["did"])
    reply.json["email"] = account.json["email"]


@fault({PRIVATE: "hidden-from-users"}, on="server.listAppPasswords")
async def app_passwords_listed_for_everyone(call):
    (await call.success()).json["passwords"] += call.state.get("all", [])


@app_passwords_listed_for_everyone.also("server.createAppPassword")
async def _(call):
    created = (await call.success()).json
    call.state.setdefault("all", []).append({key: created[key] for key in ("name", "createdAt")})


@fault({PRIVATE: "own-revocation"}, on="server.revokeAppPassword")
async def revocation_by_name_alone(call):
    if call.json:
        act_as(call, call.state[call.json["name"]])


@revocation_by_name_alone.also("server.createAppPassword")
async def _(call):
    if call.json:
        call.state[call.json["name"]] = bearer(call)


@fault({PRIVATE: "own-passwords"}, on="server.createSession")
async def app_password_looked_up_without_its_account(call):
    if call.json:
        call.json["identifier"] = call.state.get(call.json["password"], call.json["identifier"])


@app_password_looked_up_without_its_account.also("server.createAppPassword")
async def _(call):
    call.state[(await call.success()).json["password"]] = claims(call)["sub"]


@fault({PREFERENCES: "unchanged"}, on=PUT_PREFERENCES, stack=APPVIEW)
async def one_preference_of_each_type(call):
    if call.json:
        call.json["preferences"] = [*{p["$type"]: p for p in call.json["preferences"]}.values()]


@fault({PREFERENCES: "unknown-kept"}, on=GET_PREFERENCES, stack=APPVIEW)
async def unknown_preference_fields_dropped(call):
    for preference in (await call.success()).json["preferences"]:
        preference.pop("atcontract", None)


@fault({PREFERENCES: "replaced"}, on=PUT_PREFERENCES, stack=APPVIEW)
async def preferences_merged(call):
    if call.json:
        call.json["preferences"] += (await call.xrpc(GET_PREFERENCES)).json["preferences"]


@fault({PRIVATE: "hidden-from-users"}, on=GET_PREFERENCES, stack=APPVIEW)
async def one_set_of_preferences_for_all(call):
    return Reply(200, {"preferences": call.state.get("shared", [])})


@one_set_of_preferences_for_all.also(PUT_PREFERENCES)
async def _(call):
    if call.json:
        call.state["shared"] = call.json["preferences"]
