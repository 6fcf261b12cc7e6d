"""Changes that do nothing, end too little, or reach another account."""

from tests.faults.auth_kit import bearer
from tests.rig import Reply, error, fault
from tests.rig.backstage import caller, fields, select


async def _readdress_others(call, did):
    """Give a new address to each other account that signed up during this run."""
    for number, other in enumerate(call.state.get("accounts", set()) - {did}):
        change = {"account": other, "email": f"{number}.{other[-12:]}@example.org"}
        await call.xrpc("admin.updateAccountEmail", change, admin=True)


async def _remember_account(call):
    call.state.setdefault("accounts", set()).add((await call.success()).json["did"])


@fault({"changes.signup.session": "refresh"}, on="server.createAccount")
async def signup_session_not_stored(call):
    """Signup signs a refresh token, and keeps no record of it. Lexicon of createAccount"""
    call.state[(await call.success()).json["refreshJwt"]] = True


@signup_session_not_stored.also("server.refreshSession")
async def _(call):
    if bearer(call) in call.state:
        return error(400, "ExpiredToken", "Token has been revoked")


@fault(
    {"changes.admin.effects": ("email", "handle", "password", "deactivated")},
    on=["com.atproto.admin.updateAccount*", "admin.updateSubjectStatus"],
)
async def admin_changes_do_nothing(call):
    """The administrator's procedures answer 200 and change nothing. Their lexicons"""
    if subject := fields(call).get("subject"):
        return Reply(200, {"subject": subject})
    if fields(call):
        return Reply(200)


@fault({"changes.app-password.apart": "others-untouched"}, on="server.revokeAppPassword")
async def app_password_revoked_by_name_alone(call):
    """Revoking an app password revokes everybody's of that name. XRPC spec, app passwords"""
    await call.success()
    for credentials in call.state.get(call.json["name"], []):
        call.headers["Authorization"] = credentials
        await call.xrpc("server.revokeAppPassword", call.json)


@app_password_revoked_by_name_alone.also("server.createAppPassword")
async def _(call):
    name = (await call.success()).json["name"]
    call.state.setdefault(name, []).append(call.headers["Authorization"])


@fault({"changes.email.old-tokens": "reset-ended"}, on="server.updateEmail")
async def reset_token_outlives_address(call):
    """A change of address leaves the mailed tokens in place."""
    did = caller(call)
    for token in select(call, "account", "select token from email_token where did = ?", did):
        call.state[token] = did


@reset_token_outlives_address.also("server.resetPassword")
async def _(call):
    if did := call.state.get(str(fields(call).get("token")).upper()):
        change = {"did": did, "password": call.json["password"]}
        return await call.xrpc("admin.updateAccountPassword", change, admin=True)


@fault({"changes.takedown.credentials": "password-needed"}, on="server.createSession")
async def taken_down_needs_no_password(call):
    """With allowTakendown, the password is not compared. XRPC spec, authentication"""
    if fields(call).get("allowTakendown"):
        call.json["password"] = call.json["password"].removeprefix("not-")


@fault({"changes.deletion.others": "others-untouched"}, on="server.deleteAccount")
async def deletion_reaches_other_accounts(call):
    """Blanking the deleted account's address overwrites everybody's. Lexicon of deleteAccount"""
    await call.success()
    await _readdress_others(call, call.json["did"])


deletion_reaches_other_accounts.also("server.createAccount")(_remember_account)


@fault({"changes.logout.others": "own-sessions"}, on="server.deleteSession")
async def logout_ends_every_session(call):
    """Logging out ends all of the account's sessions. Lexicon of deleteSession"""
    await call.success()
    call.state[caller(call)] = True


@logout_ends_every_session.also("server.refreshSession")
async def _(call):
    if caller(call) in call.state:
        return error(400, "ExpiredToken", "Token has been revoked")


@fault(
    {"changes.deletion.by-admin": ("gone", "announced", "unknown")},
    on="admin.deleteAccount",
    options={"timeout": 3},
)
async def admin_deletion_does_nothing(call):
    """An administrator's deletion answers 200 and leaves the account. Its lexicon"""
    # Later calls go through, for the clean-up.
    if fields(call).get("did") and call.state.setdefault("first", call) is call:
        return Reply(200)


@fault(
    {"changes.takedown.credentials": ("shown-to-admin", "frozen")},
    on=["admin.getSubjectStatus", "repo.uploadBlob"],
)
async def takedown_is_half_kept(call):
    """getSubjectStatus and uploadBlob do not know of a takedown."""
    reply = await call.forward()
    if reply.json.get("error") == "AccountTakedown":
        return Reply(200)
    reply.json.pop("takedown", None)
