"""Faults in tracking which records refer to which blobs."""

from atcontract.protocol import cbor
from atcontract.protocol.cid import Cid
from atcontract.protocol.data_model import blob_references
from tests.faults.repository_writes import WRITES
from tests.faults.values_round_trip import objects, written
from tests.rig import error, fault
from tests.rig.backstage import caller, export, select


def records_of(car):
    return {path: cbor.decode(car.blocks[cid]) for path, cid in car.tree.records.items()}


def blobs_in(value):
    return {str(cid) for cid in blob_references(value)}


def without_arrays(value):
    if not isinstance(value, dict):
        return value
    return {key: without_arrays(item) for key, item in value.items() if not isinstance(item, list)}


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


@fault({"blob.life-cycle.publication": "listed"}, on=["sync.listBlobs", "sync.getBlob"])
async def blobs_in_arrays_not_tracked(call):
    """The search of a record for blobs does not enter arrays. pegasus@1a26cc2"""
    reply = await call.success()
    records = records_of(await export(call, call.query["did"])).values()
    tracked = blobs_in([without_arrays(record) for record in records])
    if call.nsid.endswith("listBlobs"):
        reply.json["cids"] = [cid for cid in reply.json["cids"] if cid in tracked]
    elif call.query["cid"] not in tracked:
        return error(400, "BlobNotFound")


@fault({"blob.life-cycle.retention": "shared"}, on="repo.deleteRecord")
async def shared_blob_deleted_with_one_record(call):
    """Deleting a record removes its blobs, whoever else refers to them. Blob spec"""
    before = await export(call, caller(call) or "")
    await call.success()
    if before:
        record = records_of(before).get(f"{call.json['collection']}/{call.json['rkey']}")
        call.state.update({(caller(call), cid): True for cid in blobs_in(record)})


@shared_blob_deleted_with_one_record.also("repo.uploadBlob")
async def _(call):
    call.state.pop((caller(call), str(Cid.for_raw(call.body))), None)


@shared_blob_deleted_with_one_record.also("sync.getBlob")
async def _(call):
    await call.success()
    if (call.query["did"], call.query["cid"]) in call.state:
        return error(400, "BlobNotFound")


@fault({"blob.life-cycle.accounts": "separate"}, on="sync.getBlob")
async def blob_served_under_any_account(call):
    """Blobs are stored by CID alone, so any hosted DID serves them. Blob spec"""
    if "Blob not found" in str(((await call.forward()).status == 400) and call.reply.json):
        for did in select(call, "account", "select did from actor"):
            if (found := await call.xrpc("sync.getBlob", did=did, cid=call.query["cid"])).ok:
                return found


@fault({"blob.list.pages": "since-older"}, on="sync.listBlobs")
async def list_blobs_ignores_since(call):
    """Every blob is listed, whatever revision is given. Lexicon of listBlobs"""
    await call.success()
    if call.query.pop("since", None):
        await call.forward()
