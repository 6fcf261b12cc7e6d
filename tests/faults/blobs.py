import json

from atcontract.protocol.cid import Cid
from atcontract.protocol.data_model import cid_of
from tests.live.values.edits import WRITES, blobs, raw_cid, records, refusing, rewrite, writes
from tests.rig import Reply, error, fault, repair

TRIP, HOSTED = "blob.upload.round-trip", "blob.hosted.download"
PUBLICATION, RETENTION = "blob.life-cycle.publication", "blob.life-cycle.retention"
REMOVAL, ACCOUNTS = "blob.life-cycle.removal", "blob.life-cycle.accounts"
PAGES, INVALID, LIMITS = "blob.list.pages", "blob.reference.invalid", "blob.reference.limits"
UPLOAD, GET, LIST = "repo.uploadBlob", "sync.getBlob", "sync.listBlobs"
IMPATIENT = {"idle_window": 0.002}


def links(value):
    return {blob["ref"]["$link"] for blob in blobs(value)}


async def links_replaced(call, write):
    """The blobs of the record that a write is about to replace or delete."""
    place = {"collection": write["collection"], "rkey": write.get("rkey", "none")}
    return links((await call.xrpc("repo.getRecord", repo=call.json["repo"], **place)).json)


def lose(call, cids):
    call.state.setdefault("lost", set()).update(cids)


def losing(declared):
    """The blobs that the fault passes to `lose` are no longer served or listed."""

    @declared.also(GET)
    async def _(call):
        if call.query.get("cid") in call.state.get("lost", ()):
            return error(400, "BlobNotFound")
        return None

    @declared.also(LIST)
    async def _(call):
        reply = await call.success()
        reply.json["cids"] = [c for c in reply.json["cids"] if c not in call.state.get("lost", ())]

    return declared


@fault({TRIP: "cid"}, on=UPLOAD, bug="FB-32")
async def wrong_codec(call):
    ref = (await call.success()).json["blob"]["ref"]
    ref["$link"] = str(Cid(b"\x01\x77" + Cid.parse(ref["$link"]).binary[2:]))


@fault({TRIP: ["cid", "size"]}, on=UPLOAD)
async def parses_json_uploads(call):
    if call.headers.get("Content-Type") == "application/json" and call.body:
        call.body = json.dumps(call.json)


@fault({TRIP: "object"}, on=UPLOAD)
async def answers_in_the_legacy_form(call):
    reply = await call.success()
    reply.json["blob"] = {"cid": raw_cid(call.body), "mimeType": reply.json["blob"]["mimeType"]}


@fault({TRIP: "accepted"}, on=UPLOAD)
async def keeps_a_frameworks_body_limit(call):
    if len(call.body) > 100_000:
        return error(413, "PayloadTooLarge")
    return None


@fault({TRIP: "type"}, on=UPLOAD, bug="FB-34")
async def serves_the_declared_wildcard(call):
    call.state[raw_cid(call.body)] = call.headers.get("Content-Type")


@serves_the_declared_wildcard.also(GET)
async def _(call):
    reply = await call.success()
    reply.headers["Content-Type"] = call.state[call.query["cid"]]


@fault({TRIP: "mime-type"}, on=UPLOAD, bug="FB-34")
async def returns_the_declared_wildcard(call):
    (await call.success()).json["blob"]["mimeType"] = call.headers.get("Content-Type")


@fault({TRIP: "type"}, on=GET)
async def serves_everything_as_binary(call):
    (await call.success()).headers["Content-Type"] = "application/octet-stream"


@fault({TRIP: "bytes"}, on=GET)
async def keeps_the_first_megabyte(call):
    reply = await call.success()
    reply.body = reply.body[: 2**20]


@fault({TRIP: ["length", "policy"], HOSTED: ["length", "policy", "type"]}, on=GET)
async def sends_no_headers(call):
    (await call.success()).headers.clear()


@fault({HOSTED: "bytes"}, on=GET)
async def redirects_to_other_bytes(call):
    if "moved" not in call.query:
        return Reply(
            302,
            headers={
                "Location": f"?moved=1&did={call.query.get('did')}&cid={call.query.get('cid')}"
            },
        )
    del call.query["moved"]
    (await call.success()).body += b"\n"
    return None


@fault({HOSTED: "unknown"}, on=GET)
async def serves_nothing_with_200(call):
    if not (await call.forward()).ok and "cid" in call.query:
        return Reply(200)
    return None


@fault(
    {
        PUBLICATION: ["private", "unlisted"],
        REMOVAL: ["deleted", "replaced", "unlisted"],
        ACCOUNTS: ["separate", "unlisted"],
    },
    on=UPLOAD,
    options=IMPATIENT,
)
async def serves_every_upload_for_ever(call):
    call.state[raw_cid(call.body)] = call.body


