"""Faults that show when an account changes its state, password or host."""

from atcontract.protocol import cbor
from atcontract.protocol.data_model import to_json
from tests.faults.auth_kit import remember_session
from tests.faults.repository_storage import READS
from tests.live.firehose.tampering import BRISK, STREAM
from tests.rig import Reply, fault
from tests.rig.backstage import export, fields, select


@fault({"account.password.reset": "single-use"}, on="server.resetPassword")
async def reset_token_works_twice(call):
    """A password reset does not use up its token. Lexicon of resetPassword"""
    token = str(fields(call).get("token")).upper()
    for did in select(call, "account", "select did from email_token where token = ?", token):
        call.state[token] = did
    if not (await call.forward()).ok and token in call.state:
        change = {"did": call.state[token], "password": call.json.get("password")}
        return await call.xrpc("admin.updateAccountPassword", change, admin=True)


@fault({"account.deletion.complete": "guarded"}, on="server.deleteAccount")
async def deletion_ignores_password(call):
    """The mailed token is checked and the password is not. Lexicon of deleteAccount"""
    account = call.state.get(str(fields(call).get("did")))
    if account and isinstance(call.json.get("password"), str):
        call.json["password"] = account["password"]


deletion_ignores_password.also("server.createAccount")(remember_session)


@fault({"account.deactivation.round-trip": "records-hidden"}, on=READS)
async def records_of_inactive_account_served(call):
    """The repo.* reads never ask whether the account is active. pegasus@da5feae"""
    if (await call.forward()).ok or not (car := await export(call, call.query.get("repo", ""))):
        return None
    did, collection = car.commit["did"], call.query.get("collection")
    if (await call.xrpc("sync.getRepoStatus", did=did)).json["active"]:
        return None
    records = {
        path: {
            "uri": f"at://{did}/{path}",
            "cid": str(cid),
            "value": to_json(cbor.decode(car.blocks[cid])),
        }
        for path, cid in car.tree.records.items()
        if path.startswith(f"{collection}/")
    }
    if call.nsid.endswith("listRecords"):
        return Reply(200, {"records": list(records.values())})
    if record := records.get(f"{collection}/{call.query.get('rkey')}"):
        return Reply(200, record)


@fault({"migration.inbound.content": "missing-listed"}, on="repo.listMissingBlobs")
async def imported_blobs_not_tracked(call):
    """Blobs that imported records refer to are neither expected nor missed. rsky@804ea44a"""
    (await call.success()).json = {"blobs": []}


@imported_blobs_not_tracked.also("server.checkAccountStatus")
async def _(call):
    status = (await call.success()).json
    status["expectedBlobs"] = min(status["expectedBlobs"], status["importedBlobs"])


@fault({"account.takedown.round-trip": "return-announced"}, on=STREAM, options=BRISK)
async def reversed_takedown_not_announced(call):
    """A takedown gets an #account event and its reversal gets none. Account spec"""
    statuses = {}
    async for frame in call.frames():
        if frame.type == "#account":
            before = statuses.get(frame.payload["did"])
            statuses[frame.payload["did"]] = frame.payload.get("status")
            if before == "takendown" and frame.payload["active"]:
                continue
        yield frame
