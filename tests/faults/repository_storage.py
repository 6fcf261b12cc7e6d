"""Faults in how records are stored, indexed and removed."""

from atcontract.protocol.cid import Cid
from tests.faults.repository_writes import WRITES
from tests.rig import Archive, Reply, fault
from tests.rig.backstage import caller, export, fields

READS = ["repo.getRecord", "repo.listRecords"]


def batch(call):
    writes = fields(call).get("writes")
    return [each for each in writes if isinstance(each, dict)] if isinstance(writes, list) else []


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


@fault({"repo.swap.commit": "stale"}, on="repo.deleteRecord")
async def delete_ignores_swap_commit(call):
    """Of the four writes, only deleteRecord forgets swapCommit. Lexicon of deleteRecord"""
    if str(fields(call).get("swapCommit")).startswith("bafy"):
        del call.json["swapCommit"]


@fault({"repo.swap.record": "null"}, on="repo.putRecord")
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


@fault({"repo.list.pages": "reverse"}, on="repo.listRecords")
async def false_parameter_read_as_true(call):
    """A boolean parameter counts as set whenever it is there. XRPC spec"""
    if call.query.get("reverse") == "false":
        call.query["reverse"] = "true"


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
