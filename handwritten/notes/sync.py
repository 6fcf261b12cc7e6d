"""Notes for com.atproto.sync."""

from atcontract.client.endpoints import GET_LATEST_COMMIT, GET_RECORD
from atcontract.handwritten.kit.exports import small_hosted
from atcontract.handwritten.kit.fixtures import hosted, hosted_with_blob
from atcontract.handwritten.kit.relay import hostname_of
from atcontract.handwritten.notes._values import (
    body,
    hosted_did,
    no_input,
    of_hosted,
    params,
    public_read,
)
from atcontract.runner.contracts.note import Note, Setup
from atcontract.runner.contracts.request import RequestData
from atcontract.runner.contracts.values import VALID_FORMATS

_NO_REPO = {"RepoNotFound": ("did", VALID_FORMATS["did"])}
_NO_BLOCK = {"BlockNotFound": ("cids/0", VALID_FORMATS["cid"])}
_NO_BLOB = {"BlobNotFound": ("cid", "bafkreigbtj4x7ip5legnfznufuopl4sg4knzc2cof6duas4b3q2fy6swua")}


async def _since(setup: Setup) -> RequestData:
    did = (await setup.ctx.use(hosted)).did
    latest = await setup.ctx.xrpc.query(GET_LATEST_COMMIT, {"did": did})
    return RequestData({"did": did}, live={"since": rev} if (rev := latest.get("rev")) else {})


async def _small_repo(setup: Setup) -> str:
    return (await setup.ctx.use(small_hosted)).did


async def _export(setup: Setup) -> RequestData:
    await _small_repo(setup)
    return await _since(setup)


_COLLECTION = of_hosted(lambda account: account.record_path[0])
_RECORD = params(
    did=hosted_did, collection=_COLLECTION, rkey=of_hosted(lambda it: it.record_path[1])
)


async def _blob(setup: Setup) -> RequestData:
    account = await setup.ctx.use(hosted_with_blob)
    return RequestData({"did": account.did, "cid": account.blob})


async def _blocks(setup: Setup) -> RequestData:
    # A record's block, unlike a commit's, outlasts other writes.
    query = dict((await _RECORD(setup)).params)
    did = query.pop("did")
    record = await setup.ctx.xrpc.query(GET_RECORD, {"repo": did, **query})
    return RequestData({"did": did, "cids": [record.need(str, "cid")]})


_HOST = {"hostname": lambda setup: hostname_of(setup.ctx)}
_CRAWL = Note("write", "none", body(**_HOST), role="relay", reaches="outsiders")

NOTES = {
    "sync.getBlob": public_read(_blob, errors=_NO_REPO | _NO_BLOB),
    "sync.getBlocks": public_read(_blocks, errors=_NO_REPO | _NO_BLOCK),
    "sync.getCheckout": public_read(params(did=_small_repo)),
    "sync.getHead": public_read(params(did=hosted_did)),
    "sync.getHostStatus": public_read(params(**_HOST), role="relay", skip_on=["HostNotFound"]),
    "sync.getLatestCommit": public_read(params(did=hosted_did), errors=_NO_REPO),
    # An absent record may be proved absent, so RecordNotFound has no sure situation.
    "sync.getRecord": public_read(_RECORD, errors=_NO_REPO),
    "sync.getRepo": public_read(_export, errors=_NO_REPO),
    "sync.getRepoStatus": public_read(params(did=hosted_did), errors=_NO_REPO),
    "sync.listBlobs": public_read(_since, errors=_NO_REPO),
    "sync.listHosts": public_read(no_input, role="relay"),
    "sync.listRepos": public_read(no_input),
    "sync.listReposByCollection": public_read(params(collection=_COLLECTION), role="relay"),
    "sync.notifyOfUpdate": _CRAWL,
    "sync.requestCrawl": _CRAWL,
    "sync.subscribeRepos": public_read(no_input, no_longer_required=["rebase"]),
}
