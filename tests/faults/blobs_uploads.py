"""Faults in uploads that are empty, chunked, or near the declared limit."""

from tests.live.values.edits import raw_cid
from tests.rig import Reply, error, fault

CHUNKED, EMPTY, DECLARED = "blob.upload.chunked", "blob.upload.empty", "load.blob.declared-limit"
UPLOAD, LOAD = "repo.uploadBlob", {"allow_load": True}


@fault({CHUNKED: "accepted"}, on=UPLOAD)
async def demands_a_length(call):
    if "Content-Length" not in call.headers:
        return error(411)


@fault({CHUNKED: "whole"}, on=UPLOAD)
async def reads_one_chunk(call):
    if "Content-Length" not in call.headers:
        call.body = call.body[:65536]


@fault({EMPTY: "handled"}, on=UPLOAD)
async def sniffing_no_bytes_crashes(call):
    if not call.body:
        return error(500, "InternalServerError")


@fault({EMPTY: "exact"}, on=UPLOAD)
async def size_zero_left_out(call):
    if not call.body:
        blob = {"$type": "blob", "ref": {"$link": raw_cid(b"")}, "mimeType": "image/png"}
        return Reply(200, {"blob": blob})


@fault(
    {"blob.upload.round-trip": "within-limit", DECLARED: "within-limit"}, on=UPLOAD, options=LOAD
)
async def proxy_has_a_lower_limit(call):
    if len(call.body) > 2**20:
        return Reply(413, body=b"Request Entity Too Large")


@fault({DECLARED: "enforced"}, on="server.describeServer", options=LOAD)
async def declares_a_limit_that_it_lacks(call):
    (await call.success()).json["blobUploadLimit"] = 100_000


@fault({"blob.life-cycle.removal": "deleted"}, on="repo.deleteRecord")
async def deleting_a_record_with_a_blob_crashes(call):
    place = {name: call.json[name] for name in ("repo", "collection", "rkey")}
    if "file" in (await call.xrpc("repo.getRecord", **place)).json.get("value", {}):
        return error(500, "InternalServerError")
