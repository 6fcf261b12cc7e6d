"""Notes for com.atproto.sync."""

from atcontract.client.endpoints import GET_LATEST_COMMIT, GET_RECORD
from atcontract.handwritten.kit.fixtures import hosted
from atcontract.handwritten.kit.reading import small_hosted
from atcontract.handwritten.kit.relay import hostname_of
from atcontract.handwritten.notes._common import NO_SUCH_BLOB, NO_SUCH_CID, NOBODY, hosted_as, plain
from atcontract.runner.contracts.note import Call, Note, Scene

_NO_REPO = {"RepoNotFound": ("did", NOBODY)}


async def _since(scene: Scene) -> Call:
    did = (await scene.ctx.use(hosted)).did
    latest = await scene.ctx.xrpc.query(GET_LATEST_COMMIT, {"did": did})
    return Call({"did": did}, live={"since": rev} if (rev := latest.get("rev")) else {})


async def _checkout(scene: Scene) -> Call:
    return Call({"did": (await scene.ctx.use(small_hosted)).did})


async def _export(scene: Scene) -> Call:
    await scene.ctx.use(small_hosted)
    return await _since(scene)


async def _blob(scene: Scene) -> Call:
    subject = await scene.ctx.use(hosted)
    return Call({"did": subject.did, "cid": subject.blob})


async def _record(scene: Scene) -> Call:
    subject = await scene.ctx.use(hosted)
    collection, rkey = subject.record_path
    return Call({"did": subject.did, "collection": collection, "rkey": rkey})


async def _blocks(scene: Scene) -> Call:
    # A record's block, unlike a commit's, outlasts other writes.
    params = dict((await _record(scene)).params)
    did = params.pop("did")
    record = await scene.ctx.xrpc.query(GET_RECORD, {"repo": did, **params})
    return Call({"did": did, "cids": [record.need(str, "cid")]})


async def _collection(scene: Scene) -> Call:
    return Call({"collection": (await scene.ctx.use(hosted)).record_path[0]})


def _hostname(scene: Scene) -> dict[str, str]:
    return {"hostname": hostname_of(scene.ctx)}


async def _own_host_query(scene: Scene) -> Call:
    return Call(_hostname(scene))


async def _own_host_input(scene: Scene) -> Call:
    return Call(body=_hostname(scene))


_CRAWL = Note("write", "none", _own_host_input, role="relay", reaches="outsiders")

NOTES = {
    "sync.getBlob": Note(
        "read", "none", _blob, errors={**_NO_REPO, "BlobNotFound": ("cid", NO_SUCH_BLOB)}
    ),
    "sync.getBlocks": Note(
        "read", "none", _blocks, errors={**_NO_REPO, "BlockNotFound": ("cids/0", NO_SUCH_CID)}
    ),
    "sync.getCheckout": Note("read", "none", _checkout),
    "sync.getHead": Note("read", "none", hosted_as("did")),
    "sync.getHostStatus": Note(
        "read", "none", _own_host_query, role="relay", excuses=["HostNotFound"]
    ),
    "sync.getLatestCommit": Note("read", "none", hosted_as("did"), errors=_NO_REPO),
    # An absent record may be proved absent, so RecordNotFound has no sure situation.
    "sync.getRecord": Note("read", "none", _record, errors=_NO_REPO),
    "sync.getRepo": Note("read", "none", _export, errors=_NO_REPO),
    "sync.getRepoStatus": Note("read", "none", hosted_as("did"), errors=_NO_REPO),
    "sync.listBlobs": Note("read", "none", _since, errors=_NO_REPO),
    "sync.listHosts": Note("read", "none", plain, role="relay"),
    "sync.listRepos": Note("read", "none", plain),
    "sync.listReposByCollection": Note("read", "none", _collection, role="relay"),
    "sync.notifyOfUpdate": _CRAWL,
    "sync.requestCrawl": _CRAWL,
    "sync.subscribeRepos": Note("read", "none", plain, dropped=["rebase"]),
}