@serves_every_upload_for_ever.also(GET)
async def _(call):
    if call.query.get("cid") in call.state:
        return Reply(200, body=call.state[call.query["cid"]])
    return None


@serves_every_upload_for_ever.also(LIST)
async def _(call):
    (await call.success()).json = {"cids": list(call.state)}


@losing
@fault({PUBLICATION: ["served", "listed"]}, on="repo.applyWrites")
async def batches_publish_nothing(call):
    lose(call, links(call.json))


@losing
@fault({PUBLICATION: "served", TRIP: "served"}, on=WRITES)
async def overlooks_blobs_in_arrays(call):
    for record in records(call):
        lose(call, links(record) - links(record.get("file")))


@fault({PUBLICATION: "accepted"}, on=WRITES)
async def trips_over_a_repeated_reference(call):
    if any(len(blobs(record)) > len(links(record)) for record in records(call)):
        return error(500, "InternalServerError")
    return None


@losing
@fault({RETENTION: ["edited", "listed"]}, on="repo.putRecord", bug="FB-33")
async def an_edit_deletes_its_blobs(call):
    lose(call, await links_replaced(call, call.json))


@losing
@fault({RETENTION: "shared", ACCOUNTS: "kept"}, on="repo.deleteRecord")
async def counts_no_references(call):
    lose(call, await links_replaced(call, call.json))


@losing
@fault({RETENTION: "moved"}, on="repo.applyWrites")
async def collects_in_mid_batch(call):
    for write in writes(call):
        if write["$type"].endswith("#delete"):
            lose(call, await links_replaced(call, write) & links(call.json))


@losing
@fault({RETENTION: "uploaded-again", REMOVAL: "restored"}, on=UPLOAD)
async def a_second_upload_hides_the_blob(call):
    cid = raw_cid(call.body)
    lose(call, [cid] if cid in call.state else [])
    call.state[cid] = True


@fault({RETENTION: "retyped"}, on=WRITES)
async def a_blob_keeps_its_first_type(call):
    for blob in blobs(call.json):
        if call.state.setdefault(blob["ref"]["$link"], blob["mimeType"]) != blob["mimeType"]:
            return error(400, "InvalidMimeType")


@fault({RETENTION: "waiting"}, on=UPLOAD)
async def a_deletion_sweeps_waiting_uploads(call):
    call.state.setdefault("waiting", set()).add(raw_cid(call.body))


@a_deletion_sweeps_waiting_uploads.also([*WRITES, "repo.deleteRecord"])
async def _(call):
    if call.nsid.endswith("deleteRecord"):
        call.state["swept"] = set(call.state["waiting"])
    if links(call.json) & call.state.get("swept", set()):
        return error(400, "BlobNotFound")
    call.state["waiting"] -= links(call.json)
    return None


@fault({PAGES: ["complete", "since-newer"]}, on=LIST)
async def gives_no_cursor(call):
    (await call.success()).json.pop("cursor", None)


@fault({PAGES: ["limit", "since-older"]}, on=LIST)
async def ignores_limit_and_since(call):
    for name in ("limit", "since"):
        call.query.popall(name, None)


@fault({PAGES: "once", "blob.hosted.pages": "once"}, on=LIST)
async def lists_a_row_per_reference(call):
    reply = await call.success()
    reply.json["cids"] += reply.json["cids"][:1]


@fault({"blob.hosted.pages": "same"}, on=LIST)
async def drops_the_last_of_a_full_page(call):
    reply = await call.success()
    del reply.json["cids"][int(call.query["limit"]) - 1 :]


@fault({INVALID: "missing"}, on="repo.putRecord")
async def puts_any_reference(call):
    if not (await call.forward()).ok:
        rewrite(call.json, lambda value: None if blobs(value)[:1] == [value] else value)
        await call.forward()


@fault({LIMITS: ["accept", "max-size", "misstated", "legacy"]}, on="repo.createRecord")
async def ignores_limits_on_blobs(call):
    if not (await call.forward()).ok:
        return Reply(200, {"cid": str(cid_of(call.json["record"]))})
    return None


@repair({INVALID: "size-later"}, on=UPLOAD)
async def compares_sizes(call):
    call.state[raw_cid(call.body)] = len(call.body)


@compares_sizes.also(WRITES)
async def _(call):
    if any(blob["size"] != call.state.get(blob["ref"]["$link"]) for blob in blobs(call.json)):
        return error(400, "InvalidSize")
    return None


TABLE = [
    refusing("blobs-limit_is_off_by_one", {LIMITS: "within"}, lambda value: value == 1_000_000)
]
