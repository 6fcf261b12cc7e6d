"""Faults that only one of the write methods has."""

from atcontract.protocol.syntax import is_datetime
from tests.live.values.edits import WRITES, parts, records, writes
from tests.rig import error, fault

KEYS, NSIDS = "syntax.record-key.valid", "syntax.nsid.valid"
DATETIME, CONSTRAINTS = "lexicon.format.datetime", "lexicon.validation.constraints"
LIMITS, PUBLISHED = "blob.reference.limits", "lexicon.validation.published"


@fault({KEYS: "colon"}, on="repo.createRecord")
async def create_refuses_a_colon(call):
    if ":" in call.json.get("rkey", ""):
        return error()


@fault({KEYS: "longest", NSIDS: "longest"}, on="repo.deleteRecord")
async def delete_has_shorter_limits(call):
    if max(len(call.json["rkey"]), len(call.json["collection"])) > 255:
        return error()


@fault({"syntax.record-key.invalid": "refused"}, on="repo.putRecord")
async def put_cuts_a_long_key(call):
    call.json["rkey"] = call.json["rkey"][:512]


@fault({DATETIME: "invalid"}, on="repo.applyWrites")
async def batch_update_checks_no_format(call):
    for write in writes(call):
        created = write.get("value", {}).get("createdAt")
        if write["$type"].endswith("#update") and created and not is_datetime(created):
            call.json["validate"] = False


@fault({CONSTRAINTS: "within-limits"}, on="repo.putRecord")
async def put_refuses_empty_text(call):
    if any(record.get("text") == "" for record in records(call)):
        return error()


@fault({LIMITS: "intact"}, on=["repo.createRecord", "repo.putRecord"], bug="FB-61")
async def string_for_a_blob_breaks_the_repository(call):
    if call.state.get(call.json["repo"]):
        return error(500, "InternalServerError")
    if any(isinstance(record.get("avatar"), str) for record in records(call)):
        call.state[call.json["repo"]] = "broken"
        return error(500, "InternalServerError")


@fault({"data.invalid.refused": "intact"}, on="repo.createRecord")
async def malformed_blob_breaks_the_repository(call):
    value = call.json["record"].get("value")
    if call.state.get("broken") or (isinstance(value, dict) and value.get("$type") == "blob"):
        call.state["broken"] = True
        return error(500, "InternalServerError")


@fault({LIMITS: "not-a-blob"}, on="repo.putRecord")
async def put_takes_a_string_for_a_blob(call):
    if isinstance(call.json["record"].get("avatar"), str):
        call.json["validate"] = False


@fault({"blob.reference.invalid": "legacy-shape"}, on="repo.createRecord")
async def legacy_shape_crashes(call):
    if any(isinstance(part, dict) and {*part} == {"cid", "mimeType"} for part in parts(call.json)):
        return error(500, "InternalServerError")


@fault({LIMITS: "pattern"}, on="repo.putRecord")
async def accept_is_compared_literally(call):
    if "embed" in call.json["record"]:
        return error(message="image/png is not one of image/*")


@fault({PUBLISHED: "valid"}, on=WRITES)
async def any_type_is_taken_for_a_major_type(call):
    if any("anyFile" in record for record in records(call)):
        return error(message="image/png is not one of */*")


@fault({"repo.create.similar": "kept"}, on="repo.createRecord")
async def a_like_removes_reposts(call):
    await call.success()
    place = {"repo": call.json["repo"], "collection": "app.bsky.feed.repost"}
    for record in (await call.xrpc("repo.listRecords", **place)).json["records"]:
        await call.xrpc("repo.deleteRecord", place | {"rkey": record["uri"].rpartition("/")[2]})
