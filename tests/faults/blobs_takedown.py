"""Takedowns of one blob or record that reach too far, or not far enough."""

from tests.live.values.edits import blobs, raw_cid
from tests.rig import Reply, error, fault

SCOPE, STATUS = "blob.takedown.scope", "admin.updateSubjectStatus"


async def _note_subject(call):
    await call.success()
    subject = call.json["subject"]
    call.state["record" if "uri" in subject else "blob"] = subject["cid"]


@fault({SCOPE: ["other-blobs", "other-records"]}, on=STATUS)
async def hides_everything(call):
    await _note_subject(call)


@hides_everything.also(["sync.getBlob", "repo.getRecord"])
async def _(call):
    if ("blob" if call.nsid.endswith("Blob") else "record") in call.state:
        return error()


@fault({SCOPE: ["upload-refused", "reference-refused"]}, on=STATUS)
async def only_hides(call):
    await _note_subject(call)


@only_hides.also("repo.uploadBlob")
async def _(call):
    if raw_cid(call.body) == call.state.get("blob"):
        return Reply(200, call.state["uploaded"])
    call.state["uploaded"] = (await call.success()).json


@only_hides.also("repo.createRecord")
async def _(call):
    if any(blob["ref"]["$link"] == call.state.get("blob") for blob in blobs(call.json)):
        del call.json["record"]["file"]
