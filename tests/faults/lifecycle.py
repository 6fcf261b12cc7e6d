"""Faults in signup, account status, handles and credentials."""

from tests.live.oauth.wire import forgiving
from tests.rig import Reply, error, fault
from tests.rig.backstage import caller, select

DEACTIVATION, TAKEDOWN = "account.deactivation.round-trip", "account.takedown.round-trip"
DELETION, EMAIL = "account.deletion.complete", "account.email.confirm-and-change"
PASSWORD, RENAME = "account.password.reset", "identity.handle.change"
OWNERSHIP = "identity.handle.ownership"
# A missing event is waited for.
IMPATIENT = {"timeout": 4}


def in_every_state(*ids):
    return dict.fromkeys((DEACTIVATION, TAKEDOWN, DELETION), ids)


async def from_cache(call):
    """Go on giving the last successful answer."""
    reply, key = await call.forward(), (call.path, str(call.query))
    if reply.ok:
        call.state[key] = reply
    return call.state.get(key)


@fault(in_every_state("blobs-hidden"), on=["sync.getBlob", "sync.listBlobs"], bug="FB-51")
async def serves_inactive_blobs(call):
    return await from_cache(call)


@fault(
    in_every_state("export-hidden", "records-hidden", "head-hidden")
    | {"account.takedown.content": "hidden"},
    on=["sync.getBlocks", "repo.listRecords", "sync.getLatestCommit"],
)
async def serves_inactive_records(call):
    if call.nsid.endswith("listRecords") and not (await call.forward()).json.get("records"):
        return call.state.get((call.path, str(call.query)))
    return await from_cache(call)


@fault(in_every_state("error-name"), on="sync.getRepo")
async def names_no_state(call):
    if not (await call.forward()).ok:
        return error()


@fault(
    dict.fromkeys((DEACTIVATION, TAKEDOWN), ("reported-inactive", "listed-inactive"))
    | {DEACTIVATION: ("reported-inactive", "listed-inactive", "owner-told")},
    on=["sync.getRepoStatus", "sync.listRepos", "server.getSession"],
)
async def always_active(call):
    answer = (await call.success()).json
    for entry in answer.get("repos", [answer]):
        entry["active"] = True


@fault(
    {DEACTIVATION: "reported-active", TAKEDOWN: "status-name"},
    on="sync.getRepoStatus",
)
async def stuck_status(call):
    (await call.success()).json["status"] = "deactivated"


@fault(dict.fromkeys((DEACTIVATION, TAKEDOWN), "writes-refused"), on="repo.deleteRecord")
async def deletes_while_inactive(call):
    if (await call.forward()).status == 401:
        return Reply(200, {})


@fault({DEACTIVATION: "signs-in", TAKEDOWN: "sign-in-refused"}, on="server.createSession")
async def inactive_is_unknown(call):
    reply = await call.forward()
    if not reply.ok or reply.json.get("active") is False:
        return error(401, "AuthenticationRequired")


@fault({TAKEDOWN: "no-way-out"}, on="server.activateAccount")
async def activation_lifts_takedown(call):
    lift = {"subject": call.state.get("subject"), "takedown": {"applied": False}}
    await call.xrpc("admin.updateSubjectStatus", lift, admin=True)


@activation_lifts_takedown.also("admin.updateSubjectStatus")
async def _(call):
    await call.success()
    call.state["subject"] = call.json["subject"]


@fault({DEACTIVATION: "restored"}, on="server.activateAccount")
async def no_way_back(call):
    return error()


@fault(
    {DEACTIVATION: ("served-again", "writes-again"), "account.takedown.content": "lifted"},
    on=["server.activateAccount", "admin.updateSubjectStatus"],
    options=IMPATIENT,
)
async def return_does_nothing(call):
    if not call.body or not call.json["takedown"]["applied"]:
        return Reply(200, {})


@fault(
    in_every_state("announced")
    | {
        DEACTIVATION: ("announced", "return-announced"),
        "account.signup.announced": ("identity-event", "account-event"),
        RENAME: "announced",
    },
    on="sync.subscribeRepos",
    options=IMPATIENT,
)
async def only_commits(call):
    async for frame in call.frames():
        if frame.type == "#commit":
            yield frame


@fault(dict.fromkeys((DEACTIVATION, TAKEDOWN), "no-commits"), on="sync.subscribeRepos")
async def commit_after_the_pause(call):
    latest = {}
    async for frame in call.frames():
        yield frame
        if frame.type == "#commit":
            latest[frame.payload["repo"]] = frame
        elif frame.payload.get("active") is False and frame.payload["did"] in latest:
            yield latest[frame.payload["did"]]


@fault({DELETION: "guarded"}, on="server.deleteAccount")
async def deletes_on_password_alone(call):
    if (await call.forward()).json and call.reply.json.get("error") == "InvalidToken":
        return await call.xrpc("admin.deleteAccount", {"did": call.json["did"]}, admin=True)


@fault(
    {DELETION: ("locked-out", "status-name")}, on="admin.deleteAccount", options={"mailbox": None}
)
async def deletion_only_deactivates(call):
    if not call.json:
        return None
    subject = {"$type": "com.atproto.admin.defs#repoRef", "did": call.json["did"]}
    pause = {"subject": subject, "deactivated": {"applied": True}}
    await call.xrpc("admin.updateSubjectStatus", pause, admin=True)
    return Reply(200)


