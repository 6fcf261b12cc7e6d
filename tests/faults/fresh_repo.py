"""Records and their values. See benchmarks/detection.py for what the fresh faults are."""

import base64
import json

from atcontract.protocol import cbor
from atcontract.protocol.data_model import to_json
from tests.faults.repository_writes import WRITES
from tests.live.values.edits import parts
from tests.rig import Reply, error, fault
from tests.rig.backstage import export, fields

READS = ["repo.getRecord", "repo.listRecords"]


def batch(call):
    writes = fields(call).get("writes")
    return [each for each in writes if isinstance(each, dict)] if isinstance(writes, list) else []


def objects(value):
    return [part for part in parts(value) if isinstance(part, dict)]


def written(call):
    return [fields(call).get("record"), *(write.get("value") for write in batch(call))]


@fault({"repo.batch.same-key": "answer"}, on="repo.applyWrites")
async def result_cid_read_from_final_tree(call):
    """A record written and deleted in one batch has no cid in its result. cirrus@6589e1d"""
    results = (await call.success()).json["results"]
    deleted = set()
    for write, result in reversed(list(zip(batch(call), results, strict=True))):
        path = write["collection"], write.get("rkey")
        if write["$type"].endswith("#delete"):
            deleted.add(path)
        elif path in deleted:
            del result["cid"]


@fault({"repo.delete.gone": "describe"}, on=WRITES)
async def emptied_collection_stays_listed(call):
    """describeRepo reads a cache of collections that deletes never clear. cirrus@241a5fc"""
    await call.success()
    for write in [fields(call), *batch(call)]:
        if "record" in write or "value" in write:
            call.state.setdefault(call.json["repo"], set()).add(write["collection"])


@emptied_collection_stays_listed.also("repo.describeRepo")
async def _(call):
    repo = (await call.success()).json
    repo["collections"] = sorted({*repo["collections"], *call.state.get(repo["did"], ())})


@fault({"repo.swap.record": "current"}, on="repo.putRecord")
async def matching_swap_record_refused(call):
    """An update is checked as a create, so a right swapRecord fails. rsky@dd217922"""
    if isinstance(fields(call).get("swapRecord"), str):
        call.json["swapRecord"] = None


@fault({"repo.list.pages": "reverse"}, on="repo.listRecords")
async def reverse_ignored(call):
    """listRecords has one order only. millipds@739bfe7"""
    if call.query.get("reverse") == "true":
        del call.query["reverse"]


@fault({"data.round-trip.values": "get-record"}, on=READS)
async def bytes_read_back_as_indexed_object(call):
    """Bytes are serialised as JavaScript prints a Uint8Array. cirrus@92a2b39"""
    for item in objects((await call.success()).json):
        if item.keys() == {"$bytes"} and isinstance(item["$bytes"], str):
            try:
                content = base64.b64decode(item["$bytes"] + "==")
            except ValueError:
                continue
            item.clear()
            item.update({str(index): byte for index, byte in enumerate(content)})


@fault({"data.round-trip.values": "accepted"}, on=WRITES)
async def lookalike_taken_for_blob(call):
    """Any object with a size and a mimeType is parsed as a blob, and fails. pegasus@0342c51"""
    for item in objects(written(call)):
        if {"size", "mimeType"} <= item.keys() and item.get("$type") != "blob":
            return error(500, "InternalServerError")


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


@fault({"repo.swap.commit": "stale"}, on="repo.deleteRecord")
async def delete_ignores_swap_commit(call):
    """Of the four writes, only deleteRecord forgets swapCommit. Lexicon of deleteRecord"""
    if str(fields(call).get("swapCommit")).startswith("bafy"):
        del call.json["swapCommit"]


@fault({"repo.swap.record": "stale"}, on="repo.putRecord")
async def null_swap_record_read_as_absent(call):
    """Null and absent decode alike, so "only if new" overwrites. Lexicon of putRecord"""
    if fields(call).get("swapRecord", "") is None:
        del call.json["swapRecord"]


@fault({"repo.list.complete": "complete"}, on="repo.listRecords")
async def collection_matched_by_prefix(call):
    """The range scan lacks its slash, so a.b.post lists a.b.postgate too. Repository spec"""
    page, asked = (await call.success()).json, call.query["collection"]
    repo, limit = call.query["repo"], int(call.query.get("limit") or 50)
    for other in (await call.xrpc("repo.describeRepo", repo=repo)).json.get("collections", []):
        room = limit - len(page["records"])
        if other != asked and other.startswith(asked) and room and "cursor" not in call.query:
            more = await call.xrpc("repo.listRecords", repo=repo, collection=other, limit=room)
            page["records"] += more.json["records"]


@fault({"repo.batch.atomic": "no-commit"}, on="repo.applyWrites")
async def batch_not_rolled_back(call):
    """Writes before one that conflicts with the repository stay. Lexicon of applyWrites"""
    reply = await call.forward()
    if reply.status == 500 or (reply.status == 400 and reply.json["error"] == "BlobNotFound"):
        for write in batch(call):
            if not (await call.xrpc("repo.applyWrites", call.json | {"writes": [write]})).ok:
                break


@fault({"syntax.record-key.valid": "distinct"}, on="repo.getRecord")
async def record_key_looked_up_without_case(call):
    """The index has a case-blind collation, and the first match wins. Record key spec"""
    if car := await export(call, call.query.get("repo", "")):
        wanted = f"{call.query.get('collection')}/{call.query.get('rkey')}".lower()
        for path in car.tree.records:
            if path.lower() == wanted:
                call.query["rkey"] = path.partition("/")[2]
                break


@fault({"data.round-trip.values": "cid"}, on=WRITES)
async def null_fields_dropped(call):
    """A record's null fields are left out when it is encoded. Data model spec"""
    for item in objects(written(call)):
        for name in [name for name, value in item.items() if value is None]:
            del item[name]


@fault({"data.round-trip.edges": "accepted"}, on=WRITES)
async def nul_character_crashes(call):
    """Records pass through a PostgreSQL jsonb column, which has no U+0000. Data model spec"""
    if "\\u0000" in json.dumps(written(call)):
        return error(500, "InternalServerError")


@fault({"repo.list.pages": "reverse"}, on="repo.listRecords")
async def false_parameter_read_as_true(call):
    """A boolean parameter counts as set whenever it is there. XRPC spec"""
    if call.query.get("reverse") == "false":
        call.query["reverse"] = "true"


@fault({"reference.http.json-charset": "alike"}, on="/xrpc/*")
async def json_with_charset_refused(call):
    """Content-Type is compared as a whole string, parameters and all. XRPC spec, RFC 9110"""
    with_parameter = call.headers.get("Content-Type", "").startswith("application/json;")
    if with_parameter and not call.nsid.endswith("uploadBlob"):
        return error(400, "InvalidRequest", "Wrong request encoding")


@fault({"blob.reference.invalid": "size"}, on="repo.uploadBlob")
async def blob_size_in_record_unchecked(call):
    """A record may give any size for a blob that exists. Blob spec, metadata"""
    if answer := (await call.success()).json:
        call.state[str(answer["blob"]["ref"])] = answer["blob"]["size"]


@blob_size_in_record_unchecked.also(WRITES)
async def _(call):
    for item in objects(written(call)):
        if type(item.get("size")) is int and item["size"] > 0:
            item["size"] = call.state.get(str(item.get("ref")), item["size"])
