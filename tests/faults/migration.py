"""Faults in moving an account in and out."""

from atcontract.protocol.keys import PrivateKey
from atcontract.protocol.tid import next_tid
from tests.faults.auth_kit import APPVIEW
from tests.faults.lifecycle import IMPATIENT
from tests.rig import Archive, Reply, error, fault, repair
from tests.rig.backstage import caller, fields

CREATION, CONTENT = "migration.inbound.creation", "migration.inbound.content"
ACTIVATION, LAYOUT = "migration.inbound.activation", "migration.import.layout"
DAMAGED, REPEATED = "migration.import.damaged", "migration.import.repeated"
LEGACY, SIGNATURE = "migration.inbound.legacy-blob", "identity.plc.signature"
INBOUND, OUTBOUND = "migration.peer.inbound", "migration.peer.outbound"


async def then_activate(call):
    await call.success()
    call.path, call.body = "/xrpc/com.atproto.server.activateAccount", b""
    del call.headers["Content-Type"]
    await call.forward()


@fault({CREATION: "proof-needed"}, on="server.createAccount", bug="FB-53")
async def claims_without_proof(call):
    if did := fields(call).pop("did", None):
        call.headers.popall("Authorization", None)
        (await call.success()).json["did"] = did


@fault({CREATION: "proof-accepted", INBOUND: "steps"}, on="server.createAccount", bug="FB-53")
async def refuses_the_owners_proof(call):
    if "Authorization" in call.headers:
        return error(401, "AuthenticationRequired")


@fault({CREATION: "same-did"}, on="server.createAccount")
async def makes_a_new_did(call):
    if (await call.forward()).ok and call.json.pop("did", None):
        call.json |= {"handle": f"x{call.json['handle']}", "email": f"x{call.json['email']}"}
        await call.forward()


@fault({CREATION: ("deactivated", "quiet")}, on="server.createAccount")
async def arrives_active(call):
    if (await call.forward()).ok and "did" in call.json:
        # Any change of status makes the reference emit an #account event.
        subject = {"$type": "com.atproto.admin.defs#repoRef", "did": call.json["did"]}
        takedown = {"subject": subject, "takedown": {"applied": False}}
        await call.xrpc("admin.updateSubjectStatus", takedown, admin=True)


@arrives_active.also("sync.getRepoStatus")
async def _(call):
    (await call.success()).json["active"] = True


@arrives_active.also("sync.subscribeRepos")
async def _(call):
    async for frame in call.frames():
        if frame.type == "#account":
            frame.payload["active"] = True
        yield frame


@fault({CONTENT: "uploads", INBOUND: "steps"}, on="repo.uploadBlob", bug="FB-52")
async def no_uploads_while_deactivated(call):
    if not (await call.xrpc("server.getSession")).json["active"]:
        return error(401, "AccountDeactivated")


@fault({CONTENT: "progress"}, on="server.checkAccountStatus", bug="FB-54")
async def null_private_state(call):
    (await call.success()).json["privateStateValues"] = None


@fault({CONTENT: "missing-listed"}, on="repo.listMissingBlobs")
async def missing_blobs_has_one_page(call):
    (await call.success()).json.pop("cursor", None)


@fault({CONTENT: "records-kept", INBOUND: "records-kept"}, on="repo.listRecords", bug="FB-12")
async def imported_records_share_a_cursor(call):
    if "cursor" in call.query:
        return Reply(200, {"records": []})


@fault({CONTENT: ("blobs-kept", "late-blob"), INBOUND: "blobs-kept"}, on="repo.uploadBlob")
async def uploads_stay_temporary(call):
    call.body += b"."


@fault({OUTBOUND: "steps"}, on="identity.signPlcOperation")
async def never_signs_its_rotation_key_away(call):
    own = (await call.xrpc("identity.getRecommendedDidCredentials")).json["rotationKeys"][-1]
    if own not in fields(call).get("rotationKeys", [own]):
        return error(400, "InvalidRequest", "The rotation keys must include the server's")


@fault({OUTBOUND: "blobs-kept"}, on="sync.listBlobs")
async def leaves_a_blob_out(call):
    del (await call.success()).json["cids"][-1:]


@fault(
    {CONTENT: "preferences-kept"}, on="/xrpc/app.bsky.actor.putPreferences", stack={"appview": True}
)
async def forgets_preferences(call):
    return Reply(200)


@fault({LAYOUT: ("any-order", "surplus")}, on="repo.importRepo")
async def needs_the_usual_layout(call):
    car = call.body and call.car
    if car and (next(iter(car.blocks)) != car.roots[0] or len(bytes(car)) != len(call.body)):
        return error()


@fault({LAYOUT: "surplus-dropped"}, on="repo.importRepo")
async def stores_every_block(call):
    await call.success()
    call.state.update(call.car.blocks)


@stores_every_block.also("sync.getBlocks")
async def _(call):
    blocks = {cid: block for cid, block in call.state.items() if str(cid) == call.query["cids"]}
    return Reply(200, body=bytes(Archive([], blocks)))


@repair({DAMAGED: "refused"}, on="repo.importRepo")
async def refuses_damage_without_crashing(call):
    """For a server that accepts the damage, see tests/live/lifecycle/test_lifecycle.py."""
    return error() if (await call.forward()).status == 500 else None


