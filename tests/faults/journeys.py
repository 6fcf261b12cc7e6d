"""Faults that show only along a client's whole journey."""

from tests.faults.auth_kit import APPVIEW, claims
from tests.rig import Reply, error, fault

APPS = ["journeys.app.password", "journeys.app.app-password", "journeys.app.oauth"]


@fault(
    dict.fromkeys(APPS, "kept") | {APPS[0]: ("kept", "own-post")},
    on="app.bsky.feed.getTimeline",
    stack=APPVIEW,
)
async def timeline_comes_back_empty(call):
    """Merging local posts into the timeline drops what was there. XRPC spec, service proxying"""
    (await call.success()).json["feed"] = []


@fault({"journeys.app.oauth": "forwarded"}, on="app.bsky.actor.getProfile", stack=APPVIEW)
async def profile_takes_no_oauth(call):
    """A method with a handler of its own knows only password sessions. XRPC spec"""
    if "DPoP" in call.headers:
        return error(401, "AuthenticationRequired")


@fault({"journeys.app.app-password": "video"}, on="server.getServiceAuth", stack=APPVIEW)
async def app_password_gets_no_upload_token(call):
    """Service tokens take the full password, so an app password cannot post a video."""
    if "appPass" in claims(call).get("scope", ""):
        return error(400, "InvalidToken", "Bad token scope")


@fault(
    {"journeys.app.password": ("posted", "elsewhere")},
    on=["repo.applyWrites", "repo.getRecord"],
    stack=APPVIEW,
)
async def own_methods_refuse_proxy_header(call):
    """The PDS's own methods refuse a call that carries atproto-proxy."""
    if "atproto-proxy" in call.headers:
        return error(400, "InvalidRequest", "This method cannot be proxied")


@fault({"journeys.migration.endpoints": "repo.importRepo"}, on="repo.importRepo", mode="mutate")
async def import_not_implemented(call):
    """There is no importRepo. Migration guide"""
    return error(501, "MethodNotImplemented")


@fault({"journeys.did-web.life": "not-early"}, on="server.activateAccount")
async def did_web_key_unchecked(call):
    """Activation compares the document's host, and not its key."""
    if "verification method" in str((await call.forward()).body):
        return Reply(200)


@fault({"journeys.did-web.life": "valid-did"}, on="server.checkAccountStatus")
async def did_web_never_valid(call):
    """checkAccountStatus asks the PLC directory about every DID."""
    (await call.success()).json["validDid"] = False


@fault(
    {
        "journeys.migration.credentials": [
            f"leaving-{step}" for step in ("proof", "preferences", "identity", "deactivates")
        ]
    },
    on=[
        "server.getServiceAuth",
        "app.bsky.actor.getPreferences",
        "identity.signPlcOperation",
        "server.deactivateAccount",
    ],
    stack=APPVIEW,
)
async def moving_out_takes_the_password(call):
    """The methods of a move know only password sessions, whatever scopes are granted."""
    if "DPoP" in call.headers:
        return error(401, "AuthenticationRequired")
