"""Blobs, exports and the firehose. See benchmarks/detection.py for what the fresh faults are."""

from atcontract.protocol import cbor
from atcontract.protocol.cid import Cid
from atcontract.protocol.data_model import blob_references
from atcontract.protocol.frames import ERROR, Frame
from atcontract.protocol.mst import verify_tree
from atcontract.protocol.tid import next_tid
from tests.faults.repository_writes import WRITES
from tests.live.firehose.tampering import BRISK, STREAM
from tests.rig import Archive, Reply, error, fault
from tests.rig.backstage import caller, export, latest_seq, select


def records_of(car):
    return {path: cbor.decode(car.blocks[cid]) for path, cid in car.tree.records.items()}


def blobs_in(value):
    return {str(cid) for cid in blob_references(value)}


def without_arrays(value):
    if not isinstance(value, dict):
        return value
    return {key: without_arrays(item) for key, item in value.items() if not isinstance(item, list)}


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


@fault({"migration.inbound.content": "missing-listed"}, on="repo.listMissingBlobs")
async def imported_blobs_not_tracked(call):
    """Blobs that imported records refer to are neither expected nor missed. rsky@804ea44a"""
    (await call.success()).json = {"blobs": []}


@imported_blobs_not_tracked.also("server.checkAccountStatus")
async def _(call):
    status = (await call.success()).json
    status["expectedBlobs"] = min(status["expectedBlobs"], status["importedBlobs"])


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


@fault({"repo.batch.shared-blocks": "twins"}, on="sync.getRepo")
async def export_breaks_on_twin_records(call):
    """The export stops short once two keys hold the same record. millipds@1bcf9a1"""
    reply = await call.success()
    cids = list(reply.car.tree.records.values()) if reply.car.blocks else []
    if len(set(cids)) < len(cids):
        reply.cut_after = len(reply.body) // 2


@fault({"contract.com.atproto.sync.listRepos": "output"}, on="sync.listRepos")
async def null_status_for_active_repo(call):
    """An active repository is listed with a status of null. arroba@ad09442"""
    for repo in (await call.success()).json["repos"]:
        repo.setdefault("status", None)


@fault({"repo.head.agrees": "listed"}, on="sync.listRepos")
async def listed_head_is_tree_root(call):
    """The head of a listed repository is its tree's root, not its commit. Lexicon of listRepos"""
    for repo in (await call.success()).json["repos"]:
        if car := await export(call, repo["did"]):
            repo["head"] = str(car.commit["data"])


@fault({"repo.delete.gone": "withdrawn"}, on=WRITES[1:])
async def deleted_record_block_still_served(call):
    """Blocks are never collected, so getBlocks hands out deleted records. Account spec"""
    if car := await export(call, caller(call) or ""):
        call.state.setdefault(caller(call), {}).update(car.blocks)


@deleted_record_block_still_served.also("sync.getBlocks")
async def _(call):
    if "Could not find cids" in str((await call.forward()).status == 400 and call.reply.json):
        did, cids = call.query["did"], [Cid.parse(cid) for cid in call.query.getall("cids")]
        kept = call.state.get(did, {}) | (await export(call, did)).blocks
        if kept.keys() >= set(cids):
            car = Archive([], {cid: kept[cid] for cid in cids})
            return Reply(body=bytes(car), headers={"Content-Type": "application/vnd.ipld.car"})


@fault({"firehose.commit.chain": "since"}, on="repo.applyWrites", mode="mutate", options=BRISK)
async def failed_batch_advances_since(call):
    """After a failed batch, the next commit follows a rev that was never sent. cirrus@5920074"""
    reply = await call.forward()
    if reply.status == 500 or (reply.status == 400 and reply.json["error"] == "BlobNotFound"):
        head = await call.xrpc("sync.getLatestCommit", did=caller(call) or "")
        call.state[head.json.get("rev", "")] = next_tid()


@failed_batch_advances_since.also(STREAM)
async def _(call):
    async for frame in call.frames():
        if frame.payload.get("since") in call.state:
            frame.payload["since"] = call.state[frame.payload["since"]]
        yield frame


# A server of its own, as the run finds the latest seq only in a short history.
@fault(
    {"firehose.cursor.replay": "caught-up"},
    on=STREAM,
    options=BRISK,
    stack={"second_pds": False, "invites": True},
)
async def latest_cursor_taken_for_future(call):
    """A consumer that is fully caught up is told FutureCursor. arroba@089a069"""
    if call.query.get("cursor") == str(latest_seq(call)):
        call.reply.close_code = 1008
        yield Frame({"op": ERROR}, {"error": "FutureCursor", "message": "Cursor in the future."})
        return
    async for frame in call.frames():
        yield frame


@fault({"firehose.event.fields": "commit"}, on=STREAM, options=BRISK)
async def null_prev_data_on_first_commit(call):
    """A repository's first commit has a prevData of null. arroba@6b7c3b6"""
    async for frame in call.frames():
        if frame.type == "#commit":
            frame.payload.setdefault("prevData", None)
        yield frame


async def _without_blocks(call, unwanted):
    """Commits less the blocks that `unwanted(car, tree before)` names."""
    async for frame in call.frames():
        if frame.type == "#commit":
            car = Archive.read(frame.payload["blocks"])
            known = call.state.setdefault(frame.payload["repo"], {})
            known |= car.blocks
            if root := frame.payload.get("prevData"):
                for cid in unwanted(car, verify_tree(known, root, partial=True)):
                    car.blocks.pop(cid, None)
                frame.payload["blocks"] = bytes(car)
        yield frame


@fault({"firehose.commit.inversion": "enough-nodes"}, on=STREAM, mode="mutate", options=BRISK)
async def commit_lacks_unchanged_proof_nodes(call):
    """Only new tree nodes are sent, not the neighbours that inversion needs. tranquil@180de29"""
    async for frame in _without_blocks(call, lambda car, old: old.nodes - {car.commit["data"]}):
        yield frame


@fault({"firehose.commit.blocks": "created-records"}, on=STREAM, mode="mutate", options=BRISK)
async def commit_lacks_record_stored_before(call):
    """A record's block is left out when another key already holds it. Repository spec"""
    async for frame in _without_blocks(call, lambda _, old: old.records.values()):
        yield frame


@fault({"identity.handle.change": "announced"}, on="identity.updateHandle", options=BRISK)
async def identity_event_has_old_handle(call):
    """The event is built from the account as it was before the change. Sync spec"""
    old = select(call, "account", "select handle from actor where did = ?", caller(call))
    if old and isinstance(call.json, dict):
        call.state[caller(call), str(call.json.get("handle")).lower()] = old[0]


@identity_event_has_old_handle.also(STREAM)
async def _(call):
    async for frame in call.frames():
        if old := call.state.get((frame.payload.get("did"), frame.payload.get("handle"))):
            frame.payload["handle"] = old
        yield frame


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


@fault({"firehose.cursor.catches-up": "from-earlier"}, on=STREAM, options=BRISK)
async def event_repeated_at_cutover(call):
    """The live tail starts again from the last replayed event. Event stream spec"""
    last_replayed, held = latest_seq(call) if "cursor" in call.query else -1, None
    async for frame in call.frames():
        if held:
            yield held
        held = frame if frame.payload.get("seq") == last_replayed else None
        yield frame