@fault({DELETION: "others-kept"}, on="sync.getBlob")
async def deletion_empties_a_shared_store(call):
    if not (await call.forward()).ok:
        call.state[call.query["cid"]] = call.reply
    return call.state.get(call.query["cid"])


@fault({"account.signup.handles": ("reserved-refused", "taken-refused")}, on="server.createAccount")
async def signup_takes_any_handle(call):
    asked = (call.json or {}).get("handle", "")
    if asked.endswith(".onion") or asked not in (asked.lower(), asked.upper()):
        call.json["handle"] = f"x{asked.lower().replace('.', '')[:17]}.test"


@fault(
    {"account.signup.handles": "lowercased", OWNERSHIP: "lowercased"},
    on=["server.createAccount", "server.getSession"],
)
async def keeps_capitals(call):
    answer = (await call.success()).json
    answer["handle"] = answer["handle"].capitalize()


@fault(
    {"account.signup.invites": ("code-needed", "code-spent")},
    on="server.createAccount",
    stack={"invites": True},
)
async def invites_not_enforced(call):
    minted = await call.xrpc("server.createInviteCode", {"useCount": 1}, admin=True)
    call.json = call.json and call.json | {"inviteCode": minted.json["code"]}


@fault({RENAME: "document", "account.signup.announced": "handle-claimed"}, on="plc")
async def document_has_another_handle(call):
    (await call.success()).json["alsoKnownAs"] = ["at://before.test"]


@fault({RENAME: "rest-kept"}, on="plc")
async def renaming_drops_the_service(call):
    document = (await call.success()).json
    if call.state.setdefault(call.path, document["alsoKnownAs"]) != document["alsoKnownAs"]:
        document["service"] = []


@fault({RENAME: "old-released"}, on="identity.resolveHandle")
async def old_handle_lingers(call):
    return await from_cache(call)


@fault(
    {
        RENAME: ("resolves", "shown", "signs-in"),
        OWNERSHIP: ("taken-refused", "reserved-refused"),
    },
    on="identity.updateHandle",
    options=IMPATIENT,
)
async def renaming_does_nothing(call):
    return Reply(200)


@fault({RENAME: "changes-back", OWNERSHIP: "proven-accepted"}, on="identity.updateHandle")
async def renames_once(call):
    if call.state.setdefault(call.headers.get("Authorization"), call) is not call:
        return error()


@fault({OWNERSHIP: "unproven-distrusted"}, on="identity.updateHandle")
async def trusts_any_domain(call):
    if call.json and call.json["handle"].endswith(".edu"):
        session = await call.xrpc("server.getSession")
        call.state[call.json["handle"]] = Reply(200, {"did": session.json["did"]})
        return Reply(200)


@trusts_any_domain.also("identity.resolveHandle")
async def _(call):
    return call.state.get(call.query["handle"])


@fault(
    {EMAIL: "change-guarded", PASSWORD: ("guarded", "single-use")},
    on=["server.updateEmail", "server.resetPassword"],
    options=IMPATIENT,
)
async def any_token_will_do(call):
    if not (await call.forward()).ok:
        return Reply(200)


@fault({EMAIL: "confirm-guarded"}, on="server.confirmEmail")
async def confirms_without_looking(call):
    return Reply(200)


@fault({EMAIL: ("changed", "unconfirmed-again")}, on="server.getSession")
async def session_keeps_the_old_address(call):
    return call.state.setdefault(call.headers["Authorization"], await call.success())


@fault({PASSWORD: ("reset", "sessions-ended")}, on="server.resetPassword")
async def reset_does_nothing(call):
    return Reply(200)


@fault({PASSWORD: "old-refused"}, on="admin.updateAccountPassword", options={"mailbox": None})
async def old_password_still_works(call):
    if call.json:
        call.state["password"] = call.json["password"]


@old_password_still_works.also("server.createSession")
async def _(call):
    call.json |= call.state


@fault(
    {PASSWORD: "mailed", DELETION: "mailed"},
    on=["server.requestPasswordReset", "server.requestAccountDelete"],
    options=IMPATIENT,
)
async def promises_mail_and_sends_none(call):
    return Reply(200)


_EMAIL_OF = "select email from account where did = ?"


@fault({EMAIL: "own-address"}, on="server.confirmEmail")
async def confirms_whatever_address_is_given(call):
    for address in select(call, "account", _EMAIL_OF, caller(call)) if call.json else ():
        call.json["email"] = address


@fault({"account.takedown.round-trip": "no-refresh"}, on="server.refreshSession")
async def tokens_outlive_a_takedown(call):
    return await forgiving(call, "AccountTakedown", "ExpiredToken", "InvalidToken")


@fault(
    {"account.signup.handles": "error-name", EMAIL: "error-name"},
    on=["server.createAccount", "server.confirmEmail", "server.updateEmail"],
)
async def refusals_are_all_invalid_requests(call):
    """No error of these methods has the name that its lexicon declares."""
    if (reply := await call.forward()).status == 400:
        reply.json["error"] = "InvalidRequest"
