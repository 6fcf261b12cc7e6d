"""Guards that miss a branch, and refusals in the wrong form."""

import re

import aiohttp

from atcontract.protocol.errors import ProtocolError
from atcontract.protocol.jwt import read_jwt
from atcontract.protocol.repo import verify_repo
from tests.faults.auth_kit import act_as, bearer, claims, remember_session
from tests.rig import error, fault
from tests.rig.backstage import caller, fields, select

INBOUND = "auth.inbound.create-account"
INVITES = {"invites": True}


@fault({"auth.token.kinds": "answered"}, on="server.getSession")
async def token_without_method_crashes(call):
    """A service token without lxm makes the handler panic. haileyok/cocoon@05a3665"""
    if "iss" in claims(call) and "lxm" not in claims(call):
        call.hang_up()


@fault(
    {"auth.admin.reads": "status", "auth.inbound.upload": "status"},
    on=["com.atproto.admin.get*", "repo.uploadBlob"],
)
async def refused_credentials_give_400(call):
    """Credentials that are refused get 400. blacksky-algorithms/rsky@b302c074"""
    if (await call.forward()).status == 401:
        return error(400, "InvalidRequest", "AuthRequired")


@fault({INBOUND: ("iss", "malformed")}, on="server.createAccount")
async def service_token_read_carelessly(call):
    """An issuer with no key is a crash, and what follows the signature is ignored."""
    token = ".".join(bearer(call).split(".")[:3])
    if read_jwt(token):
        call.headers["Authorization"] = f"Bearer {token}"
    if b"resolve iss" in (await call.forward()).body:
        return error(500, "InternalServerError")


@fault({"migration.inbound.did-web": "plain-document"}, on="server.createAccount")
async def did_document_needs_context(call):
    """A DID document without @context does not resolve. futurGH/pegasus@b0fa75d"""
    did = str(fields(call).get("did"))
    if did.startswith("did:web:") and "@context" not in await _from_site(call, did[8:], "did.json"):
        return error(401, "AuthenticationRequired", "could not resolve iss did")


@fault({"identity.handle.ownership": "trimmed"}, on="identity.updateHandle")
async def handle_answer_not_trimmed(call):
    """A newline after the DID keeps a handle from resolving. futurGH/pegasus@1a841c3"""
    handle = fields(call).get("handle", "")
    if ".site." in handle and (await _from_site(call, handle, "atproto-did")).endswith("\n"):
        return error(400, "InvalidRequest", "External handle did not resolve to DID")


async def _from_site(call, host, name):
    url = f"http://{call.stack.options()['fixture_listen']}/.well-known/{name}"
    async with aiohttp.request("GET", url, headers={"Host": host}) as answer:
        return await answer.text()


@fault({"migration.import.repeated": "former-key"}, on="repo.importRepo")
async def import_demands_the_present_key(call):
    """An active account takes no export that another key signed. Bogay/tranquil-pds@3b07cdf"""
    if (await call.xrpc("server.getSession")).json.get("active"):
        try:
            verify_repo(call.body, key=call.key(caller(call)).public_key)
        except ProtocolError:
            return error(400, "InvalidRequest", "The commit's signature is wrong")


@fault(
    {"account.signup.invites": ("code-raced", "code-disabled")},
    on="server.createAccount",
    stack=INVITES,
)
async def invite_spent_twice_in_race(call):
    """A code is looked at before a signup and spent after it. haileyok/cocoon@ed1117d

    Nor does that look notice a disabled code.
    """
    code = fields(call).get("inviteCode")
    known = select(call, "account", "select 1 from invite_code where code = ?", code)
    if not known or code in call.state:
        return error(400, "InvalidInviteCode")
    minted = await call.xrpc("server.createInviteCode", {"useCount": 1}, admin=True)
    call.json["inviteCode"] = minted.json["code"]
    call.state[code] = await call.success()


@fault({"account.signup.handles": "email-vetted"}, on="server.createAccount")
async def any_text_is_an_address(call):
    """Signup does not look at the email address."""
    if "@" not in fields(call).get("email", "@"):
        call.json["email"] = f"anyone@{call.json['email']}"


@fault({"migration.inbound.creation": "once"}, on="server.createAccount")
async def failed_signup_removes_the_account(call):
    """Undoing a signup that failed deletes the account that had the DID already."""
    if b"already exists" in (await call.forward()).body.lower():
        await call.xrpc("admin.deleteAccount", {"did": call.json["did"]}, admin=True)


@fault(
    {"journeys.migration.credentials": ("app-password-limited", "oauth-limited")},
    on=["repo.importRepo", "server.activateAccount"],
)
async def any_session_makes_a_move(call):
    """The steps of a move ask for a session, and not for its kind."""
    if (await call.forward()).status in (400, 403) and caller(call) in call.state:
        act_as(call, call.state[caller(call)]["accessJwt"])
        call.headers.pop("DPoP", None)
        await call.forward()


any_session_makes_a_move.also("server.createAccount")(remember_session)


@fault({"journeys.did-web.life": ("app-password", "oauth")}, on="repo.createRecord")
async def apps_write_for_did_plc_only(call):
    """The code that looks up an app's session takes its account for a did:plc."""
    by_app = "DPoP" in call.headers or "appPass" in claims(call).get("scope", "")
    if by_app and fields(call).get("repo", "").startswith("did:web:"):
        return error(400, "InvalidToken", "Malformed token")


@fault({"account.takedown.round-trip": "ref-optional"}, on="admin.updateSubjectStatus")
async def takedown_is_its_ref(call):
    """The takedown's ref is all that is stored, so without one there is no takedown."""
    if takedown := fields(call).get("takedown"):
        takedown["applied"] = "ref" in takedown


@fault({"auth.session.login": "token-works"}, on=["server.getSession", "/xrpc/com.example.*"])
async def own_tokens_do_not_verify(call):
    """Tokens are verified with another secret, before the method is looked up."""
    if bearer(call):
        return error(400, "InvalidToken", "Token could not be verified")


@fault({"auth.session.refresh": "status"}, on="server.refreshSession")
async def missing_token_called_invalid(call):
    if call.method == "POST" and not bearer(call):
        return error(400, "InvalidToken", "Token could not be verified")


@fault(
    {
        "xrpc.errors.cursor": "answered",
        "account.takedown.content": "answered",
        "identity.plc.tombstone": "answered",
    },
    on=["sync.listRepos", "admin.getSubjectStatus", "identity.signPlcOperation"],
)
async def rare_input_unguarded(call):
    """Nothing looks for a malformed cursor, a missing DID or a tombstone."""
    if re.search(rb"Malformed cursor|provide a did|tombstoned", (await call.forward()).body):
        return error(500, "InternalServerError")


@fault(
    {"contract.com.atproto.repo.applyWrites": "only-required"},
    on=["repo.applyWrites", "/xrpc/com.example.*"],
)
async def crash_like_an_unknown_method(call):
    """A served method and the proxy for unknown ones crash with the same words."""
    if not bearer(call):
        return error(401, "AuthMissing")
    if call.nsid.startswith("com.example.") or b"#create" in call.body:
        return error(500, "InternalServerError")
