"""Notes for com.atproto.repo."""

from contextlib import suppress
from typing import Any

from atcontract.client.endpoints import DEACTIVATE_ACCOUNT, GET_REPO, LIST_RECORDS
from atcontract.client.forms import batch_write
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.handwritten.notes._common import NO_SUCH_CID, hosted_as, plain, shared_account
from atcontract.runner.contracts.note import Call, Note, Scene
from atcontract.runner.dsl import Skip

_STALE_SWAP = {"InvalidSwap": ("swapCommit", NO_SUCH_CID)}
_COLLECTIONS_TRIED = 3


async def _get_record(scene: Scene) -> Call:
    subject = await scene.ctx.use(hosted)
    collection, rkey = subject.record_path
    cid = subject.records[0].get("cid")
    params = {"repo": subject.did, "collection": collection, "rkey": rkey}
    return Call(params, live={"cid": cid} if cid else {})


async def _list_records(scene: Scene) -> Call:
    """A collection with enough records to page through, if one is quickly found."""
    subject = await scene.ctx.use(hosted)
    params = {"repo": subject.did, "collection": subject.record_path[0]}
    for collection in subject.collections[1:_COLLECTIONS_TRIED] if len(subject.records) < 2 else ():
        other = {**params, "collection": collection}
        page = await scene.ctx.xrpc.query(LIST_RECORDS, {**other, "limit": 2})
        if page.get("records", 1):
            return Call(other)
    return Call(params)


def _record(collection: str) -> dict[str, Any]:
    return {"$type": collection, "text": "Written by a contract"}


async def _create_record(scene: Scene) -> Call:
    account, collection = await scene.account(), scene.ctx.collection()
    body = {"repo": account.did, "collection": collection, "record": _record(collection)}
    with suppress(Skip):
        return Call(body=body, live={"swapCommit": (await account.head())[0]})
    return Call(body=body)


async def _delete_record(scene: Scene) -> Call:
    account = await scene.account()
    old = await account.write(collection=scene.ctx.collection())
    body = {"repo": account.did, "collection": old.collection, "rkey": old.rkey}
    return Call(body=body, live={"swapCommit": old.commit, "swapRecord": old.cid})


async def _put_record(scene: Scene) -> Call:
    old = await _delete_record(scene)
    return Call(body={**old.body, "record": _record(old.body["collection"])}, live=old.live)


async def _apply_writes(scene: Scene) -> Call:
    account = await scene.account()
    old = await account.write(collection=scene.ctx.collection())
    value = _record(old.collection)
    create = batch_write("create", old.collection, value=value)
    live = {
        "swapCommit": old.commit,
        "writes/0/#update": batch_write("update", old.collection, old.rkey, value),
        "writes/0/#delete": batch_write("delete", old.collection, old.rkey),
    }
    return Call(body={"repo": account.did, "writes": [create]}, live=live)


async def _upload_blob(scene: Scene) -> Call:
    return Call(body=f"Uploaded by a contract for {scene.ctx.collection()}\n".encode())


async def _import_repo(scene: Scene) -> Call:
    """The account's own export. Servers take imports while an account awaits activation."""
    account = await scene.account()
    await account.xrpc.procedure(DEACTIVATE_ACCOUNT, {})
    export = await account.xrpc.query(GET_REPO, {"did": account.did})
    return Call(body=export.require().body)


NOTES = {
    "repo.applyWrites": Note(
        "write", "user", _apply_writes, free=["writes/0/#create/rkey"], errors=_STALE_SWAP
    ),
    "repo.createRecord": Note("write", "user", _create_record, free=["rkey"], errors=_STALE_SWAP),
    "repo.deleteRecord": Note("write", "user", _delete_record, errors=_STALE_SWAP),
    "repo.describeRepo": Note("read", "none", hosted_as("repo")),
    "repo.getRecord": Note(
        "read", "none", _get_record, errors={"RecordNotFound": ("rkey", "atcontract-absent")}
    ),
    "repo.importRepo": Note("lifecycle", "user", _import_repo, lease=shared_account()),
    "repo.listMissingBlobs": Note("read", "user", plain),
    "repo.listRecords": Note("read", "none", _list_records),
    "repo.putRecord": Note("write", "user", _put_record, free=["rkey"], errors=_STALE_SWAP),
    "repo.uploadBlob": Note("write", "user", _upload_blob),
}