@fault({DAMAGED: "retry-whole", REPEATED: "caught-up"}, on="repo.importRepo")
async def imports_once(call):
    if call.state.setdefault(call.headers.get("Authorization"), call) is not call:
        return Reply(200)


@fault({REPEATED: "same-again"}, on="repo.importRepo")
async def second_import_collides(call):
    if call.state.setdefault(call.body, call) is not call:
        return error(500, "InternalServerError")


@fault({LEGACY: "imported"}, on="repo.importRepo")
async def refuses_legacy_blobs(call):
    if b"avatar" in call.body:
        return error()


@fault({LEGACY: "unchanged"}, on="repo.getRecord")
async def rewrites_legacy_blobs(call):
    avatar = (await call.success()).json["value"]["avatar"]
    avatar |= {"$type": "blob", "ref": {"$link": avatar.pop("cid")}, "size": -1}


@repair({"migration.import.while-active": "announced"}, on="repo.importRepo")
async def announces_a_restore(call):
    await then_activate(call)


@repair({ACTIVATION: "signed-anew"}, on="sync.subscribeRepos")
async def signs_on_activation(call):
    async for frame in call.frames():
        if frame.type == "#sync":
            car = Archive.read(frame.payload["blocks"])
            frame.payload["rev"] = car.commit["rev"][:-1] + "z"
            car.sign(call.key(frame.payload["did"]), rev=frame.payload["rev"])
            frame.payload["blocks"] = bytes(car)
        yield frame


@fault({ACTIVATION: "rev-rises"}, on="repo.createRecord")
async def rev_from_its_own_clock(call):
    (await call.success()).json["commit"]["rev"] = next_tid()


@fault({ACTIVATION: "new-key-signs", INBOUND: "new-key-signs"}, on="sync.getRepo")
async def signs_with_another_key(call):
    (await call.success()).car.sign(PrivateKey.generate())


@fault({ACTIVATION: "write-builds-on", OUTBOUND: "records-kept"}, on="sync.getRepo")
async def export_loses_a_record(call):
    car = (await call.success()).car
    car.rebuild(call.key(call.query["did"]), dict(sorted(car.tree.records.items())[:-1]))


@fault({ACTIVATION: "not-early"}, on="server.activateAccount")
async def activates_unchecked(call):
    if not (await call.forward()).ok:
        return Reply(200)


@activates_unchecked.also("identity.submitPlcOperation")
async def _(call):
    await then_activate(call)


@fault(
    {
        ACTIVATION: ("identity-event", "account-event", "repo-event"),
        SIGNATURE: "announced",
        OUTBOUND: "left-announced",
    },
    on="sync.subscribeRepos",
    options=IMPATIENT,
)
async def moves_in_silence(call):
    async for frame in call.frames():
        if frame.type == "#commit":
            yield frame


@fault({"identity.plc.submission": ("vetted", "published")}, on="identity.submitPlcOperation")
async def submits_nothing(call):
    return Reply(200)


@fault({SIGNATURE: ("rest-kept", "takes-effect")}, on="identity.signPlcOperation")
async def drops_what_was_not_given(call):
    call.json = call.json and {"services": {}} | call.json


@fault({SIGNATURE: "guarded"}, on="identity.signPlcOperation")
async def signs_without_a_token(call):
    if call.json and "token" not in call.json:
        return Reply(200, {"operation": {}})


@fault({SIGNATURE: "held-back"}, on="identity.signPlcOperation")
async def publishes_on_signing(call):
    await call.xrpc("identity.submitPlcOperation", (await call.success()).json)


async def _is_deactivated(call):
    return (await call.xrpc("server.getSession")).json.get("active") is False


@fault(
    {CONTENT: "preferences-kept", INBOUND: "preferences-kept"},
    on="app.bsky.actor.*Preferences",
    bug="FB-64",
    stack=APPVIEW,
)
async def no_preferences_before_activation(call):
    return error(401, "AccountDeactivated") if await _is_deactivated(call) else None


@fault(
    {CONTENT: ["missing-listed", "progress"], ACTIVATION: "submitted"},
    on=["repo.listMissingBlobs", "server.checkAccountStatus", "identity.getRecommended*"],
)
async def migration_queries_need_an_active_account(call):
    return error(401, "AccountDeactivated") if await _is_deactivated(call) else None


DID_WEB = "migration.inbound.did-web"


def _is_did_web(call):
    return str(caller(call)).startswith("did:web:")


@fault({DID_WEB: "activated"}, on="server.activateAccount", bug="FB-67")
async def activation_asks_the_plc_directory(call):
    return error(500, "InternalServerError") if _is_did_web(call) else None


@fault({DID_WEB: "renamed"}, on="identity.updateHandle", bug="FB-67")
async def handle_change_makes_a_plc_operation(call):
    return error(500, "InternalServerError") if _is_did_web(call) else None


@fault({DID_WEB: "created"}, on="server.createAccount")
async def existing_dids_must_be_plc(call):
    return error() if fields(call).get("did", "").startswith("did:web:") else None


@repair({"migration.import.foreign": "not-adopted"}, on="repo.importRepo")
async def import_checks_whose_commit_it_is(call):
    if call.body and Archive.read(call.body).commit["did"] != caller(call):
        return error()
