"""Notes for com.atproto.repo."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from atcontract.client.endpoints import GET_REPO, LIST_RECORDS
from atcontract.client.forms import batch_write
from atcontract.handwritten.kit.accounts import activate, deactivate
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.handwritten.kit.media import png
from atcontract.handwritten.kit.sessions import unique_text
from atcontract.handwritten.notes import _accounts as accounts
from atcontract.handwritten.notes._values import (
    hosted_did,
    no_input,
    once,
    params,
    public_read,
    user_read,
)
from atcontract.protocol.repo import verify_repo
from atcontract.runner.contracts.note import Note, Setup
from atcontract.runner.contracts.request import RequestData
from atcontract.runner.contracts.values import VALID_FORMATS
from atcontract.runner.dsl import Skip

_STALE_SWAP = {"InvalidSwap": ("swapCommit", VALID_FORMATS["cid"])}
_COLLECTIONS_TRIED = 3


async def _get_record(setup: Setup) -> RequestData:
    subject = await setup.ctx.use(hosted)
    collection, rkey = subject.record_path
    cid = subject.records[0].get("cid")
    query = {"repo": subject.did, "collection": collection, "rkey": rkey}
    return RequestData(query, live={"cid": cid} if cid else {})


async def _list_records(setup: Setup) -> RequestData:
    """A collection with enough records to page through, if one is quickly found."""
    subject = await setup.ctx.use(hosted)
    query = {"repo": subject.did, "collection": subject.record_path[0]}
    for collection in subject.collections[1:_COLLECTIONS_TRIED] if len(subject.records) < 2 else ():
        other = {**query, "collection": collection}
        page = await setup.ctx.xrpc.query(LIST_RECORDS, {**other, "limit": 2})
        if page.get("records", 1):
            return RequestData(other)
    return RequestData(query)


def _record(collection: str) -> dict[str, Any]:
    return {"$type": collection, "text": "Written by a contract"}


async def _create_record(setup: Setup) -> RequestData:
    account, collection = await setup.account(), setup.ctx.collection()
    form = {"repo": account.did, "collection": collection, "record": _record(collection)}
    return RequestData(body=form)


async def _create_at_head(setup: Setup) -> RequestData:
    call, account = await _create_record(setup), await setup.account()
    with suppress(Skip):
        return replace(call, live={"swapCommit": (await account.head())[0]})
    return call


async def _delete_record(setup: Setup) -> RequestData:
    account = await setup.account()
    old = await account.write(collection=setup.ctx.collection())
    form = {"repo": account.did, "collection": old.collection, "rkey": old.rkey}
    return RequestData(body=form, live={"swapCommit": old.commit, "swapRecord": old.cid})


async def _put_record(setup: Setup) -> RequestData:
    old = await _delete_record(setup)
    return RequestData(body={**old.body, "record": _record(old.body["collection"])}, live=old.live)


_put_again = once(_put_record)


async def _overwrite(setup: Setup) -> RequestData:
    """Without a swap, one record serves every call."""
    form = (await _put_again(setup)).body
    return RequestData(body={**form, "record": {**form["record"], "text": unique_text()}})


async def _apply_writes(setup: Setup) -> RequestData:
    account = await setup.account()
    old = await account.write(collection=setup.ctx.collection())
    value = _record(old.collection)
    create = batch_write("create", old.collection, value=value)
    live = {
        "swapCommit": old.commit,
        "writes/0/#update": batch_write("update", old.collection, old.rkey, value),
        "writes/0/#delete": batch_write("delete", old.collection, old.rkey),
    }
    return RequestData(body={"repo": account.did, "writes": [create]}, live=live)


async def _upload_blob(setup: Setup) -> RequestData:
    """A server may restrict the types that it takes, and a small image is the surest."""
    image = png(setup.ctx.collection())
    return RequestData(body=image.data, content_type=image.declared)


async def _import_repo(setup: Setup) -> RequestData:
    """The account's own export. Servers take imports while an account awaits activation."""
    account = await setup.account()
    export = await account.xrpc.query(GET_REPO, {"did": account.did})
    if not export.ok:
        # Some servers export no inactive account, even for its owner.
        await activate(account)
        export = await account.xrpc.query(GET_REPO, {"did": account.did})
    # A server may empty the repository before it finds that it cannot read the file.
    verify_repo(export.require().body)
    await deactivate(account)
    return RequestData(body=export.body)


NOTES = {
    "repo.applyWrites": Note(
        "write", "user", _apply_writes, free=["writes/0/#create/rkey"], errors=_STALE_SWAP
    ),
    "repo.createRecord": Note(
        "write",
        "user",
        _create_record,
        builds_at={"swapCommit": _create_at_head},
        free=["rkey"],
        errors=_STALE_SWAP,
    ),
    "repo.deleteRecord": Note("write", "user", _delete_record, errors=_STALE_SWAP),
    "repo.describeRepo": public_read(params(repo=hosted_did)),
    "repo.getRecord": public_read(
        _get_record, errors={"RecordNotFound": ("rkey", "atcontract-absent")}
    ),
    "repo.importRepo": Note(
        "lifecycle", "user", _import_repo, lease=accounts.shared_account("dedicated")
    ),
    "repo.listMissingBlobs": user_read(no_input),
    "repo.listRecords": public_read(_list_records),
    "repo.putRecord": Note(
        "write",
        "user",
        _overwrite,
        builds_at=dict.fromkeys(["swapCommit", "swapRecord"], _put_record),
        free=["rkey"],
        errors=_STALE_SWAP,
    ),
    "repo.uploadBlob": Note("write", "user", _upload_blob, skip_on=["InvalidMimeType"]),
}
