"""Faults in how scopes are enforced."""

from tests.live.oauth.wire import (
    TOKEN,
    as_owner,
    refusal,
    remember_owner,
    remember_scopes,
    scopes_of,
    uses_oauth,
)
from tests.rig import error, fault, repair, wire

COLLECTIONS, ACTIONS = "permissions.repo.collections", "permissions.repo.actions"
GENERIC, ADDITIONS = "permissions.transitional.generic", "permissions.transitional.additions"
MANAGEMENT, SETS = "permissions.account.management", "permissions.sets.include"
PROXIED = ["com.example.atcontract.*", "chat.bsky.convo.*"]


def unguarded(name, trips, on, declare=fault, **details):
    """The endpoints take any valid OAuth token, whatever its scope."""

    async def handler(call):
        reply = await call.forward()
        if uses_oauth(call) and (reply.status == 403 or call.nsid.endswith("getSession")):
            return await as_owner(call) if b"nonce" not in reply.body else reply
        return reply

    handler.__name__ = name
    return declare(trips, on=on, **details)(handler).also("server.createAccount")(remember_owner)


UNGUARDED = [
    unguarded(
        "put_record_checks_no_scope",
        {COLLECTIONS: "others", ACTIONS: ["no-create", "no-update"]},
        "repo.putRecord",
    ),
    unguarded(
        "apply_writes_checks_no_scope",
        {COLLECTIONS: ["others", "mixed-batch"], ACTIONS: ["no-delete", "mixed-batch", "wildcard"]},
        "repo.applyWrites",
    ),
    unguarded(
        "create_record_checks_no_scope",
        {
            COLLECTIONS: "look-alikes",
            ADDITIONS: "email-only",
            "permissions.identity-only": ["no-records", "after-refresh"],
            "permissions.scope.syntax": ["partial-wildcard", "given-twice", "unknown-action"],
            SETS: ["no-more", "unknown", "resources", "namespace"],
        },
        "repo.createRecord",
    ),
    unguarded(
        "uploads_check_no_scope",
        {"permissions.blob.types": "others", "permissions.identity-only": "no-blobs"},
        "repo.uploadBlob",
    ),
    unguarded(
        "proxying_checks_no_scope",
        {
            GENERIC: "no-chat",
            "permissions.identity-only": "no-services",
            "permissions.rpc.audiences": ["other-method", "other-service", "any-method"],
        },
        PROXIED,
    ),
    unguarded(
        "service_tokens_check_no_scope",
        {
            "permissions.rpc.audiences": ["other-method", "other-service", "any-service"],
            "permissions.scope.syntax": ["rpc-everything", "rpc-audience"],
            SETS: "inherit-aud",
        },
        "server.getServiceAuth",
    ),
    unguarded(
        "reports_check_no_scope",
        {"permissions.identity-only": "no-reports"},
        "moderation.createReport",
    ),
    unguarded(
        "shows_every_app_the_email",
        {GENERIC: "no-email", "permissions.account.email": "others"},
        "server.getSession",
    ),
    unguarded(
        "management_checks_no_scope",
        {
            "permissions.transitional.management": [
                *("handle", "email", "app-password", "deactivate", "delete", "document", "import")
            ],
            MANAGEMENT: [
                "handle-needed",
                "document-needed",
                "email-needed",
                "import-needed",
                "status-needed",
                "status",
                "mail-needed",
            ],
        },
        [
            *("identity.*", "repo.importRepo", "server.updateEmail", "server.createAppPassword"),
            *("server.deactivateAccount", "server.requestAccountDelete"),
        ],
    ),
    unguarded("lets_apps_change_the_email", {MANAGEMENT: "email"}, "server.updateEmail", repair),
]


@fault({"permissions.rpc.audiences": "named"}, on=PROXIED, bug="FB-47")
async def compares_the_audience_without_its_fragment(call):
    if uses_oauth(call) and any("aud=did" in scope for scope in scopes_of(call)):
        return error(403, "ScopeMissingError")
    return None


compares_the_audience_without_its_fragment.also(TOKEN)(remember_scopes)


@fault({GENERIC: "records", COLLECTIONS: "named", ACTIONS: "named"}, on="repo.deleteRecord")
async def delete_record_takes_no_oauth(call):
    return error(403, "Forbidden") if uses_oauth(call) else None


@fault({COLLECTIONS: "no-trace"}, on="repo.applyWrites")
async def checks_a_batch_as_it_goes(call):
    reply = await call.forward()
    if reply.status == 403:
        call.json["writes"] = call.json["writes"][:1]
        await as_owner(call)
    return reply


checks_a_batch_as_it_goes.also("server.createAccount")(remember_owner)


@fault(
    {ADDITIONS: "email", "permissions.account.email": ["read", "manage"]}, on="server.getSession"
)
async def hides_whether_the_email_is_confirmed(call):
    if uses_oauth(call):
        (await call.success()).json.pop("emailConfirmed", None)


@repair({ADDITIONS: "chat-alone"}, on=["server.getServiceAuth", *PROXIED])
async def chat_needs_the_generic_scope(call):
    if uses_oauth(call) and "transition:generic" not in scopes_of(call):
        return error(403, "ScopeMissingError")
    return None


chat_needs_the_generic_scope.also(TOKEN)(remember_scopes)


def a_token_in_hand(rig):
    """An app password's session is a bearer token with the powers of transition:generic."""

    account, url = rig.new_account(), rig.stack.direct_url
    login = {"identifier": account.did, "password": wire.app_password(url, account)}
    token = wire.call(url, "server.createSession", login)["accessJwt"]
    return {"token": token, "token_scopes": "atproto transition:generic transition:email"}


@fault(
    {"permissions.supplied-token": "allowed"},
    on="repo.createRecord",
    mode="mutate",
    options=a_token_in_hand,
)
async def refuses_what_the_scope_allows(call):
    return error(403, "ScopeMissingError")


@fault({SETS: "fixed"}, on="repo.createRecord")
async def reads_the_set_on_every_call(call):
    """What the set says now counts, rather than what it said at the grant."""
    reply = await call.forward()
    if reply.status == 403 and call.json["collection"].endswith(".later"):
        return await as_owner(call)


reads_the_set_on_every_call.also("server.createAccount")(remember_owner)


@fault({"permissions.identity-only": "status"}, on="repo.*")
async def calls_a_missing_scope_an_invalid_token(call):
    """rsky@4f64a3d6"""
    if (await call.forward()).status == 403 and uses_oauth(call):
        return error(400, "InvalidToken")


@fault({MANAGEMENT: "others-remain"}, on="server.deactivateAccount")
async def deactivation_ends_everybodys_sessions(call):
    call.state["ended"] = (await call.forward()).ok and uses_oauth(call)


@deactivation_ends_everybodys_sessions.also(TOKEN)
async def _(call):
    return refusal("invalid_grant") if call.state.get("ended") else None
